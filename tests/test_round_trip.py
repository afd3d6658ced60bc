"""What an expert types into a results file is taken in, comes back, and is never lost."""

import shutil
from pathlib import Path

import openpyxl
import pytest
from fixtures.results_files import ROWS, Expert, app, both_formats, rows_of
from helpers import HEADER, run_sheet, sheet
from hypothesis import given, settings
from hypothesis import strategies as st

from ragpill import evaluate_sync, evaluator, load_testset, review
from ragpill.errors import UsageError


@pytest.fixture
def run():
    return run_sheet(sheet(*ROWS), app)


@both_formats
def test_a_fix_and_a_new_question_reach_the_sheet_before_the_file_is_overwritten(run, cli, results):
    with Expert(run.save(results)) as file:
        file["30 days"].update({"check": "working days", "Your verdict": "pass"})
        file.lines.remove(file["never"])
        file.lines.append({"Question": "Warranty?", "test_type": "Contains", "check": "2 years"})
        file.lines.sort(key=lambda line: line["Question"], reverse=True)
    with pytest.raises(UsageError, match="verdict or a comment that is not stored"):
        run.save(results)
    listed = cli("review", results).stdout
    assert "check: '30 days' -> 'working days'" in listed and "Warranty? | Contains | 2 years" in listed
    assert "deleted  sheet.csv:row 3" in listed and rows_of() == ROWS
    with pytest.raises(UsageError, match=f"ragpill review {results} --update sheet.csv"):
        run.save(results)

    updated = cli("review", results, "--update", "sheet.csv")
    assert updated.returncode == 0 and "edited   sheet.csv:row 2" in updated.stdout
    wanted = [[*ROWS[0][:4], "working days"], *ROWS[2:], ["Warranty?", "Contains", "", "", "2 years"]]
    assert rows_of() == wanted
    assert not review(results, update="sheet.csv").applied and rows_of() == wanted
    after = Expert(run_sheet("sheet.csv", app).save(results))
    assert (after["working days"]["Outcome"], after["working days"]["Your verdict"]) == ("passed", "pass")


@both_formats
def test_a_cell_that_changed_on_both_sides_is_named_and_left_alone(run, cli, results):
    with Expert(run.save(results)) as file:
        file["30 days"].update({"check": "working days", "tags": "refunds"})
        file["4.90"]["expected"] = "false"
    moved = [
        ["Open?", "Contains", "", "", "yes"],
        [*ROWS[0][:4], "a month"],
        ROWS[1],
        [*ROWS[2][:3], "cost", "4.90"],
    ]
    sheet(*moved)
    done = cli("review", results, "--update", "sheet.csv")
    assert (
        done.returncode == 1
        and "sheet.csv:E3  check was '30 days'. The sheet now has 'a month'" in done.stdout
    )
    assert rows_of()[1::2] == [
        ["Returns?", "Contains", "true", "refunds", "a month"],
        ["Shipping?", "Number", "false", "cost", "4.90"],
    ]
    with pytest.raises(UsageError, match="not stored"):
        run.save(results)
    Path("sheet.csv").write_text(Path("sheet.csv").read_text().replace("a month", "working days"))
    run.save(results)


def test_a_row_is_not_guessed_or_deleted_where_the_sheet_has_moved_on(run):
    with Expert(run.save("r.xlsx")) as file:
        file["30 days"]["tags"] = "refunds"
        file.lines.remove(file["4.90"])
    now = [[*ROWS[1][:4], "not ever"], [*ROWS[2][:4], "5.90"], *ROWS[3:]]
    sheet(*now)
    conflicts = [problem.message for problem in review("r.xlsx", update="sheet.csv").conflicts]
    assert "no longer has this row" in conflicts[0] and "has been edited in the sheet" in conflicts[1]
    assert rows_of() == now


@both_formats
def test_a_copied_line_is_a_new_row_and_its_verdict_is_about_no_answer(run, results):
    with Expert(run.save(results)) as file:
        file.lines.insert(0, file["30 days"] | {"Question": "Refunds?", "Your verdict": "pass"})
        file["at most 60 words"].update({"check": "at most 50 words", "owner": "legal"})
    outcome = review(results, update="sheet.csv")
    assert [change.kind for change in outcome.applied] == ["added", "edited"] and not outcome.by_evaluator
    assert "about no answer" in outcome.strays[0].message
    assert [row[:5] for row in rows_of()] == [
        *ROWS[:4],
        [*ROWS[4][:4], "at most 50 words"],
        ["Refunds?", *ROWS[0][1:]],
    ]
    assert rows_of()[4][5] == "legal"


def test_a_workbook_as_the_first_release_laid_it_out_is_taken_in(run):
    order = [*HEADER, "Answer", "Outcome", "Reason", "ragpill key", "Your verdict", "Your comment"]
    with Expert(run.save("r.xlsx")) as file:
        del file.book["Help"]
        file.lines = [{name: line[name] for name in order} for line in file.lines]
        file["at most 60 words"].update({"ragpill key": "", "check": "at most 50 words"})
        file["30 days"]["Your verdict"] = "pass"
    outcome = review("r.xlsx", update="sheet.csv")
    assert outcome.by_evaluator["Contains"].false_fails == 1 and not outcome.strays
    assert rows_of() == [*ROWS[:4], [*ROWS[4][:4], "at most 50 words"]]


