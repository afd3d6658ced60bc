"""Finds the numbers in an answer and compares them with one."""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache
from typing import Literal

from pydantic_evals.evaluators import EvaluationReason

from ragpill.base.context import AnyContext
from ragpill.common.plain import shorten, to_text
from ragpill.errors import UsageError
from ragpill.evaluators.built_in import SHOULD_BE_ABSENT, BuiltInCheck, answer_of, given_or_reference, quoted
from ragpill.evaluators.citations import CITATION
from ragpill.evaluators.text import SPACES, without_emphasis

_GAP = f"[ '’{SPACES}]"
_NUMBER = re.compile(
    r"(?=[-−–.\d])(?P<minus>(?<![\w)%])[-−–][$€£]?)?(?<![A-Za-z\d])(?<!\d[.,])"
    rf"(?P<digits>\d{{1,3}}(?:{_GAP}\d{{3}})+(?!\d)(?:[.,]\d+)?|\d+(?:[.,]\d+)*|(?<![\w.])\.\d+)"
    r"(?P<exponent>[eE][-+]?\d{1,3}\b)?(?:\s(?P<scale>thousand|million|billion|trillion)\b)?"
)
_SCALES = {"thousand": 3, "million": 6, "billion": 9, "trillion": 12}
_CITED = re.compile(rf"(?=\[)(?:(?<=[^\s:=])|(?<=[^\s:=]\s)){CITATION.pattern}")
_LIST_MARKER = re.compile(r"^[ \t]*\d{1,2}[.)] ", re.MULTILINE)
_PLUS_MINUS = re.compile(r"±|\+/?-")


class Number(BuiltInCheck):
    """Some number in the answer equals this one, within a `tolerance` such as `0.5` or `2%`."""

    value: str | None = None
    tolerance: str = "0"
    decimal: Literal[".", ","] = "."

    example = "8,849 ± 1%"
    when_unwanted = SHOULD_BE_ABSENT

    def __post_init__(self) -> None:
        self._target("0" if self.value is None else self.value)

    @property
    def needs_reference(self) -> bool:
        return self.value is None

    def _target(self, value: object) -> tuple[Decimal, Decimal]:
        """The number and its margin."""
        text, *margins = _PLUS_MINUS.split(to_text(value), maxsplit=1)
        margin = (margins[0] if margins else to_text(self.tolerance)).strip()
        number = self._one_number(text) if isinstance(value, str) else Decimal(text)
        size = abs(self._one_number(margin))
        return number, abs(number) * size / 100 if margin.endswith("%") else size

    def _one_number(self, text: str) -> Decimal:
        found = list(numbers_in(text, self.decimal))
        if len(found) != 1:
            raise UsageError(f"{quoted(text.strip())} must hold exactly one number, as in {self.example}.")
        return found[0][1]

    async def run(self, ctx: AnyContext) -> EvaluationReason:
        number, margin = self._target(given_or_reference(self.value, ctx))
        wanted = f"{number:f}" + (f" ± {margin.normalize():f}" if margin else "")
        found = []
        for text, value in numbers_in(_without_markers(answer_of(ctx)), self.decimal):
            found.append(text)
            if abs(value - number) <= margin:
                return EvaluationReason(True, f"found {text}" + (f", within {wanted}" if margin else ""))
        seen = shorten("; ".join(found), 120) or "no number"
        return EvaluationReason(False, f"did not find {wanted}; the answer has {seen}")


def _without_markers(answer: str) -> str:
    """`[2]` after a statement, and the numbers of a list's items, are no quantities."""
    if len(_LIST_MARKER.findall(answer)) > 1:
        answer = _LIST_MARKER.sub("", answer)
    return _CITED.sub(" ", without_emphasis(answer))


def numbers_in(text: str, decimal: str) -> Iterator[tuple[str, Decimal]]:
    """Each number as written, and its value. `decimal` decides only where both readings are possible."""
    for match in _NUMBER.finditer(text):
        digits = re.sub(_GAP, "", match["digits"])
        plain = _read(digits, decimal) or _read(digits, "," if decimal == "." else ".")
        if plain:
            value = Decimal(plain + (match["exponent"] or "")).scaleb(_SCALES.get(match["scale"], 0))
            yield match[0], -value if match["minus"] else value
        elif "." not in digits:  # a list without spaces; with dots it is a date or a version
            yield from ((part, Decimal(part)) for part in digits.split(","))


@lru_cache(maxsize=4096)
def _read(digits: str, decimal: str) -> str | None:
    group = "," if decimal == "." else "."
    grouped = rf"[1-9]\d{{0,2}}(?:\{group}\d{{2,3}})*\{group}\d{{3}}"
    if re.fullmatch(rf"(?:{grouped}|\d*)(?:\{decimal}\d+)?", digits):
        return digits.replace(group, "").replace(decimal, ".")
    return None
