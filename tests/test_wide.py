"""`run.wide()` has a column for each kind of check."""

import pandas as pd
from helpers import run_sheet, sheet

from ragpill import Answer, evaluator, score


@evaluator
def parts(record):
    return {"short": True, "size": len(record.output)} if record.output != "odd" else 1 / 0


@evaluator
def longer(record, *, than=0):
    return len(record.output) > than


def test_the_columns_do_not_grow_with_the_sheet():
    path = sheet(*([f"q{n}", "Contains", "", "", f"word{n}"] for n in range(50)))
    columns = run_sheet(path, lambda _: "ok").wide().columns
    assert list(columns) == ["input", "output", "reference", "passed", "Contains"]


def test_a_cell_is_true_only_if_all_its_checks_passed():
    path = sheet(
        *([question, "Contains", "", "", word] for question in ("a b", "a", "crash") for word in "ab"),
        ["no quote", "LiteralQuote"],
    )
    table = run_sheet(path, lambda q: 1 / 0 if q == "crash" else Answer(q, ["doc"])).wide()
    assert list(table["Contains"]) == [True, False, False, None]
    assert list(table["passed"]) == [True, False, False, None]


def test_a_check_that_broke_is_false_in_its_named_results_and_has_no_score():
    table = run_sheet(sheet(["ok", "parts"], ["odd", "parts"]), str, evaluators=[parts]).wide()
    assert list(table.columns[4:]) == ["short", "size"]
    assert list(table["short"]) == [True, False]
    assert list(table["size"].fillna(-1)) == [2, -1]


def test_each_evaluator_of_a_scored_table_keeps_its_column():
    table = score(pd.DataFrame({"output": ["abc"]}), [longer.bind(than=1), longer.bind(than=5)]).wide()
    assert list(table.iloc[0]) == ["abc", True, False]
