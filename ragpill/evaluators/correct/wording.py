"""References that are names or a few words."""

from itertools import pairwise

from ragpill.evaluators.built_in import quoted
from ragpill.evaluators.correct.findings import Match, asserted
from ragpill.evaluators.correct.likeness import is_alike, is_same, is_spelled_alike
from ragpill.evaluators.correct.mentions import Mention, Search
from ragpill.evaluators.correct.partial import match_in_part
from ragpill.reading.phrase_search import find_phrase

_OTHER_INITIALS = {"us": "usa", "usa": "us"}


def match_words(search: Search) -> Match:
    """Tries each way of finding the reference's words, from the surest to the least sure."""
    exact = [search.places_of(term) for term in search.wanted]
    whole = search.mentions(exact) if all(exact) else []
    if search.is_in_the_question:
        is_a_choice = any(term.word == "or" for term in search.question.terms)
        return _match_a_choice(search, whole) if is_a_choice else _match_unless_repeated(search, whole)
    if found := whole or _written_as_one(search):
        return search.asserted(found)
    reading = search.answer.reading
    # The phrase search also handles scripts without spaces, and words that have run together.
    if not all(exact) and (
        phrase := find_phrase(search.reference.reading.written.text, reading, only_visible=True)
    ):
        return asserted(reading.shown.text, [reading.shown.span_from(reading.written, *phrase.place)])
    test = is_spelled_alike if any(exact) else is_alike
    near = [places or search.places_of(term, test) for term, places in zip(search.wanted, exact, strict=True)]
    if all(near) and (found := search.mentions(near)):
        return search.asserted(found, is_sure=False)
    return match_in_part(search, exact, near)


def _written_as_one(search: Search) -> list[Mention]:
    """Finds words that are joined, split or shortened: "Spiderman", "sun flower", or "FBI" for its words."""
    wanted, answer = search.content, search.answer
    if any(term.value is not None for term in wanted):
        return []
    joined = "".join(term.word for term in wanted).removesuffix("s")
    initials = "".join(term.word[0] for term in wanted) if all(term.is_capital for term in wanted) else ""
    mentions = []
    as_one = (initials, _OTHER_INITIALS.get(initials, ""), joined, f"{joined}s") if wanted[1:] else ()
    first_halves = (
        joined[:cut]
        for cut in range(1, len(joined) + 1)
        if answer.terms.may_have_word(joined[cut:]) or answer.terms.may_have_word(f"{joined[cut:]}s")
    )
    for at in answer.terms.places_of_words({*as_one, *first_halves}):
        term = answer.terms[at]
        is_its_initials = term.word in (initials, _OTHER_INITIALS.get(initials))
        is_in_capitals = is_its_initials and answer.shown[term.start : term.end].isupper()
        if wanted[1:] and (is_in_capitals or (len(joined) > 4 and term.word.removesuffix("s") == joined)):
            mentions.append([at])
        elif joined.startswith(term.word) and answer.between(at, at + 1) in ("", " ", "-"):
            mentions += [[at, at + 1]] * ((term.word + answer.terms[at + 1].word).removesuffix("s") == joined)
    return mentions


def _match_unless_repeated(search: Search, mentions: list[Mention]) -> Match:
    """Matches a reference whose words are all in the question.

    A mention only repeats the question if a word beside it stands beside it in the question too.
    """
    answer, shown = search.answer, quoted(search.reference.shown)
    own = {"the", "a", *(term.word for term in search.reference.terms)}
    asked = {pair for pair in pairwise(term.word for term in search.question.terms) if not set(pair) <= own}

    def is_an_echo(mention: Mention) -> bool:
        sides = (min(mention) - 1, max(mention))
        joined = (at for at in sides if answer.between(at, at + 1) == " ")
        return any((answer.terms[at].word, answer.terms[at + 1].word) in asked for at in joined)

    if fresh := [mention for mention in mentions if not is_an_echo(mention)]:
        return search.asserted(fresh, is_sure=False)
    if mentions:
        return Match(False, False, f"the answer has {shown} only where it repeats the question")
    return Match(False, False, f"did not find {shown}")


def _match_a_choice(search: Search, mentions: list[Mention]) -> Match:
    """For a question such as "A or B?", the answer must name the reference before any other choice."""
    answer, asked, shown = search.answer, list(search.question.terms), quoted(search.reference.shown)
    at = [term.word for term in asked].index("or")
    sides = (reversed(asked[:at]), asked[at + 1 :])
    nearest = (next((term for term in side if term.word not in search.small_words), None) for side in sides)
    choices = [term for term in nearest if term and not any(is_same(term, own) for own in search.content)]

    def repeats_the_choice(first: int, last: int) -> bool:
        return "or" in map(answer.word_at, range(first - 2, last + 3))

    named = [mention for mention in mentions if not repeats_the_choice(min(mention), max(mention))]
    if not named:
        return Match(False, False, f"the answer does not choose {shown}")
    rivals = [
        index
        for index in sorted(place for choice in choices for place in answer.terms.places_of(choice, is_same))
        if not repeats_the_choice(index, index)
        and asserted(answer.shown, [(answer.terms[index].start, answer.terms[index].end)]).holds
    ]
    if rivals and rivals[0] < min(named[0]):
        return Match(False, False, f"the answer names another choice before {shown}", True)
    return search.asserted(named, is_sure=not rivals)
