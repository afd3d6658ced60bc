import os
import subprocess
import sys

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ["MLFLOW_MODEL_CATALOG_URI"] = ""

pytest_plugins = [
    "fixtures.mlflow_server",
    "fixtures.mlflow_versions",
    "fixtures.mlflow_postgres",
    "fixtures.mlflow_proxy",
    "fixtures.browser",
    "fixtures.workbench",
    "fixtures.sandboxes",
    "fixtures.judge_server",
]


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Each test works in an empty folder, with MLflow off until it asks for `with_mlflow`."""
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.startswith(("RAGPILL_", "MLFLOW_TRACKING_", "MLFLOW_EXPERIMENT_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("RAGPILL_MLFLOW", "false")


@pytest.fixture
def with_mlflow(own_folder, monkeypatch):
    monkeypatch.delenv("RAGPILL_MLFLOW")


@pytest.fixture
def write(tmp_path):
    """Writes a text file into the test's folder and returns its path."""

    def write_file(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    return write_file


@pytest.fixture
def cli():
    """Runs `ragpill` as a real process."""

    def run(*arguments, timeout=120, **options):
        command = [sys.executable, "-m", "ragpill", *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True, timeout=timeout, **options)
        assert "Traceback" not in result.stderr, result.stderr
        return result

    return run
