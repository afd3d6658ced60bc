"""The `ragpill` command: a thin shell over the Python API."""

import gc
import os
import sys
import threading
import warnings
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from typer import Typer

from ragpill.cli.app import ExitCode, app, shown
from ragpill.cli.garbage import prepare_to_exit
from ragpill.cli.streams import make_streams_forgiving
from ragpill.common.redaction import keep_secrets_within
from ragpill.csv.formats.links import is_url
from ragpill.errors import RagpillError, TrackingError

_COMMAND_MODULES = ("sheets", "importing", "run", "results", "workbench", "evaluators", "mlflow")
_SECONDS_TO_EXIT = 5
_IF_LEFT_OUT = {"--ray": "local", "--resume": ""}


def load_commands() -> Typer:
    for name in _COMMAND_MODULES:
        import_module(f"{__name__}.commands.{name}")
    return app


def main() -> None:
    gc.disable()  # Imports and loading make no garbage worth collecting. A run turns it on again.
    make_streams_forgiving()
    for argument in sys.argv[1:]:
        keep_secrets_within(argument)
    warnings.formatwarning = lambda message, *_, **__: f"warning: {shown(str(message))}\n"
    try:
        load_commands()(_with_optional_values(sys.argv[1:]), prog_name="ragpill")
    except (RagpillError, OSError) as error:
        print(f"ragpill: {shown(str(error))}", file=sys.stderr)
        _leave(ExitCode.NOT_PUBLISHED if isinstance(error, TrackingError) else ExitCode.BAD_INPUT)
    except SystemExit as exit:
        _leave(exit.code if isinstance(exit.code, int) else int(exit.code is not None))


def _with_optional_values(arguments: list[str]) -> list[str]:
    """Fills in the value of a bare `--ray` or `--resume`, since Typer cannot make a value optional."""
    following = [*arguments[1:], "-"]
    return [
        f"{word}={_IF_LEFT_OUT[word]}"
        if word in _IF_LEFT_OUT and (after.startswith("-") or is_url(after) or Path(after).is_file())
        else word
        for word, after in zip(arguments, following, strict=False)
    ]


def _leave(code: int) -> NoReturn:
    """Exits within a few seconds, even if the app left a thread that hangs."""

    def at_once() -> None:
        with suppress(OSError, ValueError):
            sys.stdout.flush()
            sys.stderr.flush()
        os._exit(code)

    deadline = threading.Timer(_SECONDS_TO_EXIT, at_once)
    deadline.daemon = True
    deadline.start()
    prepare_to_exit()
    sys.exit(code)
