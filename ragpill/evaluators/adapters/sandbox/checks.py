"""Makes an evaluator of a `perform_eval` file, without running any of it in this process."""

from pathlib import Path
from typing import Any

from ragpill.common.plain import digest, to_plain
from ragpill.errors import RagpillError, UsageError, describe_error
from ragpill.evaluators.adapters.functions import RecordFunction
from ragpill.evaluators.adapters.langsmith import langsmith_evaluator
from ragpill.evaluators.adapters.sandbox import is_script
from ragpill.evaluators.adapters.sandbox.pool import Pool


def sandboxed_evaluator(path: Path) -> RecordFunction:
    """Loads the file in a first worker, so that a file that cannot run is refused before the run starts."""
    try:
        source = _read(path)
        pool = Pool(path.name, source)
        description = pool.start()
    except (RagpillError, OSError, UnicodeError) as error:
        raise UsageError(f"cannot load {path}: {describe_error(error)}") from None

    def perform_eval(run: dict[str, Any], example: dict[str, Any]) -> Any:
        return pool.call(to_plain([run, example]))

    perform_eval.__doc__ = description or "A LangSmith code evaluator, in a sandbox."
    return langsmith_evaluator(perform_eval, path.stem, version=digest(source))


def _read(path: Path) -> str:
    if path.suffix != ".py" and not is_script(path):
        raise UsageError("a sandbox takes a .py, .ts or .js file that defines perform_eval.")
    if not path.is_file():
        raise UsageError("there is no such file")
    return path.read_text(encoding="utf-8-sig")
