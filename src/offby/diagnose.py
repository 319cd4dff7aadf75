"""Names the mistake behind wrong replies. A name is given only when it fits every case."""

import math
import re
from typing import Any

from offby.errors import explain_error
from offby.key import Case, Diagnosis, FunctionKey, Outcome, Trap, diagnosis
from offby.patterns import PATTERNS, SECOND_SLIPS, Pattern, constant_gap
from offby.values import is_number, numbers, row_count, same, same_outcome

Answered = list[tuple[Case, Outcome]]

_LIBRARY_NAMES = re.compile(
    r"'(sklearn|statsmodels|torchmetrics|(root_)?mean_(absolute|squared)_error|median_absolute_error|r2_score)'"
)
READY_MADE = diagnosis(
    "ready-made-metric",
    "You call a library's ready-made metric.",
    "This exercise is about building the metric yourself, so a ready-made one earns no marks for the formula.",
    "Write out the formula's steps. NumPy's general tools, such as its mean and square root, are fine.",
)
ROUNDED = diagnosis(
    "rounds-the-result",
    "You round the result inside the function.",
    "Rounding throws information away: a small error becomes 0, and two close models look the same.",
    "Return the full number, and round it only when you print it.",
)
RUNAWAY = diagnosis(
    "never-finishes",
    "Your function did not finish.",
    "It ran out of time or memory, or ended Python, before it returned anything.",
    "Look for a loop whose condition never changes, or a list that grows without end.",
)
_RETURNS = {
    "prints-instead-of-returning": (
        "You print the result but do not return it.",
        "Printing only puts it on the screen. The code that called your function gets None.",
        "End the function with a return statement.",
    ),
    "returns-nothing": (
        "Your function returns nothing.",
        "A function that ends without a return statement gives back None.",
        "Make sure that every path through it reaches a return statement with the result.",
    ),
    "returns-text": (
        "You return text, not a number.",
        "Text cannot be compared or added up, even when it looks like a number.",
        "Return the number itself, and leave formatting to the code that prints it.",
    ),
    "returns-many-values": (
        "You return a collection where one number is wanted.",
        "The point of this function is to boil all the rows down to a single figure.",
        "Find the step that should combine the rows, and return its result alone, with no brackets round it.",
    ),
    "returns-one-value": (
        "You return one number where several are wanted.",
        "Combining the values loses what each of them says.",
        "Read what the docstring says is returned, and leave out the step that adds or averages.",
    ),
    "returns-an-object": (
        "You return something that is not a result yet, such as a function or a generator.",
        "A method without its brackets is never run, and a generator holds no values until it is used.",
        "Check the return line for missing () after a method, or round brackets where a list needs square ones.",
    ),
    "ignores-its-inputs": (
        "Your function returns the same thing whatever it is given.",
        "It may be using a fixed number or the notebook's variables, or comparing an input with itself.",
        "Compute the result from the function's own parameters, and check that each one is used.",
    ),
}


def borrowed_metric(exercise: FunctionKey, answered: Answered) -> Diagnosis | None:
    """The library may be missing where the work is graded; then the error gives it away."""
    for _, reply in answered:
        missing = reply.get("error") in ("NameError", "ModuleNotFoundError")
        if "borrowed" in reply or (missing and _LIBRARY_NAMES.search(reply.get("message", ""))):
            return None if exercise["libraries_allowed"] else READY_MADE
    return None


def rounded_to(answered: Answered) -> int | None:
    """The number of decimals to which the replies round the right values, if that is what they do."""
    pairs = [(reply.get("value"), case["expect"].get("value")) for case, reply in answered]
    if not all(same(actual, right, 1e-4, 0.5001) for actual, right in pairs):
        return None
    flat = [pair for actual, right in pairs for pair in zip(numbers(actual), numbers(right), strict=True)]
    if not all(math.isfinite(a) for a, _ in flat) or all(same(a, r, 1e-11, 1e-15) for a, r in flat):
        return None
    for digits in range(11):
        half = 0.5001 * 10.0**-digits
        if all(same(a, round(a, digits), 1e-15, 0) and abs(a - r) <= half + abs(r) * 1e-11 for a, r in flat):
            return digits
    return None