def test_a_cell_may_be_edited_again_after_it_was_taken_in(run):
    run.save("r.xlsx")
    for before, typed in (("30 days", "a month"), ("a month", "four weeks")):
        with Expert("r.xlsx") as file:
            file[before]["check"] = typed
        assert not review("r.xlsx", update="sheet.csv").conflicts and rows_of()[0][4] == typed


def test_what_a_spreadsheet_may_have_done_to_a_csv_is_listed_and_not_applied():
    reformatted = {
        "4.90": "4.9",
        "007": "7",
        "1,000": "1000",
        "2.000": "2000",
        "12345678901234567890": "1.23456789012346E+019",
        "1234567890123456": "1234567890123450",
        "1e5": "100000",
        "10:30": "10:30:00 AM",
        "15%": "15.00%",
        "1/2": "01/02/27",
        "4.9": "04. Sep",
        "March 5": "05-Mar",
    }
    edited = {
        "30": "300",
        "5.90": "6.5",
        "9:15": "8:45",
        "20%": "25%",
        "14": "14 days",
        "5 kg": "10 kg",
        "8": "-8",
    }
    run = run_sheet(sheet(*(["q", "Contains", "true", "", text] for text in reformatted | edited)), app)
    with Expert(run.save("r.csv")) as file:
        for line in file.lines:
            line.update(check=(reformatted | edited)[line["check"]], expected="TRUE")
    assert len(review("r.csv", update="sheet.csv").strays) == len(reformatted)
    assert [row[2:] for row in rows_of()] == [["true", "", text] for text in (*reformatted, *edited.values())]


def test_a_reworded_question_keeps_the_rows_below_it():
    dataset = load_testset(sheet(ROWS[0], ["", *ROWS[1][1:]]), blank_question="above")
    with Expert(evaluate_sync(dataset, app).save("r.xlsx")) as file:
        file["30 days"]["Question"] = "Can I return it?"
    review("r.xlsx", update="sheet.csv")
    assert [row[0] for row in rows_of()] == ["Can I return it?", ""]


def test_a_deleted_row_leaves_its_reference_and_gold_sources_to_the_question():
    rows = [[*ROWS[0], "a month", "returns.md"], [*ROWS[1], "", ""], [*ROWS[2], "4.90", "shipping.md"]]
    with Expert(run_sheet(sheet(*rows, extra=["reference", "gold_sources"]), app).save("r.xlsx")) as file:
        file.lines = [file["never"]]
    assert "reference: empty -> 'a month'" in str(review("r.xlsx", update="sheet.csv"))
    assert rows_of() == [[*ROWS[1], "a month", "returns.md"]]


def test_a_deleted_rows_extra_columns_are_its_own_and_stay_in_the_version_before():
    before = run_sheet(sheet([*ROWS[0], "high"], [*ROWS[1], ""], extra=["priority"]), app)
    with Expert(before.save("r.xlsx")) as file:
        file.lines = [file["never"]]
    outcome = review("r.xlsx", update="sheet.csv")
    [kept] = run_sheet("sheet.csv", app).results()
    assert kept.check.attributes == list(before.results())[1].check.attributes
    assert "30 days | high" in str(outcome)
    assert "high" in outcome.saved.backup.read_text()


def test_a_bad_new_row_is_named_at_once():
    @evaluator
    def own(output):
        return True

    dataset = load_testset(sheet(ROWS[0], ["q", "own"]), evaluators=[own])
    with Expert(evaluate_sync(dataset, app).save("r.xlsx")) as file:
        file.lines.append({"Question": "Price?", "test_type": "Contians", "check": "4"})
    [problem] = review("r.xlsx", update="sheet.csv").problems
    assert problem.place == "sheet.csv:B4" and "Did you mean 'Contains'" in problem.message


def test_a_new_turn_never_lands_in_another_place_in_its_conversation():
    book = openpyxl.Workbook()
    for row in (
        ["Question", "test_type", "check", "conversation_id"],
        *([q, "Contains", q, "c"] for q in "ac"),
    ):
        book.active.append(row)
    book.save("sheet.xlsx")
    with Expert(run_sheet("sheet.xlsx", lambda question, history: question).save("r.xlsx")) as file:
        for at, question in ((1, "b"), (3, "d")):
            file.lines.insert(at, {"Question": question, "test_type": "NotEmpty", "conversation_id": "c"})
    [conflict] = review("r.xlsx", update="sheet.xlsx").conflicts
    assert "Insert this turn" in conflict.message
    assert [row[0] for row in openpyxl.load_workbook("sheet.xlsx").active.values][1:] == ["a", "c", "d"]


