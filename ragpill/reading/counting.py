"""What the words after a number say beyond its known unit: what it counts, and which variant of a unit."""

from ragpill.reading.characters import UNSPACED_CHARACTER, fold, fold_word
from ragpill.reading.languages import Lexicon, units
from ragpill.reading.lazy import lazy_re
from ragpill.reading.quantities import Quantity
from ragpill.reading.word_forms import plain_spelling, stemmer_for

_MOST_WORDS = 4
_WORD = lazy_re(r"(?:(?<!\d)(?<!s),)?[ -]?([^\W\d_][^\s\d.,;:!?()\[\]{}\"'/|*–—-]{0,30})")
# A number's own words come after these, as in "3 to 5 words", "4 out of 5 stars" and "thirty (30) days".
_BEFORE_ITS_WORDS = lazy_re(r"(?: ?(?:[-–/]|to|or|out of|of) ?\d+(?:[.,]\d+)*| \([\w-]+\)|[)+])?")
_OF_THE = lazy_re(r" of (?:the|these|those|your|our|its|their)\b")
# None of these names a thing, so each ends the words that say what a number counts.
_NAMES_NOTHING = frozenset(
    fold(
        "overall altogether total each apiece so because since when while after before until unless though "
        "although whereas then now today here too also again already yet still instead however plus minus "
        "out up down over under within without across between during including according versus vs like "
        "ago max maximum minimum remain remains apply applies exist exists "
        "would should could may might must do does did been who that these those all both i.e e.g "
        "insgesamt davon environ totale totaal totalt"
    ).split()
)
# These describe a thing that may be left unnamed, as in "5 more" and "5 included".
_ONLY_DESCRIBES = lazy_re(
    r"\w{3,}(?:ly|ed)|only|used|more|new|other|others|extra|available|remaining|left|long|tall|wide|old"
)
_PLURAL = lazy_re(r"\w+[^\Wsu]s|people|children|men|women")
_SAME_THING = {"people": "person", "kbit": "kbps", "mbit": "mbps", "gbit": "gbps"}
_WORKING_TIME = lazy_re(
    r"(?i)[ -](?:(?:full|whole|consecutive) )?(?:business|working|work|trading|banking)[ -]"
)
_SYMBOL = lazy_re(r"[ -]?(?:([mM])(Wh?|V|Ah?|Hz|Pa|[JNΩgms])|([KMGT]i?|k(?=B))([bB])(?:ps)?)\b")
_TWO_WORDS = lazy_re(r"[ -][^\W\d]+(?: [^\W\d]+)??[ -](?:day|hour|week|month|year)s?\b")


def _start_of_its_words(text: str, end: int) -> int:
    return between.end() if (between := _BEFORE_ITS_WORDS.match(text, end)) else end


def _words_after(text: str, end: int, lexicon: Lexicon) -> list[str]:
    """The words that may say what a number counts, such as "new words" in "5 new words in all"."""
    words: list[str] = []
    end = _start_of_its_words(text, end)
    while len(words) < _MOST_WORDS and (match := _WORD.match(text, end)):
        word, end = fold_word(match[1]), match.end()
        # A capital letter on its own is a symbol, such as the A of "5 A".
        is_a_symbol = len(word) == 1 and match[1].isupper() and not words
        if not is_a_symbol and (word in lexicon.common_words or word in _NAMES_NOTHING):
            break
        words.append(word)
    return words


def thing_counted(text: str, end: int, lexicon: Lexicon) -> str:
    """The word for what the number that ends here counts, or an empty string if none is named."""
    words = _words_after(text, end, lexicon)
    while words and _ONLY_DESCRIBES.fullmatch(words[-1]):
        words.pop()
    return next(filter(_PLURAL.fullmatch, words), words[-1] if words else "")


def counts(thing: str, text: str, end: int, lexicon: Lexicon) -> bool:
    """Whether the number that ends here counts this thing, in any of the word's forms."""
    if UNSPACED_CHARACTER.search(thing):
        return thing[:4] in fold(text[end : end + 25])
    start = part.end() if (part := _OF_THE.match(text, end)) else end
    words = _words_after(text, start, lexicon)
    thing, *words = (_SAME_THING.get(word, word) for word in (thing, *words))
    if lexicon.language not in ("en", None):
        return any(_start_of(word) == _start_of(thing) or word == f"{thing}s" for word in words)
    return _stem(thing) in map(_stem, words)


def _start_of(word: str) -> str:
    return plain_spelling(word, "")[:4]


def _stem(word: str) -> str:
    return stemmer_for("en")(plain_spelling(word, "en"))


def is_working_time(after: str) -> bool:
    """Whether the text after a number names business days or the like."""
    return bool(_WORKING_TIME.match(after, _start_of_its_words(after, 0)))


def are_other_variants(one: str, other: str) -> bool:
    """Whether the texts after two numbers name different units that are spelled alike.

    Business days are not days, mW is not MW, and Mb is not MB. A symbol that is all in one case, such as MG
    or mb, may just be typed carelessly, so it differs from nothing.
    """
    if is_working_time(one) != is_working_time(other):
        return True
    first, second = _SYMBOL.match(one), _SYMBOL.match(other)
    if not (first and second):
        return False
    return (first[1], first[4]) != (second[1], second[4]) and fold(first[0][-1]) == fold(second[0][-1])


def as_stated(quantity: Quantity, text: str) -> str:
    """The number with its whole unit, also where a word comes between them, as in "30 business days"."""
    written = quantity.as_written(text)
    longer = _TWO_WORDS.match(text, quantity.end) if quantity.units else None
    if longer and fold_word(longer[0].replace("-", " ").split()[0]) not in units():
        return text[quantity.start : longer.end()] if text.startswith(written, quantity.start) else written
    return written
