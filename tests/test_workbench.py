"""The workbench's server, through the calls that its page makes."""

import csv
import signal
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest
import xlwt
from helpers import HEADER, run_sheet, sheet, stored_bytes

import ragpill

ROWS = [
    ["q1", "Contains", "", "a", "yes"],
    ["q1", "Contains", "", "b", "no"],
    ["q2", "Contains", "", "a", "no"],
]


def form(test_type="Contains", expected=True, **values):
    return {"check": {"test_type": test_type, "values": values}, "expected": expected}


def forms(question):
    return [row["form"] for check in question["checks"] for row in check["rows"]]


def edit(bench, label, at, **values):
    question = bench.question(label)
    shown = forms(question)[at]
    shown["check"]["values"] |= values
    return bench.call("keep", form=shown, case_id=question["id"])


def checks_in(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return [row["check"] for row in csv.DictReader(file)]


@pytest.fixture
def bench(workbench):
    run_sheet(sheet(*ROWS), lambda _: "yes")
    return workbench("sheet.csv")


def test_only_the_page_with_the_token_is_served(bench):
    assert bench.post("overview").status_code == 200
    assert bench.post("overview", Authorization="Bearer wrong").status_code == 403
    assert bench.post("overview", Origin="null").status_code == 403
    assert bench.post("overview", Host="another-name").status_code == 403


def test_a_tag_filters_by_its_own_checks(bench):
    assert bench.labels(outcome="failed") == ["q1", "q2"]
    assert bench.labels(outcome="failed", tag="a") == ["q2"]


def test_unsaved_edits_and_their_undo_survive_a_kill(bench, workbench):
    edit(bench, "q1", 1, value="YES")
    edit(bench, "q2", 0, value="yes")
    bench.kill()
    again = workbench("sheet.csv")
    assert again.labels(outcome="passed") == ["q1", "q2"]
    again.call("undo")
    assert again.labels(outcome="passed") == ["q1"]


def test_a_file_that_changed_is_not_overwritten_and_both_sides_edits_are_kept(bench):
    edit(bench, "q1", 1, value="mine")
    edit(bench, "q2", 0, value="mine too")
    stale = forms(bench.question("q1"))[0]["row"]
    sheet(["q0", "Contains", "", "", "new"], *ROWS[:2], ["q2", "Contains", "", "a", "theirs"])
    assert "changed on disk" in bench.post("save").json()["error"]
    bench.call("reload")
    assert "now a new row" in bench.call("overview")["notices"][0]
    assert bench.post("delete", {"row": stale, "case_id": None}).status_code == 400
    bench.call("save")
    assert checks_in("sheet.csv") == ["new", "yes", "mine", "theirs", "mine too"]


def test_a_second_workbench_on_a_sheet_is_refused(bench, cli):
    assert "another workbench" in cli("workbench", "sheet.csv").stderr


def test_a_questions_reference_outlives_the_row_that_held_it(workbench):
    rows = [["q", "NotEmpty", "", "", "", "yes"], ["", "Contains", "", "", "", ""]]
    run_sheet(sheet(*[["q", *row[1:]] for row in rows], extra=["reference"]), lambda _: "yes")
    bench = workbench(sheet(*rows, extra=["reference"]), "--blank-question", "above")
    question = bench.question("q")
    bench.call("delete", row=forms(question)[0]["row"], case_id=question["id"])
    bench.call("save")
    [case] = ragpill.load_testset("sheet.csv").cases
    assert case.expected_output == "yes"


def test_a_new_row_joins_its_turn_and_is_tried_on_every_answer(workbench):
    extra = ["conversation_id", "input.role", "repeat"]
    path = sheet(*([q, "NotEmpty", "", "", "", "talk", "agent", "2"] for q in ("hi", "more")), extra=extra)
    said = iter(["hello", "yes", "hello", "no"])
    run_sheet(path, lambda question, role, history: next(said), concurrency=1)
    bench = workbench(path)
    case_id = bench.question("more [role=agent]")["id"]
    tried = bench.call("preview", form=form(value="yes"), case_id=case_id, ask_judge=False)["question"]
    assert [attempt["results"][1]["outcome"] for attempt in tried["attempts"]] == ["passed", "failed"]
    assert len(tried["attempts"][0]["turns"]) == 2
    bench.call("keep", form=form(value="yes"), case_id=case_id)
    bench.call("save")
    assert [len(case.evaluators) for case in ragpill.load_testset(path).cases] == [1, 2]


def test_forms_write_cells_that_mean_what_was_filled_in(bench):
    case_id = bench.question("q1")["id"]

    def cell(filled):
        return bench.call("preview", form=filled, case_id=case_id, ask_judge=False)["cell"]

    selected = {"check": {"test_type": "Contains", "values": {"value": "a | b"}, "is_literal": True}}
    assert cell(selected) == '{"value": "a | b"}'
    assert cell(form(value="ID", case_sensitive=True)) == '{"value": "ID", "case_sensitive": true}'
    assert cell(form("ContainsAny", phrases="a\nb")) == "a | b"
    assert cell(form("ContainsAny", phrases="a|b\nc")) == '{"phrases": ["a|b", "c"]}'
    assert cell(form("Length", max="50")) == "50"
    assert cell(form("RegexInSourcesEvaluator", pattern="$4.90 each")) == r"\$4\.90 each\b"


def test_a_row_that_the_loader_refuses_can_be_mended(workbench):
    run_sheet(sheet(*ROWS), lambda _: "yes")
    bench = workbench(sheet(*ROWS, ["q2", "Contians", "", "", "yes"]))
    [problem] = bench.call("overview")["problems"]
    assert "Did you mean 'Contains'" in problem["text"]
    problem["form"]["check"]["test_type"] = "Contains"
    bench.call("keep", form=problem["form"], case_id=None)
    assert bench.call("overview")["problems"] == []


def test_a_check_that_catches_errors_gets_no_verdict_without_its_judge(workbench, judge, write):
    write(
        "mine.py",
        "import ragpill\n\n@ragpill.evaluator\nasync def polite(output, judge):\n    try:\n"
        "        return (await judge.ask('It says please')).holds\n"
        "    except Exception:\n        return True\n",
    )
    run_sheet(sheet(ROWS[0]), lambda _: "yes")
    bench = workbench(sheet(ROWS[0], ["q1", "polite", "", "", ""]), "--evaluators", "mine.py")
    assert bench.question("q1")["outcome"] == "waiting"
    assert judge.requests == []
    bench.call("ask_judge", case_id=bench.question("q1")["id"])
    assert bench.question("q1")["outcome"] == "failed"


def test_the_runs_judged_verdicts_are_shown_where_there_is_no_judge(workbench, judge, monkeypatch):
    run_sheet(sheet(["q", "LLMJudge", "", "", "It says yes"]), lambda _: "yes")
    monkeypatch.delenv("RAGPILL_JUDGE_MODEL")
    assert workbench("sheet.csv").question("q")["outcome"] == "passed"


def test_the_baselines_answer_is_shown(workbench):
    base = run_sheet(sheet(*ROWS), lambda _: "before")
    run_sheet("sheet.csv", lambda _: "after", baseline=base.run_id)
    [attempt] = workbench("sheet.csv").question("q1")["attempts"]
    assert attempt["baseline"]["nodes"] == [{"tag": "p", "children": ["before"]}]


def test_a_key_reaches_neither_the_page_nor_the_unsaved_edits(workbench, monkeypatch):
    monkeypatch.setenv("MY_API_KEY", key := "sk-test-0123456789abcdefghij")
    bench = workbench(sheet(["q", "Contains", "false", "", key]))
    question = bench.question("q")
    assert key not in str(question)
    bench.call("keep", form=forms(question)[0] | {"tags": "safety"}, case_id=question["id"])
    assert key.encode() not in stored_bytes(".ragpill")
    bench.call("save")
    assert checks_in("sheet.csv") == [key]


def test_edits_of_an_xls_file_go_into_a_copy_that_the_page_names(workbench):
    book = xlwt.Workbook()
    tab = book.add_sheet("Checks")
    for row, cells in enumerate([HEADER, ROWS[0]]):
        for column, text in enumerate(cells):
            tab.write(row, column, text)
    book.save("old.xls")
    bench = workbench("old.xls")
    edit(bench, "q1", 0, value="mine")
    bench.call("save")
    assert "The edits are in old-edited.xlsx" in bench.call("overview")["notices"][0]
    assert ragpill.load_testset("old-edited.xlsx").cases[0].evaluators[0].value == "mine"


def test_ctrl_c_stops_it(bench):
    bench.call("overview")
    bench.process.send_signal(signal.SIGINT)
    bench.process.communicate(timeout=60)
    assert bench.process.returncode == 0


def test_a_sheet_at_a_url_has_its_runs_answers_and_is_saved_as_a_copy(workbench):
    with HTTPServer(("127.0.0.1", 0), SimpleHTTPRequestHandler) as files:
        threading.Thread(target=files.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{files.server_port}/{sheet(*ROWS)}?sig=private-signature"
        run_sheet(url, lambda _: "yes")
        bench = workbench(url)
        files.shutdown()
    assert "private-signature" not in str(bench.call("overview"))
    edit(bench, "q2", 0, value="yes")
    bench.call("save")
    assert bench.labels(outcome="passed") == ["q2"]
    assert bench.call("overview")["sheet"] == "sheet-edited.xlsx"


def test_edits_that_no_longer_fit_a_changed_file_are_not_saved(workbench):
    run_sheet(sheet([*ROWS[0], "Paris"], [*ROWS[1], ""], extra=["reference"]), lambda _: "yes")
    bench = workbench("sheet.csv")
    question = bench.question("q1")
    bench.call("delete", row=forms(question)[0]["row"], case_id=question["id"])
    theirs = Path("sheet.csv").read_text().replace("Paris", "Berlin")
    Path("sheet.csv").write_text(theirs)
    bench.call("reload")
    assert "Keep one" in bench.call("overview")["problems"][0]["text"]
    assert (
        "could not be run" in bench.post("save").json()["error"] and Path("sheet.csv").read_text() == theirs
    )


def test_deleting_a_check_does_not_reorder_a_conversation(workbench):
    sheet([*ROWS[0], "c"], [*ROWS[2], "c"], [*ROWS[1], "c"], extra=["conversation_id"])
    bench = workbench("sheet.csv")
    question = bench.question("q1")
    first, later = ({"row": each["row"], "case_id": question["id"]} for each in forms(question))
    assert "would come later in the conversation" in bench.post("delete", first).json()["error"]
    bench.call("delete", **later)
    assert bench.labels() == ["q1", "q2"]


def test_edits_after_a_save_into_a_copy_stay_with_the_copy(workbench, cli):
    Path("old.csv").write_bytes(f"{','.join(HEADER)}\nq1,Contains,,,Größe\n".encode("cp1252"))
    bench = workbench("old.csv")
    edit(bench, "q1", 0, value="размер")
    bench.call("save")
    edit(bench, "q1", 0, value="unsaved")
    assert "another workbench" in cli("workbench", "old-edited.xlsx", timeout=60).stderr
    bench.kill()
    assert workbench("old.csv").call("overview")["unsaved"] == 0
    assert forms(workbench("old-edited.xlsx").question("q1"))[0]["check"]["values"]["value"] == "unsaved"
