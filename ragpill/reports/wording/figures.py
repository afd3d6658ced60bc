"""Lists a run's figures other than its pass rate, such as scores, latency and cost."""

from collections import Counter
from collections.abc import Iterator

from ragpill.analysis.statistics import percentile
from ragpill.common.plain import counted, shorten
from ragpill.reports import diagnosis
from ragpill.reports.wording.amounts import dollars, time_text
from ragpill.reports.wording.gates import gate_text
from ragpill.reports.wording.runs import reviewed_line
from ragpill.results.answers import Usage
from ragpill.results.prices import unpriced_models
from ragpill.results.run_results import RunResults
from ragpill.results.spending import Spending
from ragpill.results.summary import Metric

GATE = "Gate"


def measurements(run: RunResults) -> Iterator[tuple[str, str]]:
    """Yields a name and a text for each figure that the run has, such as its scores, latency and cost."""
    if reviewed := reviewed_line(run):
        yield "Reviewed", reviewed
    if causes := diagnosis.causes_line(run):
        yield diagnosis.TITLE, causes
    has_any = any(
        v.score is not None or v.outcome == "measured" for g in run.gradings.values() for v in g.verdicts
    )
    for metric in run.metrics.values() if has_any else ():
        if metric.is_score or metric.labels:
            yield metric.name, _metric_text(metric)
    if durations := run.durations:
        yield (
            "Latency",
            f"median {time_text(percentile(durations, 0.5))}, "
            f"95th percentile {time_text(percentile(durations, 0.95))}",
        )
    if waits := run.first_tokens:
        yield "Stream", f"first token after a median of {time_text(percentile(waits, 0.5))}"
    spent = Spending.of(run.replies.values())
    if spent.usage.total_tokens or len(spent.unpriced) < spent.answers:
        tokens = f"{spent.usage.total_tokens:,} tokens, " if spent.usage.total_tokens else ""
        yield "App", tokens + _cost_text(spent)
    if text := gate_text(run):
        yield GATE, text
    if text := judge_text(run):
        yield "Judge", text


def judge_text(run: RunResults) -> str | None:
    return run.start.judge_model and f"{run.start.judge_model}: {_usage_text(run.judge_usage)}"


def _cost_text(spent: Spending) -> str:
    if not spent.unpriced:
        return f"{dollars(spent.usage.cost)} ({dollars(spent.cost_of_1000)} for 1,000 answers)"
    priced = spent.answers - len(spent.unpriced)
    part = f", but {dollars(spent.known_cost)} for {priced:,} of {spent.answers:,} answers" if priced else ""
    models = unpriced_models(reply.evidence for reply in spent.unpriced if reply.evidence)
    advice = f" (give --price {shorten(models[0], 60)}=IN/OUT)" if models else ""
    return f"cost unknown{part}{advice}"


def _metric_text(metric: Metric) -> str:
    labels = ", ".join(
        f"{shorten(label, 30)} {count:,}" for label, count in Counter(metric.labels).most_common(6)
    )
    apart = "".join(
        f", {count:,} {name}"
        for name, count in (("skipped", metric.skipped), ("errored", metric.errored))
        if count
    )
    return f"{f'mean {metric.mean:.4g}' if metric.is_score else labels} over {metric.scored:,} scored{apart}"


def _usage_text(usage: Usage) -> str:
    cost = "" if usage.cost is None else f", {dollars(usage.cost)}"
    return f"{counted(usage.requests, 'request')}, {usage.total_tokens:,} tokens{cost}"
