"""The instructor's page: what to reteach, and who needs attention."""

from datetime import datetime

from offby_grader.course import Course
from offby_grader.gradebook.connection import Db
from offby_grader.gradebook.standings import standings
from offby_grader.reports.pages import render
from offby_grader.reports.tally import MistakeTally, Tally
from offby_grader.synthetic import is_synthetic

MISTAKES_TO_RETEACH = 3


def class_report(course: Course, db: Db, assignments: list[str]) -> bytes:
    tallies = [Tally(assignment) for assignment in assignments]
    names: dict[str, str] = {}
    for tally in tallies:
        for standing in standings(course, db, tally.assignment):
            tally.add(standing)
            student = standing.student
            names[student] = f"{standing.full_name} ({student})" if standing.full_name else student
    return render(
        "report.html",
        title=course.root.name,
        made=datetime.now().astimezone(course.settings.timezone),
        synthetic=bool(names) and all(map(is_synthetic, names)),
        names=names,
        tallies=tallies,
        reteach=_costliest(tallies),
    )


def _costliest(tallies: list[Tally]) -> list[MistakeTally]:
    """Of the mistakes that students share, those that cost the class the most points."""
    shared = [mistake for tally in tallies for mistake in tally.mistakes if len(mistake.students) > 1]
    return sorted(shared, key=lambda mistake: -mistake.points_lost)[:MISTAKES_TO_RETEACH]
