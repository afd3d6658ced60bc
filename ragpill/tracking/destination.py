"""Which MLflow store to use, and the settings that keep MLflow from contacting anything else."""

import os
import re
from pathlib import Path
from urllib.parse import quote

STAY_LOCAL = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}


def tracking_uri(home: Path) -> str:
    """The store's address. This covers `mlflow.set_tracking_uri` too, since that sets the same variable."""
    return os.environ.get("MLFLOW_TRACKING_URI") or default_uri(home)


def default_uri(home: Path) -> str:
    return sqlite_uri(home / "mlflow.db")


def is_database(uri: str) -> bool:
    return re.match(r"(sqlite|postgresql|mysql|mssql)[+:]", uri) is not None


def sqlite_uri(path: Path) -> str:
    return "sqlite:///" + re.sub("[%?]", lambda match: quote(match[0]), path.as_posix())


def without_credentials(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s]*@", "", text)
