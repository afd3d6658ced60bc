"""Reads recorded answers from the result of `mlflow.search_traces`."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ragpill.csv.header import header_key
from ragpill.csv.importing.gold import answers_in, reference_cell
from ragpill.csv.recorded import Recorded, read_recorded
from ragpill.errors import UsageError
from ragpill.results.answers import Evidence
from ragpill.running.capture.stored_traces import StoredTrace, read_trace

_BULKY = ["trace", "spans", "assessments"]


def are_traces(data: Any) -> bool:
    if isinstance(data, list):
        return bool(data) and all(hasattr(item, "search_spans") for item in data)
    return {"trace_id", "trace", "spans", "request", "response"} <= set(getattr(data, "columns", ()))


def read_traced(data: Any, columns: Mapping[str, str] | None) -> Recorded:
    """Reads one answer from each trace. A column named in `columns` wins over what the spans show."""
    import pandas as pd

    if isinstance(data, list):
        data = pd.DataFrame([trace.to_pandas_dataframe_row() for trace in data])
    traces = [read_trace(trace) for trace in data["trace"]]
    frame = data.drop(columns=_BULKY, errors="ignore").reset_index(drop=True)
    asked = zip(traces, frame["request"], strict=True)
    frame["request"] = [trace.request.question if trace.request else given for trace, given in asked]
    named = {header_key(role): header for role, header in (columns or {}).items()}
    if "reference" not in frame.columns and any(references := [*map(_reference, traces)]):
        frame["reference"] = references
    roles = {"input": named.pop("question", "request"), "output": named.pop("answer", "response")} | named
    recorded = read_recorded(frame, roles, needs_question=False)
    for at, ((case, own), trace) in enumerate(zip(recorded.rows, traces, strict=True)):
        reply = trace.reply if roles["output"] == "response" or trace.reply.error else own
        found = own.evidence or Evidence()
        found.fill_from(trace.reply.evidence or Evidence())
        reply.evidence, reply.duration = None if found == Evidence() else found, trace.reply.duration
        recorded.rows[at] = case, reply
    return recorded


def _reference(trace: StoredTrace) -> str | None:
    with suppress(UsageError, KeyError):
        return reference_cell(answers_in(trace.expectations["expected_response"][1])) or None
    return None
