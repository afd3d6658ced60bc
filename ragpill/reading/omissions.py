"""Whether the words that a quote leaves out negate the words that it keeps."""

from ragpill.reading.lazy import lazy_re
from ragpill.reading.negations import negations_in
from ragpill.reading.views import Span

_SENTENCE_END = lazy_re(r"[.!?;](?= |\Z)|[。।۔\n]|[!?;](?=[^\x00-\x7f])")
_CLAUSE_END = lazy_re(
    r"[,:](?!\d)|[、،—()]|\b(?:and|but|if|unless|when|because|although|while|which|who|that|so|und|aber)\b"
)
# These are counted in characters. They keep the search quick in a source that has no punctuation.
_LONGEST_SENTENCE, _LONGEST_CLAUSE = 3000, 400


def negation_between(wording: str, start: int | None, end: int | None) -> str | None:
    """A negation that is lost if a source's wording is left out from `start` to `end`.

    `None` stands for an omission that opens or closes the quote. Within one sentence, every negation counts.
    Where an omission runs on into other sentences, only the clauses that it cuts through do.
    """
    if start is not None and end is not None and _is_within_a_sentence(wording, start, end):
        spans = [(start, end)]
    else:
        spans = [] if start is None else [_rest_of_the_clause(wording, start)]
        spans += [] if end is None else [_start_of_the_clause(wording, end)]
    return next((found[0] for span in spans for found in negations_in(wording, *span, wording)), None)


def _is_within_a_sentence(wording: str, start: int, end: int) -> bool:
    return end - start <= _LONGEST_SENTENCE and not _SENTENCE_END.search(wording, start, end)


def _rest_of_the_clause(wording: str, start: int) -> Span:
    limit = start + _LONGEST_CLAUSE
    marks = (mark.search(wording, start, limit) for mark in (_SENTENCE_END, _CLAUSE_END))
    return start, min((mark.start() for mark in marks if mark), default=limit)


def _start_of_the_clause(wording: str, end: int) -> Span:
    limit = max(0, end - _LONGEST_CLAUSE)
    marks = (found for mark in (_SENTENCE_END, _CLAUSE_END) for found in mark.finditer(wording, limit, end))
    return max((mark.end() for mark in marks), default=limit), end
