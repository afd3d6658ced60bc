"""The `ragpill` command: a thin shell over the Python API."""

import pkgutil
import sys
from importlib import import_module

from ragpill.cli import commands
from ragpill.cli.app import ExitCode, app
from ragpill.errors import RagpillError, TrackingError
from ragpill.redaction import redact


def main() -> None:
    for module in pkgutil.iter_modules(commands.__path__):
        import_module(f"{commands.__name__}.{module.name}")
    try:
        app()
    except (RagpillError, OSError) as error:
        print(f"ragpill: {redact(str(error))}", file=sys.stderr)
        sys.exit(ExitCode.NOT_PUBLISHED if isinstance(error, TrackingError) else ExitCode.BAD_INPUT)
