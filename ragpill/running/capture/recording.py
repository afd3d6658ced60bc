"""What one attempt's app call leaves behind, and which attempt the running code belongs to."""

from contextvars import ContextVar
from typing import Any, ClassVar, Self

from opentelemetry.sdk.trace import ReadableSpan
from pydantic_evals import _task_run  # set_eval_attribute has no public reader outside Dataset.evaluate
from pydantic_evals.otel import SpanTree

from ragpill.results.records import Span
from ragpill.running.capture.spans import is_mlflow_span, to_records


class Recording:
    open: ClassVar[set["Recording"]] = set()

    def __init__(self) -> None:
        self.started: list[ReadableSpan] = []
        self._task_run = _task_run.TaskRun()

    def __enter__(self) -> Self:
        Recording.open.add(self)
        self._outer = current.get()
        current.set(self)
        _task_run.CURRENT_TASK_RUN.set(self._task_run)
        return self

    def __exit__(self, *_: object) -> None:
        Recording.open.discard(self)
        current.set(self._outer)
        _task_run.CURRENT_TASK_RUN.set(None)

    @property
    def attributes(self) -> dict[str, Any]:
        return self._task_run.attributes

    @property
    def metrics(self) -> dict[str, int | float]:
        return self._task_run.metrics

    def spans(self) -> list[Span]:
        return to_records(self.started[:]) if self.started else []

    def span_tree(self) -> SpanTree | None:
        """The spans for pydantic-evals' span checks. Also adds their token counts to `metrics`."""
        spans = [span for span in self.started if span.end_time and not is_mlflow_span(span)]
        if not spans:
            return None
        tree = SpanTree()
        tree.add_readable_spans(spans)
        _task_run.extract_span_tree_metrics(self._task_run, tree)
        return tree


# Never opened: it marks code that is part of a run but not of the app, such as the judge.
NOT_THE_APP = Recording()

current: ContextVar[Recording | None] = ContextVar("ragpill_recording", default=None)
