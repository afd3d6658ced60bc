"""Prepares and performs the runs of a sweep, one for each variant of the app."""

import itertools
import json
import secrets
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_evals import Dataset

from ragpill.api.boards import Board
from ragpill.api.performing import perform, prepare
from ragpill.api.runs import Run
from ragpill.common.plain import to_text
from ragpill.common.redaction import masked_params
from ragpill.errors import UsageError
from ragpill.reports.board import print_board
from ragpill.reports.terminal import print_text
from ragpill.results.stored_runs import StoredRun, stored_runs
from ragpill.running.execution import Execution
from ragpill.running.plan import sheets_of
from ragpill.running.resuming import run_to_resume
from ragpill.running.run_options import RunOptions
from ragpill.running.stopping import Stop
from ragpill.running.tasks.arguments import Task
from ragpill.running.tasks.python import ImportedTask
from ragpill.tracking import Tracker

MOST_VARIANTS = 100


class SweptApp(NamedTuple):
    label: str
    task: Task | None  # `None` where the options have a `task_factory`
    imported: ImportedTask | None = None


class Sweep:
    """Building one raises `UsageError` for any variant that is wrong. Only `perform` calls an app."""

    def __init__(
        self,
        dataset: Dataset[Any, Any, Any],
        apps: Sequence[SweptApp],
        grid: Mapping[str, Iterable[Any]],
        options: RunOptions,
    ) -> None:
        if options.get("answers") is not None:
            raise UsageError("a sweep asks the app, so it does not go with recorded answers.")
        self.stop = Stop()
        self.runs: list[Run] = []
        self._variants: list[Execution] = []
        sheets = sheets_of(dataset)
        earlier = _runs_to_resume(options, sheets)
        sweep_id = earlier[0].start.sweep if earlier else secrets.token_hex(6)
        name = options.get("name") or (Path(sheets[0]).stem if sheets else "sweep")
        combinations, labels = _combinations(grid, len(apps)), _labels(apps)
        for (app, label), values in itertools.product(zip(apps, labels, strict=True), combinations):
            if options.get("body") or hasattr(app.task, "request_template"):
                values = {key: _as_json(value) for key, value in values.items()}
            shown = [f"{key}={to_text(value)}" for key, value in masked_params(values).items()]
            own = options | RunOptions(
                name=" ".join(filter(None, [options.get("name"), label, *shown])) or name,
                arguments={**(options.get("arguments") or {}), **values},
                params={**(options.get("params") or {}), **({"task": label} if label else {})},
            )
            variant = self._prepare(dataset, app, own, earlier)
            variant.start.sweep, variant.start.sweep_name, variant.stop = sweep_id, name, self.stop
            self._variants.append(variant)
        if earlier and not {run.start.run_id for run in earlier} & {v.start.run_id for v in self._variants}:
            raise UsageError(
                "the sweep to resume had other apps or values. Give the same ones, or start anew."
            )

    def _prepare(
        self, dataset: Dataset[Any, Any, Any], app: SweptApp, options: RunOptions, earlier: list[StoredRun]
    ) -> Execution:
        def prepared(more: RunOptions) -> Execution:
            like = self._variants[0] if self._variants else None
            return prepare(dataset, app.task, options | more, imported=app.imported, like=like)

        fresh = prepared(RunOptions(resume=None, retry_errors=None))
        for run in earlier:
            if (run.start.task, run.start.params) == (fresh.start.task, fresh.start.params):
                return prepared(RunOptions(resume=run.start.run_id))
        return fresh

    async def perform(self) -> Board:
        """Runs one variant after another, so that they do not compete for the app's time."""
        options = self._variants[0].options
        with ExitStack() as stack:
            tracker = stack.enter_context(Tracker()) if options["mlflow"] else None
            for variant in self._variants:
                self.stop.failure = None  # A fault that stopped one variant must not stop the next.
                self.runs.append(await perform(variant, tracker=tracker))
                if self.stop.is_interrupted:
                    break
        board = Board(self.runs)
        if not options["quiet"]:
            print_text("")
            print_board(board)
        return board


def _combinations(grid: Mapping[str, Iterable[Any]], apps: int) -> list[dict[str, Any]]:
    choices, count = {}, apps
    for name, given in grid.items():
        choices[name] = values = (
            list(given) if isinstance(given, Iterable) and not isinstance(given, str) else []
        )
        if not values or len({to_text(value) for value in values}) < len(values):
            raise UsageError(f"the sweep needs a list of different values for {name!r}.")
        count *= len(values)
    if not 1 <= count <= MOST_VARIANTS:
        raise UsageError(f"the sweep has {count:,} variants, but it may have from 1 to {MOST_VARIANTS}.")
    return [dict(zip(choices, values, strict=True)) for values in itertools.product(*choices.values())]


def _labels(apps: Sequence[SweptApp]) -> list[str]:
    labels = [app.label for app in apps]
    if len(apps) == 1:
        return [""]
    return [f"{label} {n}" if labels.count(label) > 1 else label for n, label in enumerate(labels, 1)]


def _as_json(value: Any) -> Any:
    """Reads a value for an HTTP body: `5` becomes a number and `true` a boolean, but `007` stays text."""
    with suppress(ValueError, TypeError):
        if json.dumps(parsed := json.loads(value), allow_nan=False) == value:
            return parsed
    return value


def _runs_to_resume(options: RunOptions, sheets: tuple[str, ...]) -> list[StoredRun]:
    """All runs of the sweep that the named run, or else the sheet's latest one, belongs to."""
    resume = options.get("resume")
    if not resume and not options.get("retry_errors"):
        return []
    latest = run_to_resume(resume if isinstance(resume, str) else None, sheets, even_finished=True)
    if latest.start.sweep is None:
        raise UsageError(
            f"cannot resume run {latest.start.run_id} as a sweep, since it is not part of one. "
            "Give one of the sweep's runs."
        )
    return [run for run in stored_runs() if run.start.sweep == latest.start.sweep]
