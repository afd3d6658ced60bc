"""Wasm plugins as evaluators: the manifest, the ABI, and what a row can do with one."""

import json
import subprocess
import sys

import pytest
from fixtures.wasm_plugins import plugin, plugin_of, scored
from helpers import assert_holds, outcomes, run_sheet, sheet, try_row, verdicts

import ragpill
from ragpill import Answer, ToolCall
from ragpill.errors import UsageError

# Fails with its request as the reason, so that a test can read what it was sent.
ECHO = "(call $write (i32.const 2) (i32.const 8192) (call $read)) (call $exit (i32.const 1))"
NUMBER = [{"name": "size", "type": "number", "higher_is_better": False}]
SCHEMA = {
    "properties": {"limit": {"type": "integer", "minimum": 1}, "a-mode": {"default": "strict"}},
    "required": ["limit"],
}


def row(folder, check="", answer="ok", **options):
    return try_row("t/check", check, answer, evaluators=[folder], **options)


def request_in(verdict):
    return json.loads(verdict.reason.partition(": ")[2])


def load(folder, check=""):
    return ragpill.load_testset(sheet(["q", "t/check", "", "", check]), evaluators=[folder])


@pytest.mark.parametrize("passed", [True, False])
def test_expected_applies(passed):
    assert_holds("t/check", "", "ok", passed, evaluators=[plugin(reply=scored({"passed": passed}))])


def test_the_manifest_can_be_named_in_place_of_its_folder():
    assert row(plugin() / "evalsi-plugin.yaml").outcome == "passed"


def test_the_request_holds_the_record():
    answer = Answer("Hé", ["a source"], tool_calls=[ToolCall("find", {"id": 1}, "found")])
    path = sheet(["q", "t/check", "", "", "", "model", "de"], extra=["reference", "language"])
    [verdict] = verdicts(run_sheet(path, lambda _: answer, [plugin(ECHO)]))
    step = {
        "type": "STEP_TYPE_TOOL",
        "name": "find",
        "input": {"json": {"id": 1}},
        "output": {"text": "found"},
    }
    record = {
        "id": "1",
        "input": {"text": "q"},
        "output": {"text": "Hé"},
        "reference": {"text": "model"},
        "context": [{"text": "a source"}],
        "metadata": {"language": "de"},
        "trajectory": {"steps": [step]},
    }
    assert request_in(verdict) == {"abi": 1, "evaluator": "t/check", "params": {}, "records": [record]}


def test_a_structured_answer_is_sent_as_json():
    verdict = row(plugin(ECHO), answer={"total": 3})
    assert request_in(verdict)["records"][0]["output"] == {"json": {"total": 3}}


@pytest.mark.parametrize("check", ["3", '{"limit": 3}'])
def test_params_come_from_check_with_the_defaults(check):
    verdict = row(plugin(ECHO, params_schema=SCHEMA), check)
    assert request_in(verdict)["params"] == {"limit": 3, "a-mode": "strict"}


@pytest.mark.parametrize(
    ("check", "message"),
    [
        ("", "needs a value for 'limit'"),
        ("many", "'limit' cannot be 'many'"),
        ("0", "less than the minimum of 1"),
        ('{"limt": 3}', "Did you mean 'limit'"),
    ],
)
def test_bad_params_are_found_at_load(check, message):
    with pytest.raises(UsageError, match=message):
        load(plugin(params_schema=SCHEMA), check)


@pytest.mark.parametrize("need", ["reference", "context", "trajectory"])
def test_a_missing_requirement_skips(need):
    assert row(plugin(requires={need: True})).outcome == "skipped"


def test_an_empty_list_of_sources_skips():
    assert row(plugin(requires={"context": True}), answer=Answer("ok", [])).outcome == "skipped"


@pytest.mark.parametrize("expected", ["true", "false"])
def test_no_answer_fails(expected):
    assert row(plugin(requires={"output": True}), answer=None, expected=expected).outcome == "failed"


def test_a_plugin_can_skip():
    verdict = row(plugin(reply={"results": [{"outcome": "OUTCOME_SKIPPED", "reason": "no table"}]}))
    assert (verdict.outcome, verdict.reason) == ("skipped", "no table")


@pytest.mark.parametrize(
    ("check", "outcome"),
    [
        ("", "measured"),
        ('{"max": 3}', "passed"),
        ('{"min": 4}', "failed"),
        ('{"max": {"size": 2}}', "failed"),
    ],
)
def test_bounds_decide_a_number(check, outcome):
    verdict = row(plugin(reply=scored({"number": 3}), outputs=NUMBER), check)
    assert (verdict.outcome, verdict.score, verdict.higher_is_better) == (outcome, 3, False)


def test_each_output_is_a_result():
    kinds = {"ok": "passed", "tone": "label", "data": "SCORE_TYPE_STRUCTURED", "rare": "number"}
    reply = scored(
        {"name": "ok", "passed": True},
        {"name": "tone", "label": "rude"},
        {"name": "data", "structured": {"a": 1}},
    )
    folder = plugin(reply=reply, outputs=[{"name": name, "type": kind} for name, kind in kinds.items()])
    run = run_sheet(sheet(["q", "t/check", "", "", '{"one_of": ["kind"]}']), str, [folder])
    assert {verdict.name: verdict.outcome for verdict in verdicts(run)} == {
        "ok": "passed",
        "tone": "failed",
        "data": "measured",
        "rare": "skipped",
    }


