"""Tells the documents in a returned object from its answer, so that their words never pass for the app's."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from ragpill.common.json_path import first_at
from ragpill.results.answers import TEXT_FIELDS

ANSWER_KEYS = (
    *("answer", "result", "response", "output", "output_text", "generation", "reply", "text", "content"),
    *("final_answer", "message", "completion"),
)
SOURCE_KEYS = (
    *("sources", "context", "contexts", "source_documents", "documents", "docs", "source_nodes", "nodes"),
    *("input_documents", "passages", "chunks", "hits", "references", "citations", "evidence"),
)
# A key is matched by whole words, so that `preferences` is not taken for `references`.
_WORD = re.compile("[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_LAST_WORDS = {"resources", *(key.replace("_", "") for key in SOURCE_KEYS)}
# When these keys stand beside an answer, they only repeat what the app was given.
_ECHOES = ("question", "user_input", "prompt", "chat_history", "history", "messages")
_FEWEST_WORDS_OF_A_PASSAGE = 3
_LONGEST_NAME = 120


def is_source_key(key: object) -> bool:
    """Whether a key names sources. Variants such as `retrieved_docs` and `sourceDocuments` count too."""
    if not isinstance(key, str):
        return False
    words = [word.lower() for word in _WORD.findall(key)] or [""]
    return words[0].startswith("retriev") or words[-1] in _LAST_WORDS


def holds_hits(fields: Mapping[Any, Any], key: object) -> bool:
    """Whether `key` holds the hits of a search engine or a vector store.

    A name such as `results` may mean anything, so it counts only if there is an answer beside it.
    """
    hits = fields[key]
    if key not in ("results", "matches", "points", "search_results") or not isinstance(hits, list):
        return False
    return bool(answer_key(fields)) and isinstance(first_at(hits[0] if hits else None, *TEXT_FIELDS), str)


def answer_key(keys: Iterable[object]) -> str | None:
    return next((key for key in ANSWER_KEYS if key in keys), None)


def are_documents(data: Any) -> bool:
    """Whether plain data under a key such as `sources` holds passages, and not only their names."""
    if isinstance(data, str):
        is_unspaced_script = len(data) > 12 and max(data) >= "\u0e00" and "." not in data
        words = len(data.split(maxsplit=_FEWEST_WORDS_OF_A_PASSAGE))
        is_a_link = words == 1 and "/" in data
        return words >= _FEWEST_WORDS_OF_A_PASSAGE or (
            not is_a_link and (is_unspaced_script or len(data) > _LONGEST_NAME)
        )
    if isinstance(data, Mapping):
        has_text = any(isinstance(first_at(data, name), str) for name in TEXT_FIELDS)
        return has_text or any(map(are_documents, data.values()))
    return isinstance(data, list) and any(map(are_documents, data))


def documents_at(data: Any) -> str | None:
    """The path to the documents in plain data, or `None` if it has none."""
    if isinstance(data, dict):
        if (
            data.keys() & {"page_content", "pageContent"}
            or {"content", "meta"} <= data.keys()
            or {"node", "score"} <= data.keys()
        ):
            return "$"
        if isinstance(data.get("metadata"), dict) and isinstance(data.get("text"), str) and len(data) <= 4:
            return "$"
        for key, value in data.items():
            if (is_source_key(key) and are_documents(value)) or holds_hits(data, key):
                return str(key)
            if inner := documents_at(value):
                return f"{key}.{inner}".removesuffix(".$")
    elif isinstance(data, list):
        for index, item in enumerate(data):
            if inner := documents_at(item):
                return "$" if inner == "$" else f"{index}.{inner}"
    return None


def without_documents(output: Any) -> tuple[Any, str | None]:
    """The part of an answer that text checks may search, and the path to any documents still in it."""
    if isinstance(output, dict) and (key := answer_key(output)) and not output.keys().isdisjoint(_ECHOES):
        rest = {name: value for name, value in output.items() if name not in _ECHOES}
        return without_documents(rest if len(rest) > 1 else rest[key])
    if not isinstance(output, dict | list) or (path := documents_at(output)) is None:
        return output, None
    if isinstance(output, dict) and path != "$" and (key := answer_key(output)):
        return without_documents(output[key])
    return output, path
