"""When a term of the answer may stand for one of the reference."""

import re
from functools import lru_cache

from rapidfuzz.distance import OSA

from ragpill.evaluators.correct.word_lists import PET_NAMES
from ragpill.reading.terms import Term

_ADJECTIVE_ENDINGS = ("n", "an", "ian", "ese", "ish", "i")
# The adjectives of these belong to another place: a Nigerian is not from Niger.
_ALSO_ANOTHER_PLACE = ("niger", "roman", "dominica", "guinea")
# These endings turn one stem into a related one, as from "dentist" to "dentistri".
_ENDINGS_OF_A_TRADE = ("r", "er", "per", "ri", "ur", "ist", "ician")
_LATIN_PLURALS = (("on", "a"), ("um", "a"), ("us", "i"), ("a", "ae"), ("is", "es"))


def is_same(wanted: Term, given: Term) -> bool:
    if (one := wanted.quantity) and (other := given.quantity):
        has_its_unit = not (one.units and other.units) or bool(one.units & other.units)
        return one.value == other.value and has_its_unit
    if wanted.word == given.word:
        return True
    if wanted.value is not None or given.value is not None:
        return wanted.value == given.value
    if wanted.is_capital and given.is_capital:  # a name has no endings but that of the plural
        return wanted.word.removesuffix("s") == given.word.removesuffix("s") and len(wanted.word) > 3
    stem = wanted.stem
    return given.stem_may_start_with(stem) and stem == given.stem


def is_alike(wanted: Term, given: Term) -> bool:
    """Whether one is the other's adjective, variant spelling or Latin plural, or its trade or worker."""
    if (
        wanted.value is None
        and given.value is None
        and wanted.word[:1] == given.word[:1]
        and len(wanted.word) > 4
    ):
        if wanted.is_capital and _sound_of(wanted.word) == _sound_of(given.word):
            return True
        if given.stem_may_start_with(wanted.stem[:6]):
            stem, longer = sorted((wanted.stem, given.stem), key=len)
            if len(stem) >= 6 and longer.removeprefix(stem) in _ENDINGS_OF_A_TRADE:
                return True
    short, long = sorted((wanted.word, given.word), key=len)
    if len(short) < 4 or wanted.value is not None or given.value is not None or short[:3] != long[:3]:
        return False
    if wanted.is_capital and short not in _ALSO_ANOTHER_PLACE:
        return any(long in (short + ending, short[:-1] + ending) for ending in _ADJECTIVE_ENDINGS)
    return any(
        singular.endswith(one) and plural == singular.removesuffix(one) + many
        for singular, plural in ((short, long), (long, short))
        for one, many in _LATIN_PLURALS
    )


@lru_cache(maxsize=4096)
def _sound_of(word: str) -> str:
    """One spelling for Philips and Phillips, or Caesar and César. Colombia and Columbia stay apart."""
    for spelling, sound in (("ae", "e"), ("ph", "f"), ("y", "i"), ("ck", "c"), ("k", "c")):
        word = word.replace(spelling, sound)
    return re.sub(r"(.)\1|e\Z", r"\1", word.removesuffix("s"))


def is_spelled_alike(wanted: Term, given: Term) -> bool:
    """Allows one wrong letter in a long name.

    Use it only if the rest of the name was found, since one letter is all that tells nitrate from nitrite.
    """
    is_a_long_name = wanted.is_capital and len(wanted.word) >= 6 and wanted.value is None
    is_one_letter_off = wanted.word[:2] == given.word[:2] and OSA.distance(wanted.word, given.word) == 1
    return (is_a_long_name and is_one_letter_off) or is_alike(wanted, given)


def is_a_pet_form(given: str, name: str) -> bool:
    """Whether `given` is a familiar form of the name, as Ben is of Benjamin. An initial counts too."""
    is_longer = given.startswith(name) and (len(name) == 1 or given.endswith(("y", "ie")))
    return is_longer or name.startswith(given) or name in PET_NAMES.get(given, ())
