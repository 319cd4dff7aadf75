"""The results that pages are made from, which are never out of date."""

import contextlib
from collections.abc import Iterator

from offby_grader.course import Course
from offby_grader.errors import UserError
from offby_grader.gradebook.connection import Db, open_gradebook
from offby_grader.gradebook.standings import Standing, standings, store_penalties
from offby_grader.grading.batch import require_graded


@contextlib.contextmanager
def graded_gradebook(course: Course, assignments: list[str]) -> Iterator[Db]:
    """The gradebook of the locked course, once all the assignments are known to be graded."""
    if not assignments:
        raise UserError(
            "Nothing has been handed in yet. Run `offby collect ASSIGNMENT PATH`, then `offby grade`."
        )
    with course.locked(), open_gradebook(course) as db:
        for assignment in assignments:
            require_graded(course, db, assignment)
        yield db


def is_blank(standing: Standing) -> bool:
    """Whether work was handed in and read, but holds no answer."""
    return standing.score == 0 and not any(item.mark["answer"] for item in standing.items)


def current_standings(course: Course, db: Db, assignment: str) -> Iterator[Standing]:
    """Streams the standings, then stores their penalties so that nbgrader agrees with the pages."""
    penalties = []
    for standing in standings(course, db, assignment):
        penalties.append((standing.student, standing.penalties))
        yield standing
    store_penalties(course, db, assignment, penalties)
