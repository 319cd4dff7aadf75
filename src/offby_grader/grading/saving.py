"""Puts results in autograded/ and the gradebook. The gradebook's commit is what makes a result count."""

import shutil
import time
from pathlib import Path

from offby_grader.course import Course
from offby_grader.files import write_files
from offby_grader.gradebook.connection import Db
from offby_grader.gradebook.results import ResultWriter
from offby_grader.result import Result

SECONDS_BETWEEN_COMMITS = 0.5


class Saver:
    def __init__(self, course: Course, db: Db, assignment: str) -> None:
        self.autograded, self.assignment = course.folder("autograded"), assignment
        self.feedback = course.folder("feedback")
        self.writer = ResultWriter(db, assignment)
        self.batch: list[tuple[Result, str]] = []
        self.last_commit = time.monotonic()

    def add(self, result: Result, fingerprint: str) -> None:
        _replace_folder(self.autograded / result.student / self.assignment, result.files)
        for page in (self.feedback / result.student / self.assignment).glob("*.html"):
            page.unlink()  # it describes an earlier result, and must not be sent
        result.files = {}
        self.batch.append((result, fingerprint))

    def commit_if_due(self) -> None:
        if time.monotonic() - self.last_commit >= SECONDS_BETWEEN_COMMITS:
            self.commit()

    def commit(self) -> None:
        batch, self.batch = self.batch, []
        self.writer.save(batch)
        self.last_commit = time.monotonic()


def _replace_folder(folder: Path, files: dict[str, bytes]) -> None:
    if folder.is_dir():
        if not files:
            shutil.rmtree(folder)
        for entry in folder.iterdir() if files else ():
            if entry.is_dir() and not entry.is_symlink():
                shutil.rmtree(entry)
            elif entry.name not in files:
                entry.unlink()
    write_files({folder / name: data for name, data in files.items()})
