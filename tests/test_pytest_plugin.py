import subprocess
import sys
from pathlib import Path

import pytest
from helpers import mlflow_client, numbered_sheet, sheet, traces_of

from ragpill import load_run


@pytest.fixture(autouse=True)
def project(write):
    write("pytest.ini", "[pytest]\nragpill_sheets = sheet.csv\nragpill_task = app.py:answer")
    write(
        "app.py", "import time\ndef answer(q):\n    open('called', 'w')\n    time.sleep(0.05)\n    return q"
    )
    write("test_other.py", "def test_other(): pass")
    sheet(
        ["refund", "Contains", "", "money", "refund"],
        ["capital", "Contains", "", "", "Paris"],
        ["cite", "ValidCitations"],
    )


def run_pytest(*arguments):
    return subprocess.run(
        [sys.executable, "-m", "pytest", *arguments], capture_output=True, text=True, timeout=200
    )


def test_each_case_is_a_test_of_one_mlflow_run(with_mlflow):
    result = run_pytest()
    assert "1 failed, 2 passed, 1 skipped" in result.stdout
    assert "row 3 Contains failed: did not find 'Paris'" in result.stdout
    assert len(mlflow_client().search_runs(["1"])) == 1 and len(traces_of(load_run())) == 3


def test_k_chooses_cases_by_question_or_tag():
    for word in ("refund", "money"):
        assert run_pytest("-k", word).returncode == 0
        assert list(load_run().cases.question) == ["refund"]


def test_x_stops_the_run():
    numbered_sheet(3000)
    assert "1 failed" in run_pytest("-x").stdout
    assert load_run().status == "interrupted" and len(load_run().replies) < 3000


def test_naming_other_tests_calls_no_app():
    assert "1 passed" in run_pytest("test_other.py").stdout and not Path("called").exists()


def test_a_bad_sheet_is_a_collection_error():
    result = run_pytest("--ragpill-sheet", sheet(["q", "Nope"], name="bad.csv"))
    assert result.returncode == 2 and "bad.csv:B2" in result.stdout


@pytest.fixture
def two_sheets(write):
    write("pytest.ini", "[pytest]\nragpill_sheets = sheet.csv build/more.csv\nragpill_task = app.py:answer")
    Path("build").mkdir()  # pytest does not look into a folder of this name by itself
    sheet(["price", "Contains", "", "", "euro"], name="build/more.csv")


def collected(*arguments):
    lines = run_pytest("--collect-only", "-q", *arguments).stdout.splitlines()
    return [line for line in lines if "::" in line]


FIRST_SHEET = ["sheet.csv::refund", "sheet.csv::capital", "sheet.csv::cite"]
OTHER_TEST, SECOND_SHEET = "test_other.py::test_other", "build/more.csv::price"


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["."], [OTHER_TEST, *FIRST_SHEET, SECOND_SHEET]),
        (["build"], [SECOND_SHEET]),
        (["sheet.csv"], FIRST_SHEET),
        ([".", "sheet.csv::cite", "--ignore=build"], [OTHER_TEST, *FIRST_SHEET]),
        (["test_other.py", "--ragpill-sheet=build/more.csv"], [OTHER_TEST, SECOND_SHEET]),
        ([SECOND_SHEET, "--ragpill-sheet=sheet.csv", "--ragpill-sheet=build/more.csv"], [SECOND_SHEET]),
    ],
)
def test_arguments_choose_the_sheets(two_sheets, arguments, expected):
    assert collected(*arguments) == expected


def test_a_case_with_rows_in_two_sheets_is_under_both(two_sheets):
    sheet(["refund", "Contains", "", "", "euro"], name="build/more.csv")
    assert collected("-k", "refund") == ["sheet.csv::refund", "build/more.csv::refund"]


def test_a_node_id_runs_its_case_with_the_global_checks_of_every_sheet(two_sheets, monkeypatch):
    sheet(["price", "Contains", "", "", "price"], ["tax", "Contains", "", "", "tax"], name="build/more.csv")
    sheet(["refund", "Contains", "", "", "refund"], ["*", "Contains", "", "", "euro"])
    monkeypatch.chdir("build")
    result = run_pytest("more.csv::price")
    assert "FAILED more.csv::price" in result.stdout
    assert "did not find 'euro'" in result.stdout
    assert list(load_run().cases.question) == ["price"]


AWKWARD = [
    "What is a[0]?",
    "What is a(0)?",
    "What is a",
    "[urgent] std::vector or a:::b:",
    ":See v1.2 in docs/a.md and C:\\temp",
    "Größe 日本語 🙂\tand\na second line",
    "long " * 40 + "one",
    "long " * 40 + "two",
]


def test_every_printed_node_id_runs_its_own_case():
    sheet(*([question, "Contains", "", "", "Paris"] for question in AWKWARD))
    ids, printed = collected("sheet.csv"), run_pytest("-v").stdout
    assert len(set(ids)) == len(AWKWARD)
    for node_id in ids:
        assert f"\n{node_id} FAILED" in printed
        assert f"\nFAILED {node_id}" in printed
    for half in (slice(0, None, 2), slice(1, None, 2)):
        run_pytest(*ids[half])
        assert list(load_run().cases.question) == AWKWARD[half]


def test_lf_runs_only_the_cases_that_failed(two_sheets):
    sheet(["a[0]", "Contains", "", "", "Paris"], ["fine", "Contains", "", "", "fine"])
    run_pytest()
    assert "2 failed" in run_pytest("--lf").stdout
    assert list(load_run().cases.question) == ["a[0]", "price"]
