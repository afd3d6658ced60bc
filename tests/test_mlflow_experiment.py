import subprocess
import sys

import pytest
from helpers import mlflow_client, numbered_sheet, run_sheet

from ragpill import load_run

pytestmark = pytest.mark.usefixtures("with_mlflow")

PROGRAM = """
import mlflow, ragpill
mlflow.set_experiment("from code")
ragpill.evaluate_sync(ragpill.load_testset("sheet.csv"), lambda _: "ok")
"""


def experiment_of(run, uri):
    client = mlflow_client(uri)
    return client.get_experiment(client.get_run(run.mlflow_run_id).info.experiment_id).name


@pytest.mark.parametrize("has_a_store", [True, False])
def test_set_experiment_wins_over_the_variable(has_a_store, mlflow_server, monkeypatch):
    uri = mlflow_server if has_a_store else None
    if uri:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "from the variable")
    numbered_sheet(1)
    subprocess.run([sys.executable, "-c", PROGRAM], check=True)
    assert experiment_of(load_run(), uri) == "from code"


@pytest.mark.parametrize("variable", ["MLFLOW_EXPERIMENT_NAME", "MLFLOW_EXPERIMENT_ID"])
def test_a_variable_counts_without_set_experiment(variable, mlflow_server, monkeypatch):
    experiment_id = mlflow_client(mlflow_server).create_experiment(variable)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", mlflow_server)
    monkeypatch.setenv(variable, experiment_id if variable.endswith("ID") else variable)
    assert experiment_of(run_sheet(numbered_sheet(1), lambda _: "ok"), mlflow_server) == variable
