"""Compiles declarations into keys."""

import contextlib
import hashlib
import inspect
import math
import sys
from collections.abc import Callable, Iterable, Sequence
from types import FrameType
from typing import Any

import numpy as np

from offby import key as keys
from offby.calling import attempt
from offby.diagnose import is_wild
from offby.packing import call_signature, pack, unpack
from offby.values import is_number, same_outcome
from offby_grader.authoring.declare import Args, Declaration, Exercise, Mistake, Question, Written
from offby_grader.authoring.inputs import paired_rows, single_column
from offby_grader.authoring.row_slips import row_slips

PUBLIC_SEED = "public"
HANDLING_SHARE = 0.2
_DEFAULT_INPUTS = {("y_true", "y_pred"): paired_rows, ("y_true",): single_column}


class BadDeclaration(Exception):
    """Its message starts with the exercise's name."""


def compile_key(lesson: str, declarations: Sequence[Declaration], seed: str) -> keys.Key:
    """The key for a seed. Under the public seed it says nothing of the answers to questions."""
    exercises: dict[str, keys.ExerciseKey] = {}
    earlier: list[Exercise] = []
    for declared in declarations:
        try:
            if isinstance(declared, Exercise):
                exercises[declared.name] = compile_function(declared, seed, earlier)
                earlier.append(declared)
            elif isinstance(declared, Question):
                exercises[declared.name] = _compile_question(declared, marked=seed != PUBLIC_SEED)
            else:
                exercises[declared.name] = _compile_written(declared)
        except Exception as error:
            cause = str(error) if isinstance(error, BadDeclaration) else f"{type(error).__name__}: {error}"
            raise BadDeclaration(f"{declared.name}: {cause}") from error
    return {"format": keys.KEY_FORMAT, "lesson": lesson, "exercises": exercises}


def _compile_written(written: Written) -> keys.WrittenKey:
    return {
        "kind": "written",
        "name": written.name,
        "points": float(written.points),
        "hints": [*written.hints],
    }


def _compile_question(question: Question, marked: bool) -> keys.QuestionKey:
    is_choice = isinstance(question.answer, str)
    compiled: keys.QuestionKey = {
        "kind": "question",
        "name": question.name,
        "points": float(question.points),
        "hints": list(question.hints),
        "options": sorted([str(question.answer), *question.wrong]) if is_choice else [],
    }
    if marked:
        compiled["marking"] = {
            "answer": question.answer,
            "tolerance": question.tolerance,
            "why": question.why,
            "wrong": [
                (given, keys.diagnosis(w.id, w.what, w.why, "")) for given, w in question.wrong.items()
            ],
        }
    return compiled


def compile_function(exercise: Exercise, seed: str, earlier: Sequence[Exercise] = ()) -> keys.FunctionKey:
    parameters = list(inspect.signature(exercise.reference).parameters)
    rng = np.random.default_rng(list(hashlib.sha256(f"{seed} {exercise.name}".encode()).digest()))
    inputs = exercise.inputs or _DEFAULT_INPUTS.get(tuple(parameters))
    if inputs is None:
        raise BadDeclaration("give `inputs`, since the parameters are not (y_true, y_pred) or (y_true)")

    def cases(examples: Iterable[Args], seeded: Iterable[Args], behaviour: int) -> list[keys.Case]:
        return [
            _case(exercise, args, shown or seed == PUBLIC_SEED, behaviour, earlier)
            for shown, group in ((True, examples), (False, seeded))
            for args in group
        ]

    formula = cases(map(_as_arrays, exercise.examples), map(_as_arrays, inputs(rng)), 0)
    if exercise.working:
        for case in formula[: len(exercise.examples)]:
            columns, steps = exercise.working(*unpack(case["args"]))
            table = {heading: np.asarray(values).tolist() for heading, values in columns.items()}
            case["working"] = {"columns": _tidy(table), "steps": list(steps)}

    each = round(exercise.points * HANDLING_SHARE / max(1, len(exercise.behaviours)), 4)
    formula_points = round(exercise.points - each * len(exercise.behaviours), 4)
    behaviours: list[keys.Behaviour] = [
        {"name": "computes the right value", "points": formula_points, "traps": []}
    ]
    handling: list[keys.Case] = []
    for number, behaviour in enumerate(exercise.behaviours, 1):
        traps: list[keys.Trap] = [{"diagnoses": dict(t.diagnoses), "rule": t.rule} for t in behaviour.traps]
        behaviours.append({"name": behaviour.name, "points": each, "traps": traps})
        for index, trap in enumerate(behaviour.traps):
            for case in cases(trap.examples, trap.inputs(rng) if trap.inputs else (), number):
                if trap.rule == "right-or-error":
                    flat = [np.ravel(arg) for arg in unpack(case["args"])]
                    case["expect"] = _outcome(exercise.reference, pack(flat))
                handling.append({**case, "trap": index})

    return {
        "kind": "function",
        "name": exercise.name,
        "points": float(exercise.points),
        "hints": list(exercise.hints),
        "parameters": parameters,
        "behaviours": behaviours,
        "cases": formula + handling,
        "mistakes": _known_mistakes(exercise, parameters, formula),
        "libraries_allowed": exercise.libraries_allowed,
    }


