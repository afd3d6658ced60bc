"""What a board concludes, and on what."""

import itertools
import json

import pytest
from helpers import numbered_sheet, run_sheet, sheet
from scipy.stats import binomtest

from ragpill import Answer, SkipCheck, compare, evaluator, load_run
from ragpill.api.boards import Board
from ragpill.errors import UsageError


def passing(numbers, name, path=None, cost=None, **options):
    """A run that passes the questions with these numbers."""

    def task(question):
        return Answer("ok" if int(question[1:]) in numbers else "no", cost=cost)

    return run_sheet(path or numbered_sheet(20), task, name=name, **options)


@evaluator
def says_ok(record):
    if record.output == "skip":
        raise SkipCheck("there is nothing to check")
    return record.output == "ok"


def answering(answers, name):
    path = sheet(*([f"q{n}", "says_ok"] for n in range(len(answers))))
    return run_sheet(path, lambda question: answers[int(question[1:])], [says_ok], name=name)


def report(*runs):
    return json.loads(Board(runs).save("board.json").read_text())


def column(runs, name):
    return Board(runs).table.set_index("name")[name].to_dict()


def notices(*runs):
    return "\n".join(report(*runs)["notices"])


def test_runs_keep_their_order_and_the_table_has_the_best_first():
    runs = [passing(range(n), f"n{n}") for n in (5, 20, 18)]
    board = Board(runs)
    assert board.runs == runs
    assert board.best is runs[1]
    assert list(board.table.name) == ["n20", "n18", "n5"]
    assert list(board.table.standing) == ["best", "cannot be told from the best", "worse"]
    assert "'n20' has the highest pass rate, but 'n18' cannot be told from it" in repr(board)


def test_p_is_adjusted_for_every_pair_since_the_best_was_picked_after_looking():
    runs = [passing(range(20), "best"), *(passing(range(13), name) for name in "abc")]
    second = report(*runs)["runs"][1]
    assert second["p_value"] == pytest.approx(binomtest(0, 7).pvalue)
    assert second["adjusted_p_value"] == pytest.approx(6 * second["p_value"])
    assert second["differs_from_best"] is False


def test_two_runs_get_the_p_value_of_their_comparison():
    runs = passing(range(3, 20), "a"), passing(range(9), "b")
    assert report(*runs)["runs"][1]["adjusted_p_value"] == compare(*runs).p_value


def test_the_many_checks_of_one_question_count_as_one_case():
    path = sheet(*(["q0", "RegexInOutput", "", "", f"ok|{n}"] for n in range(30)))
    runs = [passing([0], "a", path), passing([], "b", path)]
    assert column(runs, "standing")["b"] == "cannot be told from the best"


def test_a_run_that_wins_on_more_questions_is_not_called_worse():
    rows = [["q0", "RegexInOutput", "", "", f"ok|{n}"] for n in range(30)]
    path = sheet(*rows, *([f"q{n}", "Contains", "", "", "ok"] for n in range(1, 15)))
    runs = [passing([0], "a", path), passing(range(1, 15), "b", path)]
    assert column(runs, "standing")["b"] == "wins on more questions"


def test_a_tie_is_called_one_and_goes_to_the_cheaper_run():
    board = Board([passing(range(9), "dear", cost=2), passing(range(9), "cheap", cost=1)])
    assert board.best.name == "cheap"
    assert list(board.table["rank"]) == [1, 1]
    assert "tie for the highest pass rate" in repr(board)
    assert list(board.table.standing) == ["tied for best", "tied for best"]


def test_only_a_gate_that_does_not_hold_gets_a_notice():
    runs = [passing(range(count), f"n{count}", min_pass_rate=0.5) for count in (20, 5)]
    assert "The gate of 'n5' does not hold" in notices(*runs)
    assert "The gate of 'n20'" not in notices(*runs)


def test_a_partial_run_is_not_ranked_and_takes_nothing_from_the_others():
    path = passing(range(20), "cut").path
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:-1]))
    runs = [load_run("cut"), passing(range(9), "a"), passing(range(5), "b")]
    assert Board(runs).best.name == "a"
    assert "'cut' is not ranked: it is partial" in notices(*runs)
    assert Board(runs[:1]).best is None


@pytest.mark.parametrize("skippers", [1, 2])
def test_a_run_that_skipped_the_hard_checks_is_not_the_best(skippers):
    runs = [answering(["ok"] * 10 + ["skip"] * 10, f"skips{n}") for n in range(skippers)]
    runs.append(answering(["ok"] * 9 + ["no"] * 11, "honest"))
    assert Board(runs).best.name == "honest"
    assert "no verdict on 10 of the 20 checks that most runs have (10 skipped)" in notices(*runs)


def test_a_lead_that_a_few_skips_could_explain_makes_no_best():
    runs = [answering(["ok"] * 28 + ["skip"] * 2, "skips"), answering(["no"] + ["ok"] * 29, "honest")]
    assert Board(runs).best is None
    assert "'honest' passed more checks in all" in report(*runs)["headline"]
    assert "Skipped: 2 by 'skips'" in notices(*runs)


def test_a_crash_counts_against_each_result_that_its_check_gives_elsewhere():
    three = evaluator(name="three")(lambda record: dict.fromkeys("abc", True))
    path = sheet(["q", "three"])
    runs = [run_sheet(path, task, [three], name=name) for name, task in (("a", str), ("b", lambda _: 1 / 0))]
    assert report(*runs)["shared_checks"] == 3
    assert column(runs, "shared_pass_rate") == {"a": 1, "b": 0}
    assert "ended in an error" in notices(*runs)


