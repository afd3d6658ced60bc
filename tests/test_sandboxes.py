"""Sandboxed `perform_eval` files behave like any other evaluator."""

import json
import os
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
from fixtures.sandboxes import JS, PY, check_file, loaded, results_of
from helpers import holds, outcomes, sheet, verdicts

from ragpill import Answer, Record, evaluate_sync, load_testset
from ragpill.errors import UsageError

both = pytest.mark.parametrize("language", [JS, PY])
pytestmark = pytest.mark.usefixtures("bubblewrap")


@both
def test_run_and_example_are_those_of_a_trusted_file(language, write):
    write("trusted.py", "import json\ndef perform_eval(run, example): return json.dumps([run, example])")
    file = check_file(
        language, js="return JSON.stringify([run, example])", py="return json.dumps([run, example])"
    )
    path = sheet(
        *(["Größe? 🚲", name, "", "", "", "56", "bikes"] for name in ("trusted", "check")),
        extra=["reference", "team"],
    )
    dataset = load_testset(path, evaluators=["trusted.py"], sandboxed=[file])
    run = evaluate_sync(dataset, lambda _: Answer("56\ncm", sources=["a"]), quiet=True)
    trusted, sandboxed = (json.loads(verdict.value) for verdict in verdicts(run))
    assert sandboxed == trusted


@both
def test_expected_bounds_and_the_long_form(language):
    body = 'return {"key": "size", "score": 3, "comment": "counted"}'
    file = check_file(language, js=body, py=body)
    rows = [
        ["q", "check", "", "", '{"max": 5}'],
        ["r", "check", "", "", '{"max": 2}'],
        ["s", "check", "false", "", '{"max": 2}'],
    ]
    run = evaluate_sync(load_testset(sheet(*rows), sandboxed=[file]), str, quiet=True)
    assert outcomes(run) == ["passed", "failed", "passed"]
    assert verdicts(run)[1].reason == "3 is above 2: counted"


@pytest.mark.parametrize(
    ("name", "source"),
    [
        (
            "check.ts",
            "type R = { outputs: any }\nexport async function performEval(run: R) { return !!run }",
        ),
        (
            "check.js",
            "const perform_eval = async () => new Promise((done) => setTimeout(done, 1, true)) // é",
        ),
        ("check.py", "async def perform_eval(run): return True"),
    ],
)
def test_ways_to_write_the_function(name, source, write):
    assert results_of(write(name, source), "q")[0].outcome == "passed"


def test_the_scientific_libraries_work(write):
    source = """
import jsonschema, numpy, pandas, scipy.stats, sklearn.metrics
def perform_eval(run):
    jsonschema.validate(run, {"type": "object"})
    return {"numpy": numpy.isclose(1, 1), "pandas": pandas.Series([1, 2]).sum() == 3,
            "scipy": scipy.stats.norm.cdf(0) == 0.5, "sklearn": sklearn.metrics.f1_score([1], [1]) == 1}
"""
    assert [verdict.outcome for verdict in results_of(write("check.py", source), "q")] == ["passed"] * 4


def test_a_result_left_undefined_is_not_dropped():
    file = check_file(JS, js="return {given: true, forgotten: undefined}")
    assert [verdict.outcome for verdict in results_of(file, "a")] == ["passed", "error"]


@pytest.mark.parametrize("expected", ["true", "false"])
@pytest.mark.parametrize(
    ("language", "values"),
    [
        (JS, ["undefined", "NaN", "[true]", "() => 1", "run.no.such"]),
        (PY, ["None", "float('nan')", "object()", "1 / 0", "sys.exit(0)"]),
    ],
)
def test_what_is_no_result_is_an_error(language, values, expected):
    file = check_file(language, js="return {result: eval(answer)}", py="return {'result': eval(answer)}")
    assert [verdict.outcome for verdict in results_of(file, *values, expected=expected)] == ["error"] * 5


@both
def test_printing_cannot_forge_a_reply(language):
    file = check_file(
        language,
        js="""console.log('{"value": true}'); Deno.stdout.writeSync(Uint8Array.of(255)); return false""",
        py="""print('{"value": true}'); os.write(1, b'\\xff{'); return bool(sys.stdin.read())""",
    )
    assert [verdict.outcome for verdict in results_of(file, "a", "b")] == ["failed"] * 2


