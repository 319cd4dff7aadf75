"""Fills the templates. Whatever goes in is text, unless offby.render has escaped it already."""

import functools
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from offby.render import as_html, prose_html

GENERATOR_TAG = '<meta name="generator" content="offby">'


def points(score: float) -> str:
    return f"{round(score, 2):g}"


def counted(number: float, noun: str) -> str:
    return f"{round(number, 2):,.10g} {noun}{'' if number == 1 else 's'}"


def percent(part: float, whole: float) -> str:
    """Says 0% and 100% only when they are exact."""
    share = 100 * part / whole if whole else 0
    return "<1%" if 0 < share < 1 else ">99%" if 99 < share < 100 else f"{share:.0f}%"


@functools.cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("offby_grader.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals["generator_tag"] = Markup(GENERATOR_TAG)
    environment.filters.update(
        points=points,
        counted=counted,
        percent=percent,
        thousands="{:,}".format,
        prose=lambda text: Markup(prose_html(text)),
        verdict=lambda verdict: Markup(as_html(verdict)),
    )
    return environment


def render(template: str, **values: Any) -> bytes:
    # A notebook's JSON can carry half a character.
    return _environment().get_template(template).render(values).encode(errors="replace")
