"""What a retrieved source is called, for a quote's credit and for gold sources alike."""

import re
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import PurePosixPath

from ragpill.common.plain import to_text
from ragpill.reading.characters import fold
from ragpill.results.answers import Source

_NAME_KEY = re.compile(r"source|file|path|title|name|ur[il]|id$|doc", re.IGNORECASE)
_AROUND_A_NAME = " \"'`*_()[]<>."


def name_fields(source: Source) -> dict[str, str]:
    """The metadata whose keys say that it is a name."""
    return {
        key: to_text(value)
        for key, value in source.metadata.items()
        if isinstance(value, str | int) and _NAME_KEY.search(key)
    }


def names_of(source: Source) -> list[str]:
    """The source's names. If no key of its metadata says that it holds a name, any value may be one."""
    return list(name_fields(source).values()) or [
        to_text(value) for value in source.metadata.values() if isinstance(value, str | int)
    ]


@lru_cache(maxsize=4096)
def spellings(name: str) -> frozenset[str]:
    """The ways to write a name: in full, without its folder, and also without its extension."""
    path = PurePosixPath(bare(name).replace("\\", "/"))
    return frozenset({bare(name), path.name, path.stem} - {""})


@lru_cache(maxsize=4096)
def bare(name: str) -> str:
    return fold(name).strip(_AROUND_A_NAME)


def is_called(typed: str, name: str) -> bool:
    """Whether an author means this name. `*` stands for any text."""
    if "*" not in typed:
        return bare(typed) in spellings(name)
    pattern = re.sub(r"[\[?]", r"[\g<0>]", fold(typed).strip(_AROUND_A_NAME.replace("*", "")))
    return any(fnmatchcase(spelling, pattern) for spelling in spellings(name))
