"""Finds the name to show for a sheet's URL, and the URL of its file. Nothing here uses the network."""

import os
import re
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from ragpill.common.plain import digest
from ragpill.common.redaction import keep_secrets_within, redact
from ragpill.common.secret_names import is_secret

_GOOGLE_PAGE = re.compile(
    r"https?://docs\.google\.com(?:/a/[^/]+|/u/\d+)?/spreadsheets(?:/u/\d+)?/d/(?P<published>e/)?"
    r"(?P<id>[\w-]+)(?:/(?:edit|view|preview|htmlview|copy|pubhtml(?:/sheet)?|pub(?!.*[?&]output=)))?/?"
    r"(?:\?(?P<query>[^#]*))?(?:#.*)?",
    re.IGNORECASE,
)
_START_OF_PUBLISHED_IDS = "2PACX-1v"
# Whoever knows the id in a sharing link can read the file, so only its start is shown.
_RANDOM_ID = re.compile(r"(?<=/)(?=[\w-]*\d)(?=[\w-]*[A-Z]|[0-9a-f-]+(?:/|$))([\w-]{8})[\w-]{16,}(?=/|$)")
# These query parameters change each time that Amazon, Google or Azure signs a link to the same file.
_SIGNATURE_PARAMETER = re.compile(
    r"x-(amz|goog)-.*|expires|policy|key-pair-id|(aws|google)access(key)?id|signature|sig"
    r"|s[eprtv]|spr|sk([estv]|[ot]id)",
    re.IGNORECASE,
)


def is_url(source: object) -> bool:
    return isinstance(source, str) and source.lower().startswith(("http://", "https://"))


def download_url(url: str) -> str:
    """A link to a Google Sheet becomes its xlsx export. Any other URL stays as it is.

    The `gid` is dropped. It only says which tab was open, and the other tabs have checks too.
    """
    if not (link := _GOOGLE_PAGE.fullmatch(url.strip())):
        return url.strip()
    export = f"e/{link['id']}/pub?output" if link["published"] else f"{link['id']}/export?format"
    access = urlencode([pair for pair in parse_qsl(link["query"] or "") if pair[0] == "resourcekey"])
    return f"https://docs.google.com/spreadsheets/d/{export}=xlsx{access and '&'}{access}"


def name_of(source: str | os.PathLike[str]) -> str:
    """The name that messages and runs use for a sheet.

    The name of a URL holds no secrets, and stays the same when the link gets a new token.
    """
    if not is_url(source := os.fspath(source)):
        return source
    keep_secrets_within(source)
    if link := _GOOGLE_PAGE.fullmatch(source.strip()):
        return f"https://docs.google.com/…/{link['id'].removeprefix(_START_OF_PUBLISHED_IDS)[:8]}.xlsx"
    try:
        url = urlsplit(source.strip())
        # A `/` in the password makes its start look like a port. Reading the port then raises.
        _ = url.port
    except ValueError:
        return "https://…"
    path = re.sub(r";[^/]*", "", url.path)  # such as `;jsessionid=`
    shown = _RANDOM_ID.sub(r"\1…", path)
    query = sorted(
        pair
        for pair in parse_qsl(url.query, keep_blank_values=True)
        if not (is_secret(*pair) or _SIGNATURE_PARAMETER.fullmatch(pair[0]))
    )
    # The hidden parts may be all that tells two sheets apart, as in `?id=7`, so their hash is added.
    mark = f"#{digest(path, query)[:6]}" if query or shown != path else ""
    return str(redact(f"{url.scheme}://{url.netloc.rpartition('@')[2]}{shown.replace('%20', ' ')}{mark}"))


def file_name(name: str) -> str:
    """A safe file name for a copy of the sheet. `name` is a result of `name_of`."""
    if not is_url(name):
        return Path(name).name
    last = unquote(Path(name.partition("#")[0]).name)
    return re.sub(r"[^\w. -]", "_", last)[-60:].strip(". ") or "sheet"
