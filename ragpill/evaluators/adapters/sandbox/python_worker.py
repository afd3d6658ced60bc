"""The program that runs inside the Python sandbox, without ragpill. `worker.py` has the protocol."""

import inspect
import json
import os
import sys
from collections.abc import Awaitable, Callable, Mapping
from decimal import Decimal
from numbers import Real
from types import ModuleType
from typing import Any


class Check:
    function: Callable[..., Any]
    takes_example: bool

    def load(self, source: str, name: str) -> object:
        module = sys.modules["sandboxed_check"] = ModuleType("sandboxed_check")
        module.__file__ = name
        exec(compile(source, name, "exec"), vars(module))
        if not callable(function := getattr(module, "perform_eval", None)):
            raise NameError("the file defines no function named perform_eval")
        self.function, self.takes_example = function, len(inspect.signature(function).parameters) > 1
        return self.function.__doc__

    def call(self, run: object, example: object) -> object:
        returned = self.function(run, example) if self.takes_example else self.function(run)
        if inspect.isawaitable(returned):
            import asyncio

            return asyncio.run(_awaited(returned))
        return returned

    def reply_to(self, request: dict[str, Any]) -> str:
        try:
            value: object = None
            if "source" in request:
                value = self.load(request["source"], request["name"])
            elif "arguments" in request:
                value = self.call(*request["arguments"])
            return json.dumps({"value": value}, default=_plain)
        except MemoryError:
            return '{"error": "it ran out of memory", "is_fatal": true}'
        except BaseException as error:
            return json.dumps({"error": f"{type(error).__name__}: {error}".removesuffix(": ")})


async def _awaited(returned: Awaitable[object]) -> object:
    return await returned


def _plain(value: Any) -> object:
    if getattr(value, "ndim", None) == 0:  # one of numpy's scalars
        return value.item()
    if isinstance(value, Real | Decimal):
        return float(value)
    if isinstance(value, Mapping):
        return dict(value)
    return [repr(value)]  # a list is reported as an error, whereas bare text would be read as a label


def main() -> None:
    sys.path += sys.argv[1:]
    # The protocol gets file descriptors of its own, so that `print` and `input` cannot disturb it.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    check = Check()
    for line in requests:
        request = json.loads(line)
        replies.write(f"{request['id']}{check.reply_to(request)}\n".encode())
        replies.flush()


if __name__ == "__main__":
    main()
