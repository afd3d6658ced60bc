"""What the user is told when MLflow cannot be written at all."""

import pytest
from helpers import numbered_sheet, run_sheet

pytestmark = [pytest.mark.usefixtures("with_mlflow"), pytest.mark.filterwarnings("ignore:MLflow failed")]


def error_of_a_run():
    return run_sheet(numbered_sheet(1), lambda _: "ok").mlflow_error


@pytest.mark.parametrize(
    ("status", "body"),
    [(401, b'{"detail": "Sign in"}'), (403, b"<html>" * 500), (503, b"")],
    ids=["json", "html", "retried"],
)
def test_an_http_failure_shows_its_status(proxy, status, body):
    proxy.refuse, proxy.refusal = lambda *_: status, body
    assert error_of_a_run().startswith(f"MLflow failed: HTTP {status}: ")


def test_no_part_of_a_token_that_the_server_repeats_is_shown(proxy, monkeypatch):
    token = "tok" + "a1b2c3d4" * 150
    monkeypatch.setenv("MLFLOW_TRACKING_TOKEN", token)
    proxy.refuse, proxy.refusal = lambda *_: 401, f"{token} has expired".encode()
    error = error_of_a_run()
    assert "has expired" in error
    assert "a1b2c3d4" not in error


def test_mlflows_advice_on_a_file_store_is_shown_whole(monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "mlruns")
    assert "MLFLOW_ALLOW_FILE_STORE=true" in error_of_a_run()
