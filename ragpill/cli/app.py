"""The Typer app, the exit codes, and the options that several commands share."""

from enum import IntEnum
from pathlib import Path
from typing import Annotated

import typer

from ragpill import __version__


class ExitCode(IntEnum):
    OK = 0
    GATE_FAILED = 1
    BAD_INPUT = 2
    NOT_PUBLISHED = 3
    INTERRUPTED = 130


app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)

RunArgument = Annotated[
    str, typer.Argument(metavar="RUN", help="A run id or its prefix, a name, 'latest', or an MLflow run id.")
]
SheetsArgument = Annotated[
    list[Path], typer.Argument(metavar="SHEET...", help="CSV, TSV, xlsx, xls or ods files.")
]
TabOption = Annotated[str | None, typer.Option("--sheet", metavar="TAB", help="Read only this tab.")]
EncodingOption = Annotated[str | None, typer.Option(help="A text file's encoding, if it is misread.")]
BlankQuestionOption = Annotated[
    str | None, typer.Option(metavar="global|above", help="What an empty Question below a question means.")
]
SkipUnknownOption = Annotated[
    bool, typer.Option("--skip-unknown-evaluators", help="Leave out rows of an unknown test_type.")
]
EvaluatorsOption = Annotated[
    list[str] | None,
    typer.Option("--evaluators", metavar="FILE.py|MODULE", help="Register the evaluators that it defines."),
]
OutOption = Annotated[
    list[Path] | None,
    typer.Option("--out", metavar="FILE", help="Write a report: .json, .csv, .xlsx, .html, .md or .xml."),
]
NoMlflowOption = Annotated[bool, typer.Option("--no-mlflow", help="Write nothing to MLflow.")]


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
