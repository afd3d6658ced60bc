"""Downloads a sheet, and says what to do if the server gives something else."""

import logging
import re
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import httpx2

from ragpill.common.redaction import redact
from ragpill.csv.formats.grid import MAX_FILE_BYTES, TOO_LARGE
from ragpill.csv.formats.links import download_url, name_of
from ragpill.csv.problems import refusal

_SECONDS_OF_SILENCE = 30
_SECONDS_IN_ALL = 300
_CLIENT_LOGGERS = ("httpx2", "httpcore2.http11", "httpcore2.http2")
_PAGE_START = re.compile(
    rb"(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?<(!--|(!doctype\s+html|html|head|body|meta|script|title)[\s>])",
    re.IGNORECASE,
)
_HOW_TO_SHARE = (
    "Share it with 'anyone with the link', and give a link that downloads the file. "
    "Or download it yourself, and give the file."
)
_HOW_TO_SHARE_AT_GOOGLE = (
    "In Google Sheets, click Share and set General access to 'Anyone with the link'. "
    "Or download it as xlsx, and give the file."
)


def download(url: str) -> bytes:
    """Returns the file at `url`. No error quotes the URL or the reply, since either may hold a secret."""
    name = name_of(url)
    try:
        with (
            _unlogged(),
            httpx2.stream(
                "GET", download_url(url), follow_redirects=True, timeout=_SECONDS_OF_SILENCE
            ) as response,
        ):
            _refuse_failure(name, response.status_code)
            data = _body(name, response)
    except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
        raise refusal(name, _explained(error)) from None
    # Some servers label every file as HTML, even a CSV file, so the label alone does not decide.
    is_called_a_page = "html" in response.headers.get("content-type", "").lower()
    if _PAGE_START.match(data) or (is_called_a_page and re.match(rb"\s*<", data)):
        raise refusal(name, f"this is a web page, such as a sign-in page, and not a sheet. {_advice(name)}")
    if not data:
        raise refusal(name, "the file is empty.")
    return data


def _advice(name: str) -> str:
    return _HOW_TO_SHARE_AT_GOOGLE if name.startswith("https://docs.google.com/") else _HOW_TO_SHARE


def _refuse_failure(name: str, status: int) -> None:
    if status in (401, 403):
        raise refusal(
            name,
            f"access is denied ({status}): the sheet is private, or the link has expired. {_advice(name)}",
        )
    if status in (404, 410):
        raise refusal(
            name, f"there is no such sheet ({status}). Check the link, and that the sheet is still shared."
        )
    if not httpx2.codes.is_success(status):
        raise refusal(name, f"the server answered {status}. Check the link, or try again later.")


def _body(name: str, response: httpx2.Response) -> bytes:
    declared = response.headers.get("content-length", "")
    if declared.isdecimal() and int(declared) > MAX_FILE_BYTES:
        raise refusal(name, TOO_LARGE)
    data, deadline = bytearray(), time.monotonic() + _SECONDS_IN_ALL
    for chunk in response.iter_bytes():
        data += chunk
        if len(data) > MAX_FILE_BYTES:
            raise refusal(name, TOO_LARGE)
        if time.monotonic() > deadline:
            raise httpx2.ReadTimeout("too slow")
    return bytes(data)


def _explained(error: Exception) -> str:
    match error:
        case httpx2.InvalidURL() | httpx2.UnsupportedProtocol() | UnicodeError():
            return "this is not a valid URL. Copy the link again, and put it in quotes."
        case httpx2.TimeoutException():
            return "the server took too long. Try again, or download the sheet yourself and give the file."
        case httpx2.TooManyRedirects():
            return f"the server redirects in a circle, as it may for a sign-in. {_HOW_TO_SHARE}"
        case httpx2.ConnectError() | httpx2.ProxyError():
            return f"cannot connect to the server ({redact(str(error))}). Check the link and your network."
    return f"the download broke off ({type(error).__name__}). Try again."


@contextmanager
def _unlogged() -> Iterator[None]:
    """Silences the HTTP client's log on this thread. It would show whole URLs, with their signatures."""
    thread = threading.get_ident()

    def is_of_another_thread(_: logging.LogRecord) -> bool:
        return threading.get_ident() != thread

    with ExitStack() as stack:
        for logger in map(logging.getLogger, _CLIENT_LOGGERS):
            logger.addFilter(is_of_another_thread)
            stack.callback(logger.removeFilter, is_of_another_thread)
        yield
