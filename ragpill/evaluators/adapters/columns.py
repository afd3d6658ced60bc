"""`@column_evaluator`, which makes a check from a function that sees all the answers at once."""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from functools import partial
from importlib import import_module
from typing import Any, Self, overload

from ragpill.base.context import AnyContext, Context
from ragpill.base.verdicts import Found
from ragpill.common.plain import to_text
from ragpill.errors import NoAnswer, RagpillError, SkipCheck, did_you_mean
from ragpill.evaluators.adapters.function_adapter import FunctionAdapter
from ragpill.evaluators.adapters.functions import (
    REQUIREMENTS,
    Record,
    checked_requirements,
    record_for,
    require_one_positional,
)
from ragpill.evaluators.adapters.scores import Bounds


class ColumnFunction(FunctionAdapter):
    """A check that sees many answers at once. Checks with the same `batch_key` share one call."""

    column: str | None = None

    def prepare(self) -> None:
        super().prepare()
        import_module("pandas")  # import it before threads start, or one of them may see it half loaded

    async def run(self, ctx: AnyContext) -> Found:
        raise RagpillError("this check needs all the answers at once: run it with ragpill.evaluate")

    @property
    def batch_key(self) -> Hashable:
        """Rows that differ only in their bounds share a call."""
        return self.function, self.column, to_text(self.arguments) if self.arguments else ""

    def run_many(self, batch: Sequence[tuple[Self, Context]]) -> list[Found | BaseException]:
        """Calls the function once, and returns a finding or an error for each item of `batch`, in order."""
        # An answer with several checks of this kind still gets one row, or it would look duplicated.
        records: dict[int, Record | BaseException] = {}
        for evaluator, ctx in batch:
            try:
                record = record_for(evaluator, ctx, self.requires)
                if self.column in (None, "output"):
                    _ = record.output  # raises if the app gave no answer
                records.setdefault(id(ctx), record)
            except (SkipCheck, NoAnswer, RagpillError) as reason:
                records[id(ctx)] = reason
        usable = {key: record for key, record in records.items() if isinstance(record, Record)}
        values = dict(zip(usable, self._call(list(usable.values())) if usable else [], strict=True))
        results: list[Found | BaseException] = []
        for evaluator, ctx in batch:
            found = records[id(ctx)]
            try:
                results.append(
                    found if isinstance(found, BaseException) else evaluator.bounds.apply(values[id(ctx)])
                )
            except RagpillError as error:
                results.append(error)
        return results

    def _call(self, records: list[Record]) -> list[Any]:
        import pandas as pd

        frame = pd.DataFrame([record.attributes for record in records], index=range(len(records)))
        for name in REQUIREMENTS:
            if self.column in (None, name):
                frame[name] = pd.Series([getattr(record, name) for record in records])
        if self.column and self.column not in frame:
            hint = did_you_mean(self.column, [*frame.columns, *REQUIREMENTS])
            raise RagpillError(f"there is no column {self.column!r}.{hint}")
        returned = self.function(frame[self.column] if self.column else frame, **self.arguments)
        if not isinstance(returned, Mapping | pd.DataFrame):
            return _aligned(returned, len(records))
        columns = {str(name): _aligned(values, len(records)) for name, values in returned.items()}
        return [{name: values[row] for name, values in columns.items()} for row in range(len(records))]


def _aligned(values: Any, count: int) -> list[Any]:
    """Returns the values as a list, after making sure that there is one for each answer, in order."""
    import pandas as pd

    if not isinstance(values, list | tuple) and getattr(values, "ndim", None) != 1:
        raise RagpillError(
            f"the function returned a {type(values).__name__}. Return a Series, or a dict of them"
        )
    if len(values) != count:
        raise RagpillError(f"the function returned {len(values)} values for {count} answers")
    if isinstance(values, pd.Series) and not values.index.equals(pd.RangeIndex(count)):
        raise RagpillError("the function returned a Series with another index. Keep the index of its input")
    return values.tolist() if hasattr(values, "tolist") else list(values)


@overload
def column_evaluator(function: Callable[..., Any], /) -> ColumnFunction: ...
@overload
def column_evaluator(
    *,
    alias: str | None = None,
    column: str | None = None,
    version: str | None = None,
    requires: Collection[str] = (),
    higher_is_better: bool = True,
) -> Callable[[Callable[..., Any]], ColumnFunction]: ...
def column_evaluator(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Make a check of a function that sees all the answers at once. It is called at the end of a run.

    Args:
        function: Takes a DataFrame with a row for each answer. It returns a Series, or a dict of them.
        alias: What a sheet's `test_type` calls it. The default is the function's name.
        column: Pass only this column, as a Series, such as `"output"`.
        version: Change it with the logic, so that comparisons can say that the evaluator changed.
        requires: Fields of `Record`. An answer for which one of them is `None` is skipped.
        higher_is_better: For numbers, which direction a comparison calls better.
    """
    return partial(_column_function, **options) if function is None else _column_function(function, **options)


def _column_function(
    function: Callable[..., Any],
    *,
    alias: str | None = None,
    column: str | None = None,
    version: str | None = None,
    requires: Collection[str] = (),
    higher_is_better: bool = True,
) -> ColumnFunction:
    require_one_positional(function, "answers")
    return ColumnFunction(
        function=function,
        name=alias or function.__name__,
        column=column,
        version=version,
        requires=checked_requirements(requires),
        bounds=Bounds(higher_is_better=higher_is_better),
    )
