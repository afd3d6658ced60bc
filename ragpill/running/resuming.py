"""Finds the run to resume, and refuses to resume it with a different task, params or code."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ragpill.errors import UsageError
from ragpill.results.records import Start
from ragpill.results.runfile import read_ends
from ragpill.results.stored_runs import StoredRun, find_run_file, stored_runs
from ragpill.running.code_version import edited_sources


def run_to_resume(reference: str | None, sheets: tuple[str, ...], *, even_finished: bool) -> StoredRun:
    """The run that `reference` names, or else the latest one of these sheets, if that is unfinished."""
    if reference:
        path = find_run_file(reference)
        start, end = read_ends(path) if path else (None, None)
        if not path or not start:
            raise UsageError(f"there is no run {reference!r} to resume.")
        return StoredRun(path, start, end)
    files = {Path(sheet).resolve() for sheet in sheets}
    runs = [run for run in stored_runs() if {Path(sheet).resolve() for sheet in run.start.sheets} == files]
    if runs and (even_finished or not runs[0].is_finished):
        return runs[0]
    of_what = ", ".join(sheets) or "this dataset"
    if older := next((run for run in runs if not run.is_finished), None):
        raise UsageError(
            f"the latest run of {of_what} is finished. To continue the older run {older.start.run_id}, "
            f"give its id: --resume {older.start.run_id}"
        )
    raise UsageError(f"there is no {'run' if even_finished else 'unfinished run'} of {of_what} to resume.")


def options_to_resume(earlier: Start, given: Mapping[str, Any]) -> dict[str, Any]:
    """Adds the earlier run's options that decide what a run holds, unless the user gives them again."""
    kept: dict[str, Any] = {
        "repeat": earlier.repeat,
        "threshold": earlier.threshold,
        "traces": earlier.traces,
        "tags": earlier.only_tags,
    }
    if earlier.baseline and find_run_file(earlier.baseline):
        kept["baseline"] = earlier.baseline
        given = {**given, "confirm": earlier.confirm if given.get("confirm") is None else given["confirm"]}
    if choice := earlier.chosen_by:
        # The stored id wins over the given `failed_in`, because `latest` or a name may now mean this very
        # run.
        given = {**given, "failed_in": choice.failed_in or given.get("failed_in")}
        kept |= {"cases": choice.texts, "limit": choice.limit}
    return {**given, **{name: given.get(name) or value for name, value in kept.items()}}


def refuse_other_setup(earlier: Start, now: Start) -> None:
    """Raises if the task or the params have changed, since a run that mixes two apps describes neither."""
    for what, before, after in (("task", earlier.task, now.task), ("params", earlier.params, now.params)):
        if before != after:
            raise UsageError(
                f"cannot resume run {earlier.run_id}: it had the {what} {before}, not {after}. "
                f"Give the same {what}, or start a new run."
            )


def earlier_code(earlier: Start, now: Start, *, may_differ: bool) -> tuple[str, ...]:
    """The other versions of the code that have given answers in this run.

    If the code has changed since the run was last started, this raises unless `may_differ` is true.
    """
    before, after = earlier.code, now.code
    if before is None:  # outside git, or from a release that stored only the commit
        before, after = (
            start.git_commit and start.git_commit.removesuffix("-dirty") for start in (earlier, now)
        )
    if before is not None and before != after:
        change, version = f"the code has changed from commit {before} to {after or 'unknown'}", before
    elif edited := ", ".join(edited_sources(earlier.source_digests, now.source_digests)):
        change, version = f"there are edits to {edited}", f"the one before edits to {edited}"
    else:
        return earlier.earlier_code
    if not may_differ:
        raise UsageError(
            f"cannot resume run {earlier.run_id}: {change}, so the run would mix the answers of two apps. "
            "Start a new run, or insist with --allow-changed-code."
        )
    return (*earlier.earlier_code, version)
