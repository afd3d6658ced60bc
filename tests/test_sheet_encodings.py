"""A text file's encoding is found even where nearly all of it is English."""

from pathlib import Path

import pytest

from ragpill import load_testset


@pytest.mark.parametrize(
    ("encoding", "question"),
    [
        ("cp1251", "Сколько стоит доставка?"),
        ("cp1250", "Czy mogę zwrócić rower?"),
        ("cp1250", "Kolik stojí doručení zboží?"),
        ("cp1254", "Siparişim ne zaman ulaşır?"),
        ("cp1253", "Πόσο κοστίζει η αποστολή;"),
        ("cp936", "退货的运费是多少？"),
        ("cp950", "退貨的運費是多少？"),
        ("cp932", "返品できますか"),
        ("cp949", "배송비는 얼마인가요?"),
        ("cp1252", "Wie groß ist die Gebühr?"),
        ("cp1252", "It’s “free” – or 5 €?"),
        ("cp1252", "Where is Tromsø?"),
        ("cp1252", "Is it naïve?"),
        ("cp1252", "Convert µm × m²"),
        ("iso2022_jp", "返品できますか"),
        ("utf-8", "é"),
        ("utf-8-sig", "plain"),
        ("utf-16", "上不上 മലയാളം"),
        ("utf-16-le", "plain"),
        ("utf-16-be", "café"),
    ],
)
def test_one_row_among_300_english_ones(encoding, question):
    rows = [f"How long can I return item {number}?,Contains,30 days" for number in range(300)]
    rows.insert(150, f"{question},Contains,30 days")
    Path("t.csv").write_bytes("\r\n".join(["Question,test_type,check", *rows]).encode(encoding))
    assert load_testset("t.csv").cases[150].inputs == question


@pytest.mark.parametrize("padding", range(0, 100, 7))
def test_an_accent_near_the_end_of_a_short_file(padding):
    Path("t.csv").write_bytes(f"Question,test_type,check\n{'q' * padding}?,Contains,café".encode())
    assert load_testset("t.csv").cases[0].evaluators[0].value == "café"
