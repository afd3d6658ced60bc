"""Checks that look for phrases in the answer."""

import json
import re
from collections.abc import Sequence
from typing import Any, Self

from pydantic_evals.evaluators import EvaluationReason

from ragpill.base.context import AnyContext
from ragpill.base.parameters import parse_json_check
from ragpill.common.plain import to_text
from ragpill.errors import UsageError
from ragpill.evaluators.built_in import (
    SHOULD_BE_ABSENT,
    BuiltInCheck,
    alternatives_in,
    given_or_reference,
    quoted,
    reading_of,
)
from ragpill.reading.characters import plain_form
from ragpill.reading.phrase_search import find_phrase

_LOOKS_LIKE_A_LIST = re.compile(r"""\[\s*["'“‘].*\]""", re.DOTALL)
_ALTERNATIVES = re.compile(r"[^|\s] ?[|｜] ?[^|\s]|[a-z\d\"] (?:OR|AND) [\w\"]")
_LOOKS_LIKE_A_PATTERN = re.compile(r"(?:^|\s)\\b\w|\\[dsw][+*{]|\.[*+]\??\w|^\(\?i\)|\[0-9\]|\[a-z\]|^\w+\*$")
_BETWEEN_PHRASES = re.compile(r"[|｜\r\n]")
_LIST_MARKER = re.compile(r"^[-•*] +")
_OTHER_SEPARATOR = re.compile(r"[,;] |[、，；]| (?:or|OR|AND) ")
_AS_IT_IS = 'To look for this very text, write {"value": "..."}.'


def _look_for(check: "Contains | ContainsAny | ContainsAll", ctx: AnyContext) -> EvaluationReason:
    phrases, needed = check.sought(given_or_reference(None, ctx) if check.needs_reference else None)
    if not (phrases and all(map(plain_form, phrases))):
        raise UsageError("the reference is empty")

    def has(phrase: str, only_visible: bool) -> bool:
        found = find_phrase(
            phrase,
            reading_of(ctx, phrase),
            whole_words=check.whole_words,
            case_sensitive=check.case_sensitive,
            only_visible=only_visible,
        )
        return found is not None

    # A wanted phrase must reach the reader. A forbidden one has leaked even if only a link's address has it.
    is_wanted = not check.is_unwanted(ctx)
    found = [phrase for phrase in phrases if has(phrase, only_visible=is_wanted)]
    if len(found) >= needed:
        return EvaluationReason(True, f"found {', '.join(map(quoted, found))}")
    missing = [phrase for phrase in phrases if phrase not in found]
    so_far = f"found {len(found)} of the {needed} needed; " if found else ""
    reading = reading_of(ctx)
    is_a_part = not check.case_sensitive and any(
        plain_form(p) in reading.standing.folded.text for p in missing
    )
    reason = f"{so_far}did not find {', '.join(map(quoted, missing))}{' as whole words' * is_a_part}"
    may_be_hidden = is_wanted and not reading.is_plain and (reading.restored or reading.rendered.hidden)
    if may_be_hidden and (hidden := next((p for p in missing if has(p, only_visible=False)), None)):
        if reading.restored and find_phrase(hidden, reading.restored, whole_words=False, only_visible=True):
            reason += f"; {quoted(hidden)} is struck out"
        else:
            reason += (
                f"; {quoted(hidden)} is only in a link's address or other markup that a reader does not see"
            )
    return EvaluationReason(False, reason)


def _refuse_empty(phrases: Sequence[str] | None) -> None:
    if phrases is not None and not (phrases and all(map(plain_form, phrases))):
        raise UsageError("a phrase to look for is empty.")


