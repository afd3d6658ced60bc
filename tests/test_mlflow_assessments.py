"""What a trace says about its attempt."""

import json
from hashlib import blake2b
from pathlib import Path

import pytest
from helpers import mlflow_client, numbered_sheet, run_sheet, sheet, traces_of
from mlflow.entities import AssessmentSource, Feedback
from mlflow.tracing.client import TracingClient

from ragpill import Answer, evaluator, review

pytestmark = pytest.mark.usefixtures("with_mlflow")


def assessments_of(run, uri=None):
    """By question, and then by name."""
    return {t.info.request_preview: {a.name: a for a in t.info.assessments} for t in traces_of(run, uri)}


def values(assessments):
    return {name: assessment.value for name, assessment in assessments.items()}


def test_checks_of_a_kind_share_an_assessment_that_lists_each():
    path = sheet(
        ["q", "Contains", "", "", "ok"],
        ["q", "Contains", "false", "", "fine"],
        ["q", "RegexInOutputEvaluator", "", "", r"o*k\b|`"],
    )
    run = run_sheet(path, lambda _: "ok, fine")
    found, reasons = assessments_of(run)["q"], list(run.checks.reason)
    assert values(found) == {"passed": False, "test: Contains": False, "test: RegexInOutput": True}
    failure = f"**failed**, row 3, not Contains `fine`: {reasons[1]}"
    assert found["passed"].rationale == failure
    assert found["test: Contains"].rationale == f"{failure}\n\n**passed**, row 2, Contains `ok`: {reasons[0]}"
    assert r"`` o*k\b|` ``" in found["test: RegexInOutput"].rationale


def test_a_row_is_named_with_its_file_where_there_are_several():
    paths = [numbered_sheet(1, check, f"{check}.csv") for check in ("ok", "fine")]
    found = assessments_of(run_sheet(paths, lambda _: "ok"))["q0"]
    assert "fine.csv row 2" in found["passed"].rationale


def test_errors_are_false_and_carry_nothing_that_mlflow_would_leave_out():
    @evaluator
    def parts(record):
        return {"short": True, "size": 2} if record.output == "ok" else 1 / 0

    path = sheet(*([question, "parts"] for question in ("ok", "odd", "crash")))
    found = assessments_of(run_sheet(path, lambda q: {}[q] if q == "crash" else q, evaluators=[parts]))
    assert values(found["ok"]) == {"passed": True, "test: parts": True, "score: size": 2}
    assert values(found["odd"]) == {"passed": False, "test: parts": False}
    assert values(found["crash"]) == {"passed": False, "test: parts": False}
    assert "KeyError" in found["crash"]["passed"].rationale
    assert not any(a.error for trace in found.values() for a in trace.values())


def test_a_skip_is_neither_a_pass_nor_an_error():
    path = sheet(["some", "LiteralQuote"], ["some", "Contains", "", "", "ok"], ["all", "LiteralQuote"])
    found = assessments_of(run_sheet(path, lambda _: Answer("ok", ["doc"])))
    assert values(found["some"]) == {"passed": True, "test: Contains": True, "skipped": "LiteralQuote"}
    assert values(found["all"]) == {"skipped": "LiteralQuote"}
    assert "row 4" in found["all"]["skipped"].rationale


def test_a_tag_finds_each_question_that_has_a_check_with_it():
    path = sheet(
        ["both", "Contains", "", "safety", "a"],
        ["both", "Contains", "", "style", "b"],
        ["only", "Contains", "", "safety", "a"],
        ["other", "Contains", "", "style", "a"],
    )
    run_sheet(path, lambda _: "ok")
    found = mlflow_client().search_traces(locations=["1"], filter_string="tags.`tag.safety` = 'true'")
    assert sorted(trace.info.request_preview for trace in found) == ["both", "only"]


def test_the_reference_is_an_expectation():
    path = sheet(["q", "Equals", "", "", "", "Paris"], ["r", "Contains", "", "", "ok"], extra=["reference"])
    found = assessments_of(run_sheet(path, lambda _: "ok"))
    assert found["q"]["expected_response"].expectation.value == "Paris"
    assert "expected_response" not in found["r"]


