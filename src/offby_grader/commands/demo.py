"""`offby demo`."""

import random
from pathlib import Path
from typing import Annotated

import typer

from offby_grader.commands.common import err, say
from offby_grader.commands.grade import report_results, run_grading
from offby_grader.course import STATE_FOLDER, Course, open_course
from offby_grader.errors import UserError
from offby_grader.files import digest_of_folders, write_files
from offby_grader.notebooks import dump_for_people, load_notebook
from offby_grader.sandbox.launch import why_no_confinement
from offby_grader.synthetic import synthetic_notebook

LESSONS = ["02-mae", "05-r2"]
STUDENTS = 30
_MARKER = f"{STATE_FOLDER}/demo"


def demo(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="A new folder.")] = Path("offby-demo"),
) -> None:
    """Grade a synthetic class, in a folder of its own."""
    marker = folder / _MARKER
    if not marker.exists():
        with err.status("Building the course and a synthetic class…"):
            from offby_grader.building.scaffold import new_course

            course = new_course(folder)
            write_files(_synthetic_class(course))
            marker.write_text(digest_of_folders(course.folder("submitted")))
    course = open_course(folder.resolve())
    # Only the code that we wrote ourselves may run unconfined without being asked.
    unconfined = bool(why_no_confinement())
    if unconfined and marker.read_text() != digest_of_folders(course.folder("submitted")):
        raise UserError(
            f"The submissions in {folder} have been changed. Use `offby grade` there, or a new folder."
        )
    with course.locked():
        report_results(course, run_grading(course, LESSONS, unconfined=unconfined), as_json=False)
    say("")
    say(f"These {STUDENTS} students are synthetic. Try any of the other commands in {folder}.")


def _synthetic_class(course: Course) -> dict[Path, bytes]:
    from offby_grader.authoring.loading import load_key

    rng = random.Random(2)
    skills = [0.0, 1.0, 1.0, *(rng.uniform(0.35, 1.0) for _ in range(STUDENTS - 3))]
    rng.shuffle(skills)
    files = {}
    for lesson in LESSONS:
        name, key = f"{lesson}.ipynb", load_key(course.root, lesson, "demo")
        solved, blank = (
            load_notebook((course.folder(s) / lesson / name).read_bytes()) for s in ("source", "release")
        )
        renamed, cut_short, absent = rng.sample(range(STUDENTS), 3)
        for number, skill in enumerate(skills):
            data = dump_for_people(synthetic_notebook(solved, blank, key, skill, rng))
            folder = course.folder("submitted") / f"synthetic-{number + 1:02}" / lesson
            if number != absent:
                files[folder / ("Untitled (1).ipynb" if number == renamed else name)] = data[
                    : 900 if number == cut_short else None
                ]
    return files
