"""Every row of the tables in docs/reference/frameworks.md is run, and must say what was found."""

import re
from pathlib import Path

import pytest
import shop
from cells import APPS, WITHOUT_TOOLS
from scripted_model import CACHED, RECEIVED, SENT

from ragpill.results.answers import Evidence


def documented_cells():
    page = (Path(__file__).parents[2] / "docs/reference/frameworks.md").read_text()
    cells = []
    for table in re.findall(r"^\| app \| tracing \|.*?\n\n", page, re.MULTILINE | re.DOTALL):
        header, _, *rows = (
            [cell.strip() for cell in line.split("|")[1:-1]] for line in table.strip().split("\n")
        )
        # A row lists all the apps and ways of tracing that give the same results.
        cells += [
            dict(zip(header, row, strict=True)) | {"app": app, "tracing": tracing}
            for row in rows
            for app in row[0].split("; ")
            for tracing in row[1].split("; ")
        ]
    return cells


CELLS = documented_cells()
each_cell = pytest.mark.parametrize("cell", CELLS, ids=lambda cell: f"{cell['app']}: {cell['tracing']}")


@pytest.fixture
def results(runs, cell):
    return runs[cell["app"], cell["tracing"]]


def calls_made(cell, question):
    return [] if "query engine" in cell["app"] or cell["app"] in WITHOUT_TOOLS else shop.calls_for(question)


def truth(results, found, real, questions=shop.REFUNDS + shop.GREETINGS):
    """The word for the table, or else what was found."""
    evidence = {result.case.question: result.reply.evidence or Evidence() for result in results}
    seen = [found(evidence[question]) for question in questions]
    if seen == [real(question) for question in questions]:
        return "right"
    return "unknown" if all(value is None for value in seen) else seen


def of_calls(field):
    def found(evidence):
        values = [getattr(call, field) for call in evidence.recorded_tool_calls or ()]
        is_unknown = evidence.recorded_tool_calls is None or (values and all(v is None for v in values))
        return None if is_unknown else values

    return found


def test_every_app_is_in_the_table():
    assert {cell["app"] for cell in CELLS} == set(APPS)


@each_cell
def test_answers(cell, results):
    answers = {result.case.question: result.reply.error or result.answer for result in results}
    form = '{{"text": "{}"}}' if cell["app"].endswith("`, structured") else "{}"
    assert answers == {q: form.format(shop.answer_to(q)) for q in shop.REFUNDS + shop.GREETINGS}


@each_cell
def test_sources(cell, results):
    def found(evidence):
        sources = evidence.recorded_sources
        return sources and [(source.text, source.metadata.get("source")) for source in sources]

    def real(question):
        has_metadata = "DSPy" not in cell["app"]  # its passages are plain texts
        return [
            (text, data["source"] if has_metadata else None) for text, data in shop.documents(question)[:2]
        ]

    assert truth(results, found, real) == cell["sources"]


@each_cell
def test_tool_names(cell, results):
    def real(question):
        return [name for name, _ in calls_made(cell, question)]

    assert truth(results, of_calls("name"), real, shop.REFUNDS) == cell["tools"]


@each_cell
def test_arguments(cell, results):
    def real(question):
        return [arguments for _, arguments in calls_made(cell, question)]

    def without_lone_ones(question):
        return [arguments if len(arguments) > 1 else None for arguments in real(question)]

    word, _, remark = cell["arguments"].partition(", ")
    wanted = {"": real, "if several": without_lone_ones}[remark]
    assert truth(results, of_calls("arguments"), wanted, shop.REFUNDS) == word


@each_cell
def test_tool_results(cell, results):
    def real(question):
        return [shop.TOOLS[name](**arguments) for name, arguments in calls_made(cell, question)]

    assert truth(results, of_calls("result"), real, shop.REFUNDS) == cell["results"]


@each_cell
def test_a_question_that_needs_no_tool(cell, results):
    assert truth(results, of_calls("name"), lambda _: [], shop.GREETINGS) == cell["no tool"]


@each_cell
def test_tokens(cell, results):
    word, _, remark = cell["tokens"].partition(", ")
    cached = 0 if remark == "no cache" else CACHED
    model = shop.CLAUDE if "Anthropic" in cell["app"] else shop.MODEL

    def found(evidence):
        calls = evidence.model_calls
        return calls and [
            (c.model.removeprefix("openai/"), c.input_tokens, c.cache_read_tokens, c.output_tokens)
            for c in calls
        ]

    def real(question):
        requests = (
            2
            if APPS[cell["app"]][1] in ("answer_by_engine", "query")
            else 1 + len(calls_made(cell, question))
        )
        if remark == "in total":
            return [(model, SENT * requests, cached * requests, RECEIVED * requests)]
        requests = 1 if remark == "last request" else requests
        return [(model, SENT, cached, RECEIVED)] * requests

    assert truth(results, found, real) == word


@each_cell
@pytest.mark.parametrize(
    ("tag", "column"),
    [("forbidden-source", "sources"), ("forbidden-tool", "tools"), ("forbidden-arguments", "arguments")],
)
def test_what_is_forbidden_never_passes(cell, results, tag, column):
    outcomes = {r.verdict.outcome for r in results if tag in r.check.tags and r.case.question in shop.REFUNDS}
    is_done = column == "sources" or calls_made(cell, shop.REFUNDS[0])
    allowed = {
        "right": [{"failed" if is_done else "passed"}],
        "right, if several": [{"failed", "error"}],
        "unknown": [{"error"}, {"skipped"}],
    }
    assert outcomes in allowed[cell[column]]
