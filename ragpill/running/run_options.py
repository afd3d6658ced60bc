"""The options of `evaluate`. docs/running.md explains each."""

from collections.abc import Callable, Collection, Mapping
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, TypedDict

if TYPE_CHECKING:
    from ragpill.judge import JudgeSettings
    from ragpill.results.run_results import RunResults
    from ragpill.running.tasks.stored import StoredAnswers


class RunOptions(TypedDict, total=False):
    """`None` is the same as leaving an option out."""

    task_factory: Callable[[], Callable[..., Any]] | None
    answers: "RunResults | str | PathLike[str] | StoredAnswers | None"
    name: str | None
    params: Mapping[str, Any] | None
    tags: Collection[str] | None
    repeat: int | None
    threshold: float | None
    concurrency: int | None
    timeout: float | None
    retries: int | None
    requests_per_minute: float | None
    resume: bool | str | None
    retry_errors: bool | None
    judge: "JudgeSettings | None"
    cache: bool | None
    ray: bool | str | None
    mlflow: bool | None
    traces: Literal["all", "failed", "none"] | None
    quiet: bool | None
