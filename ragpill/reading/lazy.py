"""Patterns that are compiled when they are first used. Most runs need few of them, and compiling is slow."""

import re
from collections.abc import Callable
from typing import Any, cast

import regex


class _LazyPattern:
    def __init__(self, compile: Callable[[str, int], object], pattern: str, flags: int) -> None:
        self.pattern, self._compile, self._flags = pattern, compile, flags

    def __getattr__(self, name: str) -> Any:
        """Keeps each method of the compiled pattern, so that later calls go straight to it."""
        method = vars(self)[name] = getattr(self._compile(self.pattern, self._flags), name)
        return method


def lazy_re(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """Use the result's own methods. The functions of `re`, such as `re.sub`, do not take it."""
    return cast(re.Pattern[str], _LazyPattern(re.compile, pattern, flags))


def lazy_regex(pattern: str, flags: int = 0) -> "regex.Pattern[str]":
    """The same for the `regex` library, which knows Unicode's properties."""
    return cast("regex.Pattern[str]", _LazyPattern(regex.compile, pattern, flags))
