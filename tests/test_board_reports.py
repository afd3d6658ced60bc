"""A board in each format."""

import csv
import re
from pathlib import Path
from xml.etree import ElementTree

import openpyxl
import pytest
from helpers import numbered_sheet, run_sheet, sheet
from markdown_it import MarkdownIt

from ragpill import Answer, load_run
from ragpill.api.boards import Board
from ragpill.errors import UsageError
from ragpill.reports.board import print_board

FORMATS = ["json", "csv", "xlsx", "html", "md", "xml"]
MARKUP = "=1 | `</script></title><img src=x onerror=alert(1)> [a](http://b) \x1b[2J"


@pytest.fixture
def marked_up():
    """Three runs with markup wherever a user's text can be. The last has no cost."""
    path = sheet(*([f"=q{n} <img src=x>", "Contains", "", "=<img>", "ok"] for n in range(10)))
    return Board(
        [
            run_sheet(path, lambda _, reply=reply: reply, name=f"={n}<img src=x>", params={"=<img>": MARKUP})
            for n, reply in enumerate([Answer("ok", cost=0.01), Answer(MARKUP, cost=0.5), "ok!"])
        ]
    )


def test_spreadsheets_hold_no_formula(marked_up):
    book = openpyxl.load_workbook(marked_up.save("b.xlsx"))
    assert {cell.data_type for tab in book for row in tab.iter_rows() for cell in row} == {"s", "n"}
    assert book["Questions"]["E2"].value.startswith("failed: =1 |")
    with marked_up.save("b.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert rows[0]["name"] == "'=0<img src=x>"
    assert rows[0]["param.=<img>"].startswith("'=1")
    assert [row["cost_per_1000"] and round(float(row["cost_per_1000"])) for row in rows] == [10, "", 500]


def test_markdown_holds_no_live_markup(marked_up):
    rendered = MarkdownIt().enable("table").render(marked_up.save("b.md").read_text())
    assert "<img" not in rendered
    assert "<a " not in rendered
    assert "<td>unknown</td>" in rendered


def test_junit_fails_the_runs_that_are_worse(marked_up):
    suite = ElementTree.parse(marked_up.save("b.xml")).find("testsuite")
    assert [test.get("name") for test in suite.findall("testcase[failure]")] == ["=1<img src=x>"]
    assert suite.get("tests") == "3"


def test_the_terminal_gets_no_control_character(marked_up, capsys):
    print_board(marked_up)
    shown = capsys.readouterr().out
    assert "onerror" in shown
    assert "\x1b[2J" not in shown


@pytest.mark.parametrize("where", ["file", "notebook"])
def test_charts_keep_text_as_text_and_fit_a_phone(marked_up, page, write, where):
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", errors.append)
    page.set_viewport_size({"width": 360, "height": 700})
    shown = f"<meta charset=utf-8>{marked_up._repr_html_()}"
    path = marked_up.save("b.html") if where == "file" else write("cell.html", shown)
    page.goto(path.resolve().as_uri())
    assert page.locator("img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert len(requests) == 1
    assert not errors
    cheap, dear = page.get_by_label("Pass rate against the cost").locator("circle").all()
    assert cheap.bounding_box()["x"] < dear.bounding_box()["x"]
    assert cheap.bounding_box()["y"] < dear.bounding_box()["y"]
    assert "Left off, since the cost is unknown: =2<img src=x>." in page.inner_text("body")


def test_the_page_searches_questions_and_shows_equal_answers_once(page):
    path = numbered_sheet(100)
    runs = [run_sheet(path, lambda _, a=a: a, name=f"r{n}") for n, a in enumerate(["ok", "no", "no"])]
    page.goto(Board(runs).save("b.html").resolve().as_uri())
    assert page.inner_text("#count") == "Showing 40 of 100"
    page.fill("#search", "q77")
    assert page.locator("article h4").all_inner_texts() == ["#1 r0: passed", "#2 r1, #3: failed"]
    assert page.locator("article .answer").all_inner_texts() == ["ok", "no"]


@pytest.mark.parametrize("extension", FORMATS)
def test_every_format_says_why_there_is_no_best(extension):
    path = run_sheet(numbered_sheet(2), str, name="cut").path
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:-1]))
    saved = Board([load_run("cut")]).save(f"b.{extension}")
    text = (
        str(list(openpyxl.load_workbook(saved).active.values)) if extension == "xlsx" else saved.read_text()
    )
    assert "No run is the best, since none is complete" in text
    assert "it is partial" in text


@pytest.mark.parametrize("cost", [None, 0, 1e-9])
def test_one_run_makes_a_board(cost):
    board = Board([run_sheet(numbered_sheet(1), lambda _: Answer("ok", cost=cost), name="alone")])
    assert "is the only run" in board._repr_html_()
    assert ("There is no chart" in board._repr_html_()) == (cost is None)


@pytest.mark.parametrize("name", ["b.csv", "b.xlsx"])
def test_boards_and_results_replace_each_other(marked_up, name):
    board = marked_up.save(name).read_bytes()
    marked_up.save(name)
    results = marked_up.runs[0].save(name).read_bytes()
    assert results != board
    assert marked_up.save(name).read_bytes() != results


def test_other_peoples_files_are_not_replaced(marked_up, write):
    book = openpyxl.load_workbook(marked_up.save("b.xlsx"))
    book.create_sheet("My notes").append(["keep this"])
    book.save("b.xlsx")
    for path in (
        Path("b.xlsx"),
        Path("sheet.csv"),
        write("own.csv", "name,run_id,note\na,b,ragpill board\n"),
    ):
        with pytest.raises(UsageError, match="not overwritten"):
            marked_up.save(path)


def test_params_have_a_line_of_their_own_on_the_page():
    runs = [run_sheet(numbered_sheet(2), lambda _: "ok", params={"top_k": k}) for k in (1, 2)]
    page = Board(runs).save("board.html").read_text()
    assert re.search(r'<td colspan="\d+"[^>]*>params: top_k=2</td>', page)
