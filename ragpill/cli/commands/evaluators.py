"""`ragpill evaluators`, `try` and `score`."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ragpill.cli import arguments as shared
from ragpill.cli.app import ExitCode, app, shown
from ragpill.cli.finishing import finish_run, start_mlflow
from ragpill.csv.sheet_options import SheetOptions
from ragpill.errors import UsageError
from ragpill.running.run_options import RunOptions

if TYPE_CHECKING:
    from ragpill.evaluators.registry import Registry

with_evaluators = shared.taking("given", SheetOptions, "evaluators", "sandboxed")


def _registry(given: SheetOptions) -> "Registry":
    from ragpill.evaluators.registry import Registry

    return Registry(modules=given.get("evaluators") or (), sandboxed=given.get("sandboxed") or ())


@app.command("evaluators")
@with_evaluators
def list_evaluators(
    pack: Annotated[str | None, typer.Option(help="Only this pack's.")] = None,
    *,
    given: SheetOptions,
) -> None:
    """List what test_type can name."""
    registry = _registry(given)
    entries = [e for e in registry.entries() if pack in (None, e.pack) or e.name.startswith(f"{pack}/")]
    if not entries:
        packs = ", ".join(sorted({entry.pack for entry in registry.entries()}))
        raise UsageError(
            registry.broken_packs.get(pack or "", f"there is no pack {pack!r}. The packs are: {packs}.")
        )
    for entry in entries:
        print(" ".join(filter(None, [entry.name, entry.version, f"({entry.pack})"])))
        facts = {
            "parameters": ", ".join(entry.parameters),
            "requires": ", ".join(entry.requires),
            "example": entry.factory.example,
        }
        for line in filter(
            None, [entry.description, *(text and f"{name}: {text}" for name, text in facts.items())]
        ):
            print(f"    {line}")
    for reason in registry.broken_packs.values():
        typer.echo(f"warning: {reason}", err=True)
    if clashes := registry.clashes():
        raise UsageError(" ".join(clashes))


@app.command("try")
@with_evaluators
def try_evaluator(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A test_type.")],
    answer: Annotated[str, typer.Option(help="The answer to check.")],
    check: Annotated[str, typer.Option(help="As in a sheet's check cell.")] = "",
    source: Annotated[list[str] | None, typer.Option(help="A retrieved text.")] = None,
    question: Annotated[str, typer.Option(help="What was asked.")] = "",
    reference: Annotated[str | None, typer.Option(help="A reference answer.")] = None,
    expected: Annotated[
        Literal["true", "false"], typer.Option(case_sensitive=False, help="true or false.")
    ] = "true",
    *,
    given: SheetOptions,
) -> None:
    """Apply one check to one answer."""
    from pydantic_evals import Case

    from ragpill.evaluators.registry import CheckDescription
    from ragpill.judge import Judge, JudgeSettings
    from ragpill.results.answers import Answer
    from ragpill.results.summary import worst_outcome
    from ragpill.running.trying import try_out

    evaluator = _registry(given).build(CheckDescription(name, check, expected == "true"))
    trial = evaluator, Case(inputs=question, expected_output=reference), Answer(answer, source)
    [verdicts] = try_out([trial], Judge(JudgeSettings()))
    for verdict in verdicts:
        words = [verdict.name, verdict.outcome, str(verdict.value) if verdict.outcome == "measured" else ""]
        print(shown(f"{' '.join(filter(None, words))}: {verdict.reason}".removesuffix(": ")))
    raise typer.Exit(ExitCode.GATE_FAILED if worst_outcome(verdicts) in ("failed", "error") else ExitCode.OK)


@app.command()
@with_evaluators
@shared.taking(
    "options",
    RunOptions,
    "name",
    "prices",
    "min_pass_rate",
    "baseline",
    "concurrency",
    "timeout",
    "cache",
    "mlflow",
    "traces",
)
def score(
    data: Annotated[
        str, typer.Argument(metavar="FILE", help="JSONL, CSV or a workbook of recorded answers.")
    ],
    evaluator: Annotated[
        list[str] | None,
        typer.Option(
            "--evaluator",
            "-e",
            metavar="NAME[=CHECK]",
            help="Without any, all that --evaluators and --sandboxed define.",
        ),
    ] = None,
    *,
    given: SheetOptions,
    column: Annotated[
        list[str] | None, typer.Option(metavar="ROLE=HEADER", help="Such as output=response.")
    ] = None,
    options: RunOptions,
    out: shared.OutOption = None,
) -> None:
    """Check recorded answers, with no sheet and no app."""
    start_mlflow(options)
    from ragpill.api.scoring import prepare_scoring
    from ragpill.evaluators.registry import CheckDescription

    registry, files = (
        _registry(given),
        [*(given.get("evaluators") or ()), *(given.get("sandboxed") or ())],
    )
    specs = evaluator or [entry.name for entry in registry.entries() if entry.pack in files]
    chosen = [registry.build(CheckDescription(*spec.partition("=")[::2])) for spec in specs]
    execution = prepare_scoring(data, chosen, shared.pairs("--column", column), options)
    finish_run(execution, out)
