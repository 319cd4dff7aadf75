"""Wrong formulas for the core functions. Where two give the same results, the earlier one is named.

The texts ship in the class handout, so they hold no code. Slips that only rescale the right answer (a sign,
a factor of n, a percentage) need no entry: `offby.patterns` finds them, alone or on top of one from here.
"""

from offby_grader.authoring.declare import Mistake


def mistake(id, what, why, advice, *forms):
    """One diagnosis for each of several ways to go wrong. Its text must be true of them all."""
    return [Mistake(id, form, what, why, advice) for form in forms]
