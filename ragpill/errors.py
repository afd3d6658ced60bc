"""Every exception that ragpill raises or gives a meaning to."""

from collections.abc import Iterable
from difflib import get_close_matches


class RagpillError(Exception):
    """The base of ragpill's errors. The message is written for the user."""


class UsageError(RagpillError, ValueError):
    """Bad input or usage. The command line exits 2."""


class TrackingError(RagpillError):
    """MLflow could not be read or written. The command line exits 3."""


class StopRun(RagpillError):
    """Going on is pointless, as after a rejected key. The run ends early and keeps its answers."""


class TimedOut(RagpillError):
    """The app or an evaluator took too long."""


class SkipCheck(Exception):
    """Raise this in an evaluator when the check does not apply to this answer."""


class NoEvidence(Exception):
    """The app recorded nothing to check: fails where `expected` is true, skips where it is false."""


class NoEvidenceEitherWay(NoEvidence):
    """As `NoEvidence`, but skips whatever `expected` is."""


class NoAnswer(BaseException):
    """Raised in a check that reads an answer which is not there, and fails it.

    It is no `Exception`, since a check that caught it would go on to a verdict about nothing.
    """


def describe_error(error: BaseException) -> str:
    """One line for a reason or a message: the type, unless the text is already ours, and the text."""
    if isinstance(error, RagpillError):
        return str(error)
    if isinstance(error, BaseExceptionGroup):
        return "; ".join(map(describe_error, error.exceptions))
    try:
        return f"{type(error).__name__}: {error}".removesuffix(": ")
    except Exception:  # its `__str__` is broken
        return type(error).__name__


def did_you_mean(typed: str, known: Iterable[str]) -> str:
    """A sentence naming the nearest known word, with a leading space; empty if none is near."""
    by_folded = {word.casefold(): word for word in known}
    near = get_close_matches(typed.casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[near[0]]!r}?" if near else ""
