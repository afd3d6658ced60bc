"""Searches for a sheet's regular expressions, allowing for typography, and within a time limit."""

import re
import time
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

import regex

from ragpill.errors import RagpillError, UsageError
from ragpill.evaluators.built_in import quoted
from ragpill.reading import Reading
from ragpill.reading.characters import (
    APOSTROPHES,
    DASHES,
    DOUBLE_QUOTES,
    HYPHENS,
    SPACES,
    UNSPACED,
    UNSPACED_CHARACTER,
    clean,
)
from ragpill.reading.views import Found, Span, View

_IGNORE_CASE = int(re.IGNORECASE)
TIME_LIMIT = 2.0
# A pattern that has run out of time before is given less, so that a global one cannot stall a run.
_TIME_LIMIT_AFTER_OVERRUNS = 0.1
_FORMS = {" ": " " + SPACES, "'": "'" + APOSTROPHES, "-": r"\-" + HYPHENS + DASHES, '"': '"' + DOUBLE_QUOTES}
_HAS_TYPOGRAPHY = re.compile(f"[{SPACES}{APOSTROPHES}{HYPHENS}{DASHES}]")

# What a spreadsheet or word processor puts in place of what was typed.
_TYPED_FOR = {"’": "'", "‘": "'", "“": '"', "”": '"', "„": '"', "–": "-", "\u00a0": " ", "\u202f": " "}
_AUTOCORRECTED = re.compile(f"[{''.join(_TYPED_FOR)}]")

_ESCAPE = r"\\(?:[NpPLg][{<][^}>]*[}>]|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|.)"
_TOKEN = re.compile(
    rf"(?P<set>\[\^?\]?(?:\[:\^?\w+:\]|{_ESCAPE}|[^\]\\])*\])"
    r"|(?P<typed>\\?[ '-])"
    rf"|(?P<autocorrected>{_AUTOCORRECTED.pattern})"
    rf"|{_ESCAPE}|\(\?\#[^)]*\)|\(\?[a-zA-Z0-9]*-[a-zA-Z0-9]+[:)]",
    re.DOTALL,
)
_SET_MEMBER = re.compile(
    rf"\[:\^?\w+:\]|(?:{_ESCAPE}|.)-(?:{_ESCAPE}|.)|(?P<typed>\\?[ '-])|{_ESCAPE}", re.DOTALL
)
_VERBOSE = re.compile(r"\(\?[a-zA-Z]*x")
_FUZZY_LOOKALIKE = re.compile(r"(?<!\\)\{(?=[deis]\})")  # `regex` would read `{s}` as "with typos"
_CUT_AT_COMMA = re.compile(r"(?<!\\)\{\d+$")

_ANY_BOUNDARY = rf"(?:\b|(?<=[{UNSPACED}])|(?=[{UNSPACED}]))"
_SPACE_BETWEEN_PARTS = re.compile(r"(?<=[^ ^]) (?=[^ $*+?{])")
# These say what a whole text must lack, such as ^(?!.*refund) or ^[^*]*$.
_RULES_OUT = re.compile(
    r"(?:\(\?\w+\))?(?:\^|\\A)(?:(?:\((?:\?:)?)?\(\?!|.*(?:\[\^|\\x|\[ -~).*(?:\$|\\[Zz])\Z)"
)
_LOOKS_AROUND = re.compile(r"\(\?<?!")
_NAMES_MARKUP = re.compile(r"\\[*\[\]|(]|[#`~>&_]|(?<!\?)<|\\n")
_NEVER_MATCHES = re.compile(r"\$ ?(?:\w|\[)|\w\^")

_IS_LITERAL = re.compile(r"[^\\.^$*+?{}\[\]|()]*")
# Patterns that are valid on their face, repeat no group, and mean the same to `re` as to `regex`.
_ATOM = r"""[^\\^$*+?{}\[\]|()]|\\[dDsSwW]|\\\W|\[\^?(?:a-z|A-Z|0-9|[\w ,.;/'"%$]|\\[dsw.-])++\]"""
_ITEM = rf"(?:{_ATOM})(?:(?:[*+?]|\{{\d\d?\}}|\{{[01],[1-9]\}})\??)?|\\[bB]|[\^$|]"
_IS_SIMPLE = re.compile(rf"(?:{_ITEM}|\((?:\?:)?(?:{_ITEM})*+\)\??)*+")
# `re` has no timeout, so it gets only searches that cannot take more steps than this: about half a second.
_MOST_STEPS_FOR_RE = 50_000_000


