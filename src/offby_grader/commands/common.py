"""What the commands share."""

from typing import Annotated

import typer
from rich.console import Console

Assignments = Annotated[
    list[str] | None, typer.Argument(help="By default, all that have been handed in.", show_default=False)
]

# Students' names and messages are text, never Rich markup or emoji codes.
out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)


def printable(text: str) -> str:
    """Text from a submission, with no control characters for the terminal to obey."""
    return "".join(character if character.isprintable() else " " for character in text)


def say(text: str) -> None:
    out.print(printable(text), soft_wrap=True)
