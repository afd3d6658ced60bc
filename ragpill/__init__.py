"""Spreadsheet test suites for LLM and RAG apps."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ragpill.answers import Answer, Source, ToolCall
    from ragpill.api import compare, evaluate, evaluate_sync, load_run, review
    from ragpill.context import evidence
    from ragpill.csv.testset import load_testset
    from ragpill.custom import Record, Score, column_evaluator, evaluator
    from ragpill.errors import RagpillError, SkipCheck
    from ragpill.results.run import Run
    from ragpill.running.http import HttpTask
    from ragpill.scoring import score
    from ragpill.sheet_check import check_testset

__version__ = "0.1.0"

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
    "load_run",
    "load_testset",
    "review",
    "score",
]

# Imported on first use: pydantic-evals, pandas and MLflow each take up to a second to import.
_NAMES_BY_MODULE = {
    "answers": ("Answer", "Source", "ToolCall"),
    "api": ("compare", "evaluate", "evaluate_sync", "load_run", "review"),
    "context": ("evidence",),
    "csv.testset": ("load_testset",),
    "custom": ("Record", "Score", "column_evaluator", "evaluator"),
    "errors": ("RagpillError", "SkipCheck"),
    "results.run": ("Run",),
    "running.http": ("HttpTask",),
    "scoring": ("score",),
    "sheet_check": ("check_testset",),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for module, names in _NAMES_BY_MODULE.items():
            if name in names:
                with import_module("ragpill.gc_pause").gc_paused():
                    globals()[name] = getattr(import_module(f"ragpill.{module}"), name)
                return globals()[name]
        raise AttributeError(f"module 'ragpill' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