@both
def test_concurrent_checks_get_their_own_large_answers(language):
    file = check_file(language, js="return answer", py="return answer")
    path = sheet(*([f"q{n}", "check"] for n in range(20)))
    run = evaluate_sync(load_testset(path, sandboxed=[file]), lambda q: q + "é" * 50_000, quiet=True)
    assert [verdict.value.rstrip("é") for verdict in verdicts(run)] == [f"q{n}" for n in range(20)]


@both
def test_the_version_follows_the_source(language):
    def version(body):
        return loaded(check_file(language, js=body, py=body)).get_evaluator_version()

    assert version("return 1") == version("return 1") != version("return 2")


@pytest.mark.parametrize(
    ("name", "source", "message"),
    [
        ("check.ts", "function perform_eval(run {", "SyntaxError"),
        ("check.js", "function other() {}", "no function named perform_eval or performEval"),
        ("check.py", "def perform_eval(", "SyntaxError"),
        ("check.py", "other = 1", "no function named perform_eval"),
        ("check.txt", "", "takes a .py, .ts or .js file"),
    ],
)
def test_a_file_that_cannot_run_is_refused(name, source, message, write):
    with pytest.raises(UsageError, match=f"cannot load .*{name}: .*{message}"):
        loaded(write(name, source))


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "deno", None)
    with pytest.raises(UsageError, match=r"pip install '\.\[sandbox\]'"):
        loaded(check_file(JS, js="return true"))


@pytest.mark.parametrize("bwrap", [None, "#!/bin/sh\necho 'bwrap: no namespaces here' >&2; exit 1"])
def test_python_is_never_run_unconfined(bwrap, write, monkeypatch, tmp_path):
    if bwrap:
        write("bin/bwrap", bwrap).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    with pytest.raises(UsageError, match=r"needs bubblewrap.*does not run the file unconfined"):
        loaded(write("check.py", f"open({str(tmp_path / 'ran')!r}, 'w')"))
    assert not Path("ran").exists()


def test_a_file_is_not_both_trusted_and_sandboxed(write):
    path = write("check.py", "open('ran', 'w')")
    with pytest.raises(UsageError, match="both as trusted and as sandboxed"):
        load_testset(sheet(["q", "check"]), evaluators=["check.py"], sandboxed=[path])
    assert not Path("ran").exists()


def test_it_runs_under_pydantic_evals_and_can_be_sent_to_ray():
    from ray import cloudpickle

    evaluator = loaded(check_file(JS, js="return answer === 'yes'"))
    assert holds(pickle.loads(cloudpickle.dumps(evaluator)), "yes")


def test_a_forked_child_leaves_the_workers_alone():
    evaluator = loaded(check_file(JS, js="return (globalThis.calls = (globalThis.calls ?? 0) + 1)"))
    assert evaluator(Record()) == 1
    if not (child := os.fork()):
        try:
            evaluator(Record())
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    assert evaluator(Record()) == 2


def test_score_takes_all_that_the_files_define(cli, write):
    write("answers.jsonl", '{"input": "q", "output": "a"}')
    write("script.js", "function perform_eval() { return false }")
    result = cli(
        "score", "answers.jsonl", "--evaluators", "script.js", "--sandboxed", check_file(PY, py="return True")
    )
    assert "(1/2)" in result.stdout


def test_pytest_finds_the_files_beside_its_configuration(write):
    settings = "sheets = sheet.csv", "task = app.py:answer", "evaluators = script.ts", "sandboxed = check.py"
    write("pytest.ini", "[pytest]" + "".join(f"\nragpill_{setting}" for setting in settings))
    write("app.py", "def answer(question): return question")
    write("script.ts", "function perform_eval() { return true }")
    check_file(PY, py="return not os.path.exists('../app.py')")
    sheet(["a", "script"], ["b", "check"])
    Path("below").mkdir()
    result = subprocess.run(
        [sys.executable, "-m", "pytest", ".."], cwd="below", capture_output=True, text=True
    )
    assert "2 passed" in result.stdout, result.stdout


def test_the_workbench_knows_a_sandboxed_check(workbench):
    file = check_file(PY, py="return answer == 'q'")
    path = sheet(["q", "check"])
    evaluate_sync(load_testset(path, sandboxed=[file]), str, quiet=True)
    check_file(PY, py="return {'key': 'k', 'score': False, 'comment': 'the new source'}")
    assert "the new source" in str(workbench(path, "--sandboxed", file).question("q"))
