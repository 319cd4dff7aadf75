"""Synthetic students, for the demo and the benchmarks. Their wrong answers are slips made in the solutions."""

import copy
import random
import re

from offby.key import Key
from offby_grader.notebooks import Notebook, grading_marks, new_cell

# What goes wrong, as (pattern, replacement, how common it is).
_SLIPS = [
    (r"\b(np\.)?abs\(", "(", 8),
    (r"\bnp\.mean\(", "np.sum(", 4),
    (r"\bnp\.mean\(", "np.median(", 1),
    (r"\bnp\.sum\(", "np.mean(", 3),
    (r"\bnp\.sqrt\(", "(", 6),
    (r" \*\* 2", " * 2", 2),
    (r"return 1 - ", "return ", 6),
    (r"n - k - 1", "n - k", 6),
    (r"(y_true|actual) - (y_pred|predicted)", r"\2 - \1", 3),
    (r"(?m)^    if .*:\n +raise ValueError\(.*\)\n", "", 3),
    (r"\.ravel\(\)", "", 2),
    (r", dtype=float", "", 1),
    (r"(?m)^    return (.*)$", r"    print(\1)", 1),
]


def _with_a_slip(source: str, rng: random.Random) -> str:
    head, marker, body = source.partition("### BEGIN SOLUTION\n")
    if not (possible := [slip for slip in _SLIPS if re.search(slip[0], body)]):
        return source
    pattern, replacement, _ = rng.choices(possible, [slip[2] for slip in possible])[0]
    return head + marker + re.sub(pattern, replacement, body)


def synthetic_notebook(
    solved: Notebook, blank: Notebook, key: Key, skill: float, rng: random.Random
) -> Notebook:
    """A submission in which each answer is right with probability `skill`. At 0, nothing is attempted."""
    solutions = {grading_marks(cell).get("grade_id"): cell["source"] for cell in solved["cells"]}
    notebook = copy.deepcopy(blank)
    for cell in notebook["cells"]:
        name = grading_marks(cell).get("grade_id", "")
        exercise = key["exercises"].get(name)
        if exercise is None or skill == 0 or rng.random() < (1 - skill) / 6:
            continue
        source = solutions[name]
        if rng.random() > skill and exercise["kind"] == "function":
            source = _with_a_slip(source, rng)
        elif rng.random() > skill and exercise["kind"] == "question":
            wrong = [answer for answer, _ in exercise["marking"]["wrong"]] or [round(rng.uniform(0, 9), 1)]
            source = f"{name} = {rng.choice(wrong)!r}"
        cell["source"] = re.sub(r"(?m)^ *### (BEGIN|END) SOLUTION\n?", "", source).rstrip()
    numbers = [round(rng.uniform(2, 20), 1) for _ in range(5)]
    scratch = (
        f"# a synthetic student's scratch work\ntrial = np.array({numbers})\nprint(trial - trial.mean())"
    )
    notebook["cells"].append(new_cell("code", scratch, "scratch"))
    return notebook
