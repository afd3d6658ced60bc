"""Makes a form for each kind of check, and converts between a filled form and a `check` cell."""

import json
import re
from contextlib import suppress
from dataclasses import MISSING, fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import msgspec

from ragpill.api.bench.labels import EVERYDAY, FIELD_LABELS, KIND_LABELS
from ragpill.base.parameters import Parameter, parse_json_check
from ragpill.errors import UsageError
from ragpill.evaluators.registry import BUILT_IN, CheckDescription, Registration, Registry

Values = dict[str, str | bool]

# An extra field for checks that take a pattern. It says whether the text is plain words, which are then
# escaped, or already a regular expression.
MATCH = "pattern is"
WHOLE_WORDS, ANY_TEXT, PATTERN = "whole words", "any part of a word", "a regular expression"
_SPECIAL = re.compile(r"[\\.^$*+?{}\[\]|()]")
_WORD_CHARACTER = re.compile(r"\w")


class Field(msgspec.Struct):
    name: str
    label: str
    kind: Literal["text", "number", "lines", "switch", "choice", "json"]
    default: str | bool = ""
    choices: tuple[str, ...] = ()
    is_main: bool = False  # The page folds the other fields away.


class Filled(msgspec.Struct):
    """What a form says about `test_type` and `check`."""

    test_type: str
    values: Values = {}
    cell: str | None = None  # The cell as it was typed. If this is set, `values` are not used.
    is_literal: bool = False  # True if the text is meant as it stands, even if it has signs such as |.


def describe_kinds(registry: Registry) -> list[dict[str, Any]]:
    """Describes each kind of check and its form for the page, with the everyday kinds first."""
    order = {name: at for at, name in enumerate(EVERYDAY)}
    return [
        {
            "name": kind.name,
            "label": KIND_LABELS.get(kind.name, kind.name),
            "group": "Everyday" if kind.name in order else "More" if kind.pack == BUILT_IN else "Your own",
            "description": "" if kind.name in order else kind.description.replace("`", ""),
            "fields": msgspec.to_builtins(fields_of(kind)),
        }
        for kind in sorted(registry.entries(), key=lambda kind: order.get(kind.name, len(order)))
    ]


def fields_of(kind: Registration) -> list[Field]:
    parameters = [p for p in kind.factory.parameters().values() if not (p.is_secret or p.is_settings)]
    declared = fields(kind.factory) if is_dataclass(kind.factory) else ()
    defaults = {f.name: f.default for f in declared if f.default is not MISSING}
    made = []
    for at, parameter in enumerate(parameters):
        made.append(_field(parameter, defaults.get(parameter.name)))
        made[-1].is_main = at == 0 or parameter.required
        if parameter.name == "pattern" and kind.pack == BUILT_IN:
            choices = (WHOLE_WORDS, ANY_TEXT, PATTERN)
            made.append(Field(MATCH, "Look for them as", "choice", WHOLE_WORDS, choices))
    return made


def _field(parameter: Parameter, default: object) -> Field:
    name, annotation = parameter.name, parameter.annotation
    label = FIELD_LABELS.get(name, name.replace("_", " ").capitalize())
    is_a_union = get_origin(annotation) in (Union, UnionType)
    types = [t for t in get_args(annotation) if t is not NoneType] if is_a_union else [annotation]
    if types == [bool]:
        if isinstance(default, bool):
            return Field(name, label, "switch", default)
        return Field(name, label, "choice", "", ("", "true", "false"))
    if all(get_origin(t) is Literal for t in types):
        choices = [str(choice) for t in types for choice in get_args(t)]
        chosen = "" if default is None else str(default)
        return Field(name, label, "choice", chosen, tuple(choices if chosen else ["", *choices]))
    if types == [list[str]]:
        return Field(name, f"{label} (one a line)", "lines")
    if str in types or Any in types:
        return Field(name, label, "text")
    return Field(name, label, "number" if {int, float} & {*types} else "json")


def filled_from(registry: Registry, test_type: str, cell: str) -> Filled:
    """Fills a form from a cell. If the form would change the cell's meaning, the cell is shown as typed."""
    try:
        kind = registry.find(test_type)
    except UsageError:
        return Filled(test_type, cell=cell)
    with suppress(UsageError, AttributeError):
        form, given = fields_of(kind), parse_json_check(cell)
        is_json, built = given is not None, _meaning(registry, kind, cell)
        if given is None and cell and form and form[0].kind == "text":
            given = {form[0].name: cell}
        elif given is None:
            given = {field.name: built[field.name] for field in form if field.name in built} if cell else {}
        values = {f.name: _shown(f, given[f.name]) for f in form if given.get(f.name) is not None}
        if "pattern" in values and any(field.name == MATCH for field in form):
            values["pattern"], values[MATCH] = _words_in(str(values["pattern"]))
        filled = Filled(kind.name, values, is_literal=is_json)
        if _meaning(registry, kind, cell_from(registry, filled)) == built:
            return filled
    return Filled(kind.name, cell=cell)


