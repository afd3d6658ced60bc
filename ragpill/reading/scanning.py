"""Ways to search a long text without trying a pattern at each of its characters."""

import re
from collections.abc import Callable, Iterator
from typing import TypeVar

T = TypeVar("T")

_ASCII = bytes(range(128))
_LONGEST_WORD, _MOST_WORDS = 40, 50_000


def matches_at(starts: re.Pattern[str], pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """`pattern.finditer(text)`, for a pattern that can only begin where a match of `starts` does.

    `re` skips ahead to a pattern's first character only if that is a literal or a plain set, as in `starts`.
    """
    at = 0
    while start := starts.search(text, at):
        if match := pattern.match(text, start.start()):
            yield match
        at = (match or start).end()


def non_ascii(text: str) -> str:
    """The text without its ASCII characters. In English, that leaves very little to search."""
    return text.encode(errors="surrogatepass").translate(None, _ASCII).decode(errors="surrogatepass")


class _WordCache(dict[str, T]):
    def __init__(self, compute: Callable[[str], T]) -> None:
        self._compute = compute

    def __missing__(self, word: str) -> T:
        result = self._compute(word)
        if len(self) >= _MOST_WORDS:
            self.clear()
        if len(word) <= _LONGEST_WORD:
            self[word] = result
        return result


def cached_by_word(compute: Callable[[str], T]) -> Callable[[str], T]:
    """Like `lru_cache`, but quicker, and it does not keep the whole sentences of scripts without spaces."""
    return _WordCache(compute).__getitem__
