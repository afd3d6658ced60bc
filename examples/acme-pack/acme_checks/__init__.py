"""Checks for a shop's assistant."""

import re

from ragpill import Record, Score, evaluator


@evaluator(name="acme/mentions-price", version="1.0.0", requires={"sources"})
def mentions_price(record: Record, *, currency: str = "EUR") -> Score:
    """The answer gives a price, and each price in it is in a source."""
    price = re.compile(rf"\d+(?:[.,]\d+)* {re.escape(currency)}")
    given = set(price.findall(record.output))
    invented = given - {found for source in record.sources for found in price.findall(source.text)}
    if invented:
        return Score(passed=False, explanation=f"no source has {', '.join(sorted(invented))}")
    return Score(passed=bool(given), explanation=f"the prices are: {', '.join(sorted(given)) or 'none'}")


@evaluator(name="acme/exclamations", version="1.0.0", higher_is_better=False)
def exclamations(record: Record) -> int:
    """How many exclamation marks the answer has."""
    return record.output.count("!")
