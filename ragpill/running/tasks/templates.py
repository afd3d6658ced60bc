"""The JSON template of a request, with placeholders such as `{{question}}`."""

import json
import re
from collections.abc import Mapping
from typing import Any

from ragpill.common.plain import to_plain, to_text
from ragpill.errors import UsageError

_PLACEHOLDER = re.compile(r"\{\{\s*([^{}\s\"]+)\s*\}\}")
_OWN = ("question", "history", "messages")
_LEFT_OUT: Any = object()


class Template:
    def __init__(self, body: Any) -> None:
        self.body = body
        used = set(_PLACEHOLDER.findall(json.dumps(body, ensure_ascii=False)))
        if used.isdisjoint({"question", "messages"}):
            raise UsageError("the request body needs {{question}} or {{messages}}, and may have {{history}}.")
        self.sends_history = not used.isdisjoint({"history", "messages"})
        self.placeholders = used.difference(_OWN)
        self.inputs = {name.removeprefix("input.") for name in self.placeholders}

    def filled(self, question: Any, history: list[dict[str, Any]], inputs: Mapping[str, Any]) -> Any:
        messages = [*history, {"role": "user", "content": to_text(question)}]
        given = {
            name: to_plain(inputs.get(bare)) if (bare := name.removeprefix("input.")) in inputs else _LEFT_OUT
            for name in self.placeholders
        }
        return _fill(
            self.body, given | {"question": to_plain(question), "history": history, "messages": messages}
        )


def _fill(template: Any, values: dict[str, Any]) -> Any:
    """Replaces the placeholders. A field that is just one input is dropped if the case lacks that input."""
    if isinstance(template, dict):
        filled = {key: _fill(item, values) for key, item in template.items()}
        return {key: item for key, item in filled.items() if item is not _LEFT_OUT}
    if isinstance(template, list):
        return [item for each in template if (item := _fill(each, values)) is not _LEFT_OUT]
    if not isinstance(template, str):
        return template
    if whole := _PLACEHOLDER.fullmatch(template):
        return values[whole[1]]
    return _PLACEHOLDER.sub(
        lambda match: to_text(None if values[match[1]] is _LEFT_OUT else values[match[1]]), template
    )
