"""References that are names or a few words."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from rapidfuzz.distance import OSA

from ragpill.evaluators.built_in import quoted
from ragpill.evaluators.correct.findings import Match, asserted
from ragpill.evaluators.correct.word_lists import (
    ASKS_FOR_A_PERSON,
    KINDS_OF_THING,
    MAKE_ANOTHER_NAME,
    NEGATIONS,
    PET_NAMES,
    SMALL_WORDS,
    TITLES,
)
from ragpill.reading import Reading
from ragpill.reading.phrase_search import find_phrase
from ragpill.reading.terms import Term

_MOST_PLACES = 40
_ADJECTIVE_ENDINGS = ("n", "an", "ian", "ese", "ish", "i")
_ALSO_ANOTHER_PLACE = ("niger", "roman", "dominica", "guinea")  # as Nigerian is not of Niger
_LATIN_PLURALS = (("on", "a"), ("um", "a"), ("us", "i"), ("a", "ae"), ("is", "es"))
_SHARE_THAT_MAY_LACK = 0.34


@dataclass
class Text:
    reading: Reading
    terms: list[Term]

    def between(self, first: int, second: int) -> str | None:
        """What stands between two terms, or `None` if one of them lies outside the text."""
        if first < 0 or second >= len(self.terms):
            return None
        return self.reading.shown.text[self.terms[first].end : self.terms[second].start]


def is_same(wanted: Term, given: Term) -> bool:
    if wanted.word == given.word or (wanted.value is not None and wanted.value == given.value):
        return not (wanted.quantity and given.quantity) or _has_its_unit(wanted, given)
    if wanted.value is not None or given.value is not None:
        return False
    if wanted.is_capital and given.is_capital:  # a name has no endings but that of the plural
        return wanted.word.removesuffix("s") == given.word.removesuffix("s") and len(wanted.word) > 3
    return wanted.stem == given.stem


def _has_its_unit(wanted: Term, given: Term) -> bool:
    assert wanted.quantity
    assert given.quantity
    one, other = wanted.quantity, given.quantity
    return one.value == other.value and (not (one.units and other.units) or bool(one.units & other.units))


def _is_alike(wanted: Term, given: Term) -> bool:
    """The adjective of a name, or a Latin plural."""
    short, long = sorted((wanted.word, given.word), key=len)
    if len(short) < 4 or wanted.value is not None or given.value is not None or short[:3] != long[:3]:
        return False
    if wanted.is_capital and short not in _ALSO_ANOTHER_PLACE:
        return any(long in (short + ending, short[:-1] + ending) for ending in _ADJECTIVE_ENDINGS)
    pairs = ((short, long), (long, short))
    return any(
        a.endswith(one) and b == a.removesuffix(one) + many for a, b in pairs for one, many in _LATIN_PLURALS
    )


def _is_spelled_alike(wanted: Term, given: Term) -> bool:
    """Only for a part of a name whose rest is there. One letter is all that tells nitrate from nitrite."""
    is_long = wanted.is_capital and len(wanted.word) >= 6 and wanted.value is None
    return _is_alike(wanted, given) or (
        is_long and wanted.word[:2] == given.word[:2] and OSA.distance(wanted.word, given.word) == 1
    )


def _is_a_pet_form(given: str, name: str) -> bool:
    """As Ben is of Benjamin, and Johnny of John. An initial counts too."""
    if given.startswith(name) and given.endswith(("y", "ie")):
        return True
    return (
        name.startswith(given)
        or (len(name) == 1 and given.startswith(name))
        or name in PET_NAMES.get(given, ())
    )


class WordMatcher:
    def __init__(self, reference: Text, answer: Text, question: Text) -> None:
        self._reference, self._answer, self._question = reference, answer, question
        self._text = answer.reading.shown.text
        small = SMALL_WORDS | reference.reading.lexicon.common_words - NEGATIONS
        self._small = small
        content = [t for at, t in enumerate(reference.terms) if t.word not in small or self._is_a_letter(at)]
        self._content = content or reference.terms
        own = [term for term in self._content if not any(is_same(term, asked) for asked in question.terms)]
        self._is_in_the_question = not own
        self._wanted = own or self._content

    def _is_a_letter(self, at: int) -> bool:
        """As in "vitamin A" and "Elizabeth I"."""
        terms = self._reference.terms
        return at > 0 and at == len(terms) - 1 and len(terms[at].word) == 1

    def match(self) -> Match:
        shown = quoted(self._reference.reading.shown.text)
        places = [self._places_of(term, is_same) for term in self._wanted]
        if self._is_in_the_question:
            return self._match_within_the_question(places, shown)
        if all(places) and (whole := self._whole_mentions(places)):
            return self._asserted(whole)
        if not any(term.value is not None for term in self._wanted):
            if joined := self._joined_mentions():
                return self._asserted(joined)
        if not all(places) and (
            found := find_phrase(self._reference.reading.written.text, self._answer.reading)
        ):
            place = self._answer.reading.shown.span_from(self._answer.reading.written, *found.place)
            return asserted(self._text, [place])
        test = _is_spelled_alike if any(places) else _is_alike
        alike = [
            exact or self._places_of(term, test) for term, exact in zip(self._wanted, places, strict=True)
        ]
        if all(alike) and (whole := self._whole_mentions(alike)):
            return self._asserted(whole, is_sure=False)
        return self._match_in_part(places, alike, shown)

    def _places_of(self, wanted: Term, test: Callable[[Term, Term], bool]) -> list[int]:
        return [at for at, term in enumerate(self._answer.terms) if test(wanted, term)][:_MOST_PLACES]

    def _asserted(self, mentions: list[list[int]], *, is_sure: bool = True, how: str = "") -> Match:
        terms = self._answer.terms
        single = [mention for mention in mentions if not self._is_one_of_several(mention)]
        spans = [(terms[min(mention)].start, terms[max(mention)].end) for mention in single or mentions]
        if not single:
            return Match(
                False,
                False,
                f"the answer has {quoted(self._text[slice(*spans[0])])} only as one of several",
                True,
            )
        is_tight = any(max(mention) - min(mention) < len(self._reference.terms) + 2 for mention in single)
        return asserted(self._text, spans, is_sure=is_sure and is_tight, how=how)

    def _mentions(self, places: list[list[int]]) -> Iterator[list[int]]:
        """For each place of the rarest term, the nearest place of every other."""
        for anchor in min(filter(None, places), key=len):
            yield [min(found, key=lambda at: abs(at - anchor)) if found else -1 for found in places]

    def _whole_mentions(self, places: list[list[int]]) -> list[list[int]]:
        return [mention for mention in self._mentions(places) if not self._names_another(mention)]

    def _joined_mentions(self) -> list[list[int]]:
        """As "Spiderman" for "Spider-Man", "sun flower" for "sunflower", and "FBI" for its three words."""
        terms, wanted = self._answer.terms, self._content
        whole = "".join(term.word for term in wanted)
        mentions = (
            [
                [at]
                for at, term in enumerate(terms)
                if len(whole) > 4 and term.word.removesuffix("s") == whole.removesuffix("s")
            ]
            if wanted[1:]
            else []
        )
        for at in range(len(terms) - 1):
            if whole.startswith(terms[at].word) and whole.removesuffix("s") == (
                terms[at].word + terms[at + 1].word
            ).removesuffix("s"):
                mentions += [[at, at + 1]] if self._answer.between(at, at + 1) in ("", " ", "-") else []
        initials = "".join(term.word[0] for term in wanted)
        if len(wanted) > 1 and all(term.is_capital for term in wanted):
            forms = (
                (initials, "us")
                if initials == "usa"
                else (initials, "usa")
                if initials == "us"
                else (initials,)
            )
            mentions += [
                [at]
                for at, t in enumerate(terms)
                if t.word in forms and self._text[t.start : t.end].isupper()
            ]
        return mentions

    def _names_another(self, mention: list[int]) -> bool:
        """Whether these terms stand in the answer as part of something else, as Virginia does in West Virginia."""
        terms, found = self._answer.terms, [at for at in mention if at >= 0]
        first = min(found)
        if self._answer.between(first - 1, first) in (" ", "-") and self._is_foreign(
            before := terms[first - 1]
        ):
            is_a_name = terms[first].is_capital and before.is_capital
            if before.word in ("non", "anti", "ex", "vice") or (
                is_a_name and before.word in MAKE_ANOTHER_NAME
            ):
                return True
        return any(self._is_replaced(mention, index) for index in range(len(mention)))

    def _is_foreign(self, term: Term) -> bool:
        known = (*self._reference.terms, *self._question.terms)
        return not any(is_same(each, term) or _is_alike(each, term) for each in known)

    def _is_replaced(self, mention: list[int], index: int) -> bool:
        """Whether another word stands where this term belongs, next to its neighbour in the reference."""
        wanted, terms = self._wanted[index], self._answer.terms
        for step in (-1, 1):
            neighbour = index + step
            if not 0 <= neighbour < len(mention) or mention[neighbour] < 0:
                continue
            at = mention[neighbour] - step
            if at == mention[index] or not self._are_adjacent(wanted, self._wanted[neighbour]):
                continue
            if self._answer.between(*sorted((at, mention[neighbour]))) not in (
                " ",
                "-",
            ) or not self._is_foreign(terms[at]):
                continue
            if mention[index] >= 0 and abs(mention[index] - at) <= 2:
                continue  # only put in between, as a middle name is
            if self._is_a_rival(wanted, terms[at], terms[mention[neighbour]], is_missing=mention[index] < 0):
                return True
        return False

    def _are_adjacent(self, one: Term, other: Term) -> bool:
        order = [term.start for term in self._reference.terms]
        return abs(order.index(one.start) - order.index(other.start)) == 1

    def _is_a_rival(self, wanted: Term, given: Term, neighbour: Term, *, is_missing: bool) -> bool:
        if wanted.value is not None:
            return given.value is not None
        if given.word in self._small or given.word in TITLES or given.value is not None:
            return False
        if wanted.is_capital and neighbour.is_capital and self._has_capitals:
            is_short_for_it = any(_is_a_pet_form(given.word, name.word) for name in self._content[:-1])
            return given.is_capital and not is_short_for_it
        return is_missing and given.start < neighbour.start

    @property
    def _has_capitals(self) -> bool:
        return not self._text.islower()

    def _is_one_of_several(self, mention: list[int]) -> bool:
        """As in "Paris or Lyon". Common nouns are let through, since "or" often joins their synonyms."""
        terms, first, last = self._answer.terms, min(mention), max(mention)
        if not terms[first].is_capital or any(term.word == "or" for term in self._reference.terms):
            return False
        words = [term.word for term in terms]
        after = last + 1
        if (
            words[after : after + 1] == ["or"]
            and after + 1 < len(terms)
            and "(" not in (self._answer.between(last, after) or "")
        ):
            rival = terms[
                after + 1 + (words[after + 1] in ("maybe", "perhaps", "possibly") and after + 2 < len(terms))
            ]
            return rival.is_capital and self._is_foreign(rival) and not self._is_an_alias(first)
        if (
            first >= 2
            and words[first - 1] == "or"
            and "(" not in (self._answer.between(first - 2, first - 1) or "")
        ):
            return (
                terms[first - 2].is_capital
                and self._is_foreign(terms[first - 2])
                and not self._is_an_alias(first)
            )
        return False

    def _is_an_alias(self, at: int) -> bool:
        start = self._answer.terms[at].start
        return bool(
            re.search(r"\b(?:known as|called|referred to as|named)\b", self._text[max(0, start - 70) : start])
        )

    def _match_within_the_question(self, places: list[list[int]], shown: str) -> Match:
        """The answer must do more than repeat the question, and of a choice it must name this one first."""
        asked = [term.word for term in self._question.terms]
        pairs, terms = set(zip(asked, asked[1:], strict=False)), self._answer.terms
        own = {term.word for term in self._reference.terms}

        def is_an_echo(mention: list[int]) -> bool:
            first, last = min(mention), max(mention)
            sides = [(first - 1, first), (last, last + 1)]
            inside = [(a, b) for a, b in sides if self._answer.between(a, b) == " "]
            return any(
                (terms[a].word, terms[b].word) in pairs
                and not {terms[a].word, terms[b].word} <= own | {"the", "a"}
                for a, b in inside
            )

        mentions = self._whole_mentions(places) if all(places) else []
        if "or" in asked:
            at = asked.index("or")
            choices = [
                t for t in self._question.terms[max(0, at - 2) : at + 3] if t.word not in self._small | own
            ]
            rivals = [
                n
                for n, term in enumerate(terms)
                if any(is_same(c, term) for c in choices) and self._is_near_or(term, at)
            ]
            mentions = [
                m for m in mentions if "or" not in [t.word for t in terms[max(0, min(m) - 2) : max(m) + 2]]
            ]
            if mentions and (match := self._asserted(mentions, is_sure=not rivals)).holds:
                comes_second = any(
                    n < min(mentions[0])
                    and asserted(self._text, [(terms[n].start, terms[n].end)]).holds
                    and "or" not in [t.word for t in terms[max(0, n - 2) : n + 3]]
                    for n in rivals
                )
                return (
                    Match(False, False, f"the answer names another choice before {shown}", True)
                    if comes_second
                    else match
                )
        elif fresh := [mention for mention in mentions if not is_an_echo(mention)]:
            return self._asserted(fresh, is_sure=False)
        what = "has {} only where it repeats the question" if mentions else "does not have {}"
        return Match(False, False, f"the answer {what.format(shown)}")

    def _is_near_or(self, term: Term, at: int) -> bool:
        """Whether the term is the nearest word on one side of the question's "or"."""
        asked = self._question.terms
        sides = (reversed(asked[:at]), asked[at + 1 :])
        nearest = (next((t for t in side if t.word not in self._small), None) for side in sides)
        return any(each and is_same(each, term) for each in nearest)

    def _match_in_part(self, exact: list[list[int]], places: list[list[int]], shown: str) -> Match:
        missing = [term for term, found in zip(self._wanted, places, strict=True) if not found]
        if len(missing) == len(places):
            return Match(False, False, f"did not find {shown}")
        mentions = self._whole_mentions(places)
        if not mentions or any(term.value is not None or term.word in NEGATIONS for term in missing):
            return Match(False, False, f"the answer has something near {shown}, but not that", bool(mentions))
        found = [[at for at in mention if at >= 0] for mention in mentions]
        if self._is_a_persons_name():
            surname = self._surname_at()
            is_enough = surname is not None and bool(exact[surname])
            if surname is not None and self._has_capitals:  # Mr Baker is no baker
                found = [
                    mention for mention in found if any(self._answer.terms[at].is_capital for at in mention)
                ]
            is_enough = is_enough or (len(self._wanted) > 2 and bool(exact[0] and exact[1]))
        else:
            needed = [term for term in self._wanted if term.word not in KINDS_OF_THING | TITLES]
            lacking = [term for term in missing if term.word not in KINDS_OF_THING | TITLES]
            is_enough = (
                bool(needed)
                and len(lacking) <= _SHARE_THAT_MAY_LACK * len(needed)
                and not any(t.word in MAKE_ANOTHER_NAME for t in lacking)
            )
            is_enough = (is_enough and not self._is_a_list()) or self._has_its_name(missing, found)
        if is_enough and found:
            return self._asserted(found, is_sure=False, how=f", for {shown}")
        lacks = quoted(" ".join(self._reference.reading.shown.text[t.start : t.end] for t in missing))
        return Match(False, False, f"the answer has a part of {shown}, but not {lacks}", True)

    def _is_a_list(self) -> bool:
        return bool(re.search(r",| and | & ", self._reference.reading.shown.text))

    def _has_its_name(self, missing: list[Term], mentions: list[list[int]]) -> bool:
        """As "Kipling" is the name in "the English author Kipling", and "Milan" in "Milan, Italy"."""
        text, terms = self._reference.reading.shown.text, self._reference.terms
        asked = self._question.reading.shown.text.lower()
        if text.count(",") == 1 and " and " not in text and re.search(r"\bwhere\b|\b(?:city|town)\b", asked):
            ends = (self._answer.terms[max(mention)].end for mention in mentions)
            is_elsewhere = all(re.match(r", [A-Z]", self._text[end : end + 3]) for end in ends)
            return all(term.start > text.index(",") for term in missing) and not is_elsewhere
        described = max(
            (t.start for t in self._content if not t.is_capital and t.value is None), default=None
        )
        name = [
            term for term in terms if described is not None and term.start > described and term.is_capital
        ]
        is_named = len(name) > 1 or (name and re.search(r"\bwho\b", asked))
        is_named = is_named and sum(term.is_capital for term in missing) <= (
            missing[0] is terms[terms[0].word == "the"]
        )
        return (
            bool(is_named)
            and not self._is_a_list()
            and all(t.start < name[0].start for t in missing)
            and name[-1] in self._wanted
        )

    def _is_a_persons_name(self) -> bool:
        names = [term for term in self._content if term.word not in TITLES]
        is_shaped_so = 2 <= len(self._content) <= 5 and all(
            term.is_capital and term.value is None for term in names
        )
        if not is_shaped_so or any(
            term.word in KINDS_OF_THING or term.word in MAKE_ANOTHER_NAME for term in names[:1] + names[-1:]
        ):
            return False
        if self._is_a_list() and self._content[-1].word not in TITLES:
            return False
        if len(self._content[-1].word) < 2 or any(
            term.word in ("the", "of") for term in self._reference.terms
        ):
            return False
        asked = self._question.reading.shown.text
        return not asked or bool(ASKS_FOR_A_PERSON.search(asked))

    def _surname_at(self) -> int | None:
        surname = next((term for term in reversed(self._content) if term.word not in TITLES), None)
        return next((at for at, term in enumerate(self._wanted) if term is surname), None)
