"""The `input.*` columns, and cases that ask the same question."""

import datetime
import json
from enum import Enum
from pathlib import Path
from typing import Literal

import pandas as pd
import pytest
from fixtures.judge_server import prompt_of
from helpers import outcomes, run_sheet, sheet, stored_bytes, traces_of
from pydantic import BaseModel
from pydantic_evals import Dataset

from ragpill import (
    HttpTask,
    RagpillError,
    check_testset,
    compare,
    evaluate_sync,
    evaluator,
    load_testset,
    score,
)
from ragpill.csv.testset import SheetError, SheetWarning, evaluator_types


def by_role(question, role="guest"):
    return f"as {role}"


def roles_sheet():
    rows = [["Refund?", "Contains", "", "", f"as {role or 'guest'}", role] for role in ("agent", "admin", "")]
    return sheet(*rows, extra=["input.role"])


def test_each_input_is_a_case_and_an_empty_cell_leaves_the_argument_out():
    run = run_sheet(roles_sheet(), by_role)
    assert outcomes(run) == ["passed"] * 3
    assert list(run.cases.inputs) == [{"role": "agent"}, {"role": "admin"}, {}]


def test_a_question_without_inputs_keeps_its_id():
    plain = sheet(["Refund?", "NotEmpty"], name="plain.csv")
    assert load_testset(plain).cases[0].inputs == "Refund?"
    assert run_sheet(plain, by_role).cases.case_id[0] == run_sheet(roles_sheet(), by_role).cases.case_id[2]


def test_the_order_of_the_columns_changes_no_id():
    first = sheet(["q", "NotEmpty", "", "", "", "1", "2"], extra=["input.a", "input.b"])
    second = sheet(["q", "NotEmpty", "", "", "", "2", "1"], extra=["Input. b", "input.a"], name="other.csv")
    assert len({run_sheet(path, lambda q, **_: q).cases.case_id[0] for path in (first, second)}) == 1


class Tier(Enum):
    GOLD = "gold"


class Filter(BaseModel):
    year: int


def task_that_takes(annotation, given):
    def task(question, value):
        given.append(value)
        return "ok"

    task.__annotations__ = {"value": annotation}
    return task


@pytest.mark.parametrize(
    ("annotation", "cell", "value"),
    [
        (str, "007", "007"),
        (str | None, "[a]", "[a]"),
        (int, "7", 7),
        ("int | None", "7", 7),
        (float, "0.5", 0.5),
        (bool, "FALSE", False),
        (bool | None, "nein", False),
        (Literal[1, 2], "2", 2),
        (Tier, "gold", Tier.GOLD),
        (list[str], '["a", "b"]', ["a", "b"]),
        (Filter, '{"year": 2024}', Filter(year=2024)),
        (datetime.date, "2024-05-01", datetime.date(2024, 5, 1)),
    ],
)
def test_a_value_is_converted_by_its_annotation(annotation, cell, value):
    given = []
    run_sheet(
        sheet(["q", "NotEmpty", "", "", "", cell], extra=["input.value"]), task_that_takes(annotation, given)
    )
    assert [(each, type(each)) for each in given] == [(value, type(value))]


@pytest.mark.parametrize(
    ("annotation", "cell"),
    [(int, "yes"), (int, "2.5"), (int, "1.000"), (bool, "maybe"), (Tier, "tin"), (list[str], "a, b")],
)
def test_a_wrong_value_is_refused_by_cell_before_any_call(annotation, cell):
    given = []
    path = sheet(["a", "NotEmpty", "", "", "", cell], extra=["input.value"])
    with pytest.raises(SheetError, match=f"sheet.csv:F2  '{cell}' (is no value|could be)"):
        run_sheet(path, task_that_takes(annotation, given))
    assert given == []


def test_a_default_tells_the_type_where_no_annotation_does():
    path = sheet(["q", "Equals", "", "", "False 6", "FALSE", "5"], extra=["input.premium", "input.k"])
    assert outcomes(run_sheet(path, lambda question, premium=True, k=3: f"{premium} {k + 1}")) == ["passed"]


def test_a_wrong_name_is_refused_by_cell():
    with pytest.raises(SheetError, match=r"F2  the task has no parameter 'rol'. Did you mean 'role'"):
        run_sheet(sheet(["q", "NotEmpty", "", "", "", "x"], extra=["input.rol"]), by_role)


def test_a_required_input_may_not_be_empty():
    with pytest.raises(SheetError, match=r"F4  input.role is empty"):
        run_sheet(roles_sheet(), lambda question, role: role)


def test_a_task_from_a_factory_is_checked_before_it_is_asked():
    asked = []
    with pytest.warns(UserWarning, match="no parameter 'role'"):
        run = run_sheet(roles_sheet(), task_factory=lambda: lambda question: asked.append(question))
    assert (run.status, asked) == ("stopped", [])


def test_the_question_need_not_come_first():
    path = sheet(["q", "Equals", "", "", "q for admin", "admin"], extra=["input.role"])
    assert outcomes(run_sheet(path, lambda role, question: f"{question} for {role}")) == ["passed"]


@pytest.mark.parametrize("header", ["role", "Role", "input_role"])
def test_an_ordinary_column_named_like_a_parameter_says_how_to_pass_it(header):
    path = sheet(["q", "NotEmpty", "", "", "", "admin"], extra=[header])
    with pytest.warns(SheetWarning, match=r"rename it to 'input.role'"):
        run_sheet(path, by_role)
    with pytest.raises(RagpillError, match=r"rename it to 'input.role'"):
        run_sheet(path, lambda question, role: role)


