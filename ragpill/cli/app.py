"""The Typer app and its exit codes."""

from enum import IntEnum
from typing import Annotated

import typer

from ragpill.common.version import __version__


class ExitCode(IntEnum):
    OK = 0
    GATE_FAILED = 1
    BAD_INPUT = 2
    NOT_PUBLISHED = 3
    INTERRUPTED = 130


app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)


def shown(text: str) -> str:
    """Text that may hold something of the user's, as it is safe to print."""
    from ragpill.common.plain import printable
    from ragpill.common.redaction import redact

    return printable(redact(text.replace("\r", " ")))


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"ragpill {__version__}")
        raise typer.Exit


@app.callback()
def ragpill(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Run a spreadsheet of checks against an LLM or RAG app, and see what got better or worse."""
