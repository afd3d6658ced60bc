from itertools import count
from pathlib import Path

import pytest
from helpers import numbered_sheet, run_sheet, sheet
from playwright.sync_api import expect

from ragpill import Answer, compare, evaluator
from ragpill.reports import wording


@pytest.fixture
def show(page):
    """Opens the report of a run or a comparison, or a file. A script's error fails the test."""
    errors = []
    page.on("pageerror", errors.append)
    yield lambda it: page.goto((it if isinstance(it, Path) else it.save("r.html")).resolve().as_uri())
    assert not errors


def contains(question, word, tags="", expected=""):
    return [question, "Contains", expected, tags, word]


def questions(page):
    return page.locator("article h3").all_inner_texts()


def texts(page, selector):
    return page.locator(f"article {selector}").all_inner_texts()


@pytest.fixture
def tagged():
    @evaluator
    def broken(record) -> bool:
        raise ValueError("no luck")

    path = sheet(
        contains("unsafe", "ok", "grounding"),
        contains("unsafe", "helmet", "safety"),
        ["unsafe", "broken", "", "style", ""],
        contains("wordy", "ok", "safety"),
        contains("wordy", "brief", "style"),
        contains("fine", "ok", "grounding"),
    )
    return run_sheet(path, lambda _: "ok", evaluators=[broken])


@pytest.mark.parametrize(
    ("kind", "tag", "listed"),
    [
        ("failed", "grounding", []),
        ("failed", "safety", ["unsafe"]),
        ("failed", "style", ["wordy"]),
        ("failed", "", ["unsafe", "wordy"]),
        ("error", "safety", []),
        ("passed", "safety", ["wordy"]),
        ("passed", "", ["fine"]),
    ],
)
def test_an_outcome_and_a_tag_apply_to_the_same_check(tagged, page, show, kind, tag, listed):
    show(tagged)
    page.select_option("#kind", kind)
    page.select_option("#group", tag)
    assert questions(page) == listed


def test_a_card_shows_its_tags_and_stands_for_the_chosen_one(tagged, page, show):
    show(tagged)
    page.select_option("#group", "grounding")
    card = page.locator("article").first
    assert sorted(card.locator(".tags > *").all_inner_texts()) == ["grounding", "safety", "style"]
    assert card.locator(".badge").all_inner_texts() == ["Passed", "passed"]
    assert card.locator("summary").all_inner_texts() == ["2 other checks, 2 not passed"]


def test_a_cause_and_a_tag_apply_to_the_same_check(page, show):
    path = sheet(contains("q", "helmet", "safety"), contains("q", "refund", "returns"))
    show(run_sheet(path, lambda _: Answer("Ride on.", ["Wear a helmet."])))
    page.select_option("#cause", "retrieval")
    assert texts(page, ".cause b") == ["retrieval"]
    page.select_option("#group", "safety")
    assert questions(page) == []


def test_a_run_with_a_baseline_holds_every_answer(page, show, cli, write):
    write("app.py", "def good(q): return 'ok'\ndef bad(q): return 'no' if q == 'q1' else 'ok'")
    path = numbered_sheet(3)
    cli("run", path, "--task", "app.py:good", "--name", "a")
    cli("run", path, "--task", "app.py:bad", "--name", "b", "--baseline", "a", "--out", "all.html")
    cli("compare", "a", "b", "--out", "changes.html")
    show(Path("all.html"))
    assert questions(page) == ["q1", "q0", "q2"]
    assert texts(page, "header .badge") == ["Regressed", "Passed", "Passed"]
    assert texts(page, ".answer") == ["ok", "no", "ok", "ok"]
    page.select_option("#kind", "failed")
    assert questions(page) == ["q1"]
    show(Path("changes.html"))
    assert questions(page) == ["q1"]


