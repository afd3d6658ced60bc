"""Seeded answers like those of a RAG app: 300 words of markdown, with 5 sources and 5 kinds of check.

The prose is real English, from the language reference that comes with Python. About one check in ten fails.
"""

import random
import re
from pydoc_data.topics import topics

_PROSE = " ".join(" ".join(topics.values()).split())
SENTENCES = sorted(set(re.findall(r"(?<=\. )[A-Z][a-z]+ [A-Za-z ,’()-]{50,200}\.(?= )", _PROSE)))
_SYLLABLES = ["ba", "den", "fo", "gar", "hil", "ko", "lum", "mer", "nor", "pel", "ras", "sun", "tav", "wik"]


def realistic_case(chance: random.Random, number: int):
    """Returns the question, the app's result, and each check as (test_type, check, whether it holds)."""
    person, other_person = _name(chance), _name(chance)
    product, price = f"{_word(chance)} service plan", 1000 + chance.randrange(900_000) / 100
    facts = [
        f"The contact person is {person}.",
        f"The repair falls under the {product}.",
        f"The fee is {price:,.2f} euros.",
    ]
    passages = [_sentences(chance, 180) for _ in range(5)]
    quote = passages[1][2]
    for fact in facts:
        if chance.random() < 0.8:  # so that some failures are the retriever's, and some the model's
            chance.choice(passages).append(fact)
    holds = [chance.random() >= 0.1 for _ in range(5)]
    intro, middle, end = (" ".join(_sentences(chance, words)) for words in (75, 75, 70))
    text = f"""## What the documents say

{intro} [1]

- The contact person is **{person if holds[0] else other_person}** [2].
- The repair falls under the *{product if holds[1] else "standard terms"}* [3].
- The fee is **{price if holds[2] else price + 150:,.2f} euros**, due within 14 days [{4 if holds[4] else 9}].

{middle} [5]

> {quote if holds[3] else "Every claim is settled on the day that it reaches the nearest office."}

### Next steps

{end} See the [help centre](https://help.example/cases) for more.
"""
    checks = [
        ("Correct", person),
        ("Contains", product),
        ("Number", f"{price:.2f}"),
        ("LiteralQuote", ""),
        ("ValidCitations", ""),
    ]
    return (
        f"Who handles case {number}, under which plan, and at what fee?",
        {"answer": text, "sources": [" ".join(passage) for passage in passages]},
        [(*check, held) for check, held in zip(checks, holds, strict=True)],
    )


def _sentences(chance, words):
    chosen = []
    while sum(sentence.count(" ") + 1 for sentence in chosen) < words:
        chosen.append(chance.choice(SENTENCES))
    return chosen


def _word(chance):
    return "".join(chance.choices(_SYLLABLES, k=3)).title()


def _name(chance):
    return f"{_word(chance)} {_word(chance)}"
