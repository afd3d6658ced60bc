"""Options that are declared once, as a `TypedDict`, for Python, the command line and the environment."""

import inspect
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeVar

from ragpill.errors import UsageError, did_you_mean

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class Option:
    """Goes into an option's annotation: `Annotated[int, Option("What it does.")]`."""

    help: str
    # The command line's flag. A flag that starts with `--no-` sets the option to false.
    flag: str | None = None
    metavar: str | None = None
    default: Any = None
    is_setting: bool = False  # whether a RAGPILL_* variable can give it
    limits: Mapping[str, Any] = field(default_factory=dict)  # as pydantic's `Field` takes them
    flag_help: str | None = None  # replaces `help` on the command line


@cache
def options_of(declared: type) -> dict[str, tuple[Any, Option]]:
    """Each option's type and declaration."""
    return {name: (hint.__origin__, hint.__metadata__[0]) for name, hint in declared.__annotations__.items()}


def refuse_unknown(given: Mapping[str, Any], declared: type) -> None:
    for name in given.keys() - options_of(declared).keys():
        raise UsageError(f"unknown option {name!r}.{did_you_mean(name, options_of(declared))}")


def explaining(declared: type, *, without: tuple[str, ...] = ()) -> Callable[[F], F]:
    """Adds each option to a function's docstring, which must end with its `Args:`."""

    def explain(function: F) -> F:
        lines = [inspect.cleandoc(function.__doc__ or "")]
        for name, (_, option) in options_of(declared).items():
            default = "" if option.default is None else f" The default is {option.default!r}."
            if name not in without:
                text = f"{name}: {option.help}{default}"
                lines += textwrap.wrap(text, 100, initial_indent=" " * 4, subsequent_indent=" " * 8)
        function.__doc__ = "\n".join(lines)
        return function

    return explain
