import json

import genai_prices
import pytest
from helpers import mlflow_client, numbered_sheet, outcomes, run_sheet, sheet, traces_of
from langchain_core.messages import AIMessage

from ragpill import Answer, compare


def using(model, sent=1000, received=100):
    return lambda _: Answer("ok", input_tokens=sent, output_tokens=received, model=model)


def list_price(model, **counts):
    return float(genai_prices.calc_price(genai_prices.Usage(**counts), model).total_price)


@pytest.mark.parametrize("model", ["gpt-4o-mini", "openai/gpt-4o-mini", "gpt-4o-mini-2024-07-18"])
def test_a_known_model_has_its_list_price(model):
    cost = run_sheet(numbered_sheet(2), using(model)).usage.cost
    assert cost == pytest.approx(2 * list_price("gpt-4o-mini", input_tokens=1000, output_tokens=100))


def test_cached_tokens_cost_less():
    counts = {"input_tokens": 1000, "output_tokens": 100}
    usage = {**counts, "total_tokens": 1100, "input_token_details": {"cache_read": 800}}
    message = AIMessage("ok", usage_metadata=usage, response_metadata={"model_name": "gpt-4o-mini"})
    cost = run_sheet(numbered_sheet(1), lambda _: message).usage.cost
    assert cost == pytest.approx(list_price("gpt-4o-mini", **counts, cache_read_tokens=800))
    assert cost < list_price("gpt-4o-mini", **counts)


@pytest.mark.parametrize("model", ["our-model", "deepseek-r1:7b", "ollama/gpt-4o-mini", None])
def test_an_unknown_price_is_never_0(model):
    run = run_sheet(numbered_sheet(1), using(model))
    assert run.usage.cost is None
    assert "1,100 tokens, cost unknown" in run.save("run.md").read_text()


def test_a_partly_known_cost_is_no_total():
    run = run_sheet(numbered_sheet(2), lambda question: Answer("ok", cost=0.5) if question == "q0" else "ok")
    assert run.usage.cost is None
    assert "cost unknown, but $0.500 for 1 of 2 answers" in run.save("run.md").read_text()


def test_a_cost_alone_says_nothing_of_tokens():
    assert outcomes(run_sheet(sheet(["q", "MaxTokens", "", "", "5"]), lambda _: Answer("ok", cost=1))) == [
        "failed"
    ]


def test_own_prices_win_also_for_stored_answers(cli):
    run = run_sheet(numbered_sheet(1), using("gpt-4o-mini"))
    listed = run.usage.cost
    result = cli("run", "sheet.csv", "--answers", run.run_id, "--price", "gpt-4o-mini=2/10")
    assert "1,100 tokens, $0.00300 ($3.00 for 1,000 answers)" in result.stdout
    run_sheet("sheet.csv", answers=run, prices={"gpt-4o-mini": (2, 10)})
    assert run.usage.cost == listed


def test_a_price_that_cannot_be_read_is_refused(cli):
    result = cli("run", numbered_sheet(1), "--answers", "latest", "--price", "ours=cheap")
    assert (result.returncode, "my-model=0.15/0.60" in result.stderr) == (2, True)


def test_an_answers_file_gives_tokens_cost_and_latency(write):
    answers = write(
        "a.csv", 'question,answer,tokens,cost,latency\nq0,ok,"1,200",$0.25,850 ms\nq1,ok,300,"0,5",2\n'
    )
    run = run_sheet(numbered_sheet(2), answers=answers)
    assert (run.usage.total_tokens, run.usage.cost, sorted(run.durations)) == (1500, 0.75, [0.85, 2])


def test_a_comparison_shows_the_cost():
    runs = [run_sheet(numbered_sheet(8), using("ours", sent), prices={"*": (1, 0)}) for sent in (1000, 3000)]
    assert "`Cost of 1,000 answers`: $1.00 → $3.00, worse" in compare(*runs).save("change.md").read_text()


def test_mlflows_own_fields_have_the_tokens_and_the_cost(with_mlflow):
    run = run_sheet(numbered_sheet(1), using("ours"), prices={"ours": (2, 10)})
    [trace] = traces_of(run)
    assert trace.info.token_usage["total_tokens"] == 1100
    assert trace.info.cost == pytest.approx({"input_cost": 0.002, "output_cost": 0.001, "total_cost": 0.003})
    assert mlflow_client().get_run(run.mlflow_run_id).data.metrics["cost"] == pytest.approx(0.003)
    assert json.loads(run.save("run.json").read_text())["results"][0]["cost"] == pytest.approx(0.003)


def test_mlflow_has_no_cost_where_it_is_unknown(with_mlflow):
    run = run_sheet(numbered_sheet(1), using("ours"))
    assert traces_of(run)[0].info.cost is None
    assert "cost" not in mlflow_client().get_run(run.mlflow_run_id).data.metrics


@pytest.mark.parametrize("name", ["gpt-4o-mini", "GPT-4o-mini", "openai:gpt-4o-mini"])
def test_an_own_price_covers_the_models_dated_releases(name):
    run = run_sheet(numbered_sheet(1), using("gpt-4o-mini-2024-07-18"), prices={name: (2, 10)})
    assert run.usage.cost == pytest.approx(0.003)


def test_a_price_that_fits_no_model_is_pointed_out():
    with pytest.warns(UserWarning, match="price of gpt-4o was not used"):
        run_sheet(numbered_sheet(1), using("gpt-4o-mini"), prices={"gpt-4o": (2, 10)})
