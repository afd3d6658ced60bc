"""Logs a run's params or metrics in a way that also suits a store that makes a file for each name."""

from collections.abc import Callable, Mapping
from pathlib import PurePosixPath
from typing import TypeVar

from ragpill.tracking.signals import Report

V = TypeVar("V")


def log_values(
    values: Mapping[str, V], logged: Mapping[str, V], log: Callable[[dict[str, V]], object], report: Report
) -> None:
    """Logs the values that are not yet in `logged`. A file store would keep a second copy of the others.

    A file store cannot hold both the file `pass_rate` and `pass_rate/tag/a`, which needs a folder of that
    name. A server does not say what kind of store it has, so the slashes become dots only after a refusal.
    """
    flat = {
        name: name.replace("/", ".")
        for name in values
        if any(str(parent) in values for parent in PurePosixPath(name).parents)
    }
    due = {name: value for name, value in values.items() if logged.get(name) != value}
    if plain := {name: value for name, value in due.items() if name not in flat}:
        log(plain)
    nested = {name: value for name, value in due.items() if name in flat and logged.get(flat[name]) != value}
    if nested:
        try:
            log(nested)
        except Exception:
            log({flat[name]: value for name, value in nested.items()})
            name = next(iter(nested))
            report(notice=f"this MLflow store takes names such as `{flat[name]}` in place of `{name}`")
