"""Turns any Python object into plain JSON data, text, or a stable digest."""

import math
import re
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from hashlib import blake2b
from typing import Any

import msgspec

from ragpill.common.redaction import redact

_MAX_DEPTH = 50
_MEMORY_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufffe\uffff]")


def to_plain(value: object, _parents: tuple[int, ...] = ()) -> Any:
    """JSON data that is the same in every process. Never raises, and never reveals a `SecretStr`."""
    if isinstance(value, str):
        # A cut-off stream can leave half an emoji, a lone surrogate. JSON cannot hold it, so it is replaced.
        return (
            value if type(value) is str and value.isascii() else str.encode(value, errors="replace").decode()
        )
    if value is None or type(value) in (bool, int):
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else str(value)
    if id(value) in _parents or len(_parents) > _MAX_DEPTH:
        return "..."
    try:
        return _unpack(value, (*_parents, id(value)))
    except Exception:
        return f"<{type(value).__name__}>"


def _unpack(value: Any, parents: tuple[int, ...]) -> Any:
    if isinstance(value, Mapping):
        return {to_text(key): to_plain(item, parents) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_plain(item, parents) for item in value]
    if isinstance(value, set | frozenset):
        return sorted((to_plain(item, parents) for item in value), key=str)
    if isinstance(value, type) or (callable(value) and hasattr(value, "__qualname__")):
        return value.__qualname__
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if is_dataclass(value):
        return {f.name: to_plain(getattr(value, f.name), parents) for f in fields(value) if f.repr}
    for method in ("model_dump", "to_dict", "tolist"):  # pydantic, pandas, numpy
        if hasattr(value, method):
            return to_plain(getattr(value, method)(), parents)
    try:
        return msgspec.to_builtins(value)
    except TypeError:
        return to_plain(_MEMORY_ADDRESS.sub("", str(value)))


def to_text(value: object) -> str:
    """Returns text unchanged, an empty string for `None`, and anything else as JSON."""
    if type(value) is str and value.isascii():
        return value
    plain = to_plain(value)
    if plain is None or isinstance(plain, str):
        return plain or ""
    return msgspec.json.format(msgspec.json.encode(plain), indent=0).decode()


def digest(*parts: object) -> str:
    """A stable hash of plain data, as sixteen hex digits."""
    return blake2b(msgspec.json.encode(parts, order="deterministic"), digest_size=8).hexdigest()


def shorten(text: str, width: int = 80) -> str:
    """The text on one line of at most `width` characters. Keys are masked before it is cut."""
    if len(text) > width:
        text = redact(text[: width * 8])
    line = " ".join(text[: width * 4].split())
    return line if len(line) <= width and len(text) <= width * 4 else line[: width - 1] + "…"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def printable(text: str) -> str:
    """Replaces control characters, which a terminal would act on and which XML does not allow."""
    return _UNPRINTABLE.sub("\ufffd", text)
