import json
from pathlib import Path

import pytest
from fixtures.judge_server import completion
from helpers import mlflow_client, numbered_sheet, sheet

from ragpill import RagpillError, compare, load_run, load_testset, sweep


def answer(question, k: int = 1, model="a"):
    return "ok" if int(question[1:]) < k * (2 if model == "b" else 1) else "no"


def swept(task, grid=None, path=None, **options):
    return sweep(load_testset(path or numbered_sheet(10)), task, grid, quiet=True, **options)


def test_each_combination_is_an_ordinary_run():
    board = swept(answer, {"k": ["2", 5], "model": ["a", "b"]}, params={"index": "v1"})
    assert [run.name for run in board.runs] == ["k=2 model=a", "k=2 model=b", "k=5 model=a", "k=5 model=b"]
    assert [run.summary.passed for run in board.runs] == [2, 4, 5, 10]
    assert load_run("k=2 model=b").params == {"index": "v1", "k": 2, "model": "b"}


def test_several_apps():
    board = swept({"never": lambda _: "no", "always": lambda _: "ok"})
    assert [(run.name, run.summary.passed) for run in board.runs] == [("never", 0), ("always", 10)]


def test_compare_gives_a_board_of_three_runs():
    runs = swept(answer, {"k": [1, 2, 3]}).runs
    assert [run.run_id for run in compare(*runs).runs] == [run.run_id for run in runs]
    assert len(compare(*runs[:2]).fixed) == 1


@pytest.mark.parametrize(
    ("grid", "words"),
    [
        ({"k": [1, "many"]}, "'many' is no value"),
        ({"mode": ["a"]}, "Did you mean 'model'"),
        ({"k": [1, 1]}, "different values"),
        ({"k": range(101)}, "101 variants"),
    ],
)
def test_a_wrong_variant_is_refused_before_any_is_run(grid, words):
    with pytest.raises(RagpillError, match=words):
        swept(answer, grid)
    assert not list(Path().rglob("run.jsonl"))


def test_the_judge_is_asked_once_for_an_answer_that_variants_share(judge):
    swept(lambda question, k: "ok", {"k": [1, 2, 3]}, sheet(["q", "LLMJudge", "", "", "Says ok"]))
    assert len(judge.requests) == 1


def test_a_sweep_is_resumed_where_it_stopped():
    calls = []

    def task(question, k):
        calls.append((k, question))
        if len(calls) == 5:
            raise KeyboardInterrupt
        return "ok"

    with pytest.raises(KeyboardInterrupt):
        swept(task, {"k": [1, 2, 3]}, numbered_sheet(3), concurrency=1)
    board = swept(task, {"k": [1, 2, 3]}, "sheet.csv", resume=True)
    assert [run.summary.passed for run in board.runs] == [3, 3, 3]
    assert (len(calls), len(list(Path().rglob("run.jsonl")))) == (10, 3)


def test_a_variant_that_fails_outright_does_not_stop_the_next():
    with pytest.warns(UserWarning, match="stopped early"):
        board = swept(lambda question, k: "ok" * (2 // k), {"k": [0, 2]}, numbered_sheet(30))
    assert [run.status for run in board.runs] == ["stopped", "finished"]


def test_the_command(cli, write, with_mlflow):
    write(
        "app.py",
        "def small(q, k: int):\n    return 'ok' if k > 2 else 'no'\ndef large(q, k):\n    return 'ok'",
    )
    tasks = ["--task", "app.py:small", "--task", "app.py:large"]
    result = cli("run", numbered_sheet(3), *tasks, "--sweep", "k=2, 5", "--out", "board.json")
    runs = json.loads(Path("board.json").read_text())["runs"]
    assert [run["pass_rate"] for run in runs] == [0, 1, 1, 1]
    assert (result.returncode, "for 'app.py:small k=2', 3 of 3 cases failed" in result.stdout) == (1, True)
    logged = [mlflow_client().get_run(load_run(run["run_id"]).mlflow_run_id).data.params for run in runs]
    assert [params["k"] for params in logged] == ["2", "5", "2", "5"]


def test_values_go_into_a_body_as_json(cli, server):
    server.respond = lambda _: {"answer": "ok"}
    body = ["--body", '{"q": "{{question}}", "k": "{{k}}", "v": "{{v}}"}']
    cli("run", numbered_sheet(1), "--task", server.url, *body, "--sweep", "k=2,5", "--sweep", 'v=1.10,"a,b"')
    assert [(r.body["k"], r.body["v"]) for r in server.requests] == [
        (2, "1.10"),
        (2, "a,b"),
        (5, "1.10"),
        (5, "a,b"),
    ]


def test_values_are_fields_for_an_openai_compatible_server(cli, server):
    server.respond = lambda _: completion("ok")
    cli(
        "run",
        numbered_sheet(1),
        "--task",
        server.url,
        "--model",
        "a",
        "--sweep",
        "model=a,b",
        "--sweep",
        "temperature=0.5",
    )
    assert [(r.body["model"], r.body["temperature"]) for r in server.requests] == [("a", 0.5), ("b", 0.5)]


def test_a_board_has_each_variants_gate():
    base = swept(answer, {"k": [3]}).runs[0]
    board = swept(answer, {"k": [2, 4]}, baseline=base, confirm=1)
    assert f"'k=2' does not hold on baseline {base.run_id}" in board.save("board.md").read_text()
    assert 'failures="1"' in board.save("board.xml").read_text()
