"""Reads a plugin's `evalsi-plugin.yaml`."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from ragpill.errors import UsageError

_Text = Annotated[str, msgspec.Meta(min_length=1)]
_MOST_MEMORY_MB = 512
_MOST_SECONDS = 120
_SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_DURATION_PART = rf"(\d+(?:\.\d*)?|\.\d+)({'|'.join(_SECONDS)})"
# An evaluator's entry is a protobuf message, whose JSON form has a second spelling for keys and enums.
_OTHER_SPELLINGS = {"paramsSchema": "params_schema", "higherIsBetter": "higher_is_better"}
_ENUM_PREFIXES = {"scope": "scope_", "type": "score_type_", "isolation": "isolation_level_"}


class _Strict(msgspec.Struct, forbid_unknown_fields=True, frozen=True, kw_only=True):
    pass


class Output(_Strict, frozen=True):
    name: _Text
    type: Literal["number", "passed", "label", "structured"] | None = None
    description: str = ""
    min: float | None = None
    max: float | None = None
    higher_is_better: bool = True


class Requires(_Strict, frozen=True):
    input: bool = False
    output: bool = False
    reference: bool = False
    context: bool = False
    trajectory: bool = False
    judge: bool = False
    isolation: str = "none"


class Entry(_Strict, frozen=True):
    """One evaluator of a plugin."""

    name: str
    outputs: Annotated[list[Output], msgspec.Meta(min_length=1)]
    version: str | float = ""
    description: str = ""
    scope: Literal["record", "dataset"] = "record"
    requires: Requires = Requires()
    params_schema: dict[str, Any] = {}
    # These matter only to an Evals.si server.
    modalities: Any = None
    scheduling: Any = None
    pack: Any = None
    tier: Any = None
    runtime: Any = None

    def __post_init__(self) -> None:
        if "/" not in self.name:
            raise ValueError(f"the name {self.name!r} needs a prefix, as in 'acme/{self.name}'")
        if self.requires.judge or self.requires.isolation not in ("none", "unspecified"):
            raise ValueError(f"{self.name} requires a judge or a machine, which a plugin cannot reach")


class Limits(_Strict, frozen=True):
    memory_mb: Annotated[int, msgspec.Meta(ge=0)] = 0
    timeout: str = "10s"

    def __post_init__(self) -> None:
        if not re.fullmatch(f"(?:{_DURATION_PART})+", self.timeout) or not self.seconds:
            raise ValueError(f"the timeout {self.timeout!r} is not a duration such as 500ms or 5s")

    @property
    def megabytes(self) -> int:
        return min(self.memory_mb or 64, _MOST_MEMORY_MB)

    @property
    def seconds(self) -> float:
        parts = re.findall(_DURATION_PART, self.timeout)
        return min(sum(float(number) * _SECONDS[unit] for number, unit in parts), _MOST_SECONDS)


class _Wasm(_Strict, frozen=True):
    module: _Text
    sha256: str | int  # YAML reads a placeholder of zeros as a number


class _Runtime(_Strict, frozen=True):
    wasm: _Wasm


class Manifest(_Strict, frozen=True):
    name: _Text
    version: _Text | int | float
    runtime: _Runtime
    evaluators: Annotated[list[Entry], msgspec.Meta(min_length=1)]
    limits: Limits = Limits()
    description: str = ""
    tier: str = ""
    license: str = ""
    homepage: str = ""
    kind: str = ""

    def __post_init__(self) -> None:
        names = [entry.name for entry in self.evaluators]
        if len(set(names)) < len(names):
            raise ValueError(f"two evaluators are named {max(names, key=names.count)!r}")


def read_manifest(path: Path) -> Manifest:
    try:
        return msgspec.convert(_respelled(msgspec.yaml.decode(path.read_bytes())), Manifest)
    except OSError as error:
        raise UsageError(f"it cannot be read: {error.strerror}.") from None
    except (msgspec.MsgspecError, ValueError, RecursionError) as error:
        raise UsageError(f"it is not a plugin's manifest: {' '.join(str(error).split())}.") from None


def _respelled(part: Any, key: object = None) -> Any:
    """Gives each key and enum its one standard spelling, and drops the keys that were left empty."""
    if key == "params_schema":
        return part
    if isinstance(part, list):
        return [_respelled(item) for item in part]
    if isinstance(part, dict):
        renamed = {_OTHER_SPELLINGS.get(name, name): value for name, value in part.items()}
        return {name: _respelled(value, name) for name, value in renamed.items() if value is not None}
    if isinstance(part, str) and key in _ENUM_PREFIXES:
        return part.lower().removeprefix(_ENUM_PREFIXES[key])
    return part
