import random

import pytest
from helpers import numbered_sheet, run_sheet, sheet
from scipy import stats

from ragpill import Answer, compare, evaluator
from ragpill.analysis.gates import Gate
from ragpill.analysis.statistics import difference_interval, holm, rate_interval, sign_test


def contains(question, word, expected=""):
    return [question, "Contains", expected, "", word]


def listed(comparison):
    return {
        kind: [change.question for change in found] for kind, found in comparison.changes.items() if found
    }


def test_checks_pair_by_id():
    rows = [contains(question, "ok") for question in ("worse", "better", "broken", "same")]
    base = run_sheet(
        sheet(*rows, contains("edit", "ok"), contains("gone", "ok")), lambda q: "no" if q[0] == "b" else "ok"
    )
    path = sheet(contains("new", "x"), contains("edit", "okay"), *rows[::-1])
    comparison = compare(base, run_sheet(path, lambda q: "no" if q in ("worse", "broken") else "ok"))
    assert listed(comparison) == {
        "regressed": ["worse"],
        "fixed": ["better"],
        "still_failing": ["broken"],
        "edited": ["edit"],
        "added": ["new"],
        "removed": ["gone"],
    }
    change = comparison.regressed[0]
    assert (change["base"]["output"], change["new"]["reason"], change.causes) == (
        "ok",
        "did not find 'ok'",
        ["answer"],
    )
    assert (comparison.overall.base_decided, comparison.overall.difference, comparison.p_value) == (4, 0, 1)


def test_a_flip_says_what_changed():
    def check(version):
        return evaluator(name="mine", version=version)(
            lambda record: version == "1" and record.sources[0].text == "a"
        )

    def run(version, source):
        return run_sheet(
            sheet(["q", "mine"]), lambda _: Answer("same", [source]), evaluators=[check(version)]
        )

    base = run("1", "a")
    assert compare(base, run("1", "b")).regressed[0].causes == ["sources"]
    assert compare(base, run("2", "a")).regressed[0].causes == ["judge or evaluator version"]


def test_editing_a_reference_is_no_regression_and_editing_a_note_hides_none():
    def run(reference, note, answer):
        rows = [["q", "Equals", "", "", "", reference, note], ["q", "Contains", "", "", "a", reference, note]]
        return run_sheet(sheet(*rows, extra=["reference", "note"]), lambda _: answer)

    base = run("a", "x", "a")
    assert listed(compare(base, run("b", "x", "a"))) == {"edited": ["q"]}
    assert listed(compare(base, run("a", "y", "b"))) == {"regressed": ["q", "q"]}


def test_a_check_that_stops_applying_or_starts_erroring_is_not_lost():
    several = evaluator(name="several")(lambda record: {"a": True, "b": len(record.sources) > 0})
    path = sheet(["q", "RegexInSources", "false", "", "secret"], ["r", "several"])
    base, new = (
        run_sheet(path, lambda _, a=answer: a, evaluators=[several]) for answer in (Answer("x", ["s"]), "x")
    )
    assert listed(compare(base, new)) == {"regressed": ["r", "r"], "no_longer_checked": ["q"]}
    assert "2 of the 2 cases" in Gate(baseline=base).objections(new)[0]


def test_the_case_is_the_unit():
    rows = [["one", "Contains", "", "t", f"w{n}"] for n in range(30)]
    path = sheet(*rows, *(contains(f"q{n}", "w1") for n in range(5)))
    everything = " ".join(f"w{n}" for n in range(30))
    base = run_sheet(path, lambda _: everything, repeat=3)
    comparison = compare(base, run_sheet(path, lambda q: "" if q == "one" else everything, repeat=3))
    assert len(comparison.regressed) == 30 and comparison.p_value == 1
    assert comparison.overall.interval[1] > 0 and [shift.group for shift in comparison.groups] == ["t"]


def test_a_real_drop_is_called_worse_and_flaky_cases_are_marked():
    path, flips = numbered_sheet(12), iter(["ok", "no"])
    base = run_sheet(path, lambda _: Answer("ok", tokens=10), repeat=2)
    new = run_sheet(path, lambda q: Answer(next(flips) if q == "q0" else "no", tokens=20), repeat=2)
    comparison = compare(base, new)
    assert (
        comparison.p_value == pytest.approx(stats.binomtest(0, 12).pvalue)
        and comparison.overall.direction == "worse"
    )
    assert [change.flaky for change in comparison.regressed] == [True] + [False] * 11
    assert (comparison.measures[-1].new, comparison.measures[-1].direction) == (20, "worse")


