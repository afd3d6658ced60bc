"""Makes checks from a plugin's evaluators, which see either one answer or all the answers at once."""

from collections.abc import Sequence
from typing import Any, Self

from ragpill.base.context import AnyContext, Context, as_context
from ragpill.base.verdicts import Finding, Found
from ragpill.common.plain import digest, to_plain
from ragpill.errors import NoAnswer, RagpillError, SkipCheck, UsageError
from ragpill.evaluators.adapters.columns import ColumnFunction
from ragpill.evaluators.adapters.function_adapter import FunctionAdapter
from ragpill.evaluators.adapters.functions import Record, record_for
from ragpill.evaluators.adapters.scores import BOUND_PARAMETERS, Score
from ragpill.evaluators.adapters.wasm.abi import request, scores_in
from ragpill.evaluators.adapters.wasm.manifest import Entry, Manifest
from ragpill.evaluators.adapters.wasm.params import Params
from ragpill.evaluators.adapters.wasm.sandbox import Sandbox

# The `Record` field for each thing that a plugin can require. `output` is left out on purpose: if the app
# gave no answer, the check must fail like any other, and not be skipped.
_RECORD_FIELDS = {
    "input": "input",
    "reference": "reference",
    "context": "sources",
    "trajectory": "tool_calls",
}


class _PluginFunction:
    """Takes a record, or a list of them for the scope `dataset`, and returns the scores by name."""

    def __init__(self, entry: Entry, sandbox: Sandbox) -> None:
        self.entry, self.sandbox = entry, sandbox
        self.params = Params(entry.name, entry.params_schema)
        self.__doc__ = entry.description or "A Wasm plugin's evaluator."

    def __call__(self, given: Record | list[Record], /, **params: Any) -> dict[str, Score]:
        records = given if isinstance(given, list) else [given]
        stdin = request(self.entry, self.params.defaults | params, records)
        verb = "reduce" if self.entry.scope == "dataset" else "evaluate"
        return scores_in(self.sandbox.call(verb, stdin), self.entry)


class _PluginCheck(FunctionAdapter):
    function: _PluginFunction

    def __post_init__(self) -> None:
        super().__post_init__()
        self._own = self.function.params.parameters
        self._unbound = self._own | {name: p for name, p in BOUND_PARAMETERS.items() if name not in self._own}

    def from_csv_line(  # type: ignore[override]
        self, /, expected: bool | None, tags: set[str], check: str, **kwargs: Any
    ) -> Self:
        built = super().from_csv_line(expected, tags, check, **kwargs)
        self.function.params.validate(built.arguments)
        return built

    def prepare(self) -> None:
        self._require_arguments()
        if not self.origin:  # a row was validated as it was read
            try:
                self.function.params.validate(self.arguments)
            except UsageError as error:
                raise UsageError(f"{self.name}: {error}") from None

    def _record(self, ctx: Context) -> Record:
        record = record_for(self, ctx, sorted(self.requires))
        if "sources" in self.requires and not record.sources:  # the ABI has one form for none and unknown
            raise SkipCheck("needs sources, which this record lacks")
        _ = record.output  # raises if the app gave no answer
        return record

    def _found(self, scores: dict[str, Score]) -> Found:
        outputs = {output.name: output for output in self.function.entry.outputs}
        is_single = len(outputs) == 1 and scores.keys() == outputs.keys()
        is_bound_by_name = any(isinstance(getattr(self.bounds, kind), dict) for kind in BOUND_PARAMETERS)
        found: dict[str, Any]
        if is_single and not is_bound_by_name:
            found = {name: self.bounds.apply(score) for name, score in scores.items()}
        else:
            found = dict(self.bounds.apply(scores))  # type: ignore[arg-type]
        for name, output in outputs.items():
            finding = found.setdefault(name, SkipCheck("the plugin gave no score of this name"))
            if isinstance(finding, Finding):
                finding.higher_is_better = output.higher_is_better
        return found.popitem()[1] if is_single else found


class PluginRecordCheck(_PluginCheck):
    def run(self, ctx: AnyContext) -> Found:
        return self._found(self.function(self._record(as_context(ctx)), **self.arguments))


class PluginDatasetCheck(_PluginCheck, ColumnFunction):
    """A check of all the answers at once. Each gets the same scores, judged by its own row's bounds."""

    function: _PluginFunction

    def run_many(self, batch: Sequence[tuple[Self, Context]]) -> list[Found | BaseException]:
        # An answer with several checks of this kind is still sent once, or it would look duplicated.
        records: dict[int, Record] = {}
        left_out: dict[int, BaseException] = {}
        for check, ctx in batch:
            try:
                records.setdefault(id(ctx), check._record(ctx))
            except (SkipCheck, NoAnswer, RagpillError) as reason:
                left_out[id(ctx)] = reason
        scores: dict[str, Score] | Exception = {}
        try:
            if records:
                scores = self.function(list(records.values()), **self.arguments)
        except (SkipCheck, RagpillError) as reason:
            scores = reason
        return [left_out.get(id(ctx)) or check._found_or_error(scores) for check, ctx in batch]

    def _found_or_error(self, scores: dict[str, Score] | Exception) -> Found | Exception:
        try:
            return scores if isinstance(scores, Exception) else self._found(scores)
        except RagpillError as error:
            return error


def plugin_check(manifest: Manifest, entry: Entry, sandbox: Sandbox) -> FunctionAdapter:
    function = _PluginFunction(entry, sandbox)
    requires = frozenset(ours for theirs, ours in _RECORD_FIELDS.items() if getattr(entry.requires, theirs))
    # The plugin's author may change the module or a default and keep the version, so a hash is added.
    contents = digest(sandbox.sha256, to_plain(function.params.defaults), entry.scope, sorted(requires))
    kind = PluginDatasetCheck if entry.scope == "dataset" else PluginRecordCheck
    version = f"{entry.version or manifest.version}+{contents[:8]}"
    return kind(function=function, name=entry.name, version=version, requires=requires)
