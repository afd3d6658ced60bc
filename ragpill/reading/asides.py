"""Finds the clauses that only concede something, such as "although we are based in New York"."""

from typing import NamedTuple

from ragpill.reading.characters import fold
from ragpill.reading.lazy import lazy_re
from ragpill.reading.stance import SENTENCE_BREAK
from ragpill.reading.word_patterns import any_entry, entries_of

_CHARACTERS_AROUND = 200
_OPENINGS = (
    "although though even_if even_when whereas albeit despite in_spite_of notwithstanding regardless_of",
    "obwohl obgleich auch_wenn wohingegen bien_que même_si quoique aunque a_pesar_de embora apesar_de",
    "sebbene benché anche_se hoewel även_om selvom selv_om vaikka chociaż choć mimo_że ačkoli ačkoliv",
    "přestože deși habár meskipun walaupun mặc_dù хотя хоча αν_και παρόλο رغم למרות اگرچه हालांकि",
    "虽然 雖然 尽管 儘管 비록",
)
_CONCEDES = any_entry(*_OPENINGS)
# A text in plain ASCII needs one of these words to have an aside, which is quick to rule out.
_CUES = frozenset(max(opening.split(), key=len) for opening in entries_of(*_OPENINGS))
_COMMA_BETWEEN_NAMES = lazy_re(r"(\b[A-Z]\w+),(?= [A-Z])")
_CLAUSE_END = lazy_re(r"[,:](?!\d)|[)、،–]| - | but | yet ")


class Aside(NamedTuple):
    """Both parts of a sentence, folded."""

    conceded: str
    main: str


def aside_around(text: str, start: int, end: int) -> Aside | None:
    """The concessive clause that this span stands in, if there is one."""
    near = text[max(0, start - _CHARACTERS_AROUND) : start]
    if near.isascii() and _CUES.isdisjoint(near.lower().replace("(", " ").replace(",", " ").split()):
        return None
    sentence = SENTENCE_BREAK.split(near)[-1]
    if not _CONCEDES.match(fold(sentence)):
        # After the main clause, a comma between two names goes on with a list, and does not end the aside.
        sentence = _COMMA_BETWEEN_NAMES.sub(r"\1", sentence + text[start : start + 1])[:-1]
    before = fold(sentence)
    opening = _CONCEDES.search(_CLAUSE_END.split(before)[-1])
    if not opening or opening.string[: opening.start()].endswith("as "):  # "as though" concedes nothing
        return None
    lead = before[: len(before) - len(opening.string) + opening.start()]
    own, *later = _CLAUSE_END.split(fold(SENTENCE_BREAK.split(text[end : end + _CHARACTERS_AROUND])[0]))
    main = " ".join([lead, *later])
    # Without a comma, "Although it is small the capital is Bern" does not show where its aside ends.
    if not any(map(str.isalnum, main)):
        return None
    return Aside(f"{opening.string[opening.start() :]} {own}", main)
