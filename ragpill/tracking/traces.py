"""One attempt as an MLflow trace."""

import json
from base64 import b64encode
from collections.abc import Iterator, Sequence
from typing import Any

from mlflow.entities import Assessment, TraceInfo, TraceLocation, TraceState
from mlflow.entities import Span as MlflowSpan
from msgspec.structs import replace

from ragpill.common.plain import to_text
from ragpill.results.answers import Evidence
from ragpill.results.records import PlannedCase, Reply, Span
from ragpill.results.run_results import Result
from ragpill.results.summary import attempt_outcome
from ragpill.tracking.ids import hex_id, trace_id
from ragpill.tracking.text import legal, storable, storable_data, storable_json

_OWN_TAGS = ("case_id", "attempt", "outcome", "tags")
TAG_PREFIX = "tag."
_TOKENS, _COST = "mlflow.chat.tokenUsage", "mlflow.llm.cost"
_OF_A_TRACE = {_TOKENS: "mlflow.trace.tokenUsage", _COST: "mlflow.trace.cost"}


def case_tag(case_id: str) -> str:
    """The value of a trace's `case_id` tag. It is the id itself, unless a store would refuse or cut that."""
    return case_id if storable(case_id, 250) == case_id else legal(case_id)


class AttemptTrace:
    def __init__(self, mlflow_run_id: str, case: PlannedCase, reply: Reply) -> None:
        self.id = trace_id(mlflow_run_id, case.case_id, reply.attempt)
        self._run_id, self._case, self._reply = mlflow_run_id, case, reply
        # MLflow pairs two runs' traces by their inputs, so those must tell repeats and conversations apart.
        self._inputs: dict[str, Any] = {"question": case.input}
        self._inputs |= {f"input.{name}": value for name, value in (case.keywords or {}).items()}
        if case.has_twin:
            self._inputs["case_id"] = case.case_id
        if case.conversation_id:
            self._inputs["conversation"] = case.conversation_id
        if reply.attempt:  # the first attempt has no number, so that it pairs with a run without repeats
            self._inputs["attempt"] = reply.attempt + 1

    def info(self, experiment_id: str, results: Sequence[Result], assessments: list[Assessment]) -> TraceInfo:
        case, reply = self._case, self._reply
        answer = reply.shown_answer
        metadata = {
            "mlflow.sourceRun": self._run_id,
            "mlflow.trace_schema.version": "3",
            "mlflow.traceInputs": storable_json(self._inputs)[:7000],
            "mlflow.traceOutputs": storable_json(reply.output)[:250],
        }
        if case.conversation_id:
            metadata["mlflow.trace.session"] = (
                f"{storable(case.conversation_id, 150)} ({self._run_id[:8]}/{reply.attempt + 1})"
            )
        metadata |= {_OF_A_TRACE[name]: json.dumps(value) for name, value in self._spending().items()}
        return TraceInfo(
            trace_id=self.id,
            trace_location=TraceLocation.from_experiment_id(experiment_id),
            request_time=int(reply.time * 1000),
            execution_duration=int((reply.duration or 0) * 1000),
            state=TraceState.ERROR if reply.error else TraceState.OK,
            request_preview=storable(case.label(), 1000),
            response_preview=storable(reply.error or answer, 1000),
            trace_metadata=metadata,
            tags=self._tags(results),
            assessments=assessments,
        )

    def _spending(self) -> dict[str, dict[str, float]]:
        """The tokens and cost as attributes of the root span, which MLflow takes as the trace's totals."""
        usage, spent = self._reply.evidence and self._reply.evidence.usage, {}
        if usage and not usage.has_no_count:
            spent[_TOKENS] = {
                f"{kind}_tokens": getattr(usage, f"{kind}_tokens") for kind in ("input", "output", "total")
            }
        if usage and usage.cost is not None:
            spent[_COST] = {"total_cost": usage.cost}
            if usage.input_cost is not None:
                spent[_COST] |= {"input_cost": usage.input_cost, "output_cost": usage.cost - usage.input_cost}
        return spent

    def _tags(self, results: Sequence[Result]) -> dict[str, str]:
        case = self._case
        tags = {
            "mlflow.traceName": "attempt",
            "case_id": case_tag(case.case_id),
            "outcome": attempt_outcome(result.verdict for result in results),
        }
        if case.repeat > 1:
            tags["attempt"] = str(self._reply.attempt + 1)
        of_checks = {tag for check in case.checks for tag in check.tags}
        tags |= {TAG_PREFIX + legal(tag): "true" for tag in sorted({*case.tags, *of_checks})}
        for name, value in (case.attributes or {}).items():
            is_taken = name in _OWN_TAGS or name.startswith(("mlflow.", TAG_PREFIX, "attribute."))
            tags[("attribute." if is_taken else "") + legal(name)] = storable(to_text(value), 4000)
        return tags

    def spans(
        self, of_app: Sequence[Span], stored_id: str, verdicts: Sequence[Any], longest: int | None
    ) -> list[MlflowSpan]:
        """The trace's spans. The root comes first, and holds any `verdicts`.

        Each text is cut to `longest` characters, if that is given.
        """
        reply = self._reply
        start = int(reply.time * 1e9)
        end = max([start + int((reply.duration or 0) * 1e9), *(span.end_ns for span in of_app)])
        root = Span(
            hex_id(8, self.id),
            "attempt",
            start,
            end,
            None,
            "CHAIN",
            self._inputs,
            reply.output,
            {"verdicts": [_as_data(verdict) for verdict in verdicts] or None} | self._spending(),
            error=reply.error,
        )
        spans = [root, *of_app, *self._returned_evidence(of_app, start)]
        # The root has the whole cost, so each span with tokens gets an empty one. MLflow would otherwise
        # price those requests again, and its charts would add up both.
        if _COST in root.attributes:
            models = {call.model for call in (reply.evidence and reply.evidence.model_calls) or ()}
            root.attributes["mlflow.llm.model"] = models.pop() if len(models) == 1 else None
            spans[1:] = [
                replace(span, attributes=span.attributes | {_COST: {}})
                if _TOKENS in span.attributes
                else span
                for span in spans[1:]
            ]
        return [
            self._span(span, None if span is root else span.parent_id or root.span_id, stored_id, longest)
            for span in spans
        ]

    def _returned_evidence(self, of_app: Sequence[Span], at: int) -> Iterator[Span]:
        """Spans for the sources and tool calls that the app returned, and did not trace."""
        found, kinds = self._reply.evidence or Evidence(), {span.span_type for span in of_app}
        if found.recorded_sources is not None and kinds.isdisjoint({"RETRIEVER", "RERANKER"}):
            documents = [{"page_content": s.text, "metadata": s.metadata} for s in found.recorded_sources]
            yield Span(
                hex_id(8, self.id, "sources"), "sources", at, at, None, "RETRIEVER", self._inputs, documents
            )
        for n, call in enumerate(() if "TOOL" in kinds else found.recorded_tool_calls or (), 1):
            began = at + 1000 * n  # a microsecond apart, to keep the calls in order
            yield Span(
                hex_id(8, self.id, "tool", n),
                call.name,
                began,
                began,
                None,
                "TOOL",
                call.arguments,
                call.result,
            )

    def _span(self, span: Span, parent_id: str | None, stored_id: str, longest: int | None) -> MlflowSpan:
        attributes = span.attributes | {
            "mlflow.spanType": span.span_type[:250],
            "mlflow.spanInputs": span.inputs,
            "mlflow.spanOutputs": span.outputs,
        }
        if longest:
            attributes = storable_data(attributes, longest)
        attributes["mlflow.traceRequestId"] = stored_id
        return MlflowSpan.from_dict(
            {
                "trace_id": _base64(self.id.removeprefix("tr-")),
                "span_id": _base64(span.span_id),
                "parent_span_id": parent_id and _base64(parent_id),
                "name": storable(span.name, 250),
                "start_time_unix_nano": span.start_ns,
                "end_time_unix_nano": span.end_ns,
                "status": {
                    "code": "STATUS_CODE_ERROR" if span.error else "STATUS_CODE_OK",
                    "message": storable(span.error or "", longest),
                },
                "attributes": {storable(k): storable_json(v) for k, v in attributes.items() if v is not None},
                "events": storable_data(span.events, longest),
            }
        )


def _as_data(verdict: Any) -> dict[str, Any]:
    return {
        "name": verdict.name,
        "value": verdict.value,
        "reason": verdict.rationale,
        "by": verdict.source.source_id,
    }


def _base64(hex_id: str) -> str:
    return b64encode(bytes.fromhex(hex_id)).decode()
