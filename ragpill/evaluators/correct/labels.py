"""Numbers that name something, such as a version or a section. They are not rounded: 3.10 is not 3.1."""

import re
from decimal import Decimal

from ragpill.evaluators.correct.findings import Match, Spelling, held_to_its_spelling
from ragpill.evaluators.correct.word_lists import SMALL_WORDS
from ragpill.reading import Reading
from ragpill.reading.lazy import lazy_re

_NUMBERED = (
    r"(?:version|release|build|revision|edition|firmware|(?:sub)?section|(?:sub)?clause|article|chapter"
    r"|paragraph|rule|regulation|code|annex|appendix|schedule|exhibit|requirement|criterion|item|step"
    r"|abschnitt|artikel|kapitel|absatz|ziffer|chapitre|versión|sección|artículo|capítulo|cláusula|versão"
    r"|seção|artigo|versione|sezione|articolo|capitolo|versie)s?"
)
_LABEL_BEFORE = lazy_re(
    rf"(?:\b(?:{_NUMBERED}(?: number)?(?: is|:)?|(?:v|ver|sec|art|ch|para)\.?|n[or]\.)|§) ?\Z", re.IGNORECASE
)
_ASKS_FOR_A_LABEL = lazy_re(
    rf"\b(?:which|what|welche[rsmn]?|quel(?:le)?|qué|cuál|qual|quale|welke?) "
    rf"(?:(?!(?:is|was|are|does|do|did|of|the)\b)\S+ ){{0,2}}{_NUMBERED}\b"
    rf"|\b(?:which|what)(?:['’]s| is| was) the (?:(?!(?:of|in|for|under|per)\b)\S+ ){{0,3}}{_NUMBERED}"
    r"(?: number)?(?:\W*\Z| (?:of|for|that|on|in|\w+ed)\b)",
    re.IGNORECASE,
)
_WORD_BEFORE = lazy_re(r"\b([A-Za-z]+(?:\.js)?)[ -]?\Z")
# These words often stand before an amount, and have a capital if they start a sentence.
_NO_NAME = lazy_re(r"\w+(?:ly|ed)|approx|almost|over|under|just|only|near|total|average|equals|plus|minus|so")
_NUMBER = lazy_re(r"\d+(?:[.,]\d+)*")
_DECIMAL = lazy_re(r"\d{1,12}(?:\.\d{1,12})?")


def held_to_its_labels(match: Match, reference: Reading, answer: Reading, question: str) -> Match:
    """Takes back a match that rests on reading a label as an amount."""
    cell, text = reference.shown.text, answer.shown.text
    numbers = list(_NUMBER.finditer(cell))
    own = {number[0] for number in numbers}
    for wanted in numbers:
        if not match.holds:
            break
        alike = [n for n in _NUMBER.finditer(text) if n[0] not in own and _may_be_taken_for(wanted[0], n[0])]
        if not alike or _is_an_amount(wanted, reference):
            continue
        is_a_label = _follows_a_label(wanted) or bool(_ASKS_FOR_A_LABEL.search(question))
        is_named = is_a_label or _follows_a_name(wanted, needs_a_capital=False)
        others = [
            Spelling(*n.span(), False, (is_a_label or _follows_a_label(n)) and _is_another(wanted[0], n[0]))
            for n in alike
            if is_named or _follows_a_label(n) or (_follows_a_name(n) and not _is_an_amount(n, answer))
        ]
        # If an amount that rounds to the reference is left, the match may rest on that one.
        if len(others) == len(alike):
            same = [Spelling(*n.span(), True, False) for n in _NUMBER.finditer(text) if n[0] == wanted[0]]
            match = held_to_its_spelling(match, wanted[0], sorted(same + others), text, question)
    return match


def _may_be_taken_for(wanted: str, given: str) -> bool:
    """Whether the given number rounds to the wanted one, or is a part of it as 2.1.3 is of 2.1."""
    if "." not in wanted + given:
        return wanted.lstrip("0") == given.lstrip("0") and len(wanted + given) > 3  # as with 007 and 7
    wanted, given = wanted.replace(",", "."), given.replace(",", ".")
    if wanted == given or not (_DECIMAL.fullmatch(wanted) and _DECIMAL.fullmatch(given)):
        return given.startswith(f"{wanted}.")
    last_place = Decimal(1).scaleb(-len(wanted.partition(".")[2]))
    return abs(Decimal(given) - Decimal(wanted)) <= last_place / 2


def _is_another(wanted: str, given: str) -> bool:
    """Version 2.0 may be version 2, and section 2.1.3 lies within section 2.1."""
    return not (given.startswith(f"{wanted}.") or wanted.startswith(f"{given}."))


def _is_an_amount(number: re.Match[str], reading: Reading) -> bool:
    return not _follows_a_label(number) and any(
        quantity.start <= number.start() < quantity.end and (quantity.units or quantity.scale > 1)
        for quantity in reading.numbers_in_digits
    )


def _follows_a_label(number: re.Match[str]) -> bool:
    return bool(_LABEL_BEFORE.search(number.string, max(0, number.start() - 30), number.start()))


def _follows_a_name(number: re.Match[str], *, needs_a_capital: bool = True) -> bool:
    name = _WORD_BEFORE.search(number.string, max(0, number.start() - 30), number.start())
    if name is None or (needs_a_capital and name[1].islower()):
        return False
    return name[1].lower() not in SMALL_WORDS and not _NO_NAME.fullmatch(name[1].lower())
