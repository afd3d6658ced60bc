"""An answer's sources as a ranking of documents, with the gold ones marked."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from ragpill.evaluators.source_names import is_called, name_fields, names_of
from ragpill.results.answers import Source

_KEY_OF_A_PART = re.compile(r"chunk|page|section|node|index|size|count", re.IGNORECASE)
_KEY_OF_A_DOCUMENT = re.compile(r"(?:file|path|ur[il]|doc|document)[_ ]?(?:name|path|id)?$", re.IGNORECASE)
_KEY_OF_AN_ID = re.compile(r"(?:\b|_|uu)id$|[a-z]Id$|^ID$")
_A_FILE_OR_ADDRESS = re.compile(r"://|\.[A-Za-z]{2,4}(?:#|$)")


class Document(NamedTuple):
    name: str | None  # `None` if it has no name, and so could be a gold source
    gold: frozenset[str]  # the gold sources whose names it matches


@dataclass
class RankedDocuments:
    """The retrieved documents, each at the rank of its first chunk. The measures are those of trec_eval."""

    gold: Sequence[str]
    documents: list[Document]
    k: int | None = None

    @classmethod
    def of(cls, gold: Sequence[str], sources: Sequence[Source], k: int | None = None) -> Self:
        documents: dict[object, Document] = {}
        for number, source in enumerate(sources):
            names = _document_names(source)
            matched = frozenset(typed for typed in gold if any(is_called(typed, name) for name in names))
            if matched:
                documents.setdefault(matched, Document(min(matched), matched))
            elif identity := _identity(source, gold):
                documents.setdefault(identity, Document(identity[0], matched))
            else:
                documents[number] = Document(None, matched)
        return cls(gold, list(documents.values())[:k], k)

    def top(self, k: int) -> "RankedDocuments":
        return RankedDocuments(self.gold, self.documents[:k], k)

    @property
    def has_nameless(self) -> bool:
        return any(document.name is None for document in self.documents)

    @property
    def missing(self) -> list[str]:
        found = {typed for document in self.documents for typed in document.gold}
        return [typed for typed in self.gold if typed not in found]

    @property
    def gold_ranks(self) -> list[int]:
        """The ranks of the gold sources. If two documents fit one wildcard, only the first counts."""
        ranks: list[int] = []
        seen: set[str] = set()
        for rank, document in enumerate(self.documents, 1):
            if not document.gold <= seen:
                ranks.append(rank)
                seen |= document.gold
        return ranks

    def recall(self) -> float:
        return (len(self.gold) - len(self.missing)) / len(self.gold)

    def precision(self) -> float:
        return len(self.gold_ranks) / (self.k or len(self.documents) or 1)

    def reciprocal_rank(self) -> float:
        return 1 / ranks[0] if (ranks := self.gold_ranks) else 0.0

    def ndcg(self) -> float:
        best = range(1, len(self.gold[: self.k]) + 1)
        return _gain(self.gold_ranks) / _gain(best)


def _gain(ranks: Sequence[int]) -> float:
    return sum(1 / math.log2(rank + 1) for rank in ranks)


def _document_names(source: Source) -> list[str]:
    """The source's names without the numbers of chunks and pages, since chunk 3 is not the document "3"."""
    fields = name_fields(source).items()
    names = [name for key, name in fields if not (name.isdecimal() and _KEY_OF_A_PART.search(key))]
    return names or names_of(source)


def _identity(source: Source, gold: Sequence[str]) -> tuple[str, ...]:
    """The names that all chunks of this source's document share. Empty if it has no name."""
    fields = {key: name for key, name in sorted(name_fields(source).items()) if name.strip()}
    if files := [name.partition("#")[0] for name in fields.values() if _A_FILE_OR_ADDRESS.search(name)]:
        return tuple(files)
    if all(map(_KEY_OF_AN_ID.search, fields)) and all(map(_A_FILE_OR_ADDRESS.search, gold)):
        return ()  # a store's ids do not say which file this is
    wholes = [name for key, name in fields.items() if _KEY_OF_A_DOCUMENT.search(key)]
    titles = [
        name for key, name in fields.items() if not (_KEY_OF_AN_ID.search(key) or _KEY_OF_A_PART.search(key))
    ]
    return tuple(wholes or titles or fields.values())