@pytest.mark.parametrize(
    ("row", "header", "words"),
    [("*", "input.role", "belongs to one question"), ("q", "input.question", "cannot be an input")],
)
def test_what_cannot_be_an_input(row, header, words):
    with pytest.raises(SheetError, match=words):
        load_testset(sheet(["q", "NotEmpty"], [row, "NotEmpty", "", "", "", "x"], extra=[header]))


def test_a_question_left_blank_for_the_one_above_has_its_inputs_too():
    path = sheet(["q", "NotEmpty", "", "", "", "admin"], ["", "Contains", "", "", "x"], extra=["input.role"])
    assert len(load_testset(path, blank_question="above").cases) == 1


def test_check_points_out_a_row_that_may_have_forgotten_its_inputs():
    assert "none of the inputs of sheet.csv:A2" in str(check_testset(roles_sheet()))


def test_inputs_go_into_an_http_body(server):
    server.respond = lambda request: {"answer": f"as {request.body['user'].get('role', 'guest')}"}
    task = HttpTask(server.url, body={"q": "{{question}}", "user": {"role": "{{input.role}}"}})
    assert outcomes(run_sheet(roles_sheet(), task)) == ["passed"] * 3


def test_an_http_body_and_the_sheet_must_agree(server):
    with pytest.raises(SheetError, match=r"body has no \{\{input.role\}\}"):
        run_sheet(roles_sheet(), HttpTask(server.url))
    with pytest.raises(RagpillError, match=r"no column 'input.rol'"):
        run_sheet("sheet.csv", HttpTask(server.url, body={"q": "{{question}}", "r": "{{input.rol}}"}))
    assert server.requests == []


def test_a_body_is_the_argument_of_a_python_task():
    def invoke(state, config=None):
        return f"as {state.get('role', 'guest')}" * (state["messages"][0]["content"] == "Refund?")

    body = {"messages": "{{messages}}", "role": "{{input.role}}"}
    assert outcomes(run_sheet(roles_sheet(), invoke, body=body)) == ["passed"] * 3


@pytest.mark.parametrize("suffix", ["html", "md", "xml", "csv"])
def test_reports_show_the_inputs(suffix):
    before, now = run_sheet(roles_sheet(), by_role), run_sheet("sheet.csv", lambda q, role="": "no")
    for path in (now.save(f"run.{suffix}"), compare(before, now).save(f"change.{suffix}")):
        assert "Refund? [role=admin]" in path.read_text()


def test_the_judge_and_a_record_see_the_inputs(judge):
    @evaluator
    def sees(record):
        return (record.input, record.inputs) == ("q", {"role": "admin"})

    rows = [["q", "sees", "", "", "", "admin"], ["q", "LLMJudge", "", "", "Says admin", "admin"]]
    assert outcomes(run_sheet(sheet(*rows, extra=["input.role"]), by_role, [sees])) == ["passed"] * 2
    assert "q [role=admin]" in prompt_of(judge.requests[0])


def test_mlflow_tells_the_cases_apart(with_mlflow):
    inputs = [json.loads(trace.data.request) for trace in traces_of(run_sheet(roles_sheet(), by_role))]
    assert sorted(each.get("input.role", "") for each in inputs) == ["", "admin", "agent"]


def test_stored_answers_pair_by_their_inputs(write):
    run = run_sheet(roles_sheet(), by_role)
    answers = write("a.csv", "question,input.role,answer\nRefund?,,as guest\nRefund?,admin,as admin\n")
    assert outcomes(run_sheet("sheet.csv", answers=run)) == ["passed"] * 3
    assert outcomes(run_sheet("sheet.csv", answers=answers)) == ["error", "passed", "passed"]


def test_a_scored_table_gives_its_inputs_to_the_record():
    table = pd.DataFrame({"input": ["q", "q"], "input.k": [2, None], "output": ["2", "none"]})
    matches = evaluator(lambda record: record.inputs.get("k", "none") == record.output)
    assert outcomes(score(table, [matches], quiet=True)) == ["passed"] * 2


def test_an_edited_input_is_asked_again_on_a_resume():
    def with_role(role):
        return sheet(["q", "Contains", "", "", role, role, "one"], extra=["input.role", "case_id"])

    run = run_sheet(with_role("agent"), by_role)
    assert outcomes(run_sheet(with_role("admin"), by_role, resume=run.run_id)) == ["passed"]


def test_inputs_survive_a_saved_dataset():
    load_testset(roles_sheet()).to_file("saved.yaml", custom_evaluator_types=evaluator_types())
    dataset = Dataset.from_file(Path("saved.yaml"), custom_evaluator_types=evaluator_types())
    assert outcomes(evaluate_sync(dataset, by_role, quiet=True)) == ["passed"] * 3


def test_an_input_that_is_a_key_is_not_stored():
    path = sheet(["q", "NotEmpty", "", "", "", "tenant-5ecret-0042"], extra=["input.api_key"])
    run_sheet(path, lambda question, api_key: "ok")
    assert b"5ecret" not in stored_bytes(".ragpill")


def twins(*ids):
    return sheet(*(["q", "NotEmpty", "", "", "", case_id] for case_id in ids), extra=["case_id"])


def test_two_case_ids_make_two_cases():
    asked = []
    run = run_sheet(twins("a", "b", "a"), lambda question: asked.append(question))
    assert (list(run.cases.case_id), asked) == (["a", "b"], ["q", "q"])
    assert "q [case_id=b]" in run.save("run.md").read_text()


def test_a_row_between_two_case_ids_must_say_which():
    with pytest.raises(SheetError, match=r"F3  this question is in several cases. Say which: a, b"):
        load_testset(twins("a", "", "b"))


def test_an_answers_file_tells_twins_apart_by_case_id(write):
    answers = write("a.csv", "question,case_id,answer\nq,b,second\nq,a,first\n")
    assert list(run_sheet(twins("a", "b"), answers=answers).checks.output) == ["first", "second"]
