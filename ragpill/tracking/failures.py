"""Puts a failure of MLflow into words."""

import re
from collections.abc import Iterator
from traceback import walk_tb

from requests import Response

from ragpill.errors import describe_error


def describe_failure(error: BaseException) -> str:
    """The HTTP status comes first, so that it is still there when the text has been shortened."""
    text = describe_error(error)
    status = next(_statuses(error), None)
    return f"HTTP {status}: {text}" if status else text


def _statuses(error: BaseException) -> Iterator[int]:
    if retried := re.search(r"too many (\d{3}) error responses", str(error)):
        yield int(retried[1])
    # MLflow's exception keeps only a JSON body. The response is still in the frame that raised it.
    for frame, _ in walk_tb(error.__traceback__):
        for value in frame.f_locals.values():
            if isinstance(value, Response) and not value.ok:
                yield value.status_code