class Pattern:
    """A pattern, searched for with `str.find`, `re` or `regex`, whichever is the cheapest that is safe."""

    __slots__ = ("_flags", "_kind", "_negation", "_overruns", "text")

    def __init__(self, text: str, case_sensitive: bool = False) -> None:
        if not text:
            raise UsageError("check is empty. Put the pattern to look for in it.")
        self.text = text
        self._flags = 0 if case_sensitive else _IGNORE_CASE
        self._overruns = 0
        self._kind = (
            "literal" if _IS_LITERAL.fullmatch(text) else "simple" if _IS_SIMPLE.fullmatch(text) else "any"
        )
        self._negation = "whole" if _RULES_OUT.match(text) else None
        if self._kind != "any":
            return
        if not self._negation and _LOOKS_AROUND.search(text) and not _NAMES_MARKUP.search(text):
            self._negation = "nearby"
        if _CUT_AT_COMMA.search(text):
            raise UsageError(
                f"the pattern {quoted(text)} ends within {{...}}. If a comma cut it, put it in quotes."
            )
        try:
            _compile(text, self._flags, False)
        except (regex.error, OverflowError, RecursionError) as error:
            raise UsageError(
                f"{quoted(text)} is not a valid pattern: {error}. "
                r"To look for one of ( ) [ ] * + ? as it is, put \ before it, or use Contains."
            ) from None

    def find_in(self, reading: Reading) -> Found | None:
        """The first match in the text as it is written, or else as a reader sees it."""
        if self._negation == "nearby":  # markup would come between the words in `(?<!not )refundable`
            hidden = reading.rendered.hidden
            return self._find(reading.shown) or (self._find(reading.rendered.hidden_view) if hidden else None)
        found = self._find(reading.written)
        if self._negation != "whole":
            return found or (None if reading.shown is reading.written else self._find(reading.shown))
        # A dot stops at a line's end, so ^(?!.*refund) would look at the first line only.
        is_about_lines = "\\n" in self.text or "(?m" in self.text or "(?!" not in self.text
        in_one_line = is_about_lines or self._search(" ".join(reading.shown.text.split()))
        return found if in_one_line and self._find(reading.shown) else None

    def find(self, value: str) -> Found | None:
        """The first match in a value that holds no markup, such as a file's name."""
        view = View(value)
        return self._find(view) or (None if value.isascii() or self._negation else self._find(clean(view)))

    def _find(self, view: View) -> Found | None:
        text = view.text
        span = self._search(text)
        if not span and " " in self.text and ("\n" in text or "  " in text or "\t" in text):
            # A typed space stands for any gap. The cheap search spares most texts the compiling.
            span = self._search(" ".join(text.split())) and self._search(text, any_gap=True)
        elif span and self._negation and " " in self.text:
            span = self._search(text, any_gap=True)
        return Found(view, *span) if span else None

    def _search(self, text: str, *, any_gap: bool = False) -> Span | None:
        if text.isascii() and self.text.isascii() and not any_gap:
            if self._kind == "literal":
                at = text.lower().find(self.text.lower()) if self._flags else text.find(self.text)
                return (at, at + len(self.text)) if at >= 0 else None
            if self._kind == "simple" and _most_steps(self.text, len(text)) <= _MOST_STEPS_FOR_RE:
                found = re.search(self.text, text, self._flags)
                return found.span() if found else None
        widen = any_gap or bool(_AUTOCORRECTED.search(self.text) or _HAS_TYPOGRAPHY.search(text))
        is_unspaced = "\\b" in self.text and bool(UNSPACED_CHARACTER.search(text))
        limit = TIME_LIMIT if self._overruns < 2 else _TIME_LIMIT_AFTER_OVERRUNS
        try:
            compiled = _compile(self.text, self._flags, widen, any_gap, is_unspaced)
            match = compiled.search(text, concurrent=False, timeout=limit)
        except TimeoutError:
            self._overruns += 1
            raise _timed_out(self.text) from None
        return match.span() if match else None