@pytest.mark.parametrize(("better", "worse"), [(0, 1), (3, 3), (1, 9), (40, 61), (2400, 2600), (0, 5000)])
def test_statistics_agree_with_scipy(better, worse):
    test = stats.binomtest(better, better + worse)
    assert sign_test(better, worse) == pytest.approx(test.pvalue, rel=1e-8)
    assert rate_interval([(1, 1)] * better + [(0, 1)] * worse) == pytest.approx(
        tuple(test.proportion_ci(method="wilson"))
    )
    low, high = difference_interval([(1, 1)] * better + [(-1, 1)] * worse)
    assert -1 <= low <= (better - worse) / (better + worse) <= high <= 1


def test_holm():
    assert holm([0.04, 0.01, 0.03]) == pytest.approx([0.06, 0.03, 0.06])


def test_two_runs_of_one_noisy_app_are_seldom_called_different():
    chance = random.Random(7)
    path = sheet(
        *([f"q{n}", "Contains", "", f"t{n % 4}", word] for n in range(40) for word in "abcd"[: 1 + n % 4])
    )
    ease = {f"q{n}": chance.uniform(0.3, 1) for n in range(40)}

    def noisy(question):  # a case's checks fail together
        return "a b c d" if chance.random() < ease[question] else chance.choice(["", "a"])

    runs = [run_sheet(path, noisy, concurrency=1) for _ in range(400)]
    comparisons = [compare(base, new) for base, new in zip(runs[::2], runs[1::2], strict=True)]
    assert sum(c.overall.direction is not None for c in comparisons) <= 10
    assert sum(any(shift.direction for shift in c.groups) for c in comparisons) <= 10
    assert sum(c.overall.interval[0] <= 0 <= c.overall.interval[1] for c in comparisons) >= 184


def test_gates(cli, write):
    write(
        "app.py",
        "def good(q): return 'no' if q == 'c' else 'ok'\ndef bad(q): return 1 / 0 if q == 'a' else 'ok'",
    )
    rows = [
        ["a", "Contains", "", "x", "ok"],
        ["b", "Contains", "", "y", "ok"],
        ["c", "Contains", "", "y", "ok"],
    ]

    def code(task, *options):
        return cli("run", "sheet.csv", "--task", f"app.py:{task}", "--name", task, *options).returncode

    sheet(*rows)
    assert code("good") == 1
    assert code("good", "--min-pass-rate", "66%", "--min-pass-rate", "x=1") == 0
    assert code("good", "--min-pass-rate", "y=0.6") == 1
    assert code("good", "--min-pass-rate", "z=0.6") == 2
    assert code("bad", "--min-pass-rate", "0.7") == 1
    assert code("bad", "--baseline", "good") == 1
    assert cli("compare", "good", "bad", "--gate").returncode == 1
    sheet(*rows, contains("a", "added and failing"), contains("new", "failing"))
    assert code("good", "--baseline", "good") == 0
    assert "-26.7" in cli("runs").stdout.splitlines()[1]


def test_a_baseline_with_nothing_in_common_is_no_pass():
    base = run_sheet(sheet(contains("a", "a")), str.lower)
    assert Gate(baseline=base).objections(run_sheet(sheet(contains("b", "x")), str.lower))
    assert Gate(baseline=base).objections(run_sheet(sheet(contains("a", "edited")), lambda _: 1 / 0))


def test_an_error_in_place_of_several_failures_does_not_help_the_gate():
    three = evaluator(name="three")(lambda record: dict.fromkeys("abc", record.output == "good"))
    path = sheet(["good", "three"], ["bad", "three"])
    run = run_sheet(path, lambda q: q if q == "good" else 1 / 0, evaluators=[three])
    assert "(3/6)" in Gate({None: 0.7}).objections(run)[0]


def test_every_pass_rate_is_the_one_that_the_gate_sees(cli):
    three = evaluator(name="three")(lambda record: dict.fromkeys("abc", True))
    path = sheet(["good", "three", "", "t"], ["bad", "three", "", "t"])
    run = run_sheet(path, lambda q: q if q == "good" else 1 / 0, evaluators=[three])
    overall = compare(run, run).overall
    assert run.summary.pass_rate == 0.5
    assert list(run.cases.error) == [0, 3]
    assert (overall.new_passed, overall.new_decided) == (3, 6)
    assert "(3/6)" in Gate({"t": 0.7}).objections(run)[0]
    assert "| `t` | 50.0% (3/6) |" in run.save("r.md").read_text()
    assert "50.0% (3/6)" in cli("runs").stdout
