"""Finds which of the released cells each of a student's cells is, with or without its metadata."""

import difflib
import re

from offby_grader.code_names import names_in
from offby_grader.grading.reading import GivenCell
from offby_grader.grading.template import WRITTEN_BY_STUDENT, Slot, Template, squeezed

Matches = list[Slot | None]
_ALIKE, _COMPARED_CHARACTERS, _MOST_CANDIDATES = 0.6, 1500, 10


def as_code(cell: GivenCell) -> str:
    """The code in a cell, which may have been turned into Markdown and fenced."""
    return cell.source if cell.cell_type == "code" else re.sub(r"(?m)^```.*\n?", "", cell.source)


def match_by_identity(template: Template, cells: list[GivenCell]) -> Matches:
    """By grade_id, by unchanged text, by cell id, then by the name that a cell defines."""
    matches: Matches = []
    position = -1
    for cell in cells:
        slot = template.by_grade_id.get(cell.grade_id)
        if slot is None and cell.source.strip():
            twins = template.by_source.get(squeezed(cell.source), [])
            slot = next((twin for twin in twins if twin.index > position), twins[-1] if twins else None)
        slot = slot or template.by_cell_id.get(cell.cell_id)
        position = slot.index if slot else position
        matches.append(slot)
    for slot in template.slots:
        if slot.role in WRITTEN_BY_STUDENT and slot.names and slot not in matches:
            free = [i for i, match in enumerate(matches) if not match and _defines(cells[i], slot)]
            if free:
                matches[min(free, key=lambda i: cells[i].cell_type != "code")] = slot
    return matches


def _defines(cell: GivenCell, slot: Slot) -> bool:
    names = names_in(as_code(cell))
    return bool(names.binds & slot.names) and (names.parses or cell.cell_type == "code")


def match_by_place(template: Template, cells: list[GivenCell], matches: Matches) -> None:
    """Fills the gaps: an edited cell stands between the same neighbours as the cell that it was."""
    for by_likeness in (True, False):
        places = {slot: i for i, slot in reversed(list(enumerate(matches))) if slot}
        place = -1
        for slot in template.slots:
            if slot in places:
                place = places[slot]
            elif by_likeness != (slot.role in WRITTEN_BY_STUDENT):
                gap = _gap(matches, place, slot)
                same_type = [
                    i for i in gap if cells[i].cell_type == slot.cell["cell_type"] and cells[i].source
                ]
                if by_likeness:
                    found = next((i for i in same_type[:_MOST_CANDIDATES] if _alike(cells[i], slot)), None)
                else:
                    found = None if slot.names else next(iter(same_type or gap), None)
                if found is not None:
                    matches[found], place = slot, found


def _gap(matches: Matches, after: int, slot: Slot) -> list[int]:
    gap = []
    for index in range(after + 1, len(matches)):
        if (match := matches[index]) is None:
            gap.append(index)
        elif match.index > slot.index:
            break
    return gap


def _alike(cell: GivenCell, slot: Slot) -> bool:
    theirs, ours = (text[:_COMPARED_CHARACTERS].split() for text in (cell.source, slot.released))
    return difflib.SequenceMatcher(None, theirs, ours).ratio() >= _ALIKE
