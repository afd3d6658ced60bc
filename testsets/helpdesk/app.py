"""The help desk of an invented bicycle shop: it finds passages with BM25, and quotes and cites the best.

`answer` is the app as it should be. `answer_with_small_chunks` is the same app after a plausible
change that makes it worse: the corpus is cut every 12 words, and only one chunk is retrieved.
"""

import re
from pathlib import Path

from rank_bm25 import BM25Okapi

from ragpill import Answer, Source

CORPUS = Path(__file__).parent / "corpus"
STOP_WORDS = {
    *("a", "an", "and", "are", "can", "do", "doe", "for", "how", "i", "if", "in", "is", "it", "me", "much"),
    *("my", "long", "of", "on", "or", "the", "to", "what", "when", "where", "which", "who", "with", "you"),
    "your",
}


def terms(text):
    stems = (re.sub(r"(?<=\w{3})(ing|ed|s)$", "", word) for word in re.findall(r"\w+", text.lower()))
    return [stem for stem in stems if stem not in STOP_WORDS]


def passages(words_per_chunk):
    for path in sorted(CORPUS.glob("*.md")):
        _title, *paragraphs = path.read_text(encoding="utf-8").strip().split("\n\n")
        if words_per_chunk:
            words = " ".join(paragraphs).split()
            paragraphs = [
                " ".join(words[at : at + words_per_chunk]) for at in range(0, len(words), words_per_chunk)
            ]
        yield from (Source(text, {"source": path.name}) for text in paragraphs)


class HelpDesk:
    def __init__(self, top_k, words_per_chunk=None):
        self.top_k = top_k
        self.passages = list(passages(words_per_chunk))
        self.index = BM25Okapi([terms(passage.text) for passage in self.passages])

    def __call__(self, question):
        scores = self.index.get_scores(terms(question))
        best = sorted(range(len(scores)), key=lambda at: -scores[at])[: self.top_k]
        sources = [self.passages[at] for at in best if scores[at] > 0]
        calls = [{"name": "search", "arguments": {"query": question}}]
        if not sources:
            return Answer("I could not find that in our help pages. Please call us.", sources, calls)
        quote = f"> {sources[0].text}\nSource: {sources[0].metadata['source']}"
        return Answer(f"Our help pages say [1]:\n\n{quote}", sources, calls)


answer = HelpDesk(top_k=3)
answer_with_small_chunks = HelpDesk(top_k=1, words_per_chunk=12)