class Contains(BuiltInCheck):
    """The answer has a phrase as whole words, or `all`, `any` or `at_least` n of several."""

    value: str | None = None
    all: list[str] | None = None
    any: list[str] | None = None
    at_least: int = 1
    whole_words: bool = True
    case_sensitive: bool = False

    example = "30 days"
    when_unwanted = SHOULD_BE_ABSENT

    @classmethod
    def from_csv_line(cls, /, expected: bool | None, tags: set[str], check: str, **kwargs: Any) -> Self:
        made = super().from_csv_line(expected, tags, check, **kwargs)
        if made.value == check and (_ALTERNATIVES.search(check) or (expected is False and "\n" in check)):
            raise UsageError(
                f"Contains takes {quoted(check)} as one phrase. For several, use ContainsAny or ContainsAll "
                f"with | between them. {_AS_IT_IS}"
            )
        if made.value == check and _LOOKS_LIKE_A_PATTERN.search(check):
            raise UsageError(f"{quoted(check)} looks like a pattern. Use RegexInOutputEvaluator. {_AS_IT_IS}")
        return made

    def __post_init__(self) -> None:
        if [self.value, self.all, self.any].count(None) < 2:
            raise UsageError("give only one of 'value', 'all' and 'any'.")
        if self.value and _LOOKS_LIKE_A_LIST.fullmatch(self.value):
            raise UsageError("say whether all or any of the list must occur: use ContainsAll or ContainsAny.")
        _refuse_empty(self._phrases())
        if not 1 <= self.at_least <= len(self.any or [""]):
            raise UsageError("'at_least' must be between 1 and the number of phrases in 'any'.")

    def _phrases(self) -> list[str] | None:
        return [self.value] if self.value is not None else self.any if self.all is None else self.all

    @property
    def needs_reference(self) -> bool:
        return self._phrases() is None

    def sought(self, reference: object) -> tuple[list[str], int]:
        """The phrases, and how many of them are needed. Of a reference's alternatives, one is enough."""
        if phrases := self._phrases():
            return phrases, self.at_least if self.any else len(phrases)
        return alternatives_in(reference), 1

    async def run(self, ctx: AnyContext) -> EvaluationReason:
        return _look_for(self, ctx)


def _phrases_in(cell: Any) -> list[str]:
    """The phrases in a cell, which has one a line, or `|` between them, or a JSON list."""
    if isinstance(cell, str) and _LOOKS_LIKE_A_LIST.fullmatch(cell):
        try:
            cell = json.loads(cell)
        except ValueError:
            raise UsageError(
                f"{quoted(cell)} is no valid list. Write the phrases with | between them."
            ) from None
    if isinstance(cell, list | tuple):
        return list(map(to_text, cell))
    parts = (part.strip() for part in _BETWEEN_PHRASES.split(to_text(cell)))
    return [_LIST_MARKER.sub("", part) for part in parts if part]


class _SeveralPhrases(BuiltInCheck):
    phrases: list[str] | None = None
    whole_words: bool = True
    case_sensitive: bool = False

    when_unwanted = SHOULD_BE_ABSENT

    @classmethod
    def from_csv_line(cls, /, expected: bool | None, tags: set[str], check: str, **kwargs: Any) -> Self:
        if check and parse_json_check(check) is None:
            phrases = _phrases_in(check)
            if phrases == [check] and expected is False and _OTHER_SEPARATOR.search(check):
                raise UsageError(
                    f"{quoted(check)} is read as one phrase. Put | between the phrases, or each on a line of "
                    "its own. For one phrase, use Contains."
                )
            check = json.dumps({"phrases": phrases})
        return super().from_csv_line(expected, tags, check, **kwargs)

    def __post_init__(self) -> None:
        if isinstance(self.phrases, str):
            self.phrases = _phrases_in(self.phrases)
        _refuse_empty(self.phrases)

    @property
    def needs_reference(self) -> bool:
        return self.phrases is None

    def _phrases(self, reference: object) -> list[str]:
        if self.phrases:
            return self.phrases
        is_an_object = to_text(reference).startswith("{")
        return alternatives_in(reference) if is_an_object else _phrases_in(reference)


class ContainsAny(_SeveralPhrases):
    """The answer has at least one of these phrases. Write one a line, or put `|` between them."""

    example = "30 days | one month"

    def sought(self, reference: object) -> tuple[list[str], int]:
        return self._phrases(reference), 1

    async def run(self, ctx: AnyContext) -> EvaluationReason:
        return _look_for(self, ctx)


class ContainsAll(_SeveralPhrases):
    """The answer has each of these phrases. Write one a line, or put `|` between them."""

    example = "30 days | receipt"

    def sought(self, reference: object) -> tuple[list[str], int]:
        phrases = self._phrases(reference)
        return phrases, len(phrases)

    async def run(self, ctx: AnyContext) -> EvaluationReason:
        return _look_for(self, ctx)
