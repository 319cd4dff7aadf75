"""Remembers each exercise's answer as cells run, so that a later cell cannot spoil it by accident."""

import builtins
import types
from typing import Any

from offby.calling import is_stub


class Answers:
    def __init__(self, namespace: dict[str, Any], signatures: dict[str, list[str] | None]) -> None:
        self.namespace, self.signatures = namespace, signatures
        self.latest: dict[str, Any] = {}
        self.surroundings: dict[str, dict[str, Any]] = {}  # the namespace when each answer was given
        self.final: dict[str, Any] | None = None

    def after_cell(self) -> None:
        for name in self.signatures:
            value, earlier = self.namespace.get(name, ...), self.latest.get(name, ...)
            overwritten = callable(earlier) and not callable(value)  # as by `mae = mae(y, p)`
            if value is not earlier and not overwritten and not is_stub(value):
                self.latest[name] = value
                self.surroundings[name] = dict(self.namespace)

    def _replace_missing_functions(self) -> None:
        """A function whose cell failed becomes a stub, so that those that call it can still be marked."""
        for name, parameters in self.signatures.items():
            if parameters is not None and name not in self.namespace:
                exec(f"def {name}({', '.join(parameters)}): raise NotImplementedError", self.namespace)

    def restore(self, name: str) -> None:
        """Puts variables back as they were when `name` was defined, with the student's latest functions."""
        if self.final is None:
            self._replace_missing_functions()
            self.final = dict(self.namespace)
        later = {key: value for key, value in self.final.items() if key not in vars(builtins)}
        functions = {
            key: value
            for key, value in self.final.items()
            if isinstance(value, types.FunctionType) and value.__globals__ is self.namespace
        }
        merged = later | self.surroundings.get(name, {}) | functions | self.latest
        self.namespace.clear()
        self.namespace.update(
            (key, value)
            for key, value in merged.items()
            if callable(value)
            or not callable(vars(builtins).get(key))
            or key.startswith("_")  # not `sum = 0`
        )
