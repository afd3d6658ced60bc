"""The numbers that an answer states, as against those that are part of a date, a name or a citation."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from ragpill.reading import Reading
from ragpill.reading.characters import UNSPACED, fold_word
from ragpill.reading.languages import may_be_a_month
from ragpill.reading.lazy import lazy_re
from ragpill.reading.quantities import Quantity, quantities_in_digits
from ragpill.reading.scanning import matches_at
from ragpill.reading.units import is_money, unit_before
from ragpill.reading.views import Span

_LETTER = rf"[^\W\d_{UNSPACED}\u0590-\u06ff]"
_DIGITS = lazy_re("[0-9][0-9]*")  # `re` finds this faster than "[0-9]+"
_NOT_QUANTITIES = lazy_re(
    r"(?<![\d.,:/-])(?:"
    r"\d{1,2}(?::[0-5]\d){1,2}(?!\d)|\d{1,2}h[0-5]\d\b"  # a time
    r"|\d{4}([-/])\d\d?\1\d\d?|\d\d?([-/])\d\d?\2\d{2,4}|\d\d? ?[月월] ?\d\d? ?[日号일]"  # a date
    r"|\d{3}-\d{3,4}-\d{3,4}"  # a telephone number
    r"|\d{1,4}-[A-Z]\d?\b)"  # a name such as 10-K
)
_ADDRESS = lazy_re(
    rf"(?:https?://|www\.)[^\s{UNSPACED}]+|(?<![\w.-])[\w.-]{{1,64}}(?:@[\w.-]+|\.(?:pdf|md|txt|docx?|html?)\b)"
)
_SIGN_OF_AN_ADDRESS = lazy_re(r"@|://|\.[A-Za-z]|\.(?<=www\.)")
_GAP = lazy_re(r"\s")
_NAME_BEFORE = lazy_re(rf"(?<![\d.,]){_LETTER}[-‑_]?\Z")
_RANGE_BEFORE = lazy_re(rf"\d ?{_LETTER}{{1,4}}[-‑]\Z")
_NUMBERED_HEADING = lazy_re(
    r"\d\d?(?:\.\d\d?)*[.)] |\d\d?(?:\.\d\d?)+ (?=[A-Z])|[^\W\d]+ \d\d?(?: ?[:.–—-](?!\d)|\Z)"
)
_NUMBERED_STEP = lazy_re(
    r"\n(?i:step|option|part|case|schritt|étape|paso|passo|stap|шаг|adım|步骤|ステップ) ?\d\d? ?[:.)–—-]"
)
_WORD_BEFORE, _WORD_AFTER = (
    lazy_re(r"([^\W\d]+)\.? \Z"),
    lazy_re(r"(?:st|nd|rd|th|er|\.)? (?:of |de )?([^\W\d]+)"),
)
_RANGE_JOINT = lazy_re(r"(?: ?[-–~〜到至] ?| (?:to|or|and|bis|à|a|tot|до) )[$€£]?")
_BEFORE_A_LIST_OF_DATA = lazy_re(r"(?:[=]|[\"']:|\A) ?\Z")

_BOXED = lazy_re(r"\\boxed\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\}){0,200}\}")
_WORDS_FOR_ANSWER = ("answer", "antwort", "réponse", "respuesta", "resposta", "risposta", "ответ")
_ANNOUNCED = lazy_re(
    rf"^#### (?=[-$\d])|(?:\b(?:{'|'.join(_WORDS_FOR_ANSWER)})|答案|答え)"
    r"[*_]{0,2}(?: is\b|\s?[:：是为は])",
    re.IGNORECASE | re.MULTILINE,
)
_AN_EXPRESSION = lazy_re(r"\\(?:sqrt|pi|log|ln|sin|cos)\b|[√π]|\w(?<!\d[eE]) ?[+−-] ?\w|\d[xyz]\b")
_STARTS_NO_RESULT = lazy_re(
    r"\W*(?:not|based|correct|right|unclear|unknown|according|subjective|complicated)\b", re.I
)
_CONCLUDES = lazy_re(r"\W*(?:therefore|thus|hence|so|in total|altogether|in conclusion)\b", re.IGNORECASE)
_ASIDE = lazy_re(r" \([^()]*\)|,? not \S+")  # as in "50 (not 42)"
_SENTENCE_END = lazy_re(r"(?<=[.!?。])[*_]{0,2}\s+(?=\D)|\n+")


def stated_quantities(reading: Reading, decimal: str | None = None) -> Iterator[Quantity]:
    """The stated numbers: first those in digits, then those in words. Positions are in `reading.shown`."""
    text = reading.shown.text
    yield from _with_ranges_completed(_stated_in_digits(reading, decimal), text)
    yield from _with_ranges_completed(iter(reading.numbers_in_words), text)


def _with_ranges_completed(quantities: Iterator[Quantity], text: str) -> Iterator[Quantity]:
    """In "5 to 10 million euros", the first number has the scale and the unit of the second."""
    first = next(quantities, None)
    while first:
        joint = _RANGE_JOINT.match(text, first.end)
        second = next(quantities, None) if joint else None
        if joint and second and second.start == joint.end():
            lacks_the_scale = first.scale == 1 and first.value * second.scale < second.value
            value = first.value * second.scale if lacks_the_scale else first.value
            yield replace(first, value=value, units=first.units or second.units)
            yield replace(second, units=second.units or first.units)
            second = None
        else:
            yield first
        first = second or next(quantities, None)


def _stated_in_digits(reading: Reading, decimal: str | None) -> Iterator[Quantity]:
    text = reading.shown.text
    ignored: list[Span] | None = None
    numbers = (
        quantities_in_digits(text, lambda: reading.lexicon, decimal) if decimal else reading.numbers_in_digits
    )
    for quantity in numbers:
        if ignored is None:
            ignored = _spans_without_quantities(reading)
        at = bisect_right(ignored, (quantity.end, 0))
        is_ignored = any(end > quantity.start for _, end in ignored[max(0, at - 3) : at])
        if not is_ignored and not _is_part_of_a_name(quantity, text) and not _is_a_day(quantity, reading):
            yield quantity


@lru_cache(maxsize=128)
def _spans_without_quantities(reading: Reading) -> list[Span]:
    return sorted(_spans_of_other_things(reading))


def _spans_of_other_things(reading: Reading) -> Iterator[Span]:
    text = reading.shown.text
    yield from (match.span() for match in matches_at(_DIGITS, _NOT_QUANTITIES, text))
    yield from _addresses(text)
    if "\n" in text:
        yield from ((step.start(), step.end() - 1) for step in _NUMBERED_STEP.finditer(f"\n{text}"))
    for start, end, _ in reading.citations:
        if (
            not _BEFORE_A_LIST_OF_DATA.search(text, max(0, start - 3), start)
            or text[end : end + 2].strip().isalpha()
        ):
            yield start, end
    for heading in () if reading.is_plain else reading.rendered.headings:
        start, end = reading.shown.span_from(reading.rendered.source, *heading)
        title = text[start:end]
        if numbered := _NUMBERED_HEADING.match(title.strip()):
            yield start, start + len(title) - len(title.lstrip()) + numbered.end()


def _addresses(text: str) -> Iterator[Span]:
    """An address has no spaces, so only the words that have a sign of one are searched."""
    end = 0
    while sign := _SIGN_OF_AN_ADDRESS.search(text, end):
        start = max(end, text.rfind(" ", end, sign.start()))
        gap = _GAP.search(text, sign.end())
        end = gap.start() if gap else len(text)
        yield from (match.span() for match in _ADDRESS.finditer(text, start, end))


def _is_part_of_a_name(quantity: Quantity, text: str) -> bool:
    """Whether the number is a part of a name, as in GPT-4, v2 and 3D."""
    before, after = text[max(0, quantity.start - 8) : quantity.start], text[quantity.end : quantity.end + 2]
    if _NAME_BEFORE.search(before) and not _RANGE_BEFORE.search(before):
        return not is_money(unit_before(text, quantity.start))  # RMB5000 is a price
    return after[:1].isupper() and not after[1:].isalpha() and (after[0] == "G" or not quantity.units)


def _is_a_day(quantity: Quantity, reading: Reading) -> bool:
    """Whether the number is a day, as in 31 March and March 31. A year beside it still counts as a number."""
    if len(quantity.digits) > 2 or not 1 <= quantity.value <= 31 or quantity.units:
        return False
    text = reading.shown.text
    beside = (
        _WORD_BEFORE.search(text, max(0, quantity.start - 14), quantity.start),
        _WORD_AFTER.match(text, quantity.end),
    )
    words = [match[1] for match in beside if match and may_be_a_month(fold_word(match[1]))]
    # In English, "may" and "march" in lower case are verbs.
    return any(
        fold_word(w) in reading.lexicon.months and (w[0].isupper() or reading.lexicon.language != "en")
        for w in words
    )


def _boxed(reading: Reading) -> Reading | None:
    if not (boxed := _BOXED.findall(reading.written.text)):
        return None
    value = boxed[-1].removeprefix("\\boxed{").removesuffix("}").rpartition("=")[2]
    return reading.part("" if _AN_EXPRESSION.search(value) else value)


def _announced(text: str) -> list[str]:
    """The three sentences that follow the last announcement such as "The answer is"."""
    lowered = text.lower()
    if not any(sign in lowered for sign in ("#### ", "答", *_WORDS_FOR_ANSWER)):
        return []
    ends = [match.end() for match in _ANNOUNCED.finditer(text)]
    return _SENTENCE_END.split(text[ends[-1] :])[:3] if ends else []


def marked_conclusion(reading: Reading, *, is_a_number: bool) -> Reading | None:
    """What an answer itself marks as its result: with a box, with "the answer is", or with "therefore"."""
    if boxed := _boxed(reading):
        return boxed
    text = reading.written.text
    announced = [sentence for sentence in _announced(text) if sentence.strip(" *_:")]
    if announced and _STARTS_NO_RESULT.match(announced[0]):
        announced = []
    if not is_a_number:
        return reading.part(" ".join(announced)) if announced else None
    last = _SENTENCE_END.split(text.strip().rpartition("\n")[2])[-1]
    return _first_with_a_number(reading, [*announced, *([last] if _CONCLUDES.match(last) else [])])


def conclusion_of(reading: Reading) -> Reading:
    """The last boxed value, else the last announced answer, else the last sentence that has a number."""
    text = reading.written.text
    sentences = (*_announced(text), *reversed(_SENTENCE_END.split(text)))
    return _boxed(reading) or _first_with_a_number(reading, sentences) or reading


def _first_with_a_number(reading: Reading, sentences: Sequence[str]) -> Reading | None:
    for sentence in sentences:
        if any(stated_quantities(part := reading.part(sentence.rpartition("=")[2]))):
            plain = reading.part(_ASIDE.sub("", part.written.text))
            return plain if any(stated_quantities(plain)) else part
    return None
