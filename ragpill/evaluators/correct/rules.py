"""Decides without a model whether an answer gives a short reference."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from ragpill.evaluators.correct.amounts import match_quantity
from ragpill.evaluators.correct.calendar_dates import match_date
from ragpill.evaluators.correct.findings import Match
from ragpill.evaluators.correct.labels import held_to_its_labels
from ragpill.evaluators.correct.likeness import is_same
from ragpill.evaluators.correct.mentions import Search, Text
from ragpill.evaluators.correct.signs import held_to_its_signs, with_signs_as_in
from ragpill.evaluators.correct.word_lists import QUESTION_WORDS, SMALL_WORDS, WEEKDAYS
from ragpill.evaluators.correct.wording import match_words
from ragpill.evaluators.correct.yes_or_no import match_yes_or_no, yes_or_no
from ragpill.reading import Reading, reading_of_cell
from ragpill.reading.asides import Aside
from ragpill.reading.dates import dates_in
from ragpill.reading.decimal_marks import (
    decimal_mark_of_cell,
    how_it_was_read,
    in_language_of,
    other_reading,
    shares_an_unclear_number,
    with_decimal_mark,
)
from ragpill.reading.declining import declining_in
from ragpill.reading.language_signs import language_of_question, likely_languages
from ragpill.reading.quantities import Quantity
from ragpill.reading.statements import marked_conclusion, stated_quantities
from ragpill.reading.terms import terms_of
from ragpill.reading.units import with_its_unit

_ASIDE = re.compile(r" ?\([^()]*\)")
# This starts an explanation, as in "Robert Kennedy, who was his brother". "but" and "if" are left out, since
# they start a condition, which the answer must keep.
_EXPLANATION = re.compile(
    r", (?:who|which|whose|where|because|since|after|as|named|born|a|an|the) | [-–—] (?=\D)"
)
_OR = re.compile(r",? or ")
_ASKS_FOR_A_YEAR = re.compile(r"\b(?:what|which) year", re.IGNORECASE)
_NO_BEFORE_A_WORD = re.compile(r"\b[Nn]o(?= \w)")


def _has_a_numeral(text: Text, quantity: Quantity) -> bool:
    return any(term.value == quantity.value and not term.quantity for term in text.terms.numbers())


def match_answer(answer: Reading, question: str, references: Sequence[str]) -> Match:
    """Matches an app's answer, which is read in the question's language unless it shows its own."""
    answer = in_language_of(question, answer)
    match = Rules(answer, question).match(references)
    if not match.holds and (in_portuguese := _with_a_portuguese_no(answer, question)):
        match = max(match, Rules(in_portuguese, question).match(references), key=lambda each: each.holds)
    other = other_reading(question, answer)
    if other and Rules(other, question).match(references).holds != match.holds:
        return match._replace(reason=match.reason + how_it_was_read(answer, other))
    return match


def _with_a_portuguese_no(answer: Reading, question: str) -> Reading | None:
    """The answer with "em" for "no", if only its question shows that it is in Portuguese.

    Both words mean "in" there, but "No Brasil" on its own would be read as an English denial.
    """
    if language_of_question(question) != "pt":
        return None
    text, count = _NO_BEFORE_A_WORD.subn("em", answer.written.text)
    languages = likely_languages(_NO_BEFORE_A_WORD.sub("", answer.shown.text))
    return answer.part(text) if count and (not languages or "pt" in languages) else None


class Rules:
    def __init__(self, answer: Reading, question: str) -> None:
        self._answer, self._question = answer, reading_of_cell(question)

    @cached_property
    def _language(self) -> str | None:
        return self._question.lexicon.language or self._answer.lexicon.language

    def _text(self, reading: Reading) -> Text:
        return Text(reading, terms_of(reading, self._language))

    @cached_property
    def _asked(self) -> Text:
        return self._text(self._question)

    @cached_property
    def _whole_answer(self) -> Text:
        return self._text(self._answer)

    def match(self, references: Sequence[str]) -> Match:
        """The best match with any of the references.

        The answer may leave out what a reference has in brackets.
        """
        forms = dict.fromkeys(form.strip() for each in references for form in (each, _ASIDE.sub("", each)))
        matches = []
        for form in filter(None, forms):
            matches.append(match := self._match(reading_of_cell(form)))
            if match.holds and match.is_sure:
                return match
        for core in (core.strip() for form in forms for core in self._answering_parts(form)):
            if core and (match := self._match(reading_of_cell(core))).holds:
                matches.append(match._replace(is_sure=False))
        best = max(matches, key=lambda match: match.rank)
        declining = None if best.is_sure else declining_in(self._answer.folded.text)
        if declining and declining.is_all and not any(declining_in(r.casefold()) for r in references):
            return Match(False, not best.holds, f"the app declined: {declining.words!r}")
        return best

    def _answering_parts(self, reference: str) -> Iterator[str]:
        """The parts of a reference that answer the question on their own."""
        if (parts := _EXPLANATION.split(reference, maxsplit=1))[1:]:
            yield parts[0]
        if (
            (choices := _OR.split(reference))[1:]
            and not re.search(r"\d", reference)
            and all(c[:1].isupper() or "." in c for c in choices)
        ):
            yield from choices
        years = re.findall(r"\b[12]\d{3}\b", reference)
        if len(years) == 1 and _ASKS_FOR_A_YEAR.search(self._question.shown.text):
            yield years[0]

    def _match(self, reference: Reading) -> Match:
        if (
            respelled := with_signs_as_in(self._answer.shown.text, reference.shown.text)
        ) != reference.shown.text:
            reference = reading_of_cell(respelled)
        match = self._match_by_kind(self._with_its_decimal_mark(reference))
        if match.asides and not any(map(self._answers_the_question, match.asides)):
            return Match(False, False, f"{match.reason}, but only in an aside", True)
        return match

    def _with_its_decimal_mark(self, reference: Reading) -> Reading:
        cell = reference.shown.text
        if shares_an_unclear_number(cell, self._answer.shown.text):
            return with_decimal_mark(reference, self._answer.lexicon.decimal)
        decimal = decimal_mark_of_cell(cell, self._question.written.text)
        return with_decimal_mark(reference, decimal) if decimal else reference

    def _answers_the_question(self, aside: Aside) -> bool:
        """Whether an aside has more of the question's words than the rest of its sentence has.

        "Adults get 30 days, whereas children get 14" does answer a question about children.
        """
        asked = {term.stem for term in self._asked.terms if term.word not in SMALL_WORDS | QUESTION_WORDS}
        conceded, main = ({term.stem for term in self._text(Reading(part)).terms} for part in aside)
        return len(asked & conceded) > len(asked & main)

    def _match_by_kind(self, reference: Reading) -> Match:
        text, wanted = reference.shown.text, self._text(reference)
        if not wanted.terms:
            is_there = text in self._answer.shown.text
            return Match(is_there, False, f"{'found' if is_there else 'did not find'} {text!r}")
        quantity = self._only_quantity(wanted)
        conclusion = marked_conclusion(self._answer, is_a_number=quantity is not None)
        answer = self._text(conclusion) if conclusion else self._whole_answer
        if (truth := yes_or_no(text, alone=True)) is not None:
            return match_yes_or_no(truth, answer, self._asked)
        dates = list(dates_in(text))
        if (
            len(dates) == 1
            and (dates[0].year or dates[0].day)
            and self._says_nothing_outside(wanted, *dates[0][:2])
        ):
            return match_date(dates[0], text, answer.reading, self._question)
        match, asked = self._match_amount_or_words(quantity, wanted, answer), self._question.shown.text
        if match.holds:
            match = held_to_its_signs(match, text, answer.shown, asked)
            match = held_to_its_labels(match, reference, answer.reading, asked)
        return match

    def _match_amount_or_words(self, quantity: Quantity | None, wanted: Text, answer: Text) -> Match:
        if quantity:
            match = match_quantity(quantity, wanted.reading, answer, self._asked)
            # The number may still be there as an ordinal or a Roman numeral, which `match_words` finds.
            if match.holds or match.is_close or quantity.units or not _has_a_numeral(answer, quantity):
                return match
        return match_words(Search(wanted, answer, self._asked))

    def _only_quantity(self, reference: Text) -> Quantity | None:
        """The reference's quantity, if it is an amount and nothing more. The 17 of Article 17 is a name."""
        numbers = [(at, term.quantity) for at, term in enumerate(reference.terms) if term.quantity]
        if len(numbers) != 1 or not any(stated_quantities(reference.reading)):
            return None
        at, quantity = numbers[0]
        before = reference.terms[at - 1]
        if at and before.is_capital and before.word not in SMALL_WORDS and not quantity.units:
            return None
        written = with_its_unit(reference.shown, quantity.start, quantity.end) if quantity.units else ""
        start = reference.shown.find(written) if written else quantity.start
        return (
            quantity
            if self._says_nothing_outside(reference, start, max(quantity.end, start + len(written)))
            else None
        )

    def _says_nothing_outside(self, reference: Text, start: int, end: int) -> bool:
        """Whether the reference says nothing outside this span that the question has not said."""
        rest = (term for term in reference.terms if term.end <= start or term.start >= end)
        return all(
            t.word in SMALL_WORDS | WEEKDAYS or any(is_same(t, asked) for asked in self._asked.terms)
            for t in rest
        )
