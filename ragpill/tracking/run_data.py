"""A run's metrics, params and tags, under names that MLflow accepts."""

import re
from pathlib import Path
from statistics import fmean

import msgspec

from ragpill.analysis.statistics import percentile
from ragpill.common.plain import to_text
from ragpill.results.answers import Usage
from ragpill.results.causes import failure_causes
from ragpill.results.frames import CHECK_COLUMNS, check_rows
from ragpill.results.groups import tallies_by_group
from ragpill.results.records import OUTCOMES, Start
from ragpill.results.run_results import RunResults
from ragpill.results.spending import Spending
from ragpill.tracking.text import legal, legal_path, storable

RUN_ID_TAG = "ragpill.run_id"
_MOST_TAG_METRICS = 200
_MOST_LABELS = 30


def metrics_of(run: RunResults) -> dict[str, float]:
    summary = run.summary
    metrics: dict[str, float | None] = {
        name: summary[name] for name in (*OUTCOMES, "cases_passed", "cases_failed")
    }
    # A partial run gets no rates, since MLflow's tables would show them like those of a whole run.
    if summary.complete:
        metrics |= {"pass_rate": summary.pass_rate, "case_pass_rate": summary.case_pass_rate}
        metrics |= _group_rates(run) | _scores(run)
        metrics |= {f"cause/{cause}": count for cause, count in failure_causes(run).items()}
    if durations := run.durations:
        metrics["latency/mean"] = fmean(durations)
        metrics |= {f"latency/p{share}": percentile(durations, share / 100) for share in (50, 95)}
    if waits := run.first_tokens:
        metrics |= {f"first_token/p{share}": percentile(waits, share / 100) for share in (50, 95)}
    spent = Spending.of(run.replies.values())
    metrics |= {"cost": spent.usage.cost, "cost_per_1000": spent.cost_of_1000}
    metrics |= _tokens("tokens", spent.usage) | _tokens("judge/tokens", run.judge_usage)
    metrics |= {"judge/requests": run.judge_usage.requests or None, "judge/cost": run.judge_usage.cost}
    return {name: float(value) for name, value in metrics.items() if value is not None}


def _group_rates(run: RunResults) -> dict[str, float | None]:
    tallies = tallies_by_group(run)
    tags = sorted((group for group in tallies if group.attribute is None), key=lambda g: -tallies[g].decided)
    rates = {
        f"pass_rate/tag/{legal(group.value)}": tallies[group].pass_rate for group in tags[:_MOST_TAG_METRICS]
    }
    for group, tally in tallies.items():
        if group.attribute is not None:
            attribute = "tag-attribute" if group.attribute == "tag" else legal(group.attribute)
            rates[f"pass_rate/{attribute}/{legal(group.value)}"] = tally.pass_rate
    return rates


def _scores(run: RunResults) -> dict[str, float | None]:
    weighted = [score for case in run.planned.values() if (score := run.weighted_score(case)) is not None]
    scores: dict[str, float | None] = {"weighted_score": fmean(weighted) if weighted else None}
    for name, metric in run.metrics.items():
        if metric.is_score:
            scores[f"score/{legal_path(_without_at_sign(name))}"] = metric.mean
        if len(metric.labels) <= _MOST_LABELS:
            scores |= {
                f"label/{legal_path(name)}/{legal(label)}": count for label, count in metric.labels.items()
            }
    for analysis in run.analyses.found if run.analyses else ():
        if isinstance(analysis.get("value"), int | float):
            scores[f"analysis/{legal(analysis['title'])}"] = analysis["value"]
    return scores


def _without_at_sign(name: str) -> str:
    """Writes `Recall@5` as `Recall_at_5`. MLflow refuses `@`, and names its own metrics this way."""
    return re.sub(r"^(Recall|Precision|MRR|NDCG)@", r"\1_at_", name)


def _tokens(prefix: str, usage: Usage) -> dict[str, float | None]:
    counts = {"input": usage.input_tokens, "output": usage.output_tokens, "total": usage.total_tokens}
    return {f"{prefix}/{name}": count or None for name, count in counts.items()}


def write_results_table(run: RunResults, path: Path) -> None:
    """Writes every verdict in the format of `mlflow.log_table`, which the UI shows as a table."""
    at = CHECK_COLUMNS.index("attempt")  # people read this table, and they count from 1
    rows = ((*row[:at], row[at] + 1, *row[at + 1 :]) for row in check_rows(run))
    with path.open("wb") as table:
        table.write(b'{"columns":%s,"data":[' % msgspec.json.encode(CHECK_COLUMNS))
        table.writelines((b"," if n else b"") + msgspec.json.encode(row) for n, row in enumerate(rows))
        table.write(b"]}")


def params_of(start: Start) -> dict[str, str]:
    return {
        legal_path(name): storable(to_text(value), 6000) or repr(value)
        for name, value in start.params.items()
    }


def tags_of(start: Start) -> dict[str, str]:
    """Facts about the run. They are tags because a resume may change them, and params cannot change."""
    tags = {
        RUN_ID_TAG: start.run_id,
        "ragpill.version": start.ragpill_version,
        "ragpill.task": start.task,
        "ragpill.sheet": ", ".join(start.sheets),
        "ragpill.sheet_digest": start.sheet_digest,
        "ragpill.only_tags": ", ".join(start.only_tags),
        "ragpill.filtered": "true" if start.only_some_cases else None,
        "ragpill.sweep": start.sweep,
        "ragpill.sweep_name": start.sweep_name,
        "ragpill.judge_model": start.judge_model,
        "ragpill.earlier_code": ", ".join(start.earlier_code),
        "mlflow.source.git.commit": start.git_commit and start.git_commit.removesuffix("-dirty"),
        "mlflow.source.git.dirty": start.git_commit and str(start.git_commit.endswith("-dirty")).lower(),
        "mlflow.runType": "genai_evaluate",
    }
    return {name: storable(value, 5000) for name, value in tags.items() if value}
