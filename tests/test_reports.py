import csv
import json
from pathlib import Path
from xml.etree import ElementTree

import openpyxl
import pytest
from helpers import HEADER, numbered_sheet, run_sheet, sheet, traces_of
from markdown_it import MarkdownIt
from sklearn.metrics import accuracy_score, cohen_kappa_score

from ragpill import Answer, compare, review
from ragpill.errors import UsageError

HOSTILE = [
    "=2+3",
    "- item",
    "@x `<b>` | [a](http://b)",
    "</script><script>document.title='hacked'</script>",
    "\x00\x1b[2J\ufffe",
    "<r>a</r>",
    "😀" * 40_000,
]


@pytest.fixture
def hostile():
    path = sheet(
        *(
            [f"q{n} {text[:40]}".replace("\0", ""), "Contains", "", text[:20].replace("\0", ""), "ok"]
            for n, text in enumerate(HOSTILE)
        )
    )
    base = run_sheet(path, lambda _: "ok", name="<i>base")
    return base, run_sheet(path, lambda q: Answer(HOSTILE[int(q[1])], [HOSTILE[3]]), name="<i>new")


def table(path, tab=0):
    header, *rows = openpyxl.load_workbook(path).worksheets[tab].iter_rows(values_only=True)
    return [dict(zip(header, row, strict=True)) for row in rows]


