"""Sets up a run's gate from its options."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ragpill.analysis.gates import Gate
from ragpill.api.runs import RunReference, load_baseline
from ragpill.errors import UsageError
from ragpill.results.records import Start
from ragpill.results.run_results import RunResults

if TYPE_CHECKING:  # Importing it loads the evaluators, which `ragpill compare` does not need.
    from ragpill.running.execution import Execution


def baseline_gate(reference: RunReference, start: Start) -> tuple[Gate, list[str]]:
    """Builds the baseline gate for the run that begins with `start`.

    It also returns the notes that tell the user why newer runs of that name were not chosen.
    """
    baseline, passed_over = load_baseline(reference, start, for_a_gate=True)
    gate = Gate(baseline=baseline)
    gate.require_a_fitting_baseline(start)
    chosen = [f"The baseline is run {baseline.run_id}. To use another, give its id."] if passed_over else []
    return gate, [*passed_over[:5], *chosen]


def set_up_gate(execution: "Execution") -> None:
    """Gives a run the gate that its `baseline` and `min_pass_rate` options ask for."""
    options: Mapping[str, Any] = execution.options
    gate = Gate()
    if options["baseline"]:
        gate, execution.notes = baseline_gate(options["baseline"], execution.start)
    if (given := options["min_pass_rate"]) is not None:
        gate.min_pass_rates = dict(given) if isinstance(given, Mapping) else {None: given}
    if not all(isinstance(share, int | float) and 0 <= share <= 1 for share in gate.min_pass_rates.values()):
        raise UsageError("min_pass_rate takes a share from 0 to 1, or a dict of them by tag.")
    if any(gate.min_pass_rates):
        items = execution.plan.items
        gate.require_tags({tag for item in items for check in item.record.checks for tag in check.tags})
    execution.gate_with(gate, gate.baseline.run_id if gate.baseline else None)


def baseline_of(execution: "Execution") -> RunResults | None:
    return execution.gate.baseline if isinstance(execution.gate, Gate) else None
