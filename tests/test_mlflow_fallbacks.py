"""A trace goes in the fullest form that the store takes, and never costs the rest of the run."""

import threading

import pytest
from fixtures.mlflow_versions import in_old_mlflow
from helpers import mlflow_client, numbered_sheet, run_sheet, sheet, traces_of, wait_until
from opentelemetry import trace as otel

from ragpill import Answer, evaluator, load_run

pytestmark = pytest.mark.usefixtures("with_mlflow")
warns_of_nothing = pytest.mark.filterwarnings("error:.*MLflow")
LIMIT = 100_000
TOO_OLD = "ignore:this MLflow server is too old"
RENAMED = "ignore:this MLflow store takes names"


def assert_complete(run, uri):
    """Everything but the traces."""
    client = mlflow_client(uri)
    logged = client.get_run(run.mlflow_run_id)
    artifacts = {artifact.path for artifact in client.list_artifacts(run.mlflow_run_id)}
    assert logged.info.status == "FINISHED"
    assert logged.data.metrics["pass_rate"] == run.summary.pass_rate
    assert artifacts == {"results.json", "run.jsonl", "sheet"}


def answers_in(run, uri):
    """By question, from each trace's root span."""
    roots = [span for trace in traces_of(run, uri) for span in trace.data.spans if span.name == "attempt"]
    return sorted((root.inputs["question"], root.outputs) for root in roots)


def tagged_run():
    path = sheet(*([f"q{n}", "Contains", "", "returns", "ok"] for n in range(3)))
    return run_sheet(path, lambda question: Answer("ok", ["doc"]))


ALL_OK = [("q0", "ok"), ("q1", "ok"), ("q2", "ok")]


def is_about_traces(path):
    return "/traces" in path


@pytest.fixture(params=["old_server", "old_server_on_files", "files"])
def lesser_store(request, with_mlflow, monkeypatch, tmp_path):
    """A store with no `log_spans`."""
    is_local = request.param == "files"
    uri = str(tmp_path / "mlruns") if is_local else request.getfixturevalue(request.param)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    return uri


@pytest.fixture
def on_old_server(old_server, with_mlflow, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", old_server)
    return old_server


@pytest.fixture
def on_files(with_mlflow, monkeypatch, tmp_path):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "mlruns")
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    return str(tmp_path / "mlruns")


@pytest.mark.filterwarnings(TOO_OLD, RENAMED)
def test_a_store_without_log_spans_gets_the_run_and_its_spans(lesser_store):
    run = tagged_run()
    assert_complete(run, lesser_store)
    assert answers_in(run, lesser_store) == ALL_OK


@pytest.mark.filterwarnings(TOO_OLD, RENAMED)
def test_publishing_again_with_no_ledger_stores_nothing_twice(lesser_store, cli):
    run = tagged_run()
    next(run.path.parent.glob("*.traces")).unlink()
    assert cli("publish").returncode == 0
    assert len(traces_of(run, lesser_store, spans=False)) == 3
    assert answers_in(run, lesser_store) == ALL_OK
    assert len(mlflow_client(lesser_store).get_metric_history(run.mlflow_run_id, "pass_rate")) == 1


def test_an_old_server_gets_the_verdicts_in_a_span_that_its_own_client_reads(on_old_server):
    with pytest.warns(UserWarning, match="too old to store assessments"):
        run = run_sheet(numbered_sheet(1), lambda _: "no")
    [stored] = traces_of(run, on_old_server)
    code = f"""
[_, verdict] = client.get_trace({stored.info.trace_id!r}).data.spans[0].attributes["verdicts"]
print(verdict["name"], verdict["value"])"""
    assert in_old_mlflow("3.1", on_old_server, code) == "test: Contains False"


@pytest.mark.filterwarnings(TOO_OLD)
def test_an_old_server_keeps_only_the_latest_trace_of_an_attempt(on_old_server):
    has_recovered = False

    def task(question):
        return "ok" if has_recovered or question != "q1" else 1 / 0

    run_sheet(numbered_sheet(3), task)
    has_recovered = True
    assert answers_in(run_sheet("sheet.csv", task, retry_errors=True), on_old_server) == ALL_OK


