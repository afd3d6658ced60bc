"""Which of a table's columns hold the questions, the gold answers and the gold documents."""

from collections.abc import Mapping
from typing import Any

from ragpill.common.plain import shorten
from ragpill.csv.any_table import Records, nested
from ragpill.csv.header import header_key
from ragpill.csv.values import is_boolean_word
from ragpill.errors import UsageError, did_you_mean


def _keys(headers: str) -> frozenset[str]:
    return frozenset(map(header_key, headers.split()))


_QUESTION = _keys("question questions query user_input user_query user_question question_text query_text")
# These are only a second choice. Beside a `question` column, they usually hold its passage or its template.
_MAYBE_QUESTION = _keys("input inputs prompt request messages")
GOLD_ANSWER = _keys(
    "gold golds gold_answer gold_answers golden_answer golden_answers ground_truth ground_truths "
    "ground_truth_answer gt_answer reference_answer reference_answers expected_output expected_answer "
    "expected_answers expected_response correct_answer correct_answers ideal ideal_answer"
)
# These are only a second choice, since an `answer` may be the app's and a `reference` may be a citation.
MAYBE_GOLD_ANSWER = _keys("answer answers reference references expected target")
GOLD_SOURCES = _keys(
    "gold_sources gold_source gold_docs gold_doc gold_documents gold_doc_ids gold_doc_id gold_ids doc_name "
    "doc_names doc_id doc_ids document_id document_ids document_name relevant_ids relevant_docs "
    "relevant_doc_ids relevant_documents reference_context_ids expected_sources expected_docs "
    "expected_retrieved_context supporting_facts positive_passages source_file qrels"
)
OUTPUT = _keys("output response prediction actual_output model_answer generated_answer completion")
_RECORDED_FROM_AN_APP = _keys("contexts retrieved_contexts retrieval_context tool_calls latency tokens cost")
_USUAL_HEADERS = {
    "question": _QUESTION | _MAYBE_QUESTION,
    "reference": GOLD_ANSWER | MAYBE_GOLD_ANSWER,
    "gold_sources": GOLD_SOURCES,
    "tags": _keys("tags"),
    "case_id": _keys("case_id"),
    "conversation_id": _keys("conversation_id session_id"),
}
_MEANING = {"question": "questions", "reference": "gold answers", "gold_sources": "gold documents"}


def named_roles(columns: Mapping[str, str] | None) -> dict[str, str]:
    """The header that the user gave for each role. An empty header means that no column has the role."""
    roles = {header_key(role): role for role in _USUAL_HEADERS} | {"input": "question"}
    for role in columns or ():
        if header_key(role) not in roles:
            raise UsageError(
                f"{role!r} is not a role of a column. The roles are: {', '.join(_USUAL_HEADERS)}."
            )
    return {roles[header_key(role)]: header or "" for role, header in (columns or {}).items()}


def role_by_key(named: Mapping[str, str]) -> dict[str, str]:
    usual = {key: role for role, keys in _USUAL_HEADERS.items() if role not in named for key in keys}
    return usual | {header_key(header): role for role, header in named.items() if header}


def looks_like_a_table(cells: list[str]) -> bool:
    keys = set(map(header_key, cells))
    return bool(keys & _USUAL_HEADERS["question"] and keys & (GOLD_ANSWER | GOLD_SOURCES | MAYBE_GOLD_ANSWER))


def cell_at(record: dict[str, Any], path: str) -> Any:
    """Returns the cell under the header `path`, or a nested part of it, as in `evidence.file`.

    When a step of the path meets a list, a number picks one item, and a name is looked up in every item.
    """
    if path in record:
        return record[path]
    found: Any = record
    for step in path.split("."):
        found = _step(nested(found), step)
    return found


def _step(value: Any, step: str) -> Any:
    if isinstance(value, Mapping):
        return value.get(step)
    if isinstance(value, str) or not hasattr(value, "__len__"):
        return None
    items = list(value)
    if step.isdecimal():
        return items[int(step)] if int(step) < len(items) else None
    return [found for item in items if (found := _step(item, step)) is not None] or None


def find_roles(records: Records, headers: list[str], named: Mapping[str, str]) -> dict[str, str]:
    """Finds the header for each role that the table has. Raises `UsageError` rather than guess."""
    found = {role: _named_header(header, records, headers) for role, header in named.items() if header}
    free = {header: header_key(header) for header in headers if header not in found.values()}

    def among(keys: frozenset[str]) -> list[str]:
        return [header for header, key in free.items() if key in keys]

    candidates = {role: among(keys) for role, keys in _USUAL_HEADERS.items()}
    is_beir = {"_id", "text"} <= free.keys()
    candidates["question"] = among(_QUESTION) or among(_MAYBE_QUESTION) or (["text"] if is_beir else [])
    candidates["reference"] = among(GOLD_ANSWER) or [
        header for header in among(MAYBE_GOLD_ANSWER) if not _is_a_flag(header, records)
    ]
    for role, possible in candidates.items():
        if role not in named and len(possible) > 1:
            raise UsageError(
                f"both {possible[0]!r} and {possible[1]!r} could hold the {_MEANING.get(role, role)}. "
                f"Say which, as in {_how_to_name(role, possible[0])}."
            )
        if role not in named and possible:
            found[role] = possible[0]
    listed = f"The columns are: {shorten(', '.join(headers), 300)}."
    if "question" not in found:
        raise UsageError(
            f"no column is known to hold questions. Name it with {_how_to_name('question')}. {listed}"
        )
    if "reference" in named:
        return found
    if not found.keys() & {"reference", "gold_sources"}:
        raise UsageError(
            f"no column is known to hold gold answers. Name it with {_how_to_name('reference')}, "
            f"or say that there is none with --column reference=. {listed}"
        )
    is_an_answer = header_key(found.get("reference", "")) in ("answer", "answers")
    if is_an_answer and not among(OUTPUT) and (recorded := among(_RECORDED_FROM_AN_APP)):
        raise UsageError(
            f"beside {recorded[0]!r}, {found['reference']!r} may hold an app's answers and not gold ones. "
            f"If they are gold, give {_how_to_name('reference', found['reference'])}. "
            "If not, give --column reference=."
        )
    return found


def _how_to_name(role: str, header: str = "HEADER") -> str:
    quote = "'" if " " in header else ""
    return f"--column {quote}{role}={header}{quote} (in Python, columns={{{role!r}: {header!r}}})"


def _named_header(given: str, records: Records, headers: list[str]) -> str:
    alike = [header for header in headers if header_key(header) == header_key(given)]
    if given in headers or ("." in given and any(cell_at(row, given) is not None for _, row in records)):
        return given
    if len(alike) == 1:
        return alike[0]
    hint = did_you_mean(given, headers) or f" The columns are: {shorten(', '.join(headers), 300)}."
    raise UsageError(f"there is no {given!r} column.{hint}")


def _is_a_flag(header: str, records: Records) -> bool:
    """Whether this is an `expected` column of true and false, which holds no gold answers."""
    cells = (str(cell) for _, record in records if (cell := record.get(header)) is not None)
    return header_key(header) == "expected" and all(map(is_boolean_word, cells))