def test_a_change_and_a_tag_apply_to_the_same_check(page, show):
    rows = [contains("q", "red", "worse"), contains("q", "blue", "better")]
    base = run_sheet(
        sheet(*rows, contains("q", "red", "gone", "false"), contains("old", "x")), lambda _: "red"
    )
    show(compare(base, run_sheet(sheet(*rows), lambda _: "blue")))
    page.select_option("#kind", "removed")
    assert questions(page) == ["q", "old"]
    page.select_option("#kind", "fixed")
    page.select_option("#group", "better")
    assert texts(page, ".change.fixed") == ["Fixed"]
    page.select_option("#kind", "regressed")
    assert questions(page) == []


def test_checks_that_fail_on_different_attempts_show_those_attempts(page, show):
    path, answers = sheet(contains("q", "red"), contains("q", "blue")), iter(["red", "blue", "red blue"])
    base = run_sheet(path, lambda _: "red blue", repeat=3, threshold=0.6)
    show(compare(base, run_sheet(path, lambda _: next(answers), repeat=3, threshold=0.6)))
    assert texts(page, "header .badge") == ["Regressed", "Regressed"]
    assert "1 of 3 attempts passed, 60% needed" in page.inner_text("article")


@pytest.mark.parametrize(
    ("typed", "marked"),
    [
        ("first line\nsecond line?", ["First", "line", "second", "line"]),
        ("What's", ["What’s"]),
        ("don’t", ["don't"]),
        ("cafe", ["café"]),
        ("creme", ["cre\u0300me"]),
        ("strasse", ["Straße"]),
        ("Monday closed.", ["closed", "Monday"]),
        ("مرحبا", ["مَرْحَبًا"]),
        ("timetable", ["timetable"]),
        ("hours.md", ["hours.md"]),
    ],
)
def test_search_finds_and_highlights(page, show, typed, marked):
    question = "First line\nsecond line? What’s on?"
    said = "😀 The café on Hohe Straße is **closed**. We don't sell cre\u0300me on Monday. مَرْحَبًا"
    answer = Answer(said, [{"text": "The timetable.", "metadata": {"source": "hours.md"}}])
    path = sheet(contains("other", "x"), contains(question, "x"))
    show(run_sheet(path, lambda q: "no" if q == "other" else answer))
    page.focus("#search")
    page.keyboard.insert_text(typed)
    assert page.inner_text("#count") == "Showing 1 of 1"
    assert texts(page, "mark.match:visible") == marked


def test_the_question_that_was_searched_for_comes_first(page, show):
    path = sheet(contains("Other", "x"), contains("Open today?", "today"))
    show(run_sheet(path, lambda _: "Open today."))
    page.fill("#search", "open today?")
    assert questions(page) == ["Open today?", "Other"]


def test_back_forward_and_reload_keep_filters_and_list_in_step(tagged, page, show):
    show(tagged)
    listed = page.locator("article h3")
    page.select_option("#kind", "failed")
    page.locator("#search").press_sequentially("wordy")
    page.reload()
    expect(listed).to_have_text(["wordy"])
    page.go_back()
    expect(listed).to_have_text(["unsafe", "wordy"])
    expect(page.locator("#search")).to_have_value("")
    page.go_back()
    expect(listed).to_have_count(3)
    expect(page.locator("#kind")).to_have_value("")
    page.go_forward()
    page.goto("about:blank")
    page.go_back()
    expect(listed).to_have_count(2)
    expect(page.locator("#kind")).to_have_value("failed")


def test_an_address_with_unknown_filters_shows_everything(tagged, page):
    page.goto(tagged.save("r.html").resolve().as_uri() + "#kind=x&group=%&shown=y")
    assert len(questions(page)) == 3


@pytest.mark.parametrize("most_rendered", [0, 1])
def test_arabic_runs_from_right_to_left(page, show, monkeypatch, most_rendered):
    monkeypatch.setattr("ragpill.reports.page_data.MOST_RENDERED", most_rendered)
    show(run_sheet(sheet(contains("متى؟", "x")), lambda _: Answer("خلال 30 يومًا.", ["سياسة الإرجاع."])))
    page.get_by_text("1 source").click()
    for text in ("متى؟", "خلال 30 يومًا.", "سياسة الإرجاع."):
        expect(page.get_by_text(text, exact=True)).to_have_css("direction", "rtl")


