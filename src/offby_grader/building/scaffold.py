"""Makes a new course folder from the course that came with offby."""

import tempfile
from pathlib import Path

from offby_grader.building.refresh import build_lessons
from offby_grader.course import CONFIG_FILE, STATE_FOLDER, Course, open_course, shipped_course
from offby_grader.errors import UserError
from offby_grader.files import files_under, is_litter, write_files

_NEVER_COMMITTED = """# Student work, grades and the secret seed stay out of version control.
/.offby/
/gradebook.db*
/submitted/
/superseded/
/autograded/
/feedback/
/report.html
offby.zip
.ipynb_checkpoints/
"""


def new_course(target: Path) -> Course:
    """The folder appears complete or not at all."""
    target = target.resolve()
    entries = [entry.name for entry in target.iterdir()] if target.is_dir() else []
    if target.is_file() or STATE_FOLDER in entries or not all(map(is_litter, entries)):
        raise UserError(f"{target} is already in use. Choose a new or empty folder.")
    shipped = shipped_course()
    files = {Path(CONFIG_FILE): (shipped / CONFIG_FILE).read_bytes()}
    for folder in ("course", "reference_impl"):
        files |= {
            Path(folder, name): path.read_bytes()
            for name, path in files_under(shipped / folder, follow_links=True).items()
        }

    nearest = next(folder for folder in (target, *target.parents) if folder.is_dir())
    with tempfile.TemporaryDirectory(prefix=".offby-", dir=nearest) as staging:
        write_files({staging / name: data for name, data in files.items()})
        course = open_course(Path(staging))
        build_lessons(course, course.settings.lessons)
        course.folder("submitted").mkdir()
        target.mkdir(parents=True, exist_ok=True)
        for entry in course.root.iterdir():
            entry.rename(target / entry.name)
    with (target / ".gitignore").open("a") as ignored:
        ignored.write("\n" * bool(ignored.tell()) + _NEVER_COMMITTED)
    return open_course(target)
