"""Whether a part of a reference is enough, as a surname is for a full name."""

import re

from ragpill.evaluators.built_in import quoted
from ragpill.evaluators.correct.findings import Match
from ragpill.evaluators.correct.mentions import ABSENT, Mention, Search
from ragpill.evaluators.correct.word_lists import (
    ASKS_FOR_A_PERSON,
    KINDS_OF_THING,
    MAKE_ANOTHER_NAME,
    NEGATIONS,
    TITLES,
    VAGUE_NOUNS,
)
from ragpill.reading.terms import Term

_SHARE_THAT_MAY_LACK = 0.34
_MAY_BE_LEFT_OUT = KINDS_OF_THING | TITLES | VAGUE_NOUNS
_LIST = re.compile(r",| and | & ")


def match_in_part(search: Search, exact: list[list[int]], near: list[list[int]]) -> Match:
    """Matches a reference of which the answer has only a part.

    `exact` holds the places of each wanted term. `near` also holds those of its other spellings.
    """
    reference, shown = search.reference.shown, quoted(search.reference.shown)
    missing = [term for term, places in zip(search.wanted, near, strict=True) if not places]
    if len(missing) == len(near):
        return Match(False, False, f"did not find {shown}")
    mentions = search.mentions(near)
    if not mentions or any(term.value is not None or term.word in NEGATIONS for term in missing):
        return Match(False, False, f"the answer has something near {shown}, but not that", bool(mentions))
    if _is_a_persons_name(search):
        mentions = _naming_the_person(search, exact, mentions)
    elif not (
        _has_most(search, missing)
        or _has_its_name(search, missing)
        or _has_the_town(search, missing, mentions)
    ):
        mentions = []
    if mentions:
        return search.asserted(mentions, is_sure=False, how=f", for {shown}")
    lacks = quoted(" ".join(reference[term.start : term.end] for term in missing))
    return Match(False, False, f"the answer has a part of {shown}, but not {lacks}", True)


def _is_a_persons_name(search: Search) -> bool:
    content, asked = search.content, search.question.shown
    names = [term for term in content if term.word not in TITLES]
    if not (names and 2 <= len(content) <= 5 and len(content[-1].word) > 1):
        return False
    is_of_a_thing = any(term.word in KINDS_OF_THING | MAKE_ANOTHER_NAME for term in (names[0], names[-1]))
    is_a_phrase = any(term.word in ("the", "of") for term in search.reference.terms)
    is_a_list = _LIST.search(search.reference.shown) and content[-1].word not in TITLES  # unlike "Smith, Jr."
    if is_of_a_thing or is_a_phrase or is_a_list or not all(t.is_capital and t.value is None for t in names):
        return False
    return not asked or bool(ASKS_FOR_A_PERSON.search(asked))


def _naming_the_person(search: Search, exact: list[list[int]], mentions: list[Mention]) -> list[Mention]:
    """The mentions that name the person by the surname, or by the first two of three or more names."""
    surname = next(term for term in reversed(search.content) if term.word not in TITLES)
    has_it = any(places for term, places in zip(search.wanted, exact, strict=True) if term is surname)
    if not has_it and not (len(exact) > 2 and exact[0] and exact[1]):
        return []
    terms = search.answer.terms
    # The name must have its capital, since "a baker" does not name Mr Baker.
    return [
        m
        for m in mentions
        if not search.has_capitals or any(terms[at].is_capital for at in m if at != ABSENT)
    ]


def _has_most(search: Search, missing: list[Term]) -> bool:
    """Whether the answer has most of the reference's words. If that is a list, it needs all of them."""
    needed = [term for term in search.wanted if term.word not in _MAY_BE_LEFT_OUT]
    lacking = [term for term in missing if term.word not in _MAY_BE_LEFT_OUT]
    if (
        not needed
        or _LIST.search(search.reference.shown)
        or any(t.word in MAKE_ANOTHER_NAME for t in lacking)
    ):
        return False
    return len(lacking) <= _SHARE_THAT_MAY_LACK * len(needed)


def _has_its_name(search: Search, missing: list[Term]) -> bool:
    """Whether only a description is missing, such as "the English author" before "Rudyard Kipling"."""
    described = [term for term in search.content if not term.is_capital and term.value is None]
    name = [term for term in search.content if described and term.start > described[-1].start]
    is_a_name = len(name) > 1 or (name and re.search(r"\bwho\b", search.question.shown, re.IGNORECASE))
    if not is_a_name or _LIST.search(search.reference.shown) or name[-1] not in search.wanted:
        return False
    # A missing word with a capital may be another name, as in "Ariel Winter as Sara". Only the first word may
    # have one.
    return all(
        t.start < name[0].start and (not t.is_capital or t is search.content[0]) for t in missing
    ) and (described[0] is search.content[0] or described[0] is search.content[1])


def _has_the_town(search: Search, missing: list[Term], mentions: list[Mention]) -> bool:
    """Whether the answer has the town of "Milan, Italy", and does not place it in another country."""
    reference, answer = search.reference.shown, search.answer
    asks_where = re.search(r"\b(?:where|city|town)\b", search.question.shown, re.IGNORECASE)
    if not asks_where or "," not in reference or " and " in reference:
        return False
    ends = (max(mention) for mention in mentions)
    is_elsewhere = all(answer.between(at, at + 1) == ", " and answer.terms[at + 1].is_capital for at in ends)
    return all(term.start > reference.index(",") for term in missing) and not is_elsewhere
