"""`ragpill publish` and `ragpill ui`."""

import os
import sys
from typing import Annotated

import typer

from ragpill.cli import arguments as shared
from ragpill.cli.app import app
from ragpill.errors import UsageError, describe_error


@app.command()
def publish(run: shared.RunArgument = "latest") -> None:
    """Upload a run to MLflow, or what is still missing of it."""
    from ragpill.tracking import Tracker

    with Tracker() as tracker:
        from ragpill.api import reviewing
        from ragpill.api.runs import load_run

        print(reviewing.publish(load_run(run), tracker=tracker))


@app.command()
def ui(port: Annotated[int, typer.Option(help="On 127.0.0.1.")] = 5000) -> None:
    """Serve MLflow's UI on the store that runs go to."""
    from ragpill.settings import home
    from ragpill.tracking.destination import (
        STAY_LOCAL,
        default_uri,
        is_database,
        tracking_uri,
        without_credentials,
    )

    folder = home()
    uri = tracking_uri(folder)
    if uri.startswith(("http", "databricks")):
        print(f"Runs go to a server, which has its own UI: {without_credentials(uri)}")
        return
    if uri == default_uri(folder):
        if not (folder / "mlflow.db").exists():
            raise UsageError("no run has been logged to MLflow here yet.")
        os.chdir(folder)
    elif is_database(uri):
        _check_database(uri)
    print(f"MLflow's UI will be at http://127.0.0.1:{port}. Ctrl-C stops it.", flush=True)
    # The store's address is passed in the environment, because other users of the computer could read its
    # password in the command line.
    settings = {"MLFLOW_BACKEND_STORE_URI": uri, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    command = [
        sys.executable,
        "-m",
        "mlflow",
        "server",
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--workers",
        "1",
    ]
    command += ["--uvicorn-opts", "--log-level warning"]
    os.execve(sys.executable, command, {**STAY_LOCAL, **os.environ, **settings})


def _check_database(uri: str) -> None:
    """Refuses a database of another MLflow version, which `mlflow server` would migrate without asking."""
    from ragpill.tracking.destination import STAY_LOCAL, without_credentials

    os.environ.update(STAY_LOCAL | os.environ)  # MLflow reads these when it is imported.
    from ragpill.tracking.schema import refuse_another_version

    try:
        refuse_another_version(uri)
    except Exception as error:
        raise UsageError(f"cannot serve the store: {without_credentials(describe_error(error))}.") from None
