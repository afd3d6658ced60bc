"""`sweep`: one run for each combination of an app's settings, and a board of them.

It imports pydantic-evals only when it is called, so that `load_testset` can start MLflow before that.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Unpack

from ragpill.api.boards import Board
from ragpill.common.loops import run_here
from ragpill.common.options import explaining
from ragpill.running.run_options import RunOptions

if TYPE_CHECKING:
    from pydantic_evals import Dataset


@explaining(RunOptions, without=("answers",))
def sweep(
    dataset: "Dataset[Any, Any, Any]",
    task: Callable[..., Any] | Sequence[Callable[..., Any]] | Mapping[str, Callable[..., Any]] | None = None,
    grid: Mapping[str, Iterable[Any]] | None = None,
    **options: Unpack[RunOptions],
) -> Board:
    """Run a dataset once for each app and each combination of values, and compare the runs.

    Each variant is an ordinary run. With `resume=True`, the sheet's latest sweep is continued.

    Args:
        dataset: What `load_testset` gave, or any other pydantic-evals `Dataset`.
        task: The app, or several apps in a list, or in a dict by their names.
        grid: The values to try for each of the task's keyword arguments, such as `{"k": [2, 5, 10]}`.
    """
    from ragpill.api.performing import concluded
    from ragpill.api.variants import Sweep, SweptApp

    if isinstance(task, Mapping):
        apps = [SweptApp(*pair) for pair in task.items()]
    else:
        tasks = task if isinstance(task, Sequence) else [task]
        apps = [SweptApp(getattr(each, "__name__", type(each).__name__), each) for each in tasks]
    swept = Sweep(dataset, apps, grid or {}, options)
    board = run_here(swept.perform())
    for run in swept.runs:
        concluded(run)
    return board
