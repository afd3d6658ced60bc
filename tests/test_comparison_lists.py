import json
from itertools import cycle

import openpyxl
import pytest
from helpers import run_sheet, sheet

from ragpill import compare
from ragpill.reports.counts import count_of
from ragpill.reports.terminal import print_comparison

STEADY, SCATTERED = ["red blue"], ["red", "blue", "red blue"]
STARS = [["*", "Contains", "", "", word] for word in ("a", "b", "c")]
OLD, NEW = ["old", "Contains", "", "", "z"], ["new", "Contains", "", "", "z"]


def repeated(answers, **options):
    checks = [("true", "red"), ("true", "blue"), ("false", "green")]
    path = sheet(*(["Which colours?", "Contains", expected, "", word] for expected, word in checks))
    turns = cycle(answers)
    return run_sheet(path, lambda _: next(turns), repeat=3, threshold=0.6, **options)


@pytest.mark.parametrize(
    ("before", "now", "kind"),
    [(STEADY, SCATTERED, "regressed"), (SCATTERED, STEADY, "fixed"), (SCATTERED, SCATTERED, "still_failing")],
)
def test_a_case_whose_checks_fail_on_different_attempts_is_listed(before, now, kind):
    comparison = compare(repeated(before), repeated(now))
    listed = [(c.kind, c.latest.check.check) for found in comparison.changes.values() for c in found]
    assert listed == [(kind, "red"), (kind, "blue")]


def test_a_failure_that_the_threshold_allows_is_not_listed():
    comparison = compare(repeated(STEADY), repeated(["red", "red blue", "red blue"]))
    assert not any(comparison.changes.values())


@pytest.mark.parametrize("where", ["md", "json", "csv", "xlsx", "xml", "html", "terminal", "notebook"])
def test_every_format_shows_such_a_regression(where, capsys):
    comparison = compare(repeated(STEADY), repeated(SCATTERED))
    if where == "terminal":
        print_comparison(comparison)
        text = "".join(capsys.readouterr())
    elif where == "notebook":
        text = comparison._repr_html_()
    elif where == "xlsx":
        text = str(list(openpyxl.load_workbook(comparison.save("c.xlsx")).worksheets[0].values))
    elif where == "json":
        text = str(["regressed", *json.loads(comparison.save("c.json").read_text())["regressed"]])
    else:
        text = comparison.save(f"c.{where}").read_text()
    assert "Which colours?" in text
    assert "regressed" in text.lower()
    assert "did not find" in text


@pytest.mark.parametrize(
    ("rows", "count"),
    [
        ([NEW], 1),
        ([["new", "Contains", "", "", "a"]], 1),
        ([NEW, ["new", "Contains", "", "", "y"]], 2),
        ([NEW, ["*", "Length", "", "", "at most 9 words"]], 2),
    ],
)
def test_rows_are_counted_as_their_author_counts_them(rows, count):
    small, large = (run_sheet(sheet(*STARS, OLD, *more), str) for more in ([], rows))
    assert count_of(compare(small, large), "added").number == count
    assert count_of(compare(large, small), "removed").number == count


def test_an_edited_row_for_all_questions_counts_once():
    base, new = (run_sheet(sheet(["*", "Contains", "", "", word], OLD, NEW), str) for word in ("x", "y"))
    assert "Edited rows (1, with 2 checks)" in compare(base, new).save("c.md").read_text()
