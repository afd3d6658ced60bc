"""Spreadsheet test suites for LLM and RAG apps."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ragpill.common.version import __version__ as __version__

if TYPE_CHECKING:
    from ragpill.api.evaluating import evaluate, evaluate_sync
    from ragpill.api.importing import import_table, import_traces
    from ragpill.api.loading import load_testset
    from ragpill.api.reviewing import review
    from ragpill.api.runs import Run, compare, load_run
    from ragpill.api.scoring import score
    from ragpill.api.sheet_check import check_testset
    from ragpill.api.sweeping import sweep
    from ragpill.base.context import evidence
    from ragpill.errors import RagpillError, SkipCheck
    from ragpill.evaluators.adapters.columns import column_evaluator
    from ragpill.evaluators.adapters.functions import Record, evaluator
    from ragpill.evaluators.adapters.scores import Score
    from ragpill.results.answers import Answer, Source, ToolCall
    from ragpill.running.tasks.http import HttpTask

__all__ = [
    "Answer",
    "HttpTask",
    "RagpillError",
    "Record",
    "Run",
    "Score",
    "SkipCheck",
    "Source",
    "ToolCall",
    "check_testset",
    "column_evaluator",
    "compare",
    "evaluate",
    "evaluate_sync",
    "evaluator",
    "evidence",
    "import_table",
    "import_traces",
    "load_run",
    "load_testset",
    "review",
    "score",
    "sweep",
]

# Imported on first use: pydantic-evals, pandas and MLflow each take up to a second to import.
_NAMES_BY_MODULE = {
    "results.answers": ("Answer", "Source", "ToolCall"),
    "api.evaluating": ("evaluate", "evaluate_sync"),
    "api.importing": ("import_table", "import_traces"),
    "api.reviewing": ("review",),
    "base.context": ("evidence",),
    "api.loading": ("load_testset",),
    "evaluators.adapters.columns": ("column_evaluator",),
    "evaluators.adapters.functions": ("Record", "evaluator"),
    "evaluators.adapters.scores": ("Score",),
    "errors": ("RagpillError", "SkipCheck"),
    "api.runs": ("Run", "compare", "load_run"),
    "running.tasks.http": ("HttpTask",),
    "api.sweeping": ("sweep",),
    "api.scoring": ("score",),
    "api.sheet_check": ("check_testset",),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for module, names in _NAMES_BY_MODULE.items():
            if name in names:
                globals()[name] = getattr(import_module(f"ragpill.{module}"), name)
                return globals()[name]
        raise AttributeError(f"module 'ragpill' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
