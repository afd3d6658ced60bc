"""The arguments and options that several commands share."""

import inspect
import json
import re
from collections.abc import Callable
from functools import partial, wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from ragpill.common.options import Option, options_of
from ragpill.csv.formats.links import is_url
from ragpill.errors import UsageError

RunArgument = Annotated[
    str, typer.Argument(metavar="RUN", help="A run id or its prefix, a name, 'latest', or an MLflow run id.")
]
SheetsArgument = Annotated[
    list[str],
    typer.Argument(
        metavar="SHEET...",
        help="CSV, TSV, xlsx, xls or ods files, their URLs, or links to Google Sheets.",
        # `Path` makes `./a.csv` and `a.csv` the same sheet. URLs skip it, since it would drop a slash.
        callback=lambda given: [sheet if is_url(sheet) else str(Path(sheet)) for sheet in given],
    ),
]
OutOption = Annotated[
    list[Path] | None,
    typer.Option("--out", metavar="FILE", help="Write a report: .json, .csv, .xlsx, .html, .md or .xml."),
]


def pairs(option: str, given: list[str] | None) -> dict[str, str]:
    """Reads the values of a repeated `NAME=VALUE` option into a dict."""
    if any(not text.partition("=")[0] or "=" not in text for text in given or ()):
        raise UsageError(f"{option} takes NAME=VALUE.")
    return dict(text.partition("=")[::2] for text in given or ())


def _share(text: str) -> float:
    from ragpill.csv.values import read_share

    return read_share(text)


def _minimum(text: str) -> tuple[str | None, float]:
    from ragpill.csv.values import read_share

    tag, _, share = text.rpartition("=")
    return tag or None, read_share(share, "--min-pass-rate", may_be_zero=True)


def _body(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:
        raise UsageError(
            f'--body is not valid JSON ({error}). Write the placeholder in quotes: "{{{{question}}}}".'
        ) from None


def _prices(given: list[str]) -> dict[str, tuple[float, float]]:
    prices = {}
    for text in given:
        model, _, amounts = text.rpartition("=")
        if not model or not (match := re.fullmatch(r"\$?(\d*\.?\d+)(?:/\$?(\d*\.?\d+))?", amounts)):
            raise UsageError(
                "--price takes a model's US dollars for a million input and output tokens, "
                "as in my-model=0.15/0.60."
            )
        prices[model] = float(match[1]), float(match[2] or match[1])
    return prices


# Some options are typed in another form than Python takes them in. This has the type on the command line, and
# the function that converts it.
_AS_TYPED: dict[str, tuple[Any, Callable[[Any], Any]]] = {
    "task_factory": (str, str),
    "answers": (str, str),
    "columns": (list[str], partial(pairs, "--column")),
    "params": (list[str], partial(pairs, "--param")),
    "tags": (list[str], list),
    "cases": (list[str], list),
    "failed_in": (str, str),
    "baseline": (str, str),
    "min_pass_rate": (list[str], lambda given: dict(map(_minimum, given))),
    "body": (str, _body),
    "prices": (list[str], _prices),
    "threshold": (str, _share),
    "resume": (str, lambda run: run or True),
    "ray": (str, str),
    "evaluators": (list[str], list),
    "sandboxed": (list[str], list),
}


def taking(argument: str, declared: type, *only: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """A decorator that gives a command a flag for each option in a `TypedDict`.

    Args:
        argument: The command's parameter that receives the given options as one dict.
        declared: The `TypedDict` of options.
        only: The options to offer. The default is all that have a flag.
    """
    flags = {
        name: pair for name, pair in options_of(declared).items() if pair[1].flag and name in (only or [name])
    }

    def add_flags(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def with_options(**given: Any) -> None:
            options = {}
            for name, (_, option) in flags.items():
                if (value := given.pop(name)) is not None and value is not False:
                    is_negative = str(option.flag).startswith("--no-")
                    options[name] = (
                        False if is_negative else _AS_TYPED[name][1](value) if name in _AS_TYPED else value
                    )
            command(**given, **{argument: options})

        parameters = []
        for parameter in inspect.signature(command).parameters.values():
            added = [_flag(name, *pair) for name, pair in flags.items()]
            parameters += (
                added if parameter.name == argument else [parameter.replace(kind=parameter.KEYWORD_ONLY)]
            )
        with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        with_options.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return with_options

    return add_flags


def _flag(name: str, kind: Any, option: Option) -> inspect.Parameter:
    kind = _AS_TYPED[name][0] if name in _AS_TYPED else kind
    is_switch = kind in (bool, bool | None)
    text = option.flag_help or option.help
    if option.default is not None and not is_switch:
        text += f"  [default: {option.default}]"
    declaration = typer.Option(str(option.flag), metavar=option.metavar, help=text)
    annotation = Annotated[bool if is_switch else kind | None, declaration]  # type: ignore[valid-type]
    default = False if is_switch else None
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
