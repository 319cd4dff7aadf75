"""`offby init`, `offby build` and `offby handout`."""

from pathlib import Path
from typing import Annotated

import typer

from offby_grader.building.handout import handout as make_handout
from offby_grader.building.refresh import build_if_stale, build_lessons
from offby_grader.building.scaffold import new_course
from offby_grader.commands.common import err, say
from offby_grader.course import SETTINGS_FILE, find_course
from offby_grader.errors import UserError
from offby_grader.files import write_files

AllByDefault = Annotated[
    list[str] | None, typer.Argument(help="By default, every lesson.", show_default=False)
]


def init(folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")]) -> None:
    """Make a course folder, built and ready to grade."""
    with err.status("Building the course…"):
        course = new_course(folder)
    say(f"Made a course of {len(course.settings.lessons)} lessons in {folder}.")
    say(f"Next, in that folder: set due dates in {SETTINGS_FILE}, then run `offby handout -o handout.zip`.")


def build(lessons: AllByDefault = None) -> None:
    """Bring lesson text, source/ and release/ into step, and verify every exercise."""
    course = find_course()
    chosen = [course.known_assignment(name) for name in lessons or course.settings.lessons]
    if not chosen or not set(chosen) <= set(course.settings.lessons):
        raise UserError(
            f"Only lessons listed in {SETTINGS_FILE} are built; use `nbgrader generate_assignment` for others."
        )
    with course.locked(), err.status("Building…"):
        changed = build_lessons(course, chosen)
    for path in changed:
        if path.suffix in (".md", ".ipynb"):
            say(f"Wrote {path.relative_to(course.root) if path.is_relative_to(course.root) else path}")
    say(f"Verified {len(chosen)} lesson(s); {len(changed)} file(s) changed.")


def handout(
    assignments: AllByDefault = None,
    output: Annotated[Path, typer.Option("--output", "-o", help="The zip to write.")] = Path("handout.zip"),
) -> None:
    """Make a zip for students, which runs with nothing of ours installed."""
    course = find_course()
    chosen = [
        course.known_assignment(name)
        for name in assignments or course.settings.lessons or course.assignments()
    ]
    if output.suffix.lower() != ".zip":
        raise UserError(f"{output} should end in .zip.")
    with course.locked():
        build_if_stale(course, chosen)
        write_files({output: make_handout(course, chosen)})
    say(f"Wrote {output} with {', '.join(chosen)}.")
