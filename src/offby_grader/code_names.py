"""Which global names a cell's code binds and reads."""

import functools
import re
import symtable
import warnings
from typing import NamedTuple

LONGEST_ANALYSED = 200_000
_MAGIC = re.compile(r"^([ \t]*)(?:(\w+[ \t]*=[ \t]*)?[%!].*|.*\?)$", re.MULTILINE)
_BINDING = re.compile(r"^(?:def[ \t]+(\w+)|(\w+)[ \t]*=[^=])", re.MULTILINE)


class Names(NamedTuple):
    binds: frozenset[str]
    reads: frozenset[str]  # when the cell runs
    reads_later: frozenset[str]  # when its functions are called
    parses: bool


def without_magics(source: str) -> str:
    return _MAGIC.sub(lambda match: f"{match[1]}{match[2] or ''}None", source)


@functools.lru_cache(maxsize=1024)
def names_in(source: str) -> Names:
    table = _symbols(source) or _symbols(without_magics(source))
    if table is None:
        binds = frozenset(function or variable for function, variable in _BINDING.findall(source))
        return Names(binds, frozenset(), frozenset(), parses=False)
    symbols = table.get_symbols()
    later: set[str] = set()
    inner = table.get_children()
    while inner:
        scope = inner.pop()
        inner += scope.get_children()
        later.update(symbol.get_name() for symbol in scope.get_symbols() if symbol.is_global())
    return Names(
        frozenset(symbol.get_name() for symbol in symbols if symbol.is_assigned() or symbol.is_imported()),
        frozenset(symbol.get_name() for symbol in symbols if symbol.is_referenced()),
        frozenset(later),
        parses=True,
    )


def _symbols(source: str) -> symtable.SymbolTable | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return symtable.symtable(source, "<cell>", "exec") if len(source) <= LONGEST_ANALYSED else None
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
