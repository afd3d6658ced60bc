"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from ragpill.errors import UsageError

RunArgument = Annotated[
    str, typer.Argument(metavar="RUN", help="A run id or its prefix, a name, 'latest', or an MLflow run id.")
]
SheetsArgument = Annotated[
    list[Path], typer.Argument(metavar="SHEET...", help="CSV, TSV, xlsx, xls or ods files.")
]
TabOption = Annotated[str | None, typer.Option("--sheet", metavar="TAB", help="Read only this tab.")]
EncodingOption = Annotated[str | None, typer.Option(help="A text file's encoding, if it is misread.")]
BlankQuestionOption = Annotated[
    Literal["global", "above"] | None, typer.Option(help="What an empty Question means: global or above.")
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
NoCacheOption = Annotated[bool, typer.Option("--no-cache", help="Ask the judge anew, and store nothing.")]
NameOption = Annotated[str | None, typer.Option(help="The run's name.  [default: the file's]")]
ConcurrencyOption = Annotated[int | None, typer.Option(help="Attempts at a time.  [default: 16]")]
TimeoutOption = Annotated[
    float | None, typer.Option(metavar="SECONDS", help="For each app call and each check.  [default: 120]")
]
TracesOption = Annotated[
    Literal["all", "failed", "none"] | None,
    typer.Option(help="Which attempts become traces: all, failed or none.  [default: all]"),
]
MinPassRateOption = Annotated[
    list[str] | None, typer.Option(metavar="[TAG=]SHARE", help="Gate on the pass rate.")
]
BaselineOption = Annotated[
    str | None, typer.Option(metavar="RUN", help="Gate on no case that passed in this run failing now.")
]


def pairs(option: str, given: list[str] | None) -> dict[str, str]:
    if any(not text.partition("=")[0] or "=" not in text for text in given or ()):
        raise UsageError(f"{option} takes NAME=VALUE.")
    return dict(text.partition("=")[::2] for text in given or ())
