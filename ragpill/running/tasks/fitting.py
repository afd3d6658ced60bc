"""Checks that a sheet's inputs fit the task, before the task is first called."""

import warnings
from collections.abc import Collection, Iterator

from ragpill.base.metadata import read_case_metadata, split_inputs
from ragpill.csv.header import header_key, input_name
from ragpill.csv.problems import Problem, SheetError, SheetWarning, place
from ragpill.errors import UsageError, did_you_mean
from ragpill.running.plan import Item, Plan
from ragpill.running.tasks.arguments import Signature, Task, signature_of
from ragpill.running.tasks.python import Asking


def refuse_unfit_inputs(task: Task, asking: Asking, plan: Plan) -> None:
    """Raises `SheetError`, with the cell of each input that the task could not be given."""
    signature = signature_of(task, asking.template)
    signature.refuse_what_cannot_be_asked()
    columns = {name for table in plan.tables for header in table.header if (name := input_name(header))}
    columns |= {name for item in plan.items for name in item.record.keywords or ()}
    for name in asking.arguments:
        if name in columns:
            raise UsageError(
                f"{name!r} is also given by the sheet's column 'input.{name}'. Keep one of them."
            )
        if not signature.accepts(name):
            raise UsageError(_not_taken(name, signature))
    needed = {*signature.required, *(signature.template.inputs if signature.template else ())}
    for name in sorted(signature.names - columns - asking.arguments.keys()):
        alike = _ordinary_column_like(name, plan)
        rename = f"To pass the column {alike!r}, rename it to 'input.{name}'." if alike else ""
        if name in needed:
            what = (
                f"the request body has {{{{input.{name}}}}}"
                if signature.template
                else f"the task needs {name!r} besides the question"
            )
            hint = did_you_mean(name, columns).lstrip()
            raise UsageError(f"{what}, but the sheet has no column 'input.{name}'. {rename or hint}".rstrip())
        if alike:
            warnings.warn(
                f"the task takes {name!r}, and is not given it. {rename}", SheetWarning, stacklevel=2
            )
    if columns and (problems := list(dict.fromkeys(_problems(signature, plan, asking.arguments)))):
        raise SheetError(problems)


def _ordinary_column_like(name: str, plan: Plan) -> str | None:
    keys = (header_key(name), header_key(f"input {name}"))
    for table in plan.tables:
        for index, header in enumerate(table.header):
            if header_key(header) in keys and index not in table.columns.values():
                return header
    return None


def _problems(signature: Signature, plan: Plan, given: Collection[str]) -> Iterator[Problem]:
    unknown = set()
    for item in plan.items:
        _, inputs = split_inputs(item.case.inputs, read_case_metadata(item.case.metadata))
        for name in signature.required:
            if name not in inputs and name not in given:
                yield Problem(_cell(item, name, plan), f"input.{name} is empty, but the task needs it.")
        for name, value in inputs.items():
            if signature.accepts(name):
                try:
                    signature.converted(name, value)
                except UsageError as error:
                    yield Problem(_cell(item, name, plan), str(error))
            elif name not in unknown:
                unknown.add(name)
                yield Problem(_cell(item, name, plan), _not_taken(name, signature))


def _not_taken(name: str, signature: Signature) -> str:
    hint = did_you_mean(name, signature.names)
    if signature.template:
        advice = hint or " Add it to --body."
        return f"the request body has no {{{{input.{name}}}}}, so this would not be sent.{advice}"
    takes = ", ".join(sorted(signature.names)) or "nothing else"
    return f"the task has no parameter {name!r}.{hint or f' Besides the question, it takes: {takes}.'}"


def _cell(item: Item, name: str, plan: Plan) -> str:
    """The address of the cell that holds the input `name`, or the case's label if it has no row."""
    check = next((c for c in item.record.checks if c.row is not None and not c.is_global), None)
    if check is None:
        return repr(item.record.label(60))
    table = plan.tables[check.table]
    column = next((at for at, header in enumerate(table.header) if input_name(header) == name), None)
    return place(table.path, table.tab, check.row, column)
