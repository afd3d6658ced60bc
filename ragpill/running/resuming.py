"""Finds the run to continue, and refuses to continue it as something else."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ragpill.errors import UsageError
from ragpill.results.records import Start
from ragpill.results.runfile import read_ends
from ragpill.results.stored_runs import StoredRun, find_run_file, stored_runs


def run_to_resume(reference: str | None, sheets: tuple[str, ...], *, even_finished: bool) -> StoredRun:
    """The run that `reference` names, or else the latest one of these sheets that is unfinished."""
    if reference:
        path = find_run_file(reference)
        start, end = read_ends(path) if path else (None, None)
        if not path or not start:
            raise UsageError(f"there is no run {reference!r} to resume.")
        return StoredRun(path, start, end)
    files = {Path(sheet).resolve() for sheet in sheets}
    for run in stored_runs():
        is_open = even_finished or run.end is None or run.end.status != "finished"
        if is_open and {Path(sheet).resolve() for sheet in run.start.sheets} == files:
            return run
    kind = "run" if even_finished else "unfinished run"
    raise UsageError(f"there is no {kind} of {', '.join(sheets) or 'this dataset'} to resume.")


def options_to_resume(earlier: Start, given: Mapping[str, Any]) -> dict[str, Any]:
    """The options that decide what a run holds stay as they were, unless they are given anew."""
    kept = {
        "repeat": earlier.repeat,
        "threshold": earlier.threshold,
        "traces": earlier.traces,
        "tags": earlier.only_tags,
    }
    return {**given, **{name: given.get(name) or value for name, value in kept.items()}}


def refuse_other_setup(earlier: Start, now: Start) -> None:
    """Answers of two apps in one run would describe neither."""
    for what, before, after in (("task", earlier.task, now.task), ("params", earlier.params, now.params)):
        if before != after:
            raise UsageError(
                f"cannot resume run {earlier.run_id}: it had the {what} {before}, not {after}. "
                f"Give the same {what}, or start a new run."
            )
