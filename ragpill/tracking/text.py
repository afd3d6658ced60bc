"""Text and names in a form that every MLflow store accepts."""

import json
import re
from typing import Any

from ragpill.common.plain import digest

_FORBIDDEN = re.compile(r"[^\w.\- ]|^\.+")
_LONGEST_PART = 100
# A file store makes a file for each name, and a file's name can have at most 255 bytes.
_MOST_BYTES_A_PART = 230


def storable(text: str, longest: int | None = None) -> str:
    """Replaces NULs and cuts the text. PostgreSQL refuses a NUL, and text that is longer than its column."""
    return text[:longest].replace("\0", "␀")


def storable_data(data: Any, longest: int | None = None) -> Any:
    """Plain data with `storable` applied to each text in it."""
    if isinstance(data, str):
        return storable(data, longest)
    if isinstance(data, dict):
        return {storable(key): storable_data(item, longest) for key, item in data.items()}
    if isinstance(data, list):
        return [storable_data(item, longest) for item in data]
    return data


def storable_json(data: Any) -> str:
    """JSON without NULs. Even an escaped NUL is unsafe, because MLflow unpacks some JSON into columns."""
    text = json.dumps(data, ensure_ascii=False)
    return json.dumps(storable_data(data), ensure_ascii=False) if "\\u0000" in text else text


def legal(name: str) -> str:
    """Makes one part of a name legal. A part that changes gets a digest, so `Q&A` and `Q@A` stay apart."""
    cleaned = _FORBIDDEN.sub("_", name)[:_LONGEST_PART]
    if not cleaned.isascii():
        cleaned = cleaned.encode()[:_MOST_BYTES_A_PART].decode(errors="ignore")
    return name if name and cleaned == name else f"{cleaned}-{digest(name)[:6]}"


def legal_path(name: str) -> str:
    path = "/".join(map(legal, name.split("/")))
    return path if len(path) <= _LONGEST_PART else legal(name)
