"""Keeps feedback/ in step with the results, laid out for `nbgrader release_feedback`."""

import contextlib
import os
from collections import Counter
from pathlib import Path

from offby_grader.course import Course, subfolders
from offby_grader.files import files_under, write_files
from offby_grader.gradebook.assignments import recorded_notebooks
from offby_grader.gradebook.connection import Db
from offby_grader.gradebook.standings import Status, standings
from offby_grader.reports.feedback_page import feedback_page
from offby_grader.reports.pages import GENERATOR_TAG
from offby_grader.result import SECRET_FILE, TIMESTAMP_FILE

_RECEIPTS = (TIMESTAMP_FILE, SECRET_FILE)
_MOST_OTHER_NAMES = 10
_LONGEST_NAME = 200  # bytes


def write_feedback(course: Course, db: Db, assignment: str) -> Counter[Status]:
    """Returns how many submissions of each status got a page."""
    feedback, notebooks = course.folder("feedback"), list(recorded_notebooks(db, assignment))
    # The exchange copies a page with its mode, and the student must be able to read the copy.
    mode = 0o664 if course.option("CourseDirectory", "groupshared", False) else 0o644
    without_page = set(subfolders(feedback))
    statuses: Counter[Status] = Counter()
    for standing in standings(course, db, assignment):
        if standing.status == "missing" and not standing.cause:
            continue
        folder = feedback / standing.student / assignment
        receipts, handed_in = _read_submission(course.folder("submitted") / standing.student / assignment)
        names = notebooks + _other_names(notebooks, handed_in) * (SECRET_FILE in receipts)
        pages = dict.fromkeys(
            (f"{name}.html" for name in names), feedback_page(standing, course.settings.late)
        )
        _update(folder, notebooks, pages | receipts)
        for name in pages:
            (folder / name).chmod(mode)
        without_page.discard(standing.student)
        statuses[standing.status] += 1
    for student in without_page:
        _update(feedback / student / assignment, notebooks, {})
        with contextlib.suppress(OSError):  # they go only if empty
            (feedback / student / assignment).rmdir()
            (feedback / student).rmdir()
    return statuses


def _read_submission(folder: Path) -> tuple[dict[str, bytes], list[str]]:
    """Its receipts, and the names of the notebooks at its top."""
    try:
        files = files_under(folder)
        receipts = {name: files[name].read_bytes() for name in _RECEIPTS if name in files}
    except OSError:  # grading met this too, and the page says so
        return {}, []
    return receipts, [
        path.stem for name, path in files.items() if name.endswith(".ipynb") and "/" not in name
    ]


def _other_names(notebooks: list[str], handed_in: list[str]) -> list[str]:
    """`nbgrader fetch_feedback` asks for pages by the student's own file names, so renamed work needs those."""
    if set(notebooks) & set(handed_in):
        return []
    return [name for name in handed_in if len(os.fsencode(name)) <= _LONGEST_NAME][:_MOST_OTHER_NAMES]


def _update(folder: Path, notebooks: list[str], wanted: dict[str, bytes]) -> None:
    """Writes what has changed, and removes earlier pages and receipts. The instructor's own files stay."""
    expected = {*_RECEIPTS, *(f"{name}.html" for name in notebooks)}
    changed = dict(wanted)
    for name, path in files_under(folder).items():
        if name in wanted:
            if path.read_bytes() == wanted[name]:
                del changed[name]
        elif name in expected or _is_our_page(path):
            path.unlink()
    write_files({folder / name: data for name, data in changed.items()})


def _is_our_page(path: Path) -> bool:
    return path.suffix == ".html" and GENERATOR_TAG.encode() in path.read_bytes()