def test_answers_stay_text_in_spreadsheets(hostile):
    _, run = hostile
    tab = openpyxl.load_workbook(run.save("r.xlsx")).worksheets[0]
    assert {cell.data_type for cell in tab["F"]} == {"s"}
    answers = [row["Answer"] for row in table("r.xlsx")]
    assert answers[:4] == HOSTILE[:4] and answers[5].strip() == HOSTILE[5]
    assert len(answers[6].encode("utf-16-le")) <= 2 * 32_767 and answers[6].endswith("[cut to fit the cell]")
    assert run.save("r.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    with Path("r.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [row["Answer"] for row in csv.DictReader(file)][:2] == ["'=2+3", "'- item"]


def test_junit_and_markdown_hold_any_answer(hostile, capsys):
    base, run = hostile
    suite = ElementTree.parse(run.save("r.xml")).find("testsuite")
    assert int(suite.get("failures")) == len(suite.findall("testcase/failure")) == len(HOSTILE)
    assert "row 2" in suite.find("testcase/failure").text
    for path in (run.save("r.md"), compare(base, run).save("c.md")):
        rendered = MarkdownIt().enable("table").render(path.read_text())
        assert "0.0% (0/7)" in rendered and not any(
            tag in rendered for tag in ("<script", "<b>", "<a ", "<i>")
        )
    assert "<script" not in run._repr_html_() + compare(base, run)._repr_html_()
    changes = json.loads(compare(base, run).save("c.json").read_text())
    assert {"question", "case_id", "check_id"} <= changes["regressed"][0].keys() and changes[
        "p_value"
    ] == 2 / 2**7


def test_the_workbook_is_the_authors_sheet_with_results():
    rows = [
        ["*", "Contains", "false", "", "sorry"],
        ["b", "Contains", "", "t", "b", "0042"],
        ["a", "Contains", "", "t", "a"],
        ["b", "NotEmpty"],
    ]
    path = sheet(*rows, extra=["Answer"])
    base, run = run_sheet(path, str.lower), run_sheet(path, lambda q: "sorry" if q == "a" else q)
    lines = table(run.save("r.xlsx", baseline=base))
    assert list(lines[0])[:7] == [HEADER[0], "Answer", *HEADER[1:], "Outcome"]
    assert lines[1]["Answer (sheet)"] == "0042"
    assert [(line["Question"], line["Outcome"], line["Change"]) for line in lines] == [
        ("*", "failed", "regressed"),
        ("b", "passed", None),
        ("a", "failed", "regressed"),
        ("b", "passed", None),
    ]
    assert "1 passed, 1 failed of 2" in lines[0]["Reason"]
    assert [(line["Question"], line["Outcome"]) for line in table("r.xlsx", 1)] == [
        ("a", "failed"),
        ("b", "passed"),
    ]
    book = openpyxl.load_workbook("r.xlsx")
    assert (
        book.worksheets[0].data_validations.dataValidation[0].formula1 == '"pass,fail"'
        and book["Summary"]._charts
    )


def test_the_input_is_never_overwritten(cli, write):
    before = Path(numbered_sheet(1)).read_bytes()
    write("app.py", "def answer(q): open('called', 'w')")
    assert cli("run", "sheet.csv", "--task", "app.py:answer", "--out", "./sheet.csv").returncode == 2
    assert Path("sheet.csv").read_bytes() == before and not Path("called").exists()


def test_an_unreadable_table_is_not_overwritten_either(write):
    with pytest.raises(UsageError, match="not overwritten"):
        run_sheet(numbered_sheet(1), str.lower).save(write("draft.csv", 'Question,test_type\n"unclosed'))


def give_verdicts(path, decide):
    """As an expert would: sorted another way, and with some rows left out."""
    book = openpyxl.load_workbook(path)
    tab = book.worksheets[0]
    lines = sorted(table(path), key=lambda line: line["Question"], reverse=True)[:-1]
    tab.delete_rows(2, tab.max_row)
    for line in lines:
        tab.append(list((line | {"Your verdict": decide(line), "Your comment": "seen"}).values()))
    book.save(path)
    return lines


def test_review_and_agreement_after_rescoring(judge, cli, with_mlflow):
    def rubric(word):
        return sheet(*([f"q{n:02}", "LLMJudge", "", "", f"Mentions {word}"] for n in range(31)))

    def task(question):
        return " ".join(
            word for word, step in (("two", 2), ("three", 3), ("four", 4)) if int(question[1:]) % step == 0
        )

    run = run_sheet(rubric("two"), task)
    lines = give_verdicts(
        run.save("r.xlsx"), lambda line: "pass" if "four" in (line["Answer"] or "") else "Fail"
    )
    with pytest.raises(UsageError, match="not stored"):
        run.save("r.xlsx")
    assert "false passes 8, false fails 0" in cli("review", "r.xlsx").stdout
    answers = [line["Answer"] or "" for line in lines]
    rescored = run_sheet(rubric("three"), answers=run, mlflow=False)
    for agreement, word in ((review("r.xlsx"), "two"), (review(run=rescored), "three")):
        expert, judged = ["four" in answer for answer in answers], [word in answer for answer in answers]
        counts = agreement.by_evaluator["LLMJudge"]
        assert counts.reviewed == 30 and counts.accuracy == pytest.approx(accuracy_score(expert, judged))
        assert counts.kappa == pytest.approx(cohen_kappa_score(expert, judged))
        assert len(agreement.overruled) == counts.false_passes + counts.false_fails
    human = [a for trace in traces_of(run) for a in trace.info.assessments if a.source.source_type == "HUMAN"]
    assert (len(human), sum(a.value for a in human), human[0].rationale) == (30, 7, "seen")
    with pytest.raises(UsageError, match="no stored review"):
        review(run=run_sheet("sheet.csv", lambda _: "other answers", mlflow=False))
    run.save("r.xlsx")


def test_an_unclear_verdict_is_refused_by_cell():
    give_verdicts(run_sheet(numbered_sheet(2), str.lower).save("r.xlsx"), lambda _: "yes")
    with pytest.raises(UsageError, match=r"r\.xlsx:Results!J2 .*pass or fail"):
        review("r.xlsx")


def test_pages_keep_answers_as_text_and_need_no_network(hostile, page):
    base, run = hostile
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", errors.append)
    page.set_viewport_size({"width": 360, "height": 700})
    for path in (run.save("r.html"), compare(base, run).save("c.html")):
        page.goto(path.resolve().as_uri())
        page.get_by_text("1 source").first.click()
        page.locator("ol").wait_for()
        assert HOSTILE[3] in page.locator(".answer").all_inner_texts() and "<i>new" in page.title()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert len(requests) == 2 and not errors


def test_a_large_page_can_be_searched_and_filtered_by_keyboard(page):
    rows = ([f"q{n}", "Contains", "", f"t{n % 2}", word] for n in range(10_000) for word in ("a", "b", "c"))
    run = run_sheet(sheet(*rows), lambda q: "a b" if q.endswith("999") else "a b c")
    page.goto(run.save("r.html").resolve().as_uri())
    assert "(29,990/30,000)" in page.inner_text("h1") and page.locator("article").count() == 40
    assert page.locator("article h3").first.inner_text() == "q999"
    page.keyboard.press("Tab")
    page.keyboard.type("Q777")
    assert page.inner_text("#count") == "Showing 11 of 11"
    page.fill("#search", "")
    page.get_by_role("button", name="Show more").press("Enter")
    assert page.locator("article").count() == 80
    page.select_option("#kind", "failed")
    assert page.inner_text("#count") == "Showing 10 of 10"
    page.select_option("#group", "t0")
    assert page.inner_text("#count") == "Showing 0 of 0"