def _shown(field: Field, value: Any) -> str | bool:
    if field.kind == "lines" and isinstance(value, list):
        return "\n".join(map(str, value))
    if isinstance(value, str) or (field.kind == "switch" and isinstance(value, bool)):
        return value
    return json.dumps(value, ensure_ascii=False, default=str)


def cell_from(registry: Registry, filled: Filled) -> str:
    """Writes a form as a cell: as plain text if that means the same, which reads better, or else as JSON."""
    if filled.cell is not None:
        return filled.cell.strip()
    kind = registry.find(filled.test_type)
    form, given = fields_of(kind), {}
    for field in form:
        value = filled.values.get(field.name, field.default)
        value = value.strip() if isinstance(value, str) else value
        if value not in ("", field.default) and field.name != MATCH:
            given[field.name] = _read(field, value)
    if "pattern" in given and any(field.name == MATCH for field in form):
        given["pattern"] = _pattern_for(given["pattern"], str(filled.values.get(MATCH, WHOLE_WORDS)))
    as_json = json.dumps(given, ensure_ascii=False) if given else ""
    if list(given) != [field.name for field in form[:1]] or not given:
        return as_json
    [value] = given.values()
    plain = " | ".join(value) if form[0].kind == "lines" else str(value)
    with suppress(UsageError):
        if parse_json_check(plain) is None:
            # Typed text is left as it is, so that the loader can point out common mistakes in it.
            if isinstance(value, str) and not filled.is_literal:
                return plain
            if _meaning(registry, kind, plain) == _meaning(registry, kind, as_json):
                return plain
    return as_json


def _read(field: Field, value: str | bool) -> Any:
    if isinstance(value, str) and field.kind == "lines":
        return [line.strip() for line in value.splitlines() if line.strip()]
    if isinstance(value, str) and field.kind in ("number", "json"):
        with suppress(ValueError):  # The loader will say what is wrong with the text.
            return json.loads(value)
    return value


def _meaning(registry: Registry, kind: Registration, cell: str) -> dict[str, Any]:
    """The settings of the check that a cell builds. Two cells with equal settings mean the same."""
    return vars(registry.build(CheckDescription(kind.name, cell)))


def _pattern_for(words: str, match: str) -> str:
    if match == PATTERN:
        return words
    start, end = (r"\b" * (match == WHOLE_WORDS and bool(_WORD_CHARACTER.match(words[at]))) for at in (0, -1))
    return start + _SPECIAL.sub(r"\\\g<0>", " ".join(words.split())) + end


def _words_in(pattern: str) -> tuple[str, str]:
    """Reverses `_pattern_for`: gives the plain words of a pattern and how they are matched."""
    words = re.sub(r"\\b|\\(.)", lambda escape: escape[1] or "", pattern)
    matches = (match for match in (WHOLE_WORDS, ANY_TEXT) if words and _pattern_for(words, match) == pattern)
    return next(((words, match) for match in matches), (pattern, PATTERN))


def without_escapes(text: str, values: Values) -> str:
    """Replaces the pattern in a verdict's reason with the plain words that the form shows for it."""
    words, match = str(values.get("pattern", "")), str(values.get(MATCH, PATTERN))
    return text.replace(_pattern_for(words, match), words) if words else text


def check_in_words(registry: Registry, test_type: str, cell: str) -> tuple[str, str]:
    """The label of the check's kind, and what it looks for, without JSON or escapes."""
    filled = filled_from(registry, test_type, cell)
    label = KIND_LABELS.get(filled.test_type, test_type)
    if filled.cell is not None:
        return label, cell
    form = fields_of(registry.find(test_type))
    if form and form[0].kind != "text" and parse_json_check(cell) is None:
        return label, cell
    parts = []
    for at, field in enumerate(form):
        value = filled.values.get(field.name, field.default)
        if value != field.default and field.name != MATCH:
            text = ("yes" if value else "no") if isinstance(value, bool) else value.replace("\n", " | ")
            parts.append(text if at == 0 and field.kind != "number" else f"{field.label.lower()}: {text}")
    return label, "; ".join(parts)
