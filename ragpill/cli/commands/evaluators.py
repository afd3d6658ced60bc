"""`ragpill evaluators`, `try` and `score`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ragpill.cli import arguments as shared
from ragpill.cli.app import ExitCode, app
from ragpill.cli.finishing import finish_run, tracker_started_early
from ragpill.common.redaction import redact
from ragpill.errors import UsageError
from ragpill.running.run_options import RunOptions

if TYPE_CHECKING:
    from ragpill.base import BaseEvaluator
    from ragpill.evaluators.registry import Registry


@app.command("evaluators")
def list_evaluators(
    pack: Annotated[str | None, typer.Option(help="Only this pack's.")] = None,
    evaluators: shared.EvaluatorsOption = None,
) -> None:
    """List what test_type can name."""
    from ragpill.evaluators.registry import Registry

    registry = Registry(modules=evaluators or ())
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


def _build(registry: "Registry", name: str, check: str, expected: bool | None = None) -> "BaseEvaluator":
    from ragpill.base.parameters import as_meant
    from ragpill.errors import describe_error

    entry = registry.find(name)
    try:
        return entry.factory.from_csv_line(expected, set(), as_meant(check))
    except Exception as error:
        raise UsageError(f"{entry.name}: {describe_error(error)}") from None


@app.command("try")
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
    evaluators: shared.EvaluatorsOption = None,
) -> None:
    """Apply one check to one answer."""
    from pydantic_evals import Case

    from ragpill.evaluators.registry import Registry
    from ragpill.reports.wording import printable
    from ragpill.results.answers import Answer
    from ragpill.results.summary import worst_outcome
    from ragpill.running.trying import try_out

    evaluator = _build(Registry(modules=evaluators or ()), name, check, expected == "true")
    [verdicts] = try_out(
        [(evaluator, Case(inputs=question, expected_output=reference), Answer(answer, source))]
    )
    for verdict in verdicts:
        words = [verdict.name, verdict.outcome, str(verdict.value) if verdict.outcome == "measured" else ""]
        print(printable(redact(f"{' '.join(filter(None, words))}: {verdict.reason}".removesuffix(": "))))
    raise typer.Exit(ExitCode.GATE_FAILED if worst_outcome(verdicts) in ("failed", "error") else ExitCode.OK)


@app.command()
def score(
    data: Annotated[
        Path, typer.Argument(metavar="FILE", help="JSONL, CSV or a workbook of recorded answers.")
    ],
    evaluator: Annotated[
        list[str] | None,
        typer.Option(
            "--evaluator", "-e", metavar="NAME[=CHECK]", help="Without any, all that --evaluators defines."
        ),
    ] = None,
    evaluators: shared.EvaluatorsOption = None,
    column: Annotated[
        list[str] | None, typer.Option(metavar="ROLE=HEADER", help="Such as output=response.")
    ] = None,
    name: shared.NameOption = None,
    concurrency: shared.ConcurrencyOption = None,
    timeout: shared.TimeoutOption = None,
    min_pass_rate: shared.MinPassRateOption = None,
    baseline: shared.BaselineOption = None,
    no_cache: shared.NoCacheOption = False,
    no_mlflow: shared.NoMlflowOption = False,
    traces: shared.TracesOption = None,
    out: shared.OutOption = None,
) -> None:
    """Check recorded answers, with no sheet and no app."""
    with tracker_started_early(no_mlflow) as tracker:
        from ragpill.api.scoring import prepare_scoring
        from ragpill.evaluators.registry import Registry

        registry = Registry(modules=evaluators or ())
        specs = evaluator or [entry.name for entry in registry.entries() if entry.pack in (evaluators or ())]
        chosen = [_build(registry, *spec.partition("=")[::2]) for spec in specs]
        options: RunOptions = {"name": name, "concurrency": concurrency, "timeout": timeout, "traces": traces}
        options |= {"cache": False if no_cache else None, "mlflow": False if no_mlflow else None}
        execution = prepare_scoring(data, chosen, shared.pairs("--column", column), options)
        finish_run(execution, tracker, min_pass_rate, baseline, out)
