from acme_checks import exclamations, mentions_price

from ragpill import Record


def test_a_price_must_come_from_a_source():
    assert mentions_price(Record(output="It is 20 EUR.", sources=["A bell costs 20 EUR."])).passed
    assert not mentions_price(Record(output="It is 20 EUR.", sources=["A bell costs 120 EUR."])).passed
    assert not mentions_price(Record(output="It is 20 EUR.", sources=["20 EUR"]), currency="CHF").passed


def test_exclamations_are_counted():
    assert exclamations(Record(output="Buy! Now!")) == 2