@pytest.mark.filterwarnings(TOO_OLD)
def test_traces_that_a_colleague_sent_again_to_an_old_server_stay(on_old_server, cli, monkeypatch):
    run = tagged_run()
    with monkeypatch.context() as colleague:
        colleague.setenv("RAGPILL_HOME", "theirs")
        assert cli("publish", run.mlflow_run_id).returncode == 0
    assert cli("publish").returncode == 0
    assert answers_in(run, on_old_server) == ALL_OK


def test_a_file_store_gets_group_rates_under_names_that_it_can_hold(on_files):
    with pytest.warns(UserWarning, match="`pass_rate.tag.returns` in place of `pass_rate/tag/returns`"):
        run = tagged_run()
    assert mlflow_client(on_files).get_run(run.mlflow_run_id).data.metrics["pass_rate.tag.returns"] == 1


@warns_of_nothing
def test_databricks_gets_spans_as_artifacts(proxy, mlflow_server, monkeypatch, tmp_path):
    """MLflow's real client for Databricks, with our own server in the place of a workspace."""
    mlflow_client(mlflow_server).create_experiment("/Shared/ragpill", (tmp_path / "artifacts").as_uri())
    for name, value in {
        "MLFLOW_TRACKING_URI": "databricks",
        "MLFLOW_EXPERIMENT_NAME": "/Shared/ragpill",
        "MLFLOW_ENABLE_DB_SDK": "false",
        "DATABRICKS_HOST": proxy.url,
        "DATABRICKS_TOKEN": "made-up-token",
    }.items():
        monkeypatch.setenv(name, value)
    run = tagged_run()
    assert [path for path in proxy.paths if "/otel/" in path] == []
    assert answers_in(run, mlflow_server) == ALL_OK


def run_with_spans(sizes):
    """The app's spans are large. The run file is too, so the proxy must let that one through."""

    def task(question):
        with otel.get_tracer("app").start_as_current_span("look up") as span:
            span.set_attribute("page", "x" * sizes[int(question[1:])])
        return "ok"

    return run_sheet(numbered_sheet(len(sizes)), task)


def page_sizes(run, uri):
    spans = [span for trace in traces_of(run, uri) for span in trace.data.spans if span.name == "look up"]
    return sorted(len(span.attributes["page"]) for span in spans)


def limit_traces(proxy, size=LIMIT):
    proxy.refuse = lambda path, body: 413 if is_about_traces(path) and len(body) > size else None


