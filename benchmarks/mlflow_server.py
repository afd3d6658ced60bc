"""A real MLflow server on loopback, with a new SQLite store in the working folder."""

import os
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress


@contextmanager
def mlflow_server():
    """Gives the server's URL, once it answers."""
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} --workers 2 --backend-store-uri sqlite:///server.db"
    server = subprocess.Popen(
        [sys.executable, "-m", "mlflow", "server", *options.split()],
        env=os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    url = f"http://127.0.0.1:{port}"
    try:
        for _ in range(240):
            with suppress(OSError), urllib.request.urlopen(f"{url}/health"):
                break
            time.sleep(0.5)
        # A server that has been up for a while has opened its store.
        for _ in range(10):
            urllib.request.urlopen(f"{url}/api/2.0/mlflow/experiments/get?experiment_id=0").close()
        yield url
    finally:
        server.terminate()
        server.wait()
