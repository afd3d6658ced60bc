"""The names that a sheet's `test_type` can have: built-ins, users' files, and installed packs."""

import inspect
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import msgspec

from ragpill import evaluators
from ragpill.base import BaseEvaluator
from ragpill.base.parameters import as_meant
from ragpill.common.importing import import_user_module
from ragpill.errors import UsageError, describe_error, did_you_mean
from ragpill.evaluators.adapters.function_adapter import FunctionAdapter
from ragpill.evaluators.adapters.langsmith import langsmith_evaluator
from ragpill.evaluators.adapters.sandbox import is_script
from ragpill.evaluators.adapters.wasm import is_plugin
from ragpill.evaluators.any_of import AnyOf

ENTRY_POINT_GROUP = "ragpill.evaluators"
BUILT_IN = "ragpill"

# A class, or a decorated function. Both have `from_csv_line`.
Factory = type[BaseEvaluator] | FunctionAdapter


_ARGUMENT_CLASH = re.compile(r"from_csv_line\(\) got multiple values for (?:keyword )?argument '(.*)'")


class UnknownEvaluator(UsageError):
    pass


class BadCheck(UsageError):
    """A check cannot be built. `attribute` names the extra column at fault, unless `check` is to blame."""

    def __init__(self, message: str, attribute: str | None = None) -> None:
        super().__init__(message)
        self.attribute = attribute


class CheckDescription(msgspec.Struct, omit_defaults=True, gc=False):
    """All that a sheet's row says about its check, as plain data. `Registry.build` makes the check."""

    test_type: str
    check: str = ""
    expected: bool | None = None
    tags: set[str] = set()
    attributes: dict[str, str] = {}
    weight: float | None = None


class Registration(NamedTuple):
    name: str
    factory: Factory
    pack: str

    @property
    def description(self) -> str:
        return " ".join(inspect.cleandoc(self.factory.__doc__ or "").partition("\n\n")[0].split())

    @property
    def version(self) -> str | None:
        return getattr(self.factory, "version", None)

    @property
    def parameters(self) -> list[str]:
        """Each with its type."""
        return [
            f"{name}: "
            f"{inspect.formatannotation(parameter.annotation)}{' (required)' if parameter.required else ''}"
            for name, parameter in self.factory.parameters().items()
            if not parameter.json_only
        ]

    @property
    def requires(self) -> list[str]:
        return sorted(getattr(self.factory, "requires", ()))


def name_key(name: str) -> str:
    """Case, spacing and a closing `Evaluator` make no difference."""
    key = re.sub(r"[\s_\-\u200b\ufeff]+", "", unicodedata.normalize("NFKC", name)).casefold()
    return key.removesuffix("evaluator") or key


def evaluators_in(source: Any) -> dict[str, Factory]:
    """What a module defines, or else the evaluators in a list or dict, by name."""
    if isinstance(source, Mapping):
        return dict(source)
    if isinstance(source, ModuleType):
        source = getattr(source, "__evaluators__", None) or _defined_in(source)
    found: dict[str, Factory] = {}
    for factory in source if isinstance(source, Iterable) else [source]:
        name = factory.name if isinstance(factory, FunctionAdapter) else factory.__name__
        if found.setdefault(name, factory) is not factory:
            raise UsageError(f"two evaluators are named {name!r}.")
    return found


def _loaded(name: str, *, is_trusted: bool) -> Any:
    if is_plugin(Path(name)):
        from ragpill.evaluators.adapters.wasm.plugins import plugin_evaluators

        return plugin_evaluators(Path(name))
    if is_script(Path(name)) or not is_trusted:
        from ragpill.evaluators.adapters.sandbox.checks import sandboxed_evaluator

        return [sandboxed_evaluator(Path(name))]
    return import_user_module(name)


def _files_to_confine(sandboxed: Iterable[str | Path], trusted: Iterable[Any]) -> list[str]:
    files = [sandboxed] if isinstance(sandboxed, str | Path) else list(sandboxed)
    for file in files:
        if not isinstance(file, str | Path):
            raise UsageError("sandboxed takes the paths of files, since imported code has already run.")
        if any(
            isinstance(each, str | Path) and Path(each).resolve() == Path(file).resolve() for each in trusted
        ):
            raise UsageError(f"{file} is given both as trusted and as sandboxed. Leave out one of the two.")
    return [*map(str, files)]


def _defined_in(module: ModuleType) -> list[Factory]:
    found: list[Factory] = []
    functions = set()
    for name, member in vars(module).items():
        if name.startswith("_"):
            continue
        if isinstance(member, FunctionAdapter) and member.function not in functions:  # not its bound copies
            functions.add(member.function)
            found.append(member)
        elif inspect.isclass(member) and issubclass(member, BaseEvaluator):
            if not member.__module__.startswith("ragpill."):
                found.append(member)
        elif name == "perform_eval":
            found.append(langsmith_evaluator(member, Path(module.__file__ or module.__name__).stem))
    return found


default_evaluator_classes: dict[str, Factory] = evaluators_in(evaluators)


