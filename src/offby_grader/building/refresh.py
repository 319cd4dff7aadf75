"""Builds what is out of date before another command relies on it."""

import sys

from offby_grader.building.record import stale_lessons
from offby_grader.course import Course


def build_if_stale(course: Course, assignments: list[str]) -> None:
    if stale := stale_lessons(course, assignments):
        print(
            f"Building first, as these have changed since the last build: {', '.join(stale)}", file=sys.stderr
        )
        from offby_grader.building.build import build  # brings in nbgrader

        build(course, stale)