def diagnose_formula(exercise: FunctionKey, answered: Answered, failures: Answered) -> Diagnosis | None:
    replies = [reply for _, reply in answered]
    if any("stopped" in reply for reply in replies):
        return RUNAWAY
    for known in exercise["mistakes"]:
        if _fits(answered, known["outcomes"]):
            return known["diagnosis"]
    if all("error" in reply for _, reply in failures):
        return _explain(failures)
    if any("error" in reply for reply in replies):
        return None
    return _wrong_kind(answered) or _general_pattern(exercise, answered)


def diagnose_trap(trap: Trap, case: Case, reply: Outcome) -> Diagnosis | None:
    known = trap["diagnoses"]
    if "stopped" in reply:
        return RUNAWAY
    if trap["rule"] == "unchanged":
        return known.get("value")
    if "error" in reply:
        return known.get(reply["error"]) or known.get("error") or _explain([(case, reply)])
    has_nan = any(math.isnan(number) for number in numbers(reply["value"]))
    return (known.get("nan") if has_nan else None) or known.get("value")


def _explain(failures: Answered) -> Diagnosis | None:
    """Explanations are fixed texts, so an error raised on a hidden input cannot carry that input out."""
    explanations = [explain_error(reply["error"], reply.get("message", "")) for _, reply in failures]
    return explanations[0] if all(other == explanations[0] for other in explanations) else None


def is_wild(outcome: Outcome, case: Case) -> bool:
    """Whether this looks like a division by zero, or by a rounding error, whose digits mean nothing."""
    value, right = outcome.get("value"), case["expect"].get("value")
    if not isinstance(value, float) or not isinstance(right, float):
        return outcome.get("error") == "ZeroDivisionError"
    return not abs(value) < 1e9 * max(1, abs(right))


def _fits(answered: Answered, outcomes: list[Outcome]) -> bool:
    return all(
        same_outcome(reply, outcome) or (is_wild(reply, case) and is_wild(outcome, case))
        for (case, reply), outcome in zip(answered, outcomes, strict=True)
    )


def _wrong_kind(answered: Answered) -> Diagnosis | None:
    values = [reply["value"] for _, reply in answered]
    rights = [case["expect"].get("value") for case, _ in answered]
    wants_number = all(map(is_number, rights))
    if all(value is None for value in values):
        printed = all(reply.get("printed") for _, reply in answered)
        name = "prints-instead-of-returning" if printed else "returns-nothing"
    elif all(isinstance(value, dict) and "$" in value for value in values):
        name = "returns-an-object"
    elif wants_number and all(isinstance(value, str) for value in values):
        name = "returns-text"
    elif wants_number and all(isinstance(value, list | dict) for value in values):
        name = "returns-many-values"
    elif all(map(is_number, values)) and all(isinstance(right, list | dict) for right in rights):
        name = "returns-one-value"
    elif all(value == values[0] for value in values) and len(list(numbers(rights))) > 2:
        name = "ignores-its-inputs"
    else:
        return None
    return diagnosis(name, *_RETURNS[name])


def _general_pattern(exercise: FunctionKey, answered: Answered) -> Diagnosis | None:
    rights = [case["expect"] for case, _ in answered]
    if rounded_to(answered) is not None:
        return ROUNDED
    for pattern in PATTERNS:
        if _follows(answered, rights, pattern):
            return pattern.diagnosis
    for known in exercise["mistakes"]:
        first = known["diagnosis"]
        for pattern in SECOND_SLIPS:
            if _follows(answered, known["outcomes"], pattern):
                what = f"{first['what']} There is a second slip too: {pattern.as_second_slip}"
                return {**first, "what": what}
    return constant_gap([(reply["value"], case["expect"].get("value")) for case, reply in answered])


def _follows(answered: Answered, outcomes: list[Outcome], pattern: Pattern) -> bool:
    def apply(value: Any, n: int | None) -> Any:
        return [apply(item, n) for item in value] if isinstance(value, list) else pattern.change(value, n)

    informative = 0
    for (case, reply), outcome in zip(answered, outcomes, strict=True):
        try:
            changed = apply(outcome["value"], row_count(case["args"]))
        except (ArithmeticError, ValueError):
            continue  # undefined here, as for the root of a negative number
        except (KeyError, TypeError):
            return False
        if not same(reply["value"], changed):
            return False
        informative += any(number != 0 and math.isfinite(number) for number in numbers(changed))
    return informative >= 3
