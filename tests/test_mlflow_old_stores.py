"""A database that an older MLflow made stays as it is."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from fixtures.mlflow_versions import in_old_mlflow
from helpers import free_port, mlflow_client, numbered_sheet, run_sheet

pytestmark = pytest.mark.usefixtures("with_mlflow")
URI = "sqlite:///theirs.db"


@pytest.fixture(scope="session", params=["2.22", "3.1"])
def made_by_old_mlflow(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("old-store") / "store.db"
    in_old_mlflow(request.param, f"sqlite:///{path}", "client.create_experiment('theirs')")
    return path


@pytest.fixture
def is_untouched(made_by_old_mlflow, with_mlflow, monkeypatch):
    """Makes a copy of the old store the tracking URI."""
    shutil.copy(made_by_old_mlflow, "theirs.db")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", URI)
    return lambda: Path("theirs.db").read_bytes() == made_by_old_mlflow.read_bytes()


def test_a_run_leaves_it_alone_and_says_what_to_do(is_untouched, cli, write):
    write("app.py", "def answer(question): return 'ok'")
    result = cli("run", numbered_sheet(1), "--task", "app.py:answer")
    assert is_untouched()
    assert result.returncode == 3
    assert f"`mlflow db upgrade {URI}`, after which the older MLflow cannot open it." in result.stderr


def test_the_ui_leaves_it_alone(is_untouched, cli):
    result = cli("ui", "--port", free_port())
    assert is_untouched()
    assert result.returncode == 2
    assert "another version of MLflow" in result.stderr


def test_fetching_a_run_leaves_it_alone(is_untouched, cli):
    assert "another version of MLflow" in cli("report", "0" * 32).stderr
    assert is_untouched()


def test_it_can_be_written_after_the_advised_upgrade(is_untouched):
    subprocess.run([sys.executable, "-m", "mlflow", "db", "upgrade", URI], check=True)
    run = run_sheet(numbered_sheet(1), lambda _: "ok")
    client = mlflow_client(f"sqlite:///{Path('theirs.db').resolve()}")
    assert client.get_run(run.mlflow_run_id).info.status == "FINISHED"


def test_postgresql_is_left_alone_too(new_postgres_database, monkeypatch):
    uri = new_postgres_database()
    in_old_mlflow("3.1", uri, "client.create_experiment('theirs')")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    with pytest.warns(UserWarning, match="another version of MLflow"):
        run_sheet(numbered_sheet(1), lambda _: "ok")
    assert in_old_mlflow("3.1", uri, "print(client.get_experiment('1').name)") == "theirs"
