"""`ragpill import TABLE`, and `--column`."""

import json
import zipfile
from datetime import date
from pathlib import Path

import pandas as pd
import pytest
from helpers import outcomes, run_sheet, sheet
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import ragpill
from ragpill.csv.testset import SheetWarning
from ragpill.errors import UsageError


def imported(*rows, out=None, **columns):
    Path("qa.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return ragpill.import_table("qa.jsonl", out, columns)


@pytest.mark.parametrize(
    ("row", "reference"),
    [
        ({"user_input": "q", "response": "no", "reference": "a"}, "a"),
        ({"question": "q", "answer": "no", "ground_truth": "a"}, "a"),
        ({"input": "q", "actual_output": "no", "expected_output": "a"}, "a"),
        ({"question": "q", "answers": {"text": ["a", "a", "b"], "answer_start": [1, 1, 5]}}, "a | b"),
        ({"input": [{"role": "user", "content": "q"}], "ideal": 0}, "0"),
        ({"query": "q", "gold": "['a' 'b']"}, "a | b"),
        ({"query": "q", "gold": "{'text': array(['a', \"b's\"], dtype=object)}"}, "a | b's"),
        ({"query": "q", "gold": ["|x|", "b"]}, '{"any": ["|x|", "b"]}'),
    ],
)
def test_the_usual_tables(row, reference):
    assert imported(row)[["Question", "reference"]].to_numpy().tolist() == [["q", reference]]


@pytest.mark.parametrize(
    ("cells", "columns"),
    [
        ({"doc_name": "a.pdf, b.pdf"}, {}),
        ({"supporting_facts": [["a.pdf", 0], ["a.pdf", 2], ["b.pdf", 1]]}, {}),
        ({"qrels": {"a.pdf": 2, "c.pdf": 0, "b.pdf": 1}}, {}),
        ({"evidence": [{"file": "a.pdf"}, {"file": "b.pdf"}]}, {"gold_sources": "evidence.file"}),
    ],
)
def test_gold_documents(cells, columns):
    made = imported({"question": "q", "answer": "a"} | cells, **columns)
    assert made["gold_sources"][0] == "a.pdf\nb.pdf"
    assert list(made["test_type"]) == ["Correct", "Recall", "MRR"]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"answer": "a", "reference": "b"}, "both 'answer' and 'reference'"),
        ({"answer": "a", "contexts": ["b"]}, "may hold an app's answers"),
        ({"response": "a"}, "no column is known to hold gold answers"),
        ({"gold": {"en": "a"}}, "cannot tell which part"),
        ({"gold": "['a', ..., 'z']"}, "cut short"),
    ],
)
def test_nothing_is_guessed(cells, message):
    with pytest.raises(UsageError, match=message):
        imported({"question": "q"} | cells)


@pytest.mark.parametrize(
    ("row", "warning", "checks"),
    [
        ({"question": "*", "gold": "a"}, "the question is \\*", ["Correct"]),
        ({"question": "r", "gold": []}, "no gold answer", ["Correct", "NotEmpty"]),
        ({"question": "r", "gold": "word " * 13}, "more than 12 words: 1", ["Correct"] * 2),
        ({"question": "q", "gold": "b"}, "another gold answer", ["Correct"] * 2),
        ({"question": "q", "gold_docs": "You can return it within 30 days."}, "holds passages", ["Correct"]),
    ],
)
def test_doubts_are_told(row, warning, checks):
    with pytest.warns(SheetWarning, match=warning):
        made = imported({"question": "q", "gold": "a"}, row)
    assert list(made["test_type"]) == checks
    assert len(ragpill.load_testset(made).cases) == len(checks)


@pytest.mark.parametrize("out", ["new.xlsx", "new.csv"])
def test_cells_and_other_columns_come_back_as_typed(out, write):
    row = '{"question": "=1+1", "gold": 1.10, "input.role": "agent", "weight": "heavy", "repeats": "007"}'
    ragpill.import_table(write("qa.jsonl", row), out)
    [case] = ragpill.load_testset(out).cases
    assert case.inputs == {"question": "=1+1", "role": "agent"}
    assert case.expected_output == "1.10"
    assert case.evaluators[0].attributes == {"original weight": "heavy", "original repeats": "007"}


@pytest.mark.filterwarnings("ignore::ragpill.csv.testset.SheetWarning")
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.tuples(st.sampled_from("pq"), st.sampled_from(["", "a", "b"]), st.sampled_from(["", "c", "d"]))
    ),
    st.sampled_from(
        ["expected", "chek", "test_type", "input.history", "any of", "thresholds", "gold_source s2"]
    ),
)
def test_every_sheet_loads(rows, header):
    table = pd.DataFrame([("r", "a", ""), *rows], columns=["question", "gold", "session_id"])
    assert ragpill.check_testset(ragpill.import_table(table.assign(**{header: "x"}))).problems == []


def test_a_cell_too_long_for_a_workbook():
    with pytest.raises(UsageError, match=r"Write a \.csv file"):
        imported({"question": "q" * 40_000, "gold": "a"}, out="new.xlsx")
    with pytest.warns(SheetWarning, match="are cut: 1"):
        imported({"question": "q", "gold": "a", "context": "c" * 40_000}, out="new.xlsx")