@warns_of_nothing
def test_a_batch_that_is_too_large_is_split_with_no_loss(proxy, mlflow_server):
    limit_traces(proxy)
    run = run_with_spans([LIMIT // 3] * 12)
    assert page_sizes(run, mlflow_server) == [LIMIT // 3] * 12


def test_only_the_trace_that_is_too_large_is_shortened(proxy, mlflow_server):
    limit_traces(proxy)
    with pytest.warns(UserWarning, match="1 of 3 traces only in a shortened form.*HTTP 413"):
        run = run_with_spans([1000, 2 * LIMIT, 1000])
    assert_complete(run, mlflow_server)
    assert page_sizes(run, mlflow_server) == [250, 1000, 1000]


@pytest.mark.filterwarnings("ignore:MLflow took")
def test_publish_makes_a_shortened_trace_whole(proxy, mlflow_server, cli):
    limit_traces(proxy)
    run = run_with_spans([2 * LIMIT])
    assert "warning: MLflow took 1 of 1 traces only in a shortened form" in cli("publish").stderr
    proxy.allow_all()
    assert cli("publish").stderr == ""
    assert page_sizes(run, mlflow_server) == [2 * LIMIT]


def test_a_trace_with_too_many_spans_keeps_its_root(proxy, mlflow_server):
    def task(question):
        for _ in range(100):
            otel.get_tracer("app").start_span("step").end()
        return "ok"

    limit_traces(proxy, 5000)
    with pytest.warns(UserWarning, match="shortened form"):
        run = run_sheet(numbered_sheet(1), task)
    assert answers_in(run, mlflow_server) == [("q0", "ok")]


@warns_of_nothing
def test_assessments_that_are_too_large_together_go_one_by_one(proxy, mlflow_server):
    @evaluator
    def many(record):
        return {f"part {n}": n for n in range(30)}

    limit_traces(proxy, 5000)
    run = run_sheet(sheet(["q", "many"]), lambda _: "ok", evaluators=[many])
    assert [len(trace.info.assessments) for trace in traces_of(run, mlflow_server)] == [30]


@warns_of_nothing
def test_spans_go_as_artifacts_where_a_proxy_does_not_know_their_path(proxy, mlflow_server):
    proxy.refuse = lambda path, _: 404 if path == "/v1/traces" else None
    assert answers_in(tagged_run(), mlflow_server) == ALL_OK


def test_a_refused_trace_costs_only_itself(proxy, mlflow_server):
    proxy.refuse = lambda path, body: 403 if is_about_traces(path) and b'"q1"' in body else None
    with pytest.warns(UserWarning, match="but 1 of 3 traces could not be written: HTTP 403"):
        run = tagged_run()
    assert_complete(run, mlflow_server)
    assert answers_in(run, mlflow_server) == [("q0", "ok"), ("q2", "ok")]


@pytest.mark.filterwarnings("ignore:MLflow failed")
def test_publish_adds_the_traces_that_were_refused(proxy, mlflow_server, cli):
    proxy.refuse = lambda path, _: 403 if is_about_traces(path) else None
    run = tagged_run()
    assert cli("publish").returncode == 3
    proxy.allow_all()
    assert cli("publish").returncode == 0
    assert answers_in(run, mlflow_server) == ALL_OK


def test_a_store_that_refuses_all_traces_is_not_asked_for_each(proxy, mlflow_server):
    proxy.refuse = lambda path, _: 403 if is_about_traces(path) else None
    with pytest.warns(UserWarning, match="but 300 of 300 traces could not be written: HTTP 403"):
        run = run_sheet(numbered_sheet(300), lambda _: "ok")
    assert_complete(run, mlflow_server)
    assert sum(map(is_about_traces, proxy.paths)) < 300


def test_the_repeats_of_a_refused_question_do_not_end_the_upload(proxy, mlflow_server):
    proxy.refuse = lambda path, body: 403 if is_about_traces(path) and b'"q0"' in body else None
    with pytest.warns(UserWarning, match="but 10 of 50 traces could not be written"):
        run = run_sheet(numbered_sheet(5), lambda _: "ok", repeat=10)
    assert len(answers_in(run, mlflow_server)) == 40


def test_a_trace_that_hangs_does_not_hold_up_the_end_of_the_run(proxy, mlflow_server):
    released = threading.Event()
    proxy.refuse = lambda path, _: is_about_traces(path) and released.wait() and None
    running = threading.Thread(target=tagged_run)
    running.start()
    try:
        wait_until(lambda: any(map(is_about_traces, proxy.paths)))
        client = mlflow_client(mlflow_server)
        wait_until(lambda: client.get_run(load_run().mlflow_run_id).info.status != "RUNNING")
        assert_complete(load_run(), mlflow_server)
    finally:
        released.set()
        running.join()


def test_an_artifact_that_is_too_large_costs_only_itself(proxy, mlflow_server):
    proxy.limit_bodies(LIMIT)
    with pytest.warns(UserWarning, match=r"failed: run\.jsonl could not be written: HTTP 413"):
        run = run_with_spans([LIMIT // 3] * 4)
    logged = mlflow_client(mlflow_server).get_run(run.mlflow_run_id)
    assert (logged.info.status, logged.data.metrics["pass_rate"]) == ("FINISHED", 1)


def test_params_that_are_refused_cost_only_themselves(proxy, mlflow_server):
    proxy.refuse = lambda _, body: 400 if b'"params": [' in body else None
    with pytest.warns(UserWarning, match="the params could not be written: HTTP 400"):
        run = run_sheet(numbered_sheet(1), lambda _: "ok", params={"k": 3})
    assert_complete(run, mlflow_server)
