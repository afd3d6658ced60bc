"""Ways to search a long text without trying a pattern at each of its characters."""

import re
from collections.abc import Iterator

_ASCII = bytes(range(128))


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