def test_from_a_table_to_verdicts(cli, write):
    write("qa.csv", "Frage;Lösung;Bot\nHow long?;30 days;You have 30 days.\nWho?;Ada;Bob\n")
    cli("import", "qa.csv", "--column", "question=Frage", "--column", "reference=Lösung")
    with zipfile.ZipFile("testset.xlsx") as book:
        assert b"Help!$A$" in book.read("xl/worksheets/sheet1.xml")
    cli("run", "testset.xlsx", "--answers", "qa.csv", "--column", "input=Frage", "--column", "output=Bot")
    assert outcomes(ragpill.load_run()) == ["passed", "failed"]


def test_no_file_is_overwritten(write):
    write("mine.csv", "mine")
    with pytest.raises(UsageError, match="exists already"):
        imported({"question": "q", "gold": "a"}, out="mine.csv")
    assert Path("mine.csv").read_text() == "mine"


@pytest.mark.parametrize(
    ("name", "text"), [("qa.csv", "question,answer\nq,a\n"), ("qa.jsonl", '{"question": "q", "answer": "a"}')]
)
def test_loading_such_a_table_names_the_command(write, name, text):
    write(name, text)
    with pytest.raises(UsageError, match=f"ragpill import {name}"):
        ragpill.load_testset(name)


def test_columns_are_refused_without_a_file_of_answers():
    with pytest.raises(UsageError, match="goes with a file of answers"):
        run_sheet(sheet(["q", "NotEmpty"]), str, columns={"output": "reply"})


def test_gold_answers_are_not_scored_in_place_of_the_apps(write):
    path = write("said.jsonl", '{"question": "q", "answer": "Paris", "prediction": "Rome"}\n')
    dataset = ragpill.load_testset(sheet(["q", "Contains", "", "", "Paris"]))
    with pytest.raises(UsageError, match="--column output=prediction"):
        ragpill.evaluate_sync(dataset, answers=path)
    assert ragpill.evaluate_sync(dataset, answers=path, columns={"output": "prediction"}).summary.failed == 1


@pytest.mark.parametrize(
    "text",
    [
        "```csv\nquestion,gold\nq1,a\nq2,b\n```\n",
        "question,gold\nq1,a\nq2,b\n~~~",
        "question,gold\n```\nq1,a\nq2,b\n```",
        "```\ngold,question\na,q1\n```\n```\ngold,question\nb,q2\n```",
    ],
)
def test_a_markdown_fence_is_no_question(text):
    Path("qa.md").write_text(text)
    assert list(ragpill.import_table("qa.md")["Question"]) == ["q1", "q2"]


def test_text_after_the_closing_fence_is_left_out_with_a_warning():
    Path("qa.md").write_text("Here they are:\n```csv\nquestion,gold\nq,a\n```\nIf you need more, ask!")
    with pytest.warns(SheetWarning, match=r"text after the ``` that ends the table: 1 row \(6\)"):
        made = ragpill.import_table("qa.md")
    assert list(made["Question"]) == ["q"]


def workbook(**columns):
    pd.DataFrame({"question": ["q1", "q2"], "gold": ["a", "b"]} | columns).to_excel("qa.xlsx", index=False)
    return "qa.xlsx"


@pytest.mark.parametrize(("header", "cell"), [("question", "A3"), ("gold", "B3"), ("input.day", "C3")])
def test_a_date_cell_costs_only_its_own_row(header, cell):
    path = workbook(**{header: ["kept", date(2024, 1, 2)]})
    with pytest.warns(SheetWarning, match=rf"(?s){cell} .*2024-01-02.*as text.*Left out.*1 row \(3\)"):
        made = ragpill.import_table(path)
    assert ["kept" in row for row in made.to_numpy().tolist()] == [True]


@pytest.mark.parametrize("header", ["added", "answer"])
def test_a_date_in_a_column_that_no_check_reads_is_kept(header):
    made = ragpill.import_table(workbook(**{header: ["x", date(2024, 1, 2)]}))
    assert list(made[header]) == ["x", "2024-01-02"]


def test_a_date_in_a_turn_of_a_conversation_is_refused():
    path = workbook(gold=[date(2024, 1, 2), "b"], conversation_id=["c", "c"])
    with pytest.raises(UsageError, match=r"B2 .*date"):
        ragpill.import_table(path)


def test_recorded_answers_name_every_date_cell_at_once():
    path = workbook(output=[date(2024, 1, 2), date(2024, 1, 3)])
    with pytest.raises(UsageError, match=r"(?s)C2 .*date.*C3 .*date"):
        ragpill.score(path, [lambda record: True], quiet=True)


def test_each_repeat_of_a_question_joins_the_case_with_its_gold_answer():
    rows = zip([None, "a", "b", "a", "b", None], "uvwxyz", strict=True)
    with pytest.warns(SheetWarning, match=r"another gold answer.*1 row \(3\)"):
        made = imported(*({"question": "q", "gold": gold, "doc_name": name} for gold, name in rows))
    cases = made[["reference", "gold_sources"]].to_numpy().tolist()[:2]
    assert cases == [["a", "u\nv\nx\nz"], ["b", "w\ny"]]
