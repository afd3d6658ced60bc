"""The `ragpill` command: a thin shell over the Python API."""

import gc
import io
import os
import sys
import threading
import warnings
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

from typer import Typer

from ragpill.cli.app import ExitCode, app
from ragpill.common.redaction import redact
from ragpill.errors import RagpillError, TrackingError

_COMMAND_MODULES = ("sheets", "run", "results", "evaluators", "mlflow")
_SECONDS_TO_EXIT = 5


def load_commands() -> Typer:
    for name in _COMMAND_MODULES:
        import_module(f"{__name__}.commands.{name}")
    return app


def main() -> None:
    gc.disable()  # imports and loading only allocate; a run turns it on again
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    warnings.formatwarning = lambda message, *_, **__: f"warning: {redact(str(message))}\n"
    try:
        load_commands()(_with_ray_address(sys.argv[1:]), prog_name="ragpill")
    except (RagpillError, OSError) as error:
        print(f"ragpill: {redact(str(error))}", file=sys.stderr)
        _leave(ExitCode.NOT_PUBLISHED if isinstance(error, TrackingError) else ExitCode.BAD_INPUT)
    except SystemExit as exit:
        _leave(exit.code if isinstance(exit.code, int) else int(exit.code is not None))


def _with_ray_address(arguments: list[str]) -> list[str]:
    """Typer has no option whose value may be left out."""
    following = [*arguments[1:], "-"]
    return [
        "--ray=local" if word == "--ray" and (after.startswith("-") or os.path.isfile(after)) else word  # noqa: PTH113
        for word, after in zip(arguments, following, strict=False)
    ]


def _leave(code: int) -> NoReturn:
    """Exit even if the app left a thread that hangs, and without a last, slow garbage collection."""

    def at_once() -> None:
        with suppress(OSError, ValueError):
            sys.stdout.flush()
            sys.stderr.flush()
        os._exit(code)

    deadline = threading.Timer(_SECONDS_TO_EXIT, at_once)
    deadline.daemon = True
    deadline.start()
    gc.freeze()
    sys.exit(code)