@pytest.mark.parametrize(
    ("tab", "cell", "said"),
    [
        (0, "H2", "was typed over the outcome"),
        (0, "T4", "in a column with no header"),
        (1, "H2", "Type it on the row's own tab"),
        (None, "A1", "did not write this tab"),
    ],
)
def test_typing_that_cannot_be_taken_in_is_named_and_kept_in_a_copy(run, tab, cell, said):
    book = openpyxl.load_workbook(run.save("r.xlsx"))
    (book.create_sheet("Notes") if tab is None else book.worksheets[tab])[cell] = "ask legal"
    book.save("r.xlsx")
    typed = Path("r.xlsx").read_bytes()
    with pytest.raises(UsageError, match="not stored"):
        run.save("r.xlsx")
    assert said in str(review("r.xlsx"))
    run.save("r.xlsx")
    assert [path.read_bytes() for path in (run.path.parents[2] / "sheet-versions").iterdir()] == [typed]


@both_formats
def test_without_its_run_only_an_untouched_file_is_overwritten(run, results):
    shutil.copy(run.save(results), edited := f"edited{Path(results).suffix}")
    with Expert(edited) as file:
        file["30 days"]["check"] = "a month"
    shutil.rmtree(run.path.parent)
    later = run_sheet("sheet.csv", app)
    later.save(results)
    with pytest.raises(UsageError, match="may have been edited"):
        later.save(edited)


def test_the_answer_stands_by_the_question_and_the_help_stays(run):
    file = Expert(run.save("r.xlsx"))
    assert list(file.lines[0])[:4] == ["Question", "Answer", "Sources", "test_type"]
    assert file["30 days"]["Sources"] == "[1] returns.md: Returns take 30 days."
    assert file["30 days"]["Cause"] == "generation"
    rules = {str(rule.sqref)[0]: rule.formula1 for rule in file.tab.data_validations.dataValidation}
    names = [cell.value for (cell,) in file.book["Help"][rules["D"].removeprefix("Help!").replace("$", "")]]
    assert rules["E"] == '"true,false"' and {"Contains", "Correct", "Length"} <= set(names)


@both_formats
def test_results_run_as_a_sheet_are_the_same_sheet(results):
    first = run_sheet(sheet(*([*row, "mine"] for row in ROWS), extra=["Reason"]), app, repeat=2)
    again = run_sheet(first.save(results), app, repeat=2)
    assert again.checks.check_id.tolist() == first.checks.check_id.tolist()
    assert again.checks.attributes.tolist() == first.checks.attributes.tolist()
    assert list(Expert(again.save(f"2{results}")).lines[0]) == list(Expert(results).lines[0])
    assert len(load_testset(f"2{results}").evaluators) == 1


def test_changes_go_to_their_own_tab_of_a_workbook():
    book = openpyxl.Workbook()
    for tab, rows in ((book.active, ROWS[:2]), (book.create_sheet("More"), ROWS[2:3])):
        for row in (HEADER, *rows):
            tab.append(row)
    book.create_sheet("Notes")["A1"] = "=1+1"
    book.save("sheet.xlsx")
    with Expert(run_sheet("sheet.xlsx", app).save("r.xlsx"), tab=1) as file:
        file["4.90"]["check"] = "5.90"
        file.lines.append({"Question": "Warranty?", "test_type": "Contains", "check": "2 years"})
    review("r.xlsx", update="sheet.xlsx")
    book = openpyxl.load_workbook("sheet.xlsx")
    assert [[row[4] for row in tab.values] for tab in book.worksheets[:2]] == [
        ["check", "30 days", "never"],
        ["check", "5.90", "2 years"],
    ]
    assert book["Notes"]["A1"].value == "=1+1"


@both_formats
def test_any_edits_make_the_sheet_what_the_expert_saw(results):
    rows = [[f"q{n // 3}", "Contains", "true", "", f"w{n % 3}"] for n in range(9)]
    run = run_sheet(sheet(*rows), app)
    texts = st.sampled_from(["w0", "w1", "q1", "-a, b", 'é "c"', "d\ne"])
    steps = st.tuples(
        st.sampled_from(["check", "Question", "tags", "copy", "delete"]), st.integers(0, 3), texts
    )

    @settings(max_examples=25, deadline=None, derandomize=True)
    @given(st.lists(steps, min_size=1, max_size=5), st.randoms(use_true_random=False))
    def holds(steps, random):
        sheet(*rows)
        for path in (Path(results), run.path.with_name("reviews.json")):
            path.unlink(missing_ok=True)
        with Expert(run.save(results)) as file:
            file.lines[-1]["Your comment"] = "seen"
            for step, at, text in steps:
                if step == "delete":
                    del file.lines[at]
                elif step == "copy":
                    file.lines.append(file.lines[at] | {"check": text, "Your comment": ""})
                else:
                    file.lines[at][step] = text
            random.shuffle(file.lines)
        assert not review(results, update="sheet.csv").conflicts
        assert sorted(rows_of()) == sorted([line[name] for name in HEADER] for line in file.lines)

    holds()
