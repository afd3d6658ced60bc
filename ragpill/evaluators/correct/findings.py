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
