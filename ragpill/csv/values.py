"""The values of the standard columns, as people type them and spreadsheets translate them."""

import re

from ragpill.common.limits import MAX_REPEAT
from ragpill.common.plain import shorten
from ragpill.errors import UsageError

_TRUE = (
    "true yes y 1 1.0 wahr ja vrai oui verdadero sí si verdadeiro sim vero "
    "waar sant sann sand tosi kyllä prawda tak "
    "pravda ano igaz igen doğru evet истина да істина так αληθές αληθησ adevărat 真 是 はい 참"
)
_FALSE = (
    "false no n 0 0.0 falsch nein faux non falso não onwaar nee falskt "
    "falsk usann nej nei epätosi ei fałsz nie "
    "nepravda ne hamis nem yanlış yanliş hayır ложь нет хибність ні "
    "ψευδές ψευδησ ψευδεσ fals 假 偽 否 いいえ 거짓"
)
_BOOLEANS = {
    word.casefold(): value for words, value in ((_TRUE, True), (_FALSE, False)) for word in words.split()
}
_BOOLEANS["αληθεσ"] = True
_NUMBER = re.compile(r"((?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d\d?)?)\s*(%)?")
_TAG_SEPARATOR = re.compile(r"[,;\n，、]")


def is_boolean_word(text: str) -> bool:
    return text.casefold() in _BOOLEANS


def read_boolean(text: str) -> bool | None:
    return _BOOLEANS.get(text.casefold())


def read_tags(text: str) -> set[str]:
    if text.startswith("[") and text.endswith("]"):  # a list, as pandas or JSON writes one
        text = re.sub("[\"']", "", text[1:-1])
    return {tag for part in _TAG_SEPARATOR.split(text) if (tag := " ".join(part.split()))}


def _number(text: str) -> float | None:
    match = _NUMBER.fullmatch(text)
    return float(match[1].replace(",", ".")) / (100 if match[2] else 1) if match else None


def read_repeat(text: str) -> int:
    number = _number(text)
    if (
        number is None
        or not number.is_integer()
        or not 1 <= number <= MAX_REPEAT
        or re.search(r"[.,]\d{3}|%", text)
    ):
        raise UsageError(f"repeat is {shorten(text)!r}, but it takes a whole number from 1 to {MAX_REPEAT}.")
    return int(number)


def read_share(text: str, name: str = "threshold", *, may_be_zero: bool = False) -> float:
    number = _number(text)
    if number is None or number > 1 or not (number or may_be_zero):
        bounds = "from 0 to 1" if may_be_zero else "above 0 and up to 1"
        raise UsageError(f"{name} is {shorten(text)!r}, but it takes a share {bounds}, such as 0.8 or 80%.")
    return number


def read_weight(text: str) -> float:
    number = _number(text)
    if number is None or number > 1e9:
        raise UsageError(
            f"weight is {shorten(text)!r}, but it takes a number of 0 or more, such as 2 or 0.5."
        )
    return number
