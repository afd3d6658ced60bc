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
