"""Tells keys and passwords from harmless values, by their names and by where they stand in a text."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])")
_ALWAYS_SECRET = re.compile(
    r"((api|access|secret|private|account|subscription|license|auth)[_. -]?key|secret|passw(or)?d|passphrase"
    r"|(^|[_. -])(api|access|auth)?token|[_. -](pwd|pass|pat)|(^|[_. -])(authorization|cookie))$"
)
# These also name harmless things, as in SORT_KEY=created_at, so the value decides.
_OFTEN_SECRET = re.compile(
    r"(^|[_. -])(keys?|auth|credentials?|sig|signature|jwt|bearer)$|(key|secret|token|password)[_. -]?\d+$"
    r"|(^|[_. -])(api[_. -]?key|secret[_. -]key|password)[_. -]"
)
_PATH_OR_ADDRESS = re.compile(r"^[/~.]|^[A-Za-z]:\\|://|\.[a-z]{2,4}$|\s")
_IN_AN_ADDRESS = re.compile(r"://([^/\s:@]*)(?::([^\s/]*))?@")
_NAMED_VALUE = re.compile(r"(?<![\w.-])([\w.-]{3,40})=(?=([^\s&;\"']+))")


def is_secret(name: str, value: str) -> bool:
    """Whether a variable, header or param holds a key."""
    name = _WORD_START.sub("_", name).lower()
    return bool(_ALWAYS_SECRET.search(name) or (_OFTEN_SECRET.search(name) and looks_like_a_key(value)))


def looks_like_a_key(value: str) -> bool:
    if len(value) < 12 or _PATH_OR_ADDRESS.search(value):
        return False
    return any(map(str.isdigit, value)) or (len(value) >= 24 and "_" not in value)


def is_a_word(value: str) -> bool:
    """Whether a secret is an ordinary word, as in PGPASSWORD=postgres. Masking it would garble answers."""
    return value.isalpha() and len(value) < 16 and (value.islower() or value.istitle() or value.isupper())


def secrets_within(text: str) -> Iterator[tuple[str, str]]:
    """Finds the credentials in addresses and connection strings.

    Each comes as a pair: the bare secret, and the secret with the text that marks it, such as `pwd=secret`.
    """
    for match in _IN_AN_ADDRESS.finditer(text):
        user, password = match.groups()
        if secret := password or (user if looks_like_a_key(user) else ""):
            yield from ((form, match[0]) for form in (secret, unquote(secret)))
    for match in _NAMED_VALUE.finditer(text):
        name, value = match.groups()
        is_in_a_query = text[match.start() - 1 : match.start()] in ("?", "&")
        if (
            is_secret(name, value)
            or name.lower() == "pwd"
            or (is_in_a_query and name.lower() in ("key", "code", "sig"))
        ):
            yield from ((form, f"{name}={value}") for form in (value, unquote(value)))
