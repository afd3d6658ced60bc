"""Keeps ragpill out of a database that another version of MLflow made.

MLflow migrates an older database as soon as it opens it, and the owner's MLflow can then no longer read it.
"""

from pathlib import Path

from alembic.migration import MigrationContext
from mlflow.store.db.utils import _get_latest_schema_revision, create_sqlalchemy_engine
from mlflow.version import VERSION
from sqlalchemy import inspect, make_url

from ragpill.errors import TrackingError


def refuse_another_version(uri: str) -> None:
    """Raises if the database has another version's schema, without writing to it. An unused one is fine."""
    url = make_url(uri)
    is_a_file = url.get_backend_name() == "sqlite"
    if is_a_file and not Path(url.database or "").is_file():
        return
    engine = create_sqlalchemy_engine(uri)
    try:
        with engine.connect() as connection:
            if not inspect(connection).has_table("experiments"):
                return
            revision = MigrationContext.configure(connection).get_current_revision()
    finally:
        engine.dispose()
    if revision != _get_latest_schema_revision():
        address = uri if is_a_file else '"$MLFLOW_TRACKING_URI"'  # a server's URI may hold a password
        raise TrackingError(
            f"the database {url.database} was made by another version of MLflow than ragpill's {VERSION}, "
            "so it was left alone. Serve it with your own `mlflow server` and set MLFLOW_TRACKING_URI to "
            "that server, or unset MLFLOW_TRACKING_URI to use ragpill's own store. If it is older, you can "
            f"also back it up and run `mlflow db upgrade {address}`, after which the older MLflow cannot "
            "open it"
        )
