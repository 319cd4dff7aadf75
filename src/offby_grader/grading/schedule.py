"""Decides which cells of a repaired notebook run, and in what order."""

import builtins

from offby_grader.code_names import names_in
from offby_grader.grading.repair import Placed
from offby_grader.grading.template import WRITTEN_BY_STUDENT

_DEEPEST_PULL = 50


def schedule(cells: list[Placed], run_illustrations: bool, notes: list[str]) -> list[Placed]:
    code = [cell for cell in cells if cell.cell_type == "code" and cell.role != "check"]
    positions = [cell.position for cell in code if cell.by_student]
    was_reordered = positions != sorted(positions)
    code = _settle_answers(code, notes)
    code = _drop_unneeded(code, run_illustrations)
    return _pull_forward(code, was_reordered, notes)


def definers(cells: list[Placed], names: frozenset[str]) -> list[Placed]:
    """The student's cells that define any of the names, in the order handed in."""
    found = [cell for cell in cells if cell.is_own_code and names & names_in(cell.source).binds]
    return sorted(found, key=lambda cell: cell.position)


def _settle_answers(code: list[Placed], notes: list[str]) -> list[Placed]:
    """An untouched stub never replaces an answer, and of two answers the student's later one runs later."""
    settled = list(code)
    for cell in code:
        if cell.slot is None or cell.role not in WRITTEN_BY_STUDENT:
            continue
        rivals = definers(code, cell.slot.names)
        if rivals and not cell.by_student:
            notes.append(f"The answer to {cell.slot.grade_id} was found in another cell.")
            if cell.slot.names <= {name for rival in rivals for name in names_in(rival.source).binds}:
                settled.remove(cell)
        if len(rivals) > 1:
            notes.append(
                f"{cell.slot.grade_id} is defined in {len(rivals)} cells. The last definition counts."
            )
            end = max(map(settled.index, rivals))
            settled.insert(end, settled.pop(settled.index(rivals[-1])))
    return settled


def _drop_unneeded(code: list[Placed], run_illustrations: bool) -> list[Placed]:
    """Illustrations, and given cells that the student deleted, run only if another cell needs their names."""

    def is_optional(cell: Placed) -> bool:
        if cell.role == "illustration" and not cell.by_student:
            return not run_illustrations
        return cell.role == "given" and cell.position < 0

    certain = [names_in(cell.source) for cell in code if not is_optional(cell)]
    supplied = {name for names in certain for name in names.binds}
    needed = {name for names in certain for name in names.reads_later} - supplied
    kept = []
    for cell in reversed(code):
        names = names_in(cell.source)
        if is_optional(cell):
            if not needed & (names.binds - supplied if cell.role == "given" else names.binds):
                continue
            needed |= names.reads_later
        needed = (needed - names.binds) | names.reads
        kept.append(cell)
    return kept[::-1]


def _pull_forward(code: list[Placed], was_reordered: bool, notes: list[str]) -> list[Placed]:
    """Runs a student's cell early when a name that it defines is needed before it, as by a test."""
    providers: dict[str, Placed] = {}
    for cell in reversed(code):
        if cell.by_student and (cell.slot is None or was_reordered):
            providers.update(dict.fromkeys(names_in(cell.source).binds, cell))
    if not providers:
        return code
    order: list[Placed] = []
    started: set[Placed] = set()
    uses: dict[str, frozenset[str]] = dict.fromkeys(
        vars(builtins), frozenset()
    )  # for each name defined so far

    def emit(cell: Placed, depth: int) -> None:
        started.add(cell)
        names = names_in(cell.source)
        wanted, seen = sorted(names.reads), set(names.reads)
        while wanted:
            name = wanted.pop()
            provider = providers.get(name) if name not in uses and name not in names.binds else None
            if provider and provider not in started and depth < _DEEPEST_PULL:
                emit(provider, depth + 1)
            further = (names.reads_later if name in names.binds else uses.get(name, frozenset())) - seen
            seen |= further
            wanted += sorted(further)
        uses.update(dict.fromkeys(names.binds, names.reads_later))
        order.append(cell)

    for cell in code:
        if cell not in started:
            emit(cell, 0)
    if order != code:
        notes.append("A cell was run ahead of its place, because an earlier cell needs what it defines.")
    return order
