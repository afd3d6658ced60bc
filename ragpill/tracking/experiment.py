"""Which experiment a run goes to. As in MLflow, `mlflow.set_experiment` wins over the variables."""

import os
import sys
from contextlib import suppress
from pathlib import Path

DEFAULT_EXPERIMENT = "ragpill"
# This variable carries the id from `mlflow.set_experiment` to the MLflow process. MLflow's own variables
# would not show whether the code or the user set them.
_SET_IN_CODE = "RAGPILL_EXPERIMENT_SET_IN_CODE"


def choice_made_in_code() -> dict[str, str]:
    """The variables that tell the MLflow process which experiment the caller's code chose, if any.

    MLflow is not imported for this, since a caller that has not imported it has made no choice.
    """
    chosen = getattr(sys.modules.get("mlflow.tracking.fluent"), "_active_experiment_id", None)
    return {_SET_IN_CODE: str(chosen)} if chosen else {}


def chosen_id() -> str | None:
    """The experiment id that the user chose. It is valid only in their store, and not in ragpill's own."""
    by_variable = None if os.environ.get("MLFLOW_EXPERIMENT_NAME") else os.environ.get("MLFLOW_EXPERIMENT_ID")
    return os.environ.get(_SET_IN_CODE) or by_variable


def chosen_name(folder: Path) -> str:
    """The name of the experiment to use. `folder` is the caller's working folder."""
    return _name_set_in_code(folder) or os.environ.get("MLFLOW_EXPERIMENT_NAME") or DEFAULT_EXPERIMENT


def _name_set_in_code(folder: Path) -> str | None:
    """The name of the experiment that `mlflow.set_experiment` chose when no store was set.

    That call made the experiment in MLflow's default store in `folder`, so its name is looked up there.
    """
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
