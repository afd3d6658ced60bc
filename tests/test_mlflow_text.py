"""Any text can go to any store. PostgreSQL is the strictest database, and a file store has file names."""

import re
from contextlib import nullcontext
from pathlib import Path

import pytest
from helpers import mlflow_client, numbered_sheet, run_sheet, sheet, traces_of
from hypothesis import example, given
from hypothesis import strategies as st
from mlflow.utils.validation import _validate_metric_name
from opentelemetry import trace

from ragpill import Answer, evaluator
from ragpill.tracking.text import legal, legal_path

# A trace that had to be reduced would give a warning.
pytestmark = [pytest.mark.usefixtures("with_mlflow"), pytest.mark.filterwarnings("error:.*MLflow")]


@pytest.fixture
def on_postgres(postgres, with_mlflow, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", postgres)
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", Path.cwd().name)  # so that its artifacts go to this folder
    return postgres


def run_with_it_everywhere(text):
    @evaluator
    def labelled(record):
        return {text: text}

    @evaluator
    def broken(record):
        raise ValueError(text)

    def task(question):
        with trace.get_tracer("app").start_as_current_span(text, attributes={text: text}) as span:
            span.add_event(text, {text: text})
            span.set_status(trace.StatusCode.ERROR, text)
        if question == "raises":
            raise ValueError(text)
        return Answer(text, [text])

    path = sheet(
        [f"q {text}", "Contains", "", text, text, text, f"id {text}", f"talk {text}"],
        ["raises", "NotEmpty"],
        ["*", "labelled"],
        ["*", "broken"],
        extra=[f"about {text}", "case_id", "conversation_id"],
    )
    return run_sheet(path, task, evaluators=[labelled, broken], name=text, params={text: text})


@pytest.mark.parametrize("text", ["a\0b", "長" * 9000], ids=["nul", "long"])
@pytest.mark.parametrize("store", ["postgres", "files"])
def test_odd_text_everywhere_costs_nothing(store, text, request, monkeypatch, tmp_path):
    uri = request.getfixturevalue("on_postgres") if store == "postgres" else (tmp_path / "mlruns").as_uri()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    with pytest.warns(UserWarning, match="in place of") if store == "files" else nullcontext():
        run = run_with_it_everywhere(text)
    traces = traces_of(run, uri)
    assert run.mlflow_error is None
    listed = [a.rationale or "" for trace in traces for a in trace.info.assessments if a.name != "passed"]
    assert len(re.findall(r"^\*\*", "\n".join(listed), re.MULTILINE)) == len(run.checks)
    assert sorted(len(trace.data.spans) for trace in traces) == [2, 3]


def test_a_nul_in_a_reason_stays_visible(on_postgres):
    @evaluator
    def broken(record):
        raise ValueError("a\0b")

    run = run_sheet(sheet(["q", "broken"]), lambda _: "ok", evaluators=[broken])
    [stored] = traces_of(run, on_postgres)
    assert "a␀b" in stored.info.assessments[0].rationale


def test_a_nul_in_a_param_stays_visible(on_postgres):
    run = run_sheet(numbered_sheet(1), lambda _: "ok", params={"prompt": "a\0b"})
    assert mlflow_client(on_postgres).get_run(run.mlflow_run_id).data.params == {"prompt": "a␀b"}


def test_results_whose_names_begin_alike_stay_apart():
    @evaluator
    def two(record):
        return {"x" * 100 + "a": 1, "x" * 100 + "b": 2}

    [stored] = traces_of(run_sheet(sheet(["q", "two"]), lambda _: "ok", evaluators=[two]))
    assert sorted(assessment.value for assessment in stored.info.assessments) == [1, 2]


@given(st.text(max_size=300))
@example("/" * 100)
@example("長" * 100)
def test_any_text_makes_a_name_that_mlflow_and_a_file_system_accept(text):
    name = f"label/{legal_path(text)}/{legal(text)}"
    _validate_metric_name(name)
    assert len(name) <= 250
    assert max(len(f"attribute.{part}".encode()) for part in name.split("/")) <= 255