def test_added_rows_are_left_out_of_the_ranking():
    runs = [passing(range(15), "a"), passing(range(5), "b")]
    runs.append(passing([*range(10), 20, 21], "more", numbered_sheet(22)))
    assert column(runs, "shared_pass_rate")["more"] == 10 / 20
    assert column(runs, "pass_rate")["more"] == 12 / 22
    assert "leaves out 2 checks" in notices(*runs)


def test_a_filtered_run_does_not_shrink_the_ranking():
    runs = [passing(range(20), "few", limit=3), passing(range(15), "a"), passing(range(5), "b")]
    assert Board(runs).best.name == "a"
    assert report(*runs)["shared_checks"] == 20


def test_an_edited_reference_is_another_check():
    matches = evaluator(name="matches")(lambda record: record.output == record.reference)
    paths = (sheet(["q", "matches", "", "", "", text], extra=["reference"]) for text in ("x", "q"))
    assert Board([run_sheet(path, str, [matches]) for path in paths]).best is None


def test_a_column_that_changed_the_verdict_makes_another_check():
    fits = evaluator(name="fits")(lambda record: len(record.output) < int(record.attributes["most"]))
    paths = (sheet(["q", "fits", "", "", "", most], extra=["most"]) for most in ("1", "9"))
    runs = [run_sheet(path, str, [fits]) for path in paths]
    assert [run.summary.pass_rate for run in runs] == [0, 1]
    assert Board(runs).best is None


def test_a_run_with_a_kinder_evaluator_is_not_the_best():
    def graded(version, name):
        check = evaluator(name="grade", version=version)(
            lambda record: version == "2" or record.output == "a"
        )
        return run_sheet(sheet(["a", "grade"], ["b", "grade"]), str, [check], name=name)

    runs = [graded("1", "a"), graded("1", "b"), graded("2", "kind")]
    assert column(runs, "standing")["kind"] == "not ranked"
    assert "another judge or evaluator version" in notices(*runs)
    assert "version differs on 2 checks" in notices(*runs[1:])


def test_more_repeats_do_not_make_the_same_app_look_worse():
    path, calls = numbered_sheet(20), {f"q{n}": itertools.count() for n in range(20)}
    often = run_sheet(path, lambda q: "no" if next(calls[q]) == 4 else "ok", repeat=5, concurrency=1)
    runs = [passing(range(20), "once"), often]
    assert report(*runs)["runs"][1]["differs_from_best"] is False
    assert "different numbers of attempts" in notices(*runs)


def test_no_run_is_the_best_where_none_passed():
    assert Board([passing([], "a"), passing([], "b")]).best is None


def test_scores_are_averaged_over_the_answers_that_all_runs_have_one_for():
    size = evaluator(name="size")(lambda record: float(len(record.output)))
    path = sheet(["a", "size"], ["bbbbb", "size"])
    whole = run_sheet(path, str, [size], name="whole")
    crashes = run_sheet(path, lambda q: q * 2 if q == "a" else 1 / 0, [size], name="crashes")
    assert column([whole, crashes], "score.size") == {"whole": 1, "crashes": 2}


def test_json_has_each_run_in_the_order_given():
    runs = [passing(range(5), "a", cost=0.5, params={"k": 2}), passing(range(20), "b")]
    first, second = report(*runs)["runs"]
    wanted = {"name": "a", "run_id": runs[0].run_id, "params": {"k": 2}, "pass_rate": 0.25, "cost": 10}
    assert {name: first[name] for name in wanted} == wanted
    assert first["cost_per_1000"] == 500
    assert second["cost"] is None


def test_questions_that_the_best_loses_come_first_with_their_inputs():
    rows = ([f"q{n}", "Contains", "", "", "ok", "agent"] for n in range(4))
    path = sheet(*rows, extra=["input.role"])
    best = run_sheet(path, lambda q, role: "no" if q == "q3" else "ok")
    other = run_sheet(path, lambda q, role: "ok" if q in ("q0", "q3") else "no")
    questions = report(other, best)["questions"]
    assert [question["label"] for question in questions] == [f"q{n} [role=agent]" for n in (3, 1, 2)]
    assert [answer["answer"] for answer in questions[0]["answers"]] == ["no", "ok"]


def test_runs_with_one_name_are_told_apart():
    runs = [passing(range(n), "same") for n in (1, 2)]
    assert [run["label"] for run in report(*runs)["runs"]] == [f"same ({run.run_id})" for run in runs]


def test_the_same_run_twice_is_refused():
    run = passing([], "a")
    with pytest.raises(UsageError, match="given 2 times"):
        Board([run, passing([], "b"), load_run("a")])


def test_the_command_ranks_three_runs(cli):
    for count in (5, 20, 4):
        passing(range(count), f"n{count}", params={"k": count})
    result = cli("compare", "n5", "n20", "n4", "--out", "board.json")
    assert result.returncode == 0
    assert "'n20' is the best, by more than chance would give" in result.stdout
    assert "k=20" in result.stdout
    assert "Wrote board.json" in result.stdout
    gated = cli("compare", "n5", "n20", "n4", "--gate")
    assert gated.returncode == 2
    assert "--gate takes two runs" in gated.stderr


def test_the_list_of_runs_has_cost_and_params(cli):
    passing([], "priced", cost=0.5, params={"k": 2})
    passing([], "unpriced")
    _, unpriced, priced = cli("runs").stdout.splitlines()
    assert priced.split()[-2:] == ["$10.00", "k=2"]
    assert unpriced.endswith("unknown")
