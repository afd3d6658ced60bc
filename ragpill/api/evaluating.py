"""`evaluate` and `evaluate_sync`: a dataset and an app in, a run out.

They import pydantic-evals only when they are called, so that `load_testset` can start MLflow before that.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Unpack

from ragpill.api.runs import Run
from ragpill.common.loops import run_here
from ragpill.common.options import explaining
from ragpill.running.run_options import RunOptions

if TYPE_CHECKING:
    from pydantic_evals import Dataset


@explaining(RunOptions)
def evaluate_sync(
    dataset: "Dataset[Any, Any, Any]", task: Callable[..., Any] | None = None, **options: Unpack[RunOptions]
) -> Run:
    """Ask the app each question, check its answers, and log the run to MLflow.

    This also works inside a running event loop, as in a notebook. It warns if the run stopped early or
    MLflow failed. Ctrl-C raises `KeyboardInterrupt`, and `load_run()` then has what was finished.

    Args:
        dataset: What `load_testset` gave, or any other pydantic-evals `Dataset`.
        task: The app: a sync or async function of the question. It returns text, an `Answer`, a framework's
            own result, a stream, or any other object, which is checked as JSON.
    """
    from ragpill.api.performing import concluded, perform, prepare

    return concluded(run_here(perform(prepare(dataset, task, options))))


@explaining(RunOptions)
async def evaluate(
    dataset: "Dataset[Any, Any, Any]", task: Callable[..., Any] | None = None, **options: Unpack[RunOptions]
) -> Run:
    """As `evaluate_sync`, but on the caller's event loop. Use it if the app's clients are bound to that loop.

    Args:
        dataset: What `load_testset` gave, or any other pydantic-evals `Dataset`.
        task: The app: a sync or async function of the question.
    """
    from ragpill.api.performing import concluded, perform, prepare

    return concluded(await perform(prepare(dataset, task, options)))
