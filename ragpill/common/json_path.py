"""Dotted paths into JSON data: `items.0.name`, also written `$.items[0].name`."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

MISSING: Any = object()

_HAVE_NO_FIELDS = (str, bytes, int, float, list, type(None))


def value_at(data: Any, path: str) -> Any:
    """The value at `path`, or `MISSING`. A key that itself has dots is found too.

    In an object that is not JSON data, a step names a public attribute.
    """
    if isinstance(data, Mapping) and path in data:
        return data[path]
    for step, index in _steps(path):
        if isinstance(data, Mapping):
            data = data.get(step, MISSING)
        elif isinstance(data, list | tuple) and index is not None:
            data = data[index] if -len(data) <= index < len(data) else MISSING
        elif isinstance(data, _HAVE_NO_FIELDS) or step.startswith("_"):
            return MISSING
        else:
            data = getattr(data, step, MISSING)
    return data


@lru_cache(maxsize=1024)
def _steps(path: str) -> list[tuple[str, int | None]]:
    steps = re.findall(r"[^.\[\]]+", path.removeprefix("$"))
    return [(step, int(step) if re.fullmatch(r"-?[0-9]{1,9}", step) else None) for step in steps]


def first_at(data: Any, *paths: str) -> Any:
    """The value at the first of these paths that has one, or else `None`."""
    for path in paths:
        if (value := value_at(data, path)) is not MISSING and value is not None:
            return value
    return None