def test_the_sheet_is_the_dataset_once(cli):
    run = run_sheet(numbered_sheet(1), lambda _: "ok")
    cli("publish")
    logged = mlflow_client().get_run(run.mlflow_run_id)
    [used] = logged.inputs.dataset_inputs
    assert used.dataset.name == "sheet.csv"
    assert used.dataset.digest == logged.data.tags["ragpill.sheet_digest"]


def test_people_read_attempts_from_1_and_programs_from_0():
    path = sheet(["q", "Contains", "", "", "ok", "chat"], extra=["conversation_id"])
    run = run_sheet(path, lambda question, history=(): "ok", repeat=2)
    first, second = sorted(traces_of(run), key=lambda trace: trace.info.tags["attempt"])
    assert [trace.info.tags["attempt"] for trace in (first, second)] == ["1", "2"]
    assert second.data.spans[0].inputs["attempt"] == 2
    assert first.info.trace_metadata["mlflow.trace.session"].endswith("/1)")
    table = json.loads(
        Path(mlflow_client().download_artifacts(run.mlflow_run_id, "results.json")).read_text()
    )
    assert [row[table["columns"].index("attempt")] for row in table["data"]] == [1, 2]
    assert list(run.checks.attempt) == [0, 1]


def test_a_review_leaves_the_checks_own_column_alone():
    run = run_sheet(sheet(["q", "Contains", "", "", "a"], ["q", "Contains", "", "", "b"]), lambda _: "a b")
    returned = run.save("r.csv")
    marked = returned.read_bytes().replace(b",,\r\n", b",pass,\r\n", 1).replace(b",,\r\n", b",fail,vague\r\n")
    returned.write_bytes(marked)
    review(returned)
    found = assessments_of(run)["q"]
    assert values(found) == {"passed": True, "test: Contains": True, "review: Contains": False}
    assert "**fail**, row 3, Contains `b`: vague" in found["review: Contains"].rationale


def test_a_review_is_not_shown_on_the_answer_that_replaced_the_reviewed_one():
    answers = iter(["first", "second"])

    def task(_):
        return next(answers)

    path = sheet(["q", "Contains", "", "", "first"])
    run = run_sheet(path, task)
    returned = run.save("r.csv")
    returned.write_bytes(returned.read_bytes().replace(b",,\r\n", b",pass,\r\n"))
    review(returned)
    assert "review: Contains" in assessments_of(run)["q"]
    run.path.write_bytes(b"".join(run.path.read_bytes().splitlines(keepends=True)[:3]))  # before its answer
    again = run_sheet(path, task, resume=run.run_id)
    assert values(assessments_of(again)["q"]) == {"passed": False, "test: Contains": False}


def test_publishing_replaces_an_earlier_releases_assessments_and_keeps_a_persons(
    mlflow_server, monkeypatch, cli
):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", mlflow_server)
    run = run_sheet(numbered_sheet(1), lambda _: "ok")
    [trace] = traces_of(run, mlflow_server)
    trace_id = trace.info.trace_id
    old = Feedback("Contains: ok", True, source=AssessmentSource("CODE", "ragpill"), trace_id=trace_id)
    old.assessment_id = (
        "a-" + blake2b(repr((trace_id, old.name, "CODE")).encode(), digest_size=16).hexdigest()
    )
    note = Feedback("tone", "curt", source=AssessmentSource("HUMAN", "ann"), trace_id=trace_id)
    trace.info.assessments = [old, note]
    TracingClient(mlflow_server).start_trace(trace.info)
    assert "Contains: ok" in assessments_of(run, mlflow_server)["q0"]
    next(run.path.parent.glob("*.traces")).unlink()
    cli("publish")
    [trace] = traces_of(run, mlflow_server)
    assert sorted(a.name for a in trace.info.assessments) == ["passed", "test: Contains", "tone"]


def test_a_resume_takes_off_a_tag_that_left_the_sheet():
    def run_with(tag, **options):
        path = sheet(["q", "Contains", "", tag, "a"], ["q", "Contains", "", "", "b"])
        return run_sheet(path, lambda _: "ok", **options)

    run_with("old")
    [trace] = traces_of(run_with("new", retry_errors=True))
    assert [name for name in trace.info.tags if name.startswith("tag.")] == ["tag.new"]
