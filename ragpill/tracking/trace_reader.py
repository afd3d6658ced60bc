"""Reads an experiment's traces, page by page. It writes nothing to the store."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from mlflow.entities import Trace, TraceData, TraceInfo
from mlflow.exceptions import MlflowException
from mlflow.utils.uri import is_local_uri
from sqlalchemy import make_url

from ragpill.errors import TrackingError, did_you_mean
from ragpill.tracking.destination import tracking_uri
from ragpill.tracking.mlflow_store import Store

_INFOS_A_PAGE = 500
_TRACES_A_BATCH = 10  # the most that every kind of server gives at once
_SESSION = "mlflow.trace.session"
_HINT = "MLFLOW_TRACKING_URI says which store to read"


def read_traces(
    home: Path, experiment: str, filter_string: str | None, limit: int | None
) -> Iterator[list[dict[str, Any]]]:
    """Batches, newest first. Each item has a `trace` as JSON, and its `turn` in its session, from 0."""
    _refuse_a_missing_store(tracking_uri(home))
    with Store(home) as store:
        experiment_id = _experiment_id(store, experiment)
        infos = islice(_infos(store, experiment_id, filter_string), limit)
        turns: dict[str, dict[str, int]] = {}
        while batch := list(islice(infos, _TRACES_A_BATCH)):
            items = []
            for trace in _with_spans(store, batch):
                # A filter or a limit may have left out the turns before this one.
                session = trace.info.trace_metadata.get(_SESSION)
                if session and session not in turns:
                    turns[session] = _turns(store, experiment_id, session)
                turn = turns[session].get(trace.info.trace_id) if session else 0
                items.append({"trace": trace.to_json(), "turn": turn})
            yield items


def _refuse_a_missing_store(uri: str) -> None:
    """Opening it would make a new one."""
    if uri.startswith("sqlite:"):
        path = Path(make_url(uri).database or "")
    elif is_local_uri(uri):
        from mlflow.utils.file_utils import local_file_uri_to_path

        path = Path(local_file_uri_to_path(uri))
    else:
        return
    if not path.exists():
        raise TrackingError(f"there is no store at {path}. {_HINT}")


def _experiment_id(store: Store, given: str) -> str:
    if found := store.client.get_experiment_by_name(given):
        return str(found.experiment_id)
    known = {each.name: str(each.experiment_id) for each in store.client.search_experiments(max_results=5000)}
    if given in known.values():
        return given
    near = did_you_mean(given, known) or f" It has: {', '.join(list(known)[:10])}."
    raise TrackingError(f"{store.uri} has no experiment {given!r}.{near} {_HINT}")


def _infos(store: Store, experiment_id: str, filter_string: str | None) -> Iterator[TraceInfo]:
    """Each one once: a trace that arrives meanwhile pushes others on to the next page."""
    token, seen = None, set[str]()
    while True:
        page, token = store.tracing.store.search_traces(
            locations=[experiment_id],
            filter_string=filter_string,
            max_results=_INFOS_A_PAGE,
            page_token=token,
        )
        yield from (info for info in page if info.trace_id not in seen)
        seen.update(info.trace_id for info in page)
        if not token:
            return


def _turns(store: Store, experiment_id: str, session: str) -> dict[str, int]:
    """Empty for a session whose id a filter cannot hold."""
    quote = next((mark for mark in "'\"" if mark not in session), None)
    if quote is None or "\\" in session:
        return {}
    infos = _infos(store, experiment_id, f"request_metadata.`{_SESSION}` = {quote}{session}{quote}")
    in_order = sorted(infos, key=lambda info: info.request_time)
    return {info.trace_id: turn for turn, info in enumerate(in_order)}


def _with_spans(store: Store, infos: list[TraceInfo]) -> Iterator[Trace]:
    """Yields each trace, without spans if those cannot be read. MLflow's own search would drop it."""
    in_the_store = [
        info.trace_id
        for info in infos
        if info.tags.get("mlflow.trace.spansLocation") in ("TRACKING_STORE", "ARCHIVE_REPO")
    ]
    found = store.tracing.store.batch_get_traces(in_the_store) if in_the_store else []
    data = {trace.info.trace_id: trace.data for trace in found}
    for info in infos:
        if info.trace_id not in in_the_store and _is_served_by(store, info):
            with suppress(MlflowException, OSError):
                data[info.trace_id] = store.tracing.get_trace(info.trace_id).data
        yield Trace(info, data.get(info.trace_id) or TraceData(spans=[]))


def _is_served_by(store: Store, info: TraceInfo) -> bool:
    """Whether the trace's artifacts are in this store. A trace can name any host, which is not contacted."""
    location = info.tags.get("mlflow.artifactLocation", "")
    theirs, ours = urlsplit(location), urlsplit(store.uri)
    if theirs.scheme in ("mlflow-artifacts", "http", "https"):
        return store.is_remote and theirs.netloc in ("", ours.netloc)
    return store.uri.startswith("databricks") or (not theirs.netloc and theirs.scheme in ("", "file"))
