"""The runs kept in ragpill's home folder: `runs/<run id>/run.jsonl`, with the sheet in `sheet/` beside it."""

from pathlib import Path
from typing import NamedTuple

from ragpill.errors import UsageError
from ragpill.results.records import End, Start
from ragpill.results.runfile import RUN_FILE, read_ends
from ragpill.settings import home


class StoredRun(NamedTuple):
    path: Path
    start: Start
    end: End | None

    @property
    def is_finished(self) -> bool:
        return self.end is not None and self.end.status == "finished"

    @property
    def failed_its_baseline(self) -> bool:
        return self.start.baseline is not None and not (self.end and self.end.held_baseline)


def new_run_file(run_id: str) -> Path:
    folder = home(create=True) / "runs" / run_id
    folder.mkdir(parents=True)
    return folder / RUN_FILE


def stored_runs() -> list[StoredRun]:
    """All stored runs that can be read, newest first."""
    runs = []
    for path in home().glob(f"runs/*/{RUN_FILE}"):
        try:
            start, end = read_ends(path)
        except UsageError:
            # One unreadable file must not hide the others. Asking for that run by its id reports the fault.
            continue
        if start:
            runs.append(StoredRun(path, start, end))
    return sorted(runs, key=lambda run: run.start.time, reverse=True)


def runs_called(name: str) -> list[StoredRun]:
    """The runs that a name or `latest` may mean, newest first. The list is empty if `name` is a run's id."""
    runs = stored_runs()
    is_an_id = any(run.start.run_id == name for run in runs)
    return [] if is_an_id else [run for run in runs if name in ("latest", run.start.name)]


def find_run_file(reference: str) -> Path | None:
    """Finds a run file by path, run id, `latest`, name (its newest run), or an id's unique prefix."""
    if reference.endswith(".jsonl") and Path(reference).is_file():
        return Path(reference).resolve()
    paths = {path.parent.name: path for path in home().glob(f"runs/*/{RUN_FILE}")}
    if reference in paths:
        return paths[reference]
    for run in runs_called(reference):
        return run.path
    matches = sorted(run_id for run_id in paths if reference and run_id.startswith(reference))
    if len(matches) > 1:
        raise UsageError(f"{reference!r} is the start of {len(matches)} run ids: {', '.join(matches[:5])}.")
    return paths[matches[0]] if matches else None
