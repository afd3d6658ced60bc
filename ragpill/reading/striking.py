"""Finds text that is struck out, which a reader sees but does not take as said."""

from collections.abc import Iterable, Iterator, Sequence

from ragpill.reading.lazy import lazy_re
from ragpill.reading.views import Span

_MARK = lazy_re(r"~~|<(?i:del|s|strike)[\s>]")
_STRUCK = lazy_re(
    r"(?s)~~(?<![~\\]~~)(?=[^\s~])(?P<tildes>(?:(?!\n[ \t]*\n|~~).){1,5000})(?<![\s\\])~~"
    r"|<(?P<tag>(?i:del|s|strike))(?:\s[^<>]{0,500})?>(?P<html>.{0,5000}?)</(?i:(?P=tag))>"
)
# Some models put the tokens <s> and </s> around their whole reply.
_START_TOKEN = lazy_re(r"\s*<s>(?:\s|\[INST\])")
# Every view drops this character, so it can replace text without moving what follows.
_INVISIBLE = "\u2060"


def may_be_struck(text: str) -> bool:
    return ("~" in text or "<" in text) and bool(_MARK.search(text))


def struck_in(text: str, code: Sequence[Span]) -> Iterator[tuple[Span, Span]]:
    """Each struck-out part, with its marks and without them. Marks inside `code` strike nothing out."""
    at = token.end() if (token := _START_TOKEN.match(text)) else 0
    while match := _STRUCK.search(text, at):
        if any(start <= edge < end for edge in (match.start(), match.end() - 1) for start, end in code):
            at = match.start() + 2
        else:
            at = match.end()
            yield match.span(), match.span("html" if match["tag"] else "tildes")


def blanked(text: str, spans: Iterable[Span]) -> str:
    """The text with these parts made invisible. Where that would leave two spaces, one of them goes too."""
    parts: list[str] = []
    done, last_shown = 0, " "
    for start, end in spans:
        kept = text[done:start]
        last_shown = kept[-1:] or last_shown
        done = end + (last_shown.isspace() and text.startswith(" ", end))
        parts += kept, _INVISIBLE * (done - start)
    return "".join([*parts, text[done:]])
