"""Whatever a child says is data. These functions keep only what has the expected shape."""

import base64
import binascii
from typing import Any

from offby.key import Outcome

_MOST_CHARACTERS, _DEEPEST = 1000, 8


def clean_text(value: Any) -> str:
    """Text that can be written as UTF-8: JSON can carry half a surrogate pair."""
    text = "".join(map(str, value)) if isinstance(value, list) else str(value)
    return text if text.isascii() else text.encode(errors="replace").decode()


def is_base64(value: Any) -> bool:
    try:
        return bool(base64.b64decode(value.replace("\n", ""), validate=True))
    except (AttributeError, ValueError, binascii.Error):
        return False


def clean_outputs(outputs: Any) -> list[dict[str, Any]]:
    """Text and raster pictures only, so nothing that a student made can run in a marker's browser."""
    cleaned: list[dict[str, Any]] = []
    for output in outputs if isinstance(outputs, list) else []:
        match output:
            case {"output_type": "stream", "name": "stdout" | "stderr" as name, "text": text}:
                cleaned.append({"output_type": "stream", "name": name, "text": clean_text(text)})
            case {"output_type": "display_data" | "execute_result" as kind, "data": dict(data)}:
                kept = {mime: data[mime] for mime in ("image/png", "image/jpeg") if is_base64(data.get(mime))}
                kept["text/plain"] = clean_text(data.get("text/plain", ""))
                count = {"execution_count": None} if kind == "execute_result" else {}
                cleaned.append({"output_type": kind, "data": kept, "metadata": {}, **count})
            case {"output_type": "error", "ename": name, "evalue": value, "traceback": list(lines)}:
                cleaned.append(
                    error_output(clean_text(name), clean_text(value), list(map(clean_text, lines)))
                )
    return cleaned


def error_output(name: str, value: str, lines: list[str] | None = None) -> dict[str, Any]:
    name, value = name[:100], value[:_MOST_CHARACTERS]
    return {
        "output_type": "error",
        "ename": name,
        "evalue": value,
        "traceback": lines or [f"{name}: {value}"],
    }


def _clean_value(value: Any, depth: int = 0) -> Any:
    if isinstance(value, list | dict) and depth > _DEEPEST:
        return None
    if isinstance(value, list):
        return [item if type(item) is float else _clean_value(item, depth + 1) for item in value]
    if isinstance(value, dict):
        return {clean_text(name): _clean_value(item, depth + 1) for name, item in value.items()}
    if type(value) is int:  # an honest child sends floats, and a huge integer would overflow one
        return float(str(value))
    return clean_text(value)[:_MOST_CHARACTERS] if isinstance(value, str) else value


def clean_outcome(reply: dict[str, Any]) -> Outcome:
    outcome: Outcome
    if "error" in reply:
        outcome = {"error": clean_text(reply["error"])[:100]}
        outcome["message"] = clean_text(reply.get("message", ""))[:_MOST_CHARACTERS]
    else:
        outcome = {"value": _clean_value(reply.get("value"))}
    if reply.get("changed"):
        outcome["changed"] = True
    if reply.get("printed"):
        outcome["printed"] = True
    if reply.get("borrowed"):
        outcome["borrowed"] = clean_text(reply["borrowed"])[:100]
    return outcome
