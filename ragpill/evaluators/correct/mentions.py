"""Where an answer mentions the words of a reference, and whether it means the same thing there."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from ragpill.evaluators.built_in import quoted
from ragpill.evaluators.correct.findings import Match, asserted
from ragpill.evaluators.correct.likeness import is_a_pet_form, is_alike, is_same
from ragpill.evaluators.correct.word_lists import MAKE_ANOTHER_NAME, NEGATIONS, SMALL_WORDS, TITLES
from ragpill.reading import Reading
from ragpill.reading.stance import SENTENCE_BREAK
from ragpill.reading.terms import Term, Terms
from ragpill.reading.views import Span

# A mention holds, for each wanted term, its index among the answer's terms, or `ABSENT`.
Mention = list[int]
ABSENT = -1

_MOST_PLACES = 40
# Bold text that ends in a colon is a label, and stresses nothing.
_BOLD = re.compile(r"\*\*([^*\n]{0,59}[^*:\n])\*\*(?!:)")
_TURNS = re.compile(r"\b(?:but|although|though|whereas|while|actually|however|instead)\b", re.IGNORECASE)
_GIVES_OTHER_NAMES = re.compile(r"\b(?:known as|called|referred to as|named)\b")


@dataclass
class Text:
    reading: Reading
    terms: Terms

    @property
    def shown(self) -> str:
        return self.reading.shown.text

    def between(self, first: int, second: int) -> str | None:
        """What stands between two terms, or `None` if one of them lies outside the text."""
        if first < 0 or second >= len(self.terms):
            return None
        return self.shown[self.terms[first].end : self.terms[second].start]

    def are_joined(self, one: int, other: int) -> bool:
        return self.between(min(one, other), max(one, other)) in (" ", "-")

    @cached_property
    def _bold(self) -> list[Span]:
        written = self.reading.written
        marked = islice(_BOLD.finditer(written.text), _MOST_PLACES)
        return [self.reading.shown.span_from(written, *words.span(1)) for words in marked]

    def is_bold(self, start: int, end: int) -> bool:
        return any(first < end and start < last for first, last in self._bold)

    def word_at(self, index: int) -> str | None:
        return self.terms[index].word if 0 <= index < len(self.terms) else None


def _is_same_or_alike(wanted: Term, given: Term) -> bool:
    return is_same(wanted, given) or is_alike(wanted, given)


class Search:
    """A search for one reference in an answer.

    `content` holds the reference's terms without its small words. `wanted` holds those of them that the
    question does not have, or all of them if it has them all.
    """

    def __init__(self, reference: Text, answer: Text, question: Text) -> None:
        self.reference, self.answer, self.question = reference, answer, question
        self.small_words = SMALL_WORDS | (reference.reading.lexicon.common_words - NEGATIONS)
        self.has_capitals = not answer.shown.islower()
        terms = reference.terms
        self.content = [t for t in terms if t.word not in self.small_words or self._is_a_label(t)] or list(
            terms
        )
        own = [term for term in self.content if not any(is_same(term, asked) for asked in question.terms)]
        self.is_in_the_question = not own
        self.wanted = own or self.content

    def _is_a_label(self, term: Term) -> bool:
        """Whether the term is a closing letter or numeral, as in "vitamin A" and "Henry VII"."""
        terms = self.reference.terms
        is_a_numeral = term.value is not None and not term.quantity
        return term is terms[-1] and len(terms) > 1 and (len(term.word) == 1 or is_a_numeral)

    @cached_property
    def _may_be_in_the_answer(self) -> bool:
        """Most sources have no wanted word, and that is much quicker to tell than where one stands."""
        return any(self.answer.terms.may_have(term, _is_same_or_alike) for term in self.wanted)

    def places_of(self, wanted: Term, test: Callable[[Term, Term], bool] = is_same) -> list[int]:
        terms = self.answer.terms
        places = terms.places_of(wanted, test) if self._may_be_in_the_answer else []
        # Away from the word that it labels, "a" is an article and 7 is a count.
        if places and self._is_a_label(wanted) and len(terms) > 1:
            labelled = self.reference.terms[-2]
            places = [
                at
                for at in places
                if not (terms[at].quantity or terms[at].word in self.small_words)
                or (at and is_same(labelled, terms[at - 1]))
            ]
        return places[:_MOST_PLACES]

    def mentions(self, places: list[list[int]]) -> list[Mention]:
        """Makes a mention of each place of the rarest term, with the nearest place of every other term.

        Mentions that name something else are left out.
        """
        gathered = (
            [min(found, key=lambda at: abs(at - anchor)) if found else ABSENT for found in places]
            for anchor in min(filter(None, places), key=len)
        )
        return [mention for mention in gathered if not self._names_another(mention)]

    def asserted(self, mentions: list[Mention], *, is_sure: bool = True, how: str = "") -> Match:
        bounds = [(min(at for at in each if at != ABSENT), max(each)) for each in mentions]
        single = [pair for pair in bounds if not self._is_one_of_several(*pair)]
        terms = self.answer.terms
        spans = [(terms[first].start, terms[last].end) for first, last in single or bounds]
        if not single:
            found = quoted(self.answer.shown[slice(*spans[0])])
            return Match(False, False, f"the answer has {found} only as one of several", True)
        is_tight = any(last - first < len(self.reference.terms) + 2 for first, last in single)
        text = self.answer.shown
        opening = len(SENTENCE_BREAK.split(text, maxsplit=1)[0])
        comes_first = any(start < opening for start, _ in spans)
        if (
            not comes_first
            and not any(self.answer.is_bold(*span) for span in spans)
            and (rival := self._stressed_name(opening))
        ):
            return Match(
                False,
                False,
                f"the answer has {quoted(text[slice(*spans[0])])}, but seems to give {quoted(rival)}",
                True,
            )
        is_plain = is_tight and comes_first and not _TURNS.search(text, 0, opening)
        return asserted(text, spans, is_sure=is_sure and is_plain, how=how)

    def _stressed_name(self, end: int) -> str | None:
        """Another name that stands in bold before `end`."""
        for term in self.answer.terms.within(0, end):
            is_a_name = term.is_capital and term.word not in self.small_words | {"yes", "no", "answer"}
            if is_a_name and self.answer.is_bold(term.start, term.end) and self._is_unrelated(term):
                return self.answer.shown[term.start : term.end]
        return None

    def _names_another(self, mention: Mention) -> bool:
        """Whether the words belong to another name, such as West Virginia, or Jane Smith for John Smith."""
        terms, first = self.answer.terms, min(at for at in mention if at != ABSENT)
        if self.answer.are_joined(first - 1, first) and self._is_unrelated(before := terms[first - 1]):
            is_a_longer_name = (
                terms[first].is_capital and before.is_capital and before.word in MAKE_ANOTHER_NAME
            )
            if is_a_longer_name or before.word in ("non", "anti", "ex", "vice"):
                return True
        if any(
            self._has_another_label(term, at)
            for term, at in zip(self.wanted, mention, strict=True)
            if at != ABSENT
        ):
            return True
        pairs = ((at, at + step) for at in range(len(mention)) for step in (-1, 1))
        return any(self._is_replaced(mention, *pair) for pair in pairs if 0 <= pair[1] < len(mention))

    def _has_another_label(self, wanted: Term, at: int) -> bool:
        """A word that the question has may be left out, but not replaced: Recital 17 is not Article 17."""
        own, answer = self.reference.terms, self.answer
        index = next(n for n, term in enumerate(own) if term is wanted)
        for step in (-1, 1):
            if (
                wanted.value is not None
                and self.reference.are_joined(index, index + step)
                and answer.are_joined(at, at + step)
            ):
                label, given = own[index + step], answer.terms[at + step]
                is_a_name = label.is_capital and given.is_capital and given.word not in self.small_words
                if is_a_name and label not in self.wanted and self._is_unrelated(given):
                    return True
        return False

    def _is_unrelated(self, term: Term) -> bool:
        known = (*self.reference.terms, *self.question.terms)
        return not any(is_same(each, term) or is_alike(each, term) for each in known)

    def _is_replaced(self, mention: Mention, index: int, neighbour: int) -> bool:
        """Whether another word stands where one term belongs, beside its neighbour in the reference."""
        wanted, beside, terms = self.wanted[index], self.wanted[neighbour], self.answer.terms
        order = [term.start for term in self.reference.terms]
        if mention[neighbour] == ABSENT or abs(order.index(wanted.start) - order.index(beside.start)) > 1:
            return False
        at = mention[neighbour] + index - neighbour
        if not (self.answer.are_joined(at, mention[neighbour]) and self._is_unrelated(given := terms[at])):
            return False
        if wanted.value is not None:
            return given.value is not None
        # A word between the two wanted ones replaces neither. It may be a middle name.
        is_put_in_between = mention[index] != ABSENT and abs(mention[index] - at) <= 2
        if is_put_in_between or given.word in self.small_words | TITLES or given.value is not None:
            return False
        if wanted.is_capital and terms[mention[neighbour]].is_capital and self.has_capitals:
            return given.is_capital and not any(is_a_pet_form(given.word, t.word) for t in self.content[:-1])
        return index < neighbour  # in English, what comes before a noun says which one it is

    def _is_one_of_several(self, first: int, last: int) -> bool:
        """Whether a name is one of a choice, as in "Paris or Lyon".

        Common nouns do not count, since "or" often joins their synonyms.
        """
        answer, start = self.answer, self.answer.terms[first].start
        if not answer.terms[first].is_capital or any(term.word == "or" for term in self.reference.terms):
            return False
        rivals = []
        if answer.word_at(last + 1) == "or" and "(" not in str(answer.between(last, last + 1)):
            rivals.append(last + 2 + (answer.word_at(last + 2) in ("maybe", "perhaps", "possibly")))
        if answer.word_at(first - 1) == "or" and "(" not in str(answer.between(first - 2, first - 1)):
            rivals.append(first - 2)
        others = (answer.terms[at] for at in rivals if answer.word_at(at))
        is_an_alias = _GIVES_OTHER_NAMES.search(answer.shown, max(0, start - 70), start)
        return not is_an_alias and any(other.is_capital and self._is_unrelated(other) for other in others)