def _as_arrays(args: Args) -> Args:
    def convert(arg: Any) -> Any:
        if isinstance(arg, dict):
            return {name: convert(item) for name, item in arg.items()}
        return np.array(arg, dtype=float) if isinstance(arg, list) and all(map(is_number, arg)) else arg

    if not isinstance(args, tuple):
        raise BadDeclaration(f"each example or input must be a tuple of arguments, not {args!r:.60}")
    return tuple(map(convert, args))


def _tidy(value: Any, digits: int = 13) -> Any:
    """Drops the last digits, which vary with the processor, so that a key is the same everywhere."""
    if isinstance(value, float):
        return 0.0 if abs(value) < 1e-13 else float(f"{value:.{digits}g}")
    if isinstance(value, list):
        return [_tidy(item, digits) for item in value]
    return {name: _tidy(item, digits) for name, item in value.items()} if isinstance(value, dict) else value


def _outcome(function: Callable[..., Any], packed_args: list[Any], digits: int = 13) -> keys.Outcome:
    outcome = attempt(function, unpack(packed_args))
    return {"error": outcome["error"]} if "error" in outcome else {"value": _tidy(outcome["value"], digits)}


def _case(
    exercise: Exercise, args: Args, shown: bool, behaviour: int, earlier: Sequence[Exercise]
) -> keys.Case:
    packed = _tidy(pack(args))
    expect = _outcome(exercise.reference, packed)
    if "error" in expect and (behaviour == 0 or expect["error"] != "ValueError"):
        message = attempt(exercise.reference, unpack(packed))["message"]
        raise BadDeclaration(f"the reference raises {expect['error']} ({message}) on {args!r:.100}")
    case: keys.Case = {"args": packed, "expect": expect, "shown": shown, "behaviour": behaviour}
    if earlier and (table := _helper_table(exercise, packed, earlier)):
        case["helpers"] = table
    return case


def _calls_made(exercise: Exercise, packed: list[Any], helpers: Sequence[Exercise]) -> list[list[Any]]:
    """The arguments of each call that the reference makes to an earlier exercise's reference."""
    codes = {helper.reference.__code__ for helper in helpers}
    calls = []

    def watch(frame: FrameType, event: str, _: Any) -> None:
        code = frame.f_code
        if event == "call" and code in codes:
            calls.append([frame.f_locals[name] for name in code.co_varnames[: code.co_argcount]])

    args, previous = unpack(packed), sys.getprofile()
    sys.setprofile(watch)
    try:
        attempt(exercise.reference, args)
    finally:
        sys.setprofile(previous)
    return calls


def _helper_table(
    exercise: Exercise, packed: list[Any], earlier: Sequence[Exercise]
) -> dict[str, keys.Outcome]:
    """Right results for the calls that a student's function is likely to make to earlier exercises."""
    candidates = _calls_made(exercise, packed, earlier)
    args = [item for arg in unpack(packed) for item in (arg.values() if isinstance(arg, dict) else [arg])]
    if vectors := [np.ravel(arg) for arg in args if np.ndim(arg) and np.asarray(arg).dtype.kind in "fiu"]:
        first = vectors[0]
        candidates += [[first], *([first, other] for other in vectors[1:])]
        if len(first) and np.isfinite(first).all():
            candidates.append([first, np.full(len(first), first.mean())])
    candidates += [pair[::-1] for pair in candidates if len(pair) == 2 and np.ndim(pair[0])]

    table: dict[str, keys.Outcome] = {}
    for helper in earlier:
        parameters = helper.reference.__code__.co_varnames[: helper.reference.__code__.co_argcount]
        # A refusal is lent only where the helper's own prompt asks for refusals.
        refuses = any("ValueError" in behaviour.name for behaviour in helper.behaviours)
        for call in (call for call in candidates if len(call) == len(parameters)):
            with contextlib.suppress(TypeError, ValueError), np.errstate(all="ignore"):
                entry = call_signature(helper.name, call)
                if entry not in table and [np.ndim(a) > 0 for a in call] == _takes_rows(helper):
                    try:
                        table[entry] = {"value": _tidy(pack(helper.reference(*call)))}
                    except ValueError:
                        if refuses:
                            table[entry] = {"error": "ValueError"}
    return table


def _takes_rows(exercise: Exercise) -> list[bool]:
    return [np.ndim(arg) > 0 for arg in exercise.examples[0]]


def _known_mistakes(
    exercise: Exercise, parameters: list[str], cases: list[keys.Case]
) -> list[keys.KnownMistake]:
    def known(mistake: Mistake) -> keys.KnownMistake:
        return {
            "diagnosis": keys.diagnosis(mistake.id, mistake.what, mistake.why, mistake.advice),
            "outcomes": [_steady(_outcome(mistake.function, case["args"], 8), case) for case in cases],
        }

    def is_telling(slip: keys.KnownMistake) -> bool:
        """A general slip is kept only if it gives wrong numbers that nothing else would give by chance."""
        pairs = zip(slip["outcomes"], cases, strict=True)
        wrong = [o for o, case in pairs if "value" in o and not same_outcome(o, case["expect"])]
        values = {repr(outcome) for outcome in slip["outcomes"] if "value" in outcome}
        return bool(wrong) and len(values) >= 5

    general = [known(slip) for slip in row_slips(exercise.reference, parameters)]
    return [*map(known, exercise.mistakes), *filter(is_telling, general)]


def _steady(outcome: keys.Outcome, case: keys.Case) -> keys.Outcome:
    """Division by a rounding error gives digits that differ between machines; store infinity for them."""
    return {"value": math.inf} if is_wild(outcome, case) else outcome
