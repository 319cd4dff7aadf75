"""Between live Python objects and plain data."""

import numbers
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

MOST_ITEMS, MOST_CHARACTERS, DEEPEST = 5000, 300, 4


def pack(value: Any) -> Any:
    """An argument as JSON that `unpack` turns back into the same kind of object."""
    if isinstance(value, np.ndarray):
        return {"$": "array", "values": value.tolist(), "dtype": str(value.dtype)}
    if isinstance(value, pd.Series | pd.DataFrame):
        if isinstance(value, pd.Series):
            packed = {"$": "series", "values": value.tolist(), "dtype": str(value.dtype)}
        else:
            packed = {"$": "frame", "values": value.to_dict("list")}
        labels = value.index.tolist()
        return packed if labels == list(range(len(value))) else {**packed, "index": labels}
    if isinstance(value, dict):
        return {name: pack(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [pack(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def unpack(packed: Any, arrays_as_lists: bool = False) -> Any:
    if isinstance(packed, list):
        return [unpack(item, arrays_as_lists) for item in packed]
    if not isinstance(packed, dict):
        return packed
    match packed.get("$"):
        case "array" if arrays_as_lists:
            return unpack(packed["values"])
        case "array":
            return np.array(packed["values"], dtype=packed["dtype"])
        case "series":
            return pd.Series(packed["values"], index=packed.get("index"), dtype=packed["dtype"])
        case "frame":
            return pd.DataFrame(packed["values"], index=packed.get("index"))
    return {name: unpack(item, arrays_as_lists) for name, item in packed.items()}


def plain(value: Any, depth: int = 0) -> Any:
    """A returned value as bounded data. Its own `==` is left behind, so it cannot claim to equal anything."""
    if value is None or isinstance(value, bool | np.bool_):
        return None if value is None else bool(value)
    if isinstance(value, numbers.Real | Decimal):
        return float(value)
    if isinstance(value, str):
        return str(value)[:MOST_CHARACTERS]
    if isinstance(value, np.ndarray | pd.Series | pd.DataFrame | pd.Index) and value.size <= MOST_ITEMS:
        return plain(np.asarray(value).tolist(), depth)
    if isinstance(value, list | tuple | Mapping) and len(value) <= MOST_ITEMS and depth < DEEPEST:
        if isinstance(value, Mapping):
            return {str(name)[:MOST_CHARACTERS]: plain(item, depth + 1) for name, item in value.items()}
        return [plain(item, depth + 1) for item in value]
    return {"$": type(value).__name__}


def call_signature(name: str, args: list[Any]) -> str:
    """Identifies a call by its numbers alone, whichever containers hold them."""
    parts = [name]
    for arg in args:
        flat = np.asarray(arg, dtype=float).ravel()
        parts.append(f"{flat.size}:{np.sum(flat * np.sqrt(np.arange(2, flat.size + 2))):.9g}")
    return " ".join(parts)