@pytest.mark.parametrize("expected", ["true", "false"])
@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (b"", "output is not valid"),
        (b'hello {"results": [{"scores": [{"passed": true}]}]}', "output is not valid"),
        (b'{"results": [{"reason": "\xff"}]}', "output is not valid"),
        ({"results": []}, "0 results"),
        ({"results": [{}, {}]}, "2 results"),
        ({"results": [{"outcome": "OUTCOME_ERROR", "reason": "why", "scores": [{"passed": True}]}]}, "why"),
        ({"results": [{"outcome": "OUTCOME_OTHER", "scores": [{"passed": True}]}]}, "output is not valid"),
        (scored(), "no score"),
        (scored({"passed": "true"}), "output is not valid"),
        (scored({"passed": True, "number": 1}), "exactly one of"),
        (scored({"number": 1}), "its manifest says passed"),
        (scored({"passed": False}, {"passed": True}), "same name"),
    ],
)
def test_a_bad_reply_is_an_error(reply, reason, expected):
    verdict = row(plugin(reply=reply), expected=expected)
    assert verdict.outcome == "error"
    assert reason in verdict.reason


def test_a_dataset_evaluator_sees_each_usable_answer_once():
    path = sheet(["a", "t/check"], ["a", "t/check", "false"], ["b", "t/check"], ["none", "t/check"])
    run = run_sheet(path, {"a": "A", "b": "B"}.get, [plugin(ECHO, scope="dataset")])
    assert outcomes(run) == ["error", "error", "error", "failed"]
    assert [record["output"]["text"] for record in request_in(verdicts(run)[0])["records"]] == ["A", "B"]


def test_each_row_bounds_a_dataset_score():
    folder = plugin(reply={"scores": [{"number": 3}]}, outputs=NUMBER, scope="dataset")
    path = sheet(["a", "t/check", "", "", '{"max": 3}'], ["b", "t/check", "", "", '{"max": 2}'])
    assert outcomes(run_sheet(path, str, [folder])) == ["passed", "failed"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"manifest": {"limit": {}}}, "unknown field `limit`"),
        ({"manifest": {"evaluators": []}}, "evaluators"),
        ({"manifest": {"limits": {"timeout": "soon"}}}, "not a duration"),
        ({"manifest": {"runtime": {"wasm": {"module": "gone.wasm", "sha256": 0}}}}, "Build the plugin"),
        ({"name": "check"}, "needs a prefix"),
        ({"scope": "session"}, "session"),
        ({"requires": {"judge": True}}, "requires a judge"),
        ({"params_schema": {"type": "thing"}}, "not a JSON Schema"),
    ],
)
def test_a_bad_manifest_is_refused(changes, message):
    with pytest.raises(UsageError, match=f"evalsi-plugin.yaml: .*{message}"):
        load(plugin(**changes))


@pytest.mark.parametrize(
    ("code", "message"), [(b"\0asm broken", "not a module that can run"), (b"\0asm\1\0\0\0", "no _start")]
)
def test_a_bad_module_is_refused(code, message):
    with pytest.raises(UsageError, match=message):
        load(plugin_of(code))


def test_a_changed_module_is_refused_even_after_the_pinned_one_was_compiled():
    folder = plugin()
    load(folder)
    (folder / "check.wasm").write_bytes(b"\0asm\1\0\0\0")
    with pytest.raises(UsageError, match="not the module that the manifest pins"):
        load(folder)


def test_the_version_changes_with_the_module_and_the_defaults():
    def version(*body, **entry):
        return load(plugin(*body, **entry)).cases[0].evaluators[0].get_evaluator_version()

    first = version()
    assert first.startswith("1.0.0+")
    assert version() == first
    assert version("nop (call $reply)") != first
    assert version(params_schema={"properties": {"limit": {"default": 2}}}) != first


def test_a_module_is_compiled_once(monkeypatch):
    folder = plugin()
    load(folder)
    monkeypatch.delattr("wasmtime.Module")
    assert row(folder).outcome == "passed"


def test_the_commands_know_a_plugin(cli, write):
    named = "--evaluators", plugin(description="Likes all.")
    write("answers.jsonl", '{"output": "a"}\n')
    path = sheet(["q", "t/check", "", "", "", "fine"], extra=["bad_answer"])
    assert "Likes all." in cli("evaluators", *named).stdout
    assert cli("try", "t/check", "--answer", "a", *named).stdout.startswith("passed")
    assert "(1/1) passed" in cli("score", "answers.jsonl", "-e", "t/check", *named).stdout
    assert "the bad_answer passed" in cli("check", path, *named).stdout


def test_the_workbench_edits_a_plugins_row(workbench):
    folder = plugin(reply=scored({"number": 3}), outputs=NUMBER, params_schema=SCHEMA)
    run_sheet(sheet(["q", "t/check", "", "", '{"limit": 1, "max": 3}']), str, [folder])
    bench = workbench("sheet.csv", "--evaluators", folder)
    assert bench.labels(outcome="passed") == ["q"]
    question = bench.question("q")
    form = question["checks"][0]["rows"][0]["form"]
    bench.call("keep", form=form | {"expected": False}, case_id=question["id"])
    assert bench.labels(outcome="failed") == ["q"]


def test_without_the_extra_the_error_says_how_to_install_it(monkeypatch):
    folder = plugin()
    monkeypatch.setitem(sys.modules, "wasmtime", None)
    with pytest.raises(UsageError, match=r"pip install '\.\[sandbox\]'"):
        load(folder)


def test_wasmtime_is_not_imported_without_a_plugin():
    path = sheet(["q", "Contains", "", "", "a"])
    program = f"import ragpill, sys; ragpill.load_testset({path!r}); sys.exit('wasmtime' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)