def test_an_arabic_table_and_quote_run_from_right_to_left(page, show):
    show(run_sheet(numbered_sheet(1), lambda _: "> سياسة\n\n| المنتج | المدة |\n|--|--|\n| دراجة | 30 |"))
    for block in ("blockquote", "table"):
        expect(page.locator(f".answer {block}")).to_have_css("direction", "rtl")


def test_tiles_say_what_they_count(page, show):
    rows = [*(contains("*", word) for word in "abc"), contains("old", "z")]
    base, new = (run_sheet(sheet(*rows, *more), lambda _: "a b c") for more in ([], [contains("new", "z")]))
    show(new)
    assert page.locator(".tiles .failed dd").text_content() == "2 checks"
    show(compare(base, new))
    assert page.locator(".tiles .added dd").text_content() == "1 row"
    assert page.locator(".tiles .still_failing dd").text_content() == "1 check"


def test_a_comparison_shows_the_params(page, show):
    path = numbered_sheet(1)
    base = run_sheet(path, str, params={"k": 3, "model": "a"})
    show(compare(base, run_sheet(path, str, params={"k": 1, "model": "a", "tone": "<b>"})))
    assert page.locator(".facts dd").all_inner_texts()[:3] == ["3 → 1", "a", "not set → <b>"]


def test_earlier_turns_are_those_of_the_same_conversation_and_attempt(page, show):
    turns = [("one", "a"), ("apart", "b"), ("two", "a"), ("three", "a")]
    path = sheet(*([*contains(q, "x"), talk] for q, talk in turns), extra=["conversation_id"])
    numbers = count()

    def app(question, history):
        return f"{history[-1]['content'] if history else next(numbers)}-{question}"

    show(run_sheet(path, app, repeat=2))
    card = page.locator("article").last
    card.get_by_text("2 earlier turns").click()
    expect(card.locator(".turn h4")).to_have_text(["one", "two"])
    first, second, third = card.locator(".answer").all_inner_texts()
    assert (second, third) == (f"{first}-two", f"{first}-two-three")


def test_a_case_is_summed_up_once_however_often_it_is_repeated(monkeypatch):
    run, calls = run_sheet(numbered_sheet(1), str, repeat=20), []
    monkeypatch.setattr(wording, "attempts_text", lambda *given: calls.append(given) or "")
    run.save("r.html")
    assert len(calls) == 1


def test_an_answer_is_rendered_with_what_checks_found(page, show):
    path = sheet(
        contains("q", "30 days"),
        contains("q", "free", expected="false"),
        ["q", "RegexInSources", "", "", "law"],
    )
    show(run_sheet(path, lambda _: Answer("- **30 days**\n- free ![](http://a.invalid/b)", ["😀 By law."])))
    page.get_by_text("1 source").click()
    assert texts(page, ".answer li strong mark.wanted") == ["30 days"]
    assert texts(page, ".answer mark.unwanted") == ["free"]
    expect(page.locator(".source mark.wanted")).to_have_text("law")
    assert page.locator("img").count() == 0


def test_changed_words_are_marked_in_rendered_answers(page, show):
    path = sheet(contains("q", "30 days"))
    runs = (run_sheet(path, lambda _, n=n: f"You have **{n}** days to do it.") for n in (30, 14))
    show(compare(*runs))
    assert (texts(page, "strong del"), texts(page, "strong ins")) == (["30"], ["14"])


def test_a_long_page_renders_its_failures_first_and_says_so(page, show, monkeypatch):
    monkeypatch.setattr("ragpill.reports.page_data.MOST_RENDERED", 1)
    show(run_sheet(numbered_sheet(2), lambda q: "**ok**" if q == "q0" else "**no**"))
    assert texts(page, ".answer") == ["no", "**ok**"]
    expect(page.locator("#as-written")).to_be_visible()
