"""An expert at the workbench, in a real browser."""

from pathlib import Path

import openpyxl
import pytest
from helpers import HEADER, outcomes, run_sheet, sheet
from openpyxl.styles import Font
from playwright.sync_api import expect

import ragpill

expect.set_options(timeout=20_000)

APP = """
from ragpill import Answer

def answer(question):
    if "return" in question:
        return Answer("You have **one month** to return it.", sources=["Returns (all bikes): one month."])
    return "Shipping costs 4.90, sadly."
"""
ROWS = [
    ["What does shipping cost?", "Number", "true", "shipping", "4.90"],
    ["Can I return a bike?", "Contains", "true", "café", "30 days"],
]


@pytest.fixture
def answer(write):
    write("app.py", APP)
    exec(APP, app := {})
    return app["answer"]


@pytest.fixture
def opened(page, workbench, answer):
    """The page, on the question that failed."""

    def open_page(path, *options):
        run_sheet(path, answer)
        bench = workbench(path, *options)
        page.goto(bench.link)
        expect(page.locator("h2")).to_be_visible()
        page.get_by_label("Outcome").select_option("failed")
        expect(page.locator("#count")).to_have_text("1 question")
        page.locator("#list .line").click()
        expect(page.locator("h2")).to_have_text("Can I return a bike?")
        return bench

    return open_page


def workbook():
    book = openpyxl.Workbook()
    for row in [HEADER, *ROWS]:
        book.active.append(row)
    book.active["A1"].font = Font(bold=True)
    book.create_sheet("Notes")["A1"] = "=1+1"
    book.save("sheet.xlsx")
    return "sheet.xlsx"


def semicolon_file():
    Path("sheet.csv").write_bytes("".join(";".join(row) + "\r\n" for row in [HEADER, *ROWS]).encode("cp1252"))
    return "sheet.csv"


def select(page, where, words):
    script = """(card, words) => {
        const texts = document.createTreeWalker(card, NodeFilter.SHOW_TEXT);
        while (!texts.nextNode().data.includes(words));
        const node = texts.currentNode, at = node.data.indexOf(words);
        getSelection().setBaseAndExtent(node, at, node, at + words.length);
    }"""
    page.locator(f"[data-from={where}]").evaluate(script, words)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def keep(page, unsaved):
    press(page, "Keep this check")
    expect(page.locator("#unsaved")).to_contain_text(f"{unsaved} unsaved")
    expect(page.locator(".check .unsaved")).to_have_count(unsaved)


def from_a_failure_to_saved_checks(page):
    press(page, "Edit")
    expect(page.locator("#trial")).to_contain_text("Failed")
    page.get_by_label("What to look for").fill("one month")
    expect(page.locator("#trial")).to_contain_text("Passed")
    keep(page, 1)
    select(page, "source", "Returns (all bi")
    press(page, "Must be retrieved")
    expect(page.get_by_label("Words to look for")).to_have_value("Returns (all bikes")
    expect(page.locator("#sources mark")).to_have_text("Returns (all bikes")
    page.get_by_label("Words to look for").fill("(no bikes")
    expect(page.locator("#trial")).to_contain_text("did not find '(no bikes'")
    page.get_by_label("Words to look for").fill("(all bikes)")
    keep(page, 2)
    select(page, "answer", "return it")
    press(page, "Must not say")
    expect(page.locator("#trial")).to_contain_text("Failed")
    keep(page, 3)
    press(page, "Save")
    expect(page.get_by_role("status")).to_contain_text("Saved to sheet")
    expect(page.locator(".check .badge")).to_have_text(["Failed", "Passed", "Passed"])


def test_from_a_failure_to_a_saved_workbook_that_a_run_agrees_with(page, opened, cli):
    opened(workbook())
    from_a_failure_to_saved_checks(page)
    cli("run", "sheet.xlsx", "--task", "app.py:answer")
    assert outcomes(ragpill.load_run()) == ["passed", "passed", "passed", "failed"]
    book = openpyxl.load_workbook("sheet.xlsx")
    assert book["Notes"]["A1"].value == "=1+1"
    assert book.active["A1"].font.bold


def test_from_a_failure_to_a_saved_semicolon_file_that_a_run_agrees_with(page, opened, cli):
    opened(semicolon_file())
    from_a_failure_to_saved_checks(page)
    cli("run", "sheet.csv", "--task", "app.py:answer")
    assert outcomes(ragpill.load_run()) == ["passed", "passed", "passed", "failed"]
    assert b"Can I return a bike?;Contains;true;caf\xe9;one month\r\n" in Path("sheet.csv").read_bytes()


def test_verdicts_and_comments_by_keyboard_are_the_stored_reviews(page, opened):
    opened(sheet(*ROWS))
    page.keyboard.press("c")
    page.keyboard.type("A month is fine.\n")
    page.keyboard.press("p")
    expect(page.locator(".check")).to_contain_text("You and this check disagree")
    [row] = ragpill.review().overruled
    assert (row.check, row.comment) == ("30 days", "A month is fine.")
    page.reload()
    expect(page.get_by_label("Your comment")).to_have_value("A month is fine.")
    expect(page.locator("#list")).to_contain_text("You disagree")


def test_a_half_typed_check_survives_a_reload_and_a_kept_one_can_be_undone(page, opened):
    opened(sheet(*ROWS))
    press(page, "Add a check")
    page.keyboard.type("a | b")
    expect(page.locator("#trial")).to_contain_text("use ContainsAny")
    page.reload()
    expect(page.get_by_label("What to look for")).to_have_value("a | b")
    page.get_by_label("Kind of check").select_option(label="Says one of these")
    keep(page, 1)
    press(page, "Undo")
    expect(page.locator(".check")).to_have_count(1)


def test_a_row_for_all_questions_says_how_many_answers_change(page, opened):
    opened(sheet(*ROWS))
    press(page, "Add a check")
    page.keyboard.type("sadly")
    page.get_by_label("If so, it should").select_option(label="fail")
    page.get_by_label("Check every question's answer").check()
    expect(page.locator("#effect")).to_contain_text("Of 2 answers, 1 would change: 1 newly fail")


def test_a_new_question_gets_the_apps_answer(page, opened):
    opened(sheet(*ROWS), "--task", "app.py:answer")
    run = ragpill.load_run()
    page.get_by_label("A new question").fill("How much is postage?")
    press(page, "Ask")
    expect(page.locator("[data-from=answer]")).to_have_text("Shipping costs 4.90, sadly.")
    assert ragpill.load_run("latest").run_id == run.run_id


def test_the_judge_is_asked_only_on_a_click(page, opened, judge):
    opened(sheet(*ROWS))
    press(page, "Add a check")
    page.get_by_label("Kind of check").select_option("LLMJudge")
    page.get_by_label("What must be true").fill("It names a month")
    expect(page.locator("#trial")).to_contain_text("Not checked yet")
    assert judge.requests == []
    press(page, "Ask the judge")
    expect(page.locator("#trial")).to_contain_text("Passed")
    keep(page, 1)
    expect(page.locator(".check.passed")).to_contain_text("looked for month")
    assert len(judge.requests) == 1
