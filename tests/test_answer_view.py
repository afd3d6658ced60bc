import pytest
from helpers import ROOT, run_sheet, sheet

from ragpill import Answer
from ragpill.reports.answer_view import answer_nodes, marks_of, source_marks_of


def result_of(test_type, check, answer, expected="true"):
    [result] = run_sheet(sheet(["q", test_type, expected, "", check]), lambda _: answer).results()
    return result


def draw(page, text, marks=()):
    page.add_script_tag(path=ROOT / "ragpill/reports/templates/answer.js")
    page.evaluate("nodes => document.body.append(drawAnswer(nodes))", answer_nodes(text, marks))


@pytest.mark.parametrize(
    ("test_type", "check", "answer", "marked"),
    [
        ("Contains", "30 days", "Café: not 130 days, but **thirty** days.", ["thirty** days"]),
        ("Contains", "30 days", "You have 130 days.", []),
        ("Contains", "refund", "See [our policy](https://shop.example/refund).", []),
        ("Contains", "days", Answer("You have days", cut_off=True), ["days"]),
        ("ContainsAll", "seal | receipt", "Bring the Receipt.", ["Receipt"]),
        ("RegexInOutput", r"\d+ days", "<think>5 days</think>It is 30 days.", ["30 days"]),
        ("Number", "4.9", "Of 14.90, shipping is 4.90.", ["4.90"]),
        ("Number", "5", "It is 4.90.", []),
        ("Length", "50", "Short.", []),
    ],
)
def test_marks_are_where_the_check_found_something(test_type, check, answer, marked):
    result = result_of(test_type, check, answer)
    assert [result.answer[mark.start : mark.end] for mark in marks_of(result)] == marked


def test_a_check_of_another_version_marks_nothing():
    result = result_of("Contains", "days", "30 days")
    result.check.version = "0"
    assert marks_of(result) == []


def test_a_source_is_marked():
    result = result_of("RegexInSources", "30 days", Answer("ok", sources=["Within 30 days."]))
    assert [mark[:2] for mark in source_marks_of(result, "Within 30 days.")] == [(7, 14)]


def test_a_mark_runs_across_markup(page):
    result = result_of("Contains", "no returns", "Sorry – **no** returns &amp; no refunds.", "false")
    draw(page, result.answer, marks_of(result))
    assert page.locator("mark.unwanted").all_text_contents() == ["no", " returns"]


def test_html_links_and_images_stay_text(page):
    draw(page, "<b>bold</b> [terms](terms.html) ![bike](bike.png)\n\n<script>1</script>")
    assert page.locator(".drawn-answer :is(a, b, img, script)").count() == 0
    assert "<b>bold</b> terms bike" in page.inner_text(".drawn-answer")


@pytest.mark.parametrize("text", ["2*3*4 is 24", '{"a": "*b* _c_"}'])
def test_what_is_not_meant_as_markdown_is_shown_as_written(page, text):
    draw(page, text)
    assert page.inner_text(".drawn-answer") == text


def test_arabic_runs_right_to_left(page):
    draw(page, "Hello\n\nمرحبا بكم")
    assert page.locator("p").last.evaluate("p => getComputedStyle(p).direction") == "rtl"


def test_deep_nesting_keeps_its_text(page):
    draw(page, "> " * 2000 + "deep")
    assert page.text_content(".drawn-answer") == "deep"