class Registry:
    """Finds evaluators by name. `classes` replaces the built-ins, and `modules` and `sandboxed` add to them.

    Installed packs are loaded only when a name is not among those.
    """

    def __init__(
        self,
        classes: Mapping[str, Factory] | None = None,
        modules: Iterable[Any] = (),
        sandboxed: Iterable[str | Path] = (),
    ) -> None:
        self.broken_packs: dict[str, str] = {}
        self._entries: dict[str, list[Registration]] = {}
        self._found: dict[str, Registration] = {}
        self._unknown_messages: dict[str, str] = {}
        if classes is None:
            self._add_pack(BUILT_IN, lambda: default_evaluator_classes)
        for name, factory in (classes or {}).items():
            if not hasattr(factory, "from_csv_line"):
                raise UsageError(
                    f"{name!r} must be a subclass of BaseEvaluator, or a function with @evaluator."
                )
            self._add(name, factory, "")
        modules = list(modules)
        confined = _files_to_confine(sandboxed, modules)
        for module in modules:
            self._add_module(module, is_trusted=True)
        for file in confined:
            self._add_module(file, is_trusted=False)

    def _add_module(self, module: Any, *, is_trusted: bool) -> None:
        pack = str(module) if isinstance(module, str | Path) else ""
        if not (
            defined := evaluators_in(
                _loaded(pack, is_trusted=is_trusted) if isinstance(module, str | Path) else module
            )
        ):
            raise UsageError(f"{module} defines no BaseEvaluator class, @evaluator function or perform_eval.")
        for name, factory in defined.items():
            self._add(name, factory, pack)
            _only(self._entries[name_key(name)])

    def _add(self, name: str, factory: Factory, pack: str) -> None:
        entries = self._entries.setdefault(name_key(name), [])
        if all(entry.factory is not factory for entry in entries):
            entries.append(Registration(name, factory, pack))

    def _add_pack(self, pack: str, load: Callable[[], Any]) -> None:
        try:
            for name, factory in evaluators_in(load()).items():
                self._add(name, factory, pack)
        except (Exception, SystemExit) as error:
            self.broken_packs[pack] = f"the pack {pack!r} is broken: {describe_error(error)}"

    @cached_property
    def _with_packs(self) -> dict[str, list[Registration]]:
        for point in entry_points(group=ENTRY_POINT_GROUP):
            self._add_pack(point.name, point.load)
        return self._entries

    def find(self, typed: str) -> Registration:
        if typed not in self._found:
            key = name_key(typed)
            entries = self._entries.get(key) or self._with_packs.get(key)
            if not entries:
                if typed not in self._unknown_messages:
                    self._unknown_messages[typed] = self._unknown(typed)
                raise UnknownEvaluator(self._unknown_messages[typed])
            exact = [entry for entry in entries if entry.name == typed]
            self._found[typed] = _only(exact if len(exact) == 1 else entries)
        return self._found[typed]

    def build(self, description: CheckDescription) -> BaseEvaluator:
        """The check that a description stands for. Raises `UsageError` if it stands for none."""
        name, factory, _ = self.find(description.test_type)
        expected, tags, attributes = description.expected, {*description.tags}, description.attributes
        check = as_meant(description.check)
        try:
            if factory is AnyOf:
                members = [self.build(CheckDescription(*member)) for member in AnyOf.read_members(check)]
                evaluator: BaseEvaluator = AnyOf(members=members, expected=expected)
            else:
                evaluator = factory.from_csv_line(expected, tags, check, **attributes)
        except Exception as error:
            message = f"{name}: {describe_error(error)}"
            if (clash := _ARGUMENT_CLASH.search(message)) and clash[1] in attributes:
                message = f"{name} cannot take a column named {clash[1]!r}. Rename the column."
                raise BadCheck(message, clash[1]) from None
            raise BadCheck(message) from None
        if not isinstance(evaluator, BaseEvaluator):
            raise BadCheck(f"{name}.from_csv_line must end with `return cls(...)`.")
        # The description holds even if a custom `from_csv_line` forgot to pass part of it on.
        if evaluator.expected is None:
            evaluator.expected = expected
        if evaluator.tags is not tags:
            evaluator.tags = {*evaluator.tags, *tags}
        if attributes and not evaluator.attributes:
            evaluator.attributes = {**attributes}
        if description.weight is not None:
            evaluator.weight = description.weight
        return evaluator

    def knows(self, typed: str) -> bool:
        return name_key(typed) in self._entries

    def _unknown(self, typed: str) -> str:
        names = {
            entries[0].name.removesuffix("Evaluator"): entries[0].name for entries in self._entries.values()
        }
        near = did_you_mean(typed.removesuffix("Evaluator"), names)
        for short, name in names.items():
            near = near.replace(repr(short), repr(name))
        broken = "".join(f" Note that {reason}." for reason in self.broken_packs.values())
        return f"unknown test_type {typed!r}.{near or ' `ragpill evaluators` lists them.'}{broken}"

    def entries(self) -> list[Registration]:
        """Everything, packs included. Names that clash appear once for each."""
        return [entry for entries in self._with_packs.values() for entry in entries]

    def clashes(self) -> list[str]:
        return [_clash(entries) for entries in self._with_packs.values() if len(entries) > 1]


def _clash(entries: list[Registration]) -> str:
    places = " and ".join(entry.pack or "evaluator_classes" for entry in entries)
    return f"the name {entries[0].name!r} is claimed by both {places}. Rename one."


def _only(entries: list[Registration]) -> Registration:
    if len(entries) > 1:
        raise UsageError(_clash(entries))
    return entries[0]