def refuse_a_mistyped_pattern(pattern: str) -> None:
    """Raises `UsageError` if a valid pattern could never match, or would match any text."""
    if not ("$" in pattern or "^" in pattern or "|" in pattern) or _VERBOSE.search(pattern):
        return
    outline = _TOKEN.sub(_in_outline, pattern)
    if _NEVER_MATCHES.search(outline):
        raise UsageError(
            f"the pattern {quoted(pattern)} can never match: $ means the text's end, and ^ its start. "
            r"Write \$ or \^ for the sign itself, or use Contains."
        )
    while (shorter := re.sub(r"\([^()]*\)", "x", outline)) != outline:
        outline = shorter
    if "" in (part.strip() for part in outline.split("|")) and "|" in outline:
        raise UsageError(
            f"the pattern {quoted(pattern)} has a | with nothing on one side, so it matches any text."
        )


def _in_outline(token: re.Match[str]) -> str:
    """A letter for what must match a visible character, and a hyphen for all else."""
    text = token[0]
    if text.startswith("(?") and text.endswith(":"):
        return "("
    is_visible = text in (r"\d", r"\w", r"\S") or (token["set"] and not re.search(r"\^|\\[snrWD]", text))
    return "x" if is_visible else " " if text == " " else "-"


# Evaluators look their pattern up on each use, so that a change to their field takes effect.
pattern_for = lru_cache(maxsize=4096)(Pattern)


def _most_steps(simple_pattern: str, length: int) -> int:
    """An upper bound for a backtracking search: the places to start, times the ways to go on from each."""
    count, places = simple_pattern.count, length + 1
    ways: int = places ** (count("*") + count("+")) * 2 ** (count("?") + count("|")) * 100 ** count("{")
    return places * ways * len(simple_pattern)


def _timed_out(pattern: str) -> RagpillError:
    return RagpillError(
        f"the pattern {quoted(pattern)} timed out: it has too many ways to match. "
        "Avoid a repeat inside a repeat, such as (a+)+"
    )


def matching(pattern: str, texts: Iterable[str], *, at_start: bool = False) -> list[str]:
    """The texts in which a programmer's pattern is found, read strictly, within one time limit for all."""
    find, deadline = regex.match if at_start else regex.search, time.monotonic() + TIME_LIMIT
    try:
        return [text for text in texts if find(pattern, text, timeout=max(deadline - time.monotonic(), 0.01))]
    except TimeoutError:
        raise _timed_out(pattern) from None


def literal_stand_in(pattern: str, texts: Iterable[str], *, at_start: bool = False) -> str:
    """A harmless pattern that matches the same of these texts, for a library that searches with `re`."""
    found = map(re.escape, matching(pattern, texts, at_start=at_start))
    return rf"^(?:{'|'.join([*found, '(?!)'])})\Z"


@lru_cache(maxsize=20_000)
def _compile(
    pattern: str, flags: int, widen: bool, any_gap: bool = False, is_unspaced: bool = False
) -> "regex.Pattern[str]":
    pattern = _FUZZY_LOOKALIKE.sub(r"\\{", unicodedata.normalize("NFC", pattern))
    if widen:
        pattern = _with_typographic_forms(pattern, any_gap)
    if is_unspaced:  # in Chinese or Thai, a word may end after any character
        pattern = _TOKEN.sub(lambda token: _ANY_BOUNDARY if token[0] == r"\b" else token[0], pattern)
    return regex.compile(pattern, flags, cache_pattern=False)


def _with_typographic_forms(pattern: str, any_gap: bool) -> str:
    """Widens the pattern rather than changing the text, so that the rest of it means what it did."""
    is_wording = any(map(str.isalnum, pattern))  # rather than a search for that very character
    spaces_are_layout = bool(_VERBOSE.search(pattern))

    def in_set(member: re.Match[str]) -> str:
        return _FORMS[member[0][-1]] if member["typed"] else member[0]

    def widened(token: re.Match[str]) -> str:
        text = token[0]
        if token["set"]:
            opening = "[^" if text.startswith("[^") else "["
            return f"{opening}{_SET_MEMBER.sub(in_set, text[len(opening) : -1])}]"
        if token["autocorrected"] and is_wording:
            return f"[{_FORMS[_TYPED_FOR[text]]}]"
        if any_gap and not spaces_are_layout and _SPACE_BETWEEN_PARTS.match(pattern, token.start()):
            return r"\s+"
        if token["typed"] and not (text == " " and spaces_are_layout):
            return f"[{_FORMS[text[-1]]}]"
        return text

    return _TOKEN.sub(widened, pattern)
