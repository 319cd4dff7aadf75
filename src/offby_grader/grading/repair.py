"""Rebuilds a student's notebook on the released one, keeping all that the student wrote."""

from dataclasses import dataclass, field
from typing import Any

from offby_grader.code_names import names_in
from offby_grader.grading.matching import Matches, as_code, match_by_place
from offby_grader.grading.reading import GivenCell
from offby_grader.grading.template import OVERWRITTEN, WRITTEN_BY_STUDENT, Slot, Template


@dataclass(eq=False)
class Placed:
    """A cell of the repaired notebook. One with no slot is a cell that the student added."""

    slot: Slot | None
    cell_type: str
    source: str
    by_student: bool
    position: int = -1  # where it stood as handed in; -1 if it had been deleted
    attachments: dict[str, Any] = field(default_factory=dict)

    @property
    def role(self) -> str:
        return self.slot.role if self.slot else "added"

    @property
    def is_own_code(self) -> bool:
        return self.by_student and self.cell_type == "code"


def _as_released(slot: Slot, position: int = -1) -> Placed:
    return Placed(slot, slot.cell["cell_type"], slot.cell["source"], False, position)


def _as_written(cell: GivenCell, position: int, slot: Slot | None = None) -> Placed:
    return Placed(slot, cell.cell_type, cell.source, True, position, cell.attachments)


def repair(template: Template, cells: list[GivenCell], matches: Matches, notes: list[str]) -> list[Placed]:
    """The released cells in their released order, each followed by what the student added after it."""
    match_by_place(template, cells, matches)
    if any(
        slot and slot.grade_id not in ("", cell.grade_id) for slot, cell in zip(matches, cells, strict=True)
    ):
        notes.append("Some cells had lost their metadata, and were recognised by their content.")
    placed = _join_split_code(_place(template, cells, matches, notes), notes)

    groups: dict[int, list[Placed]] = {-1: []}
    group = groups[-1]
    for cell in placed:
        if cell.slot:
            group = groups[cell.slot.index] = []
        group.append(cell)
    if list(groups) != sorted(groups):
        notes.append("Cells had been moved, and were put back in order.")
    deleted = [slot for slot in template.slots if slot.index not in groups]
    groups.update({slot.index: [_as_released(slot)] for slot in deleted})
    if named := [slot.grade_id for slot in deleted if slot.grade_id and slot.released]:
        notes.append(f"Deleted cells were put back: {', '.join(named)}.")
    return [cell for index in sorted(groups) for cell in groups[index]]


def _place(template: Template, cells: list[GivenCell], matches: Matches, notes: list[str]) -> list[Placed]:
    """Gives each slot to one cell. Its other copies become added cells, or go if they add nothing."""
    copies: dict[Slot, list[int]] = {}
    for position, slot in enumerate(matches):
        if slot:
            copies.setdefault(slot, []).append(position)
    keepers = {slot: _keeper(slot, cells, positions) for slot, positions in copies.items()}
    if repeated := [
        slot.grade_id for slot, positions in copies.items() if len(positions) > 1 and slot.grade_id
    ]:
        notes.append(f"Cells had been duplicated or split: {', '.join(repeated)}.")

    placed = []
    for position, (cell, slot) in enumerate(zip(cells, matches, strict=True)):
        untouched = slot is not None and slot.is_untouched(cell.source)
        if slot is None or keepers[slot] != position:
            if cell.source.strip() and (not untouched or (slot and slot.role == "given")):
                placed.append(_as_written(cell, position))
            continue
        retyped = cell.cell_type != slot.cell["cell_type"]
        if retyped and slot.grade_id:
            notes.append(
                f"The cell {slot.grade_id} had been turned into {cell.cell_type}, and was turned back."
            )
        if untouched or (slot.role in WRITTEN_BY_STUDENT and not cell.source.strip()):
            placed.append(_as_released(slot, position))
        elif slot.role in WRITTEN_BY_STUDENT:
            source = as_code(cell) if slot.is_code else cell.source
            placed.append(Placed(slot, slot.cell["cell_type"], source, True, position, cell.attachments))
        elif slot.role in OVERWRITTEN:
            notes.append(f"The locked cell {slot.grade_id} differed from the current one, and was replaced.")
            if slot.role in ("check", "task"):  # these are not run, and what was typed there may be an answer
                placed += [_as_released(slot, position), _as_written(cell, position)]
            else:
                placed.append(_as_released(slot, position))
        else:
            placed.append(_as_written(cell, position, slot))
    return placed


def _keeper(slot: Slot, cells: list[GivenCell], positions: list[int]) -> int:
    """For an answer, the first copy that was edited. For any other cell, the first that was not."""

    def rank(position: int) -> tuple[bool, bool]:
        cell = cells[position]
        edited = bool(cell.source.strip()) and not slot.is_untouched(cell.source)
        return edited != (slot.role in WRITTEN_BY_STUDENT), cell.cell_type != slot.cell["cell_type"]

    return min(positions, key=rank)


def _join_split_code(placed: list[Placed], notes: list[str]) -> list[Placed]:
    """Joins a cell that starts in the middle of a block, or of a statement, to the code before it."""
    joined: list[Placed] = []
    for cell in placed:
        before = joined[-1] if joined else None
        if before and before.cell_type == "code" and cell.is_own_code and cell.slot is None:
            is_students = before.by_student or before.role in WRITTEN_BY_STUDENT
            if is_students and _continues(before.source, cell.source):
                before.source, before.by_student = f"{before.source}\n{cell.source}", True
                if (note := "A cell had been split in the middle of its code, and was joined.") not in notes:
                    notes.append(note)
                continue
        joined.append(cell)
    return joined


def _continues(first: str, second: str) -> bool:
    code = [line for line in second.splitlines() if line.strip() and not line.lstrip().startswith("#")]
    if not names_in(first).parses:
        return names_in(f"{first}\n{second}").parses or bool(code and code[0][0] in " \t")
    if code and (code[0][0] in " \t" or not names_in(second).parses):
        # The function may have been split again, so the two parts need not be complete.
        return names_in(f"{first}\n{second}").parses or code[-1].rstrip().endswith(":")
    return False
