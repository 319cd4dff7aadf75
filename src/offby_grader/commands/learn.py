"""`offby learn` and `offby progress`."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Annotated

import typer
from rich import box
from rich.table import Table

from offby_grader.commands.common import err, out, say
from offby_grader.course import open_course, shipped_course
from offby_grader.errors import UserError

Workspace = Annotated[
    Path | None, typer.Argument(metavar="[DIR]", help="Your workspace.", show_default="offby-workspace")
]


def learn(
    folder: Workspace = None,
    open_lab: Annotated[bool, typer.Option("--open/--no-open", help="Start JupyterLab.")] = True,
) -> None:
    """Work through the course at your own pace, in JupyterLab."""
    from offby_grader.learning.progress import measure, next_step
    from offby_grader.learning.start_page import START_PAGE, update_start_page
    from offby_grader.learning.workspace import fill_workspace, locate_workspace

    course, workspace = open_course(shipped_course()), locate_workspace(folder)
    with err.status("Getting your lessons ready…"):
        fill_workspace(course, workspace)
        lessons = measure(course, workspace)
        update_start_page(workspace, lessons)
    say(f"Your workspace is {workspace}. {next_step(lessons)}")
    if open_lab:
        say("Starting JupyterLab. Leave this running, and press Ctrl-C twice when you have finished.")
        as_root = hasattr(os, "geteuid") and os.geteuid() == 0
        command = [sys.executable, "-m", "jupyterlab", START_PAGE, *["--allow-root"] * as_root]
        os.chdir(workspace)
        if sys.platform == "win32":
            raise typer.Exit(subprocess.call(command))
        os.execv(sys.executable, command)


def progress(folder: Workspace = None) -> None:
    """Run the hidden tests on your workspace, and see what to do next."""
    from offby_grader.learning.progress import measure, next_step
    from offby_grader.learning.workspace import is_workspace, locate_workspace

    workspace = locate_workspace(folder)
    if not is_workspace(workspace):
        raise UserError(f"{workspace} is not a workspace. Make one with `offby learn`, or give its folder.")
    with err.status("Testing your saved notebooks…"):
        lessons = measure(open_course(shipped_course()), workspace)
    table = Table("Lesson", "Points", "Progress", box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    table.columns[1].justify = "right"
    for one in lessons:
        table.add_row(
            one.lesson, f"{one.score:g} / {one.most:g}", one.state, style="green" * (one.state == "done")
        )
    out.print(table)
    say(next_step(lessons))
