"""Remembers each exercise's answer as cells run, so that a later cell cannot spoil it by accident."""

import builtins
import functools
import types
from typing import Any

from offby.calling import is_stub

Namespace = dict[str, Any]
_BUILT_IN = {name for name, value in vars(builtins).items() if callable(value) and not name.startswith("_")}


class Answers:
    def __init__(self, namespace: Namespace, signatures: dict[str, list[str] | None]) -> None:
        self.namespace, self.signatures = namespace, signatures
        self.latest: Namespace = {}
        self.surroundings: dict[str, Namespace] = {}  # the namespace when each answer was given

    def after_cell(self) -> None:
        for name in self.signatures:
            value, earlier = self.namespace.get(name, ...), self.latest.get(name, ...)
            overwritten = callable(earlier) and not callable(value)  # as by `mae = mae(y, p)`
            if value is not earlier and not overwritten and not is_stub(value):
                self.latest[name] = value
                self.surroundings[name] = dict(self.namespace)

    @functools.cached_property
    def _at_the_end(self) -> tuple[Namespace, Namespace]:
        """What the last cell left that hides no built-in, and the student's own functions."""
        for name, parameters in self.signatures.items():
            # A function whose cell failed becomes a stub, so that those that call it can still be marked.
            if parameters is not None and name not in self.namespace:
                exec(f"def {name}({', '.join(parameters)}): raise NotImplementedError", self.namespace)
        functions = {
            name: value
            for name, value in self.namespace.items()
            if isinstance(value, types.FunctionType) and value.__globals__ is self.namespace
        }
        return {name: value for name, value in self.namespace.items() if name not in _BUILT_IN}, functions

    def restore(self, name: str) -> None:
        """Puts variables back as they were when `name` was defined, with the student's latest functions."""
        later, functions = self._at_the_end
        self.namespace.clear()
        self.namespace.update(later | self.surroundings.get(name, {}) | functions | self.latest)
        for hidden in _BUILT_IN.intersection(self.namespace):
            if not callable(self.namespace[hidden]):  # as after `sum = 0`
                del self.namespace[hidden]
