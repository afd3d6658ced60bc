"""Tells an evaluator whether it is global, that is, whether it stands in `Dataset.evaluators`."""

from contextvars import ContextVar
from functools import wraps
from typing import Any

from pydantic_evals import Dataset

global_evaluator_ids: ContextVar[frozenset[int]] = ContextVar("global_evaluator_ids", default=frozenset())


def _wrap_dataset_evaluate() -> None:
    """Makes `Dataset.evaluate` note which evaluators are global. pydantic-evals has no hook for that."""
    evaluate = Dataset.evaluate

    @wraps(evaluate)
    async def evaluate_with_globals(self: Dataset[Any, Any, Any], *args: Any, **kwargs: Any) -> Any:
        token = global_evaluator_ids.set(frozenset(map(id, self.evaluators)))
        try:
            return await evaluate(self, *args, **kwargs)
        finally:
            global_evaluator_ids.reset(token)

    Dataset.evaluate = evaluate_with_globals  # type: ignore[method-assign]


_wrap_dataset_evaluate()
