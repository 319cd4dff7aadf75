"""The `offby` command. Commands import what is slow to load only when they run."""

import sys
from typing import Any


def main() -> None:
    # Imported here because each grading worker imports this module afresh, and needs none of it.
    import typer

    from offby_grader.commands import build, collect, demo, export, feedback, grade, learn, report, roster
    from offby_grader.commands.common import printable
    from offby_grader.errors import UserError

    app = typer.Typer(
        help="A course on regression metrics that names your mistake, and its autograder.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    panels: dict[str, list[Any]] = {
        "Learning": [learn.learn, learn.progress],
        "Setting up a course": [demo.demo, build.init, build.build, roster.roster, build.handout],
        "Each week": [collect.collect, grade.grade, feedback.feedback, report.report, export.export],
    }
    for panel, commands in panels.items():
        for command in commands:
            app.command(rich_help_panel=panel)(command)

    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        app(prog_name="offby")
    except UserError as error:
        sys.exit(f"offby: {printable(str(error))}")
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        sys.exit(f"offby: {printable(where)}{error.strerror or error}. Put that right and run this again.")
