"""Dotted paths into JSON data: `items.0.name`, also written `$.items[0].name`."""

import re
from collections.abc import Mapping
from typing import Any

MISSING: Any = object()


def value_at(data: Any, path: str) -> Any:
    """The value at `path`, or `MISSING`. A key that itself has dots is found too."""
    if isinstance(data, Mapping) and path in data:
        return data[path]
    for step in re.findall(r"[^.\[\]]+", path.removeprefix("$")):
        if isinstance(data, Mapping):
            data = data.get(step, MISSING)
        elif (
            isinstance(data, list)
            and re.fullmatch(r"-?[0-9]{1,9}", step)
            and -len(data) <= int(step) < len(data)
        ):
            data = data[int(step)]
        else:
            return MISSING
    return data
