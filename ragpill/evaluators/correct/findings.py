"""What the rules make of an answer and one reference."""

from typing import NamedTuple

from ragpill.evaluators.built_in import quoted
from ragpill.reading.asides import Aside, aside_around
from ragpill.reading.stance import stance_on
from ragpill.reading.views import Span


class Match(NamedTuple):
    """Whether an answer gives a reference. If this is not `is_sure`, the judge decides, if there is one."""

    holds: bool
    is_sure: bool
    reason: str
    is_close: bool = False  # true if it does not hold, but the answer has a part of the reference
    asides: tuple[Aside, ...] = ()  # the concessive clauses, if the reference stands only in such

    @property
    def rank(self) -> tuple[bool, bool, bool]:
        """The better of two matches has the higher rank."""
        return self.holds, self.is_sure == self.holds, self.is_close


def asserted(text: str, places: list[Span], *, is_sure: bool = True, how: str = "") -> Match:
    """A match that holds if the text asserts the reference in at least one of these places."""
    stances = [stance_on(text, *place) for place in places[:50]]
    found = quoted(text[slice(*places[stances.index(None) if None in stances else 0])])
    if None not in stances:
        is_unclear = "perhaps denied" in stances
        return Match(False, False, f"the answer has {found}, but it is {stances[0]}", is_unclear)
    asides = []
    for place in (place for place, stance in zip(places, stances, strict=False) if stance is None):
        if not (aside := aside_around(text, *place)):
            is_denied_too = "denied" in stances or "perhaps denied" in stances
            return Match(True, is_sure and not is_denied_too, f"found {found}{how}")
        asides.append(aside)
    return Match(True, False, f"found {found}{how}", asides=tuple(asides))


class Spelling(NamedTuple):
    """A place where an answer has a name, either as the reference writes it or nearly so."""

    start: int
    end: int
    is_same: bool
    is_another: bool  # true if it surely names something else


def held_to_its_spelling(match: Match, wanted: str, given: list[Spelling], text: str, question: str) -> Match:
    """Keeps a match only if the answer asserts the name as the reference writes it, and does so first."""
    same = [(each.start, each.end) for each in given if each.is_same]
    others = [each for each in given[:50] if not each.is_same]
    if not given:
        return Match(False, False, f"did not find {quoted(wanted)} as it is written", True)
    if not others:
        return match
    if not same:
        is_sure = all(each.is_another for each in others)
        seen = quoted(text[others[0].start : others[0].end])
        return Match(False, is_sure, f"the answer has {seen}, and not {quoted(wanted)}", not is_sure)
    if not (own := asserted(text, same)).holds:
        return own
    for start, end, *_ in others:
        is_an_echo = " or " not in question and f" {text[start:end]} " in f" {question.rstrip('?')} "
        if is_an_echo or stance_on(text, start, end):
            continue
        if start < same[0][0] or text[same[0][1] : start].strip(", ") in ("or", "/"):
            rival = quoted(text[start:end])
            return Match(False, False, f"the answer has {quoted(wanted)}, but also gives {rival}", True)
    return match._replace(is_sure=False, asides=match.asides or own.asides)
