"""Which experiment a run goes to. As in MLflow, `mlflow.set_experiment` wins over the variables."""

import os
import sys
from contextlib import suppress
from pathlib import Path

DEFAULT_EXPERIMENT = "ragpill"
# How the caller's choice reaches the MLflow process. MLflow's own variables do not show who set them.
_SET_IN_CODE = "RAGPILL_EXPERIMENT_SET_IN_CODE"


def choice_made_in_code() -> dict[str, str]:
    """Variables for the MLflow process. A caller that has not imported MLflow has made no choice."""
    chosen = getattr(sys.modules.get("mlflow.tracking.fluent"), "_active_experiment_id", None)
    return {_SET_IN_CODE: str(chosen)} if chosen else {}


def chosen_id() -> str | None:
    """For a store that the user chose. In ragpill's own, their ids mean nothing."""
    by_variable = None if os.environ.get("MLFLOW_EXPERIMENT_NAME") else os.environ.get("MLFLOW_EXPERIMENT_ID")
    return os.environ.get(_SET_IN_CODE) or by_variable


def chosen_name(folder: Path) -> str:
    """`folder` is where the caller works."""
    return _name_set_in_code(folder) or os.environ.get("MLFLOW_EXPERIMENT_NAME") or DEFAULT_EXPERIMENT


def _name_set_in_code(folder: Path) -> str | None:
    """With no store chosen, `mlflow.set_experiment` made its experiment in MLflow's default store."""
    from mlflow import MlflowClient
    from mlflow.exceptions import MlflowException

    from ragpill.errors import TrackingError
    from ragpill.tracking.destination import sqlite_uri
    from ragpill.tracking.schema import refuse_another_version

    if not (chosen := os.environ.get(_SET_IN_CODE)):
        return None
    with suppress(MlflowException, TrackingError):
        if (folder / "mlruns" / chosen / "meta.yaml").exists():
            return str(MlflowClient((folder / "mlruns").as_uri()).get_experiment(chosen).name)
        if (folder / "mlflow.db").exists():
            uri = sqlite_uri(folder / "mlflow.db")
            refuse_another_version(uri)
            return str(MlflowClient(uri).get_experiment(chosen).name)
    return None
