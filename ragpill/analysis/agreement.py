"""Measures how far a run's verdicts agree with those of the experts."""

from dataclasses import dataclass

from ragpill.common.plain import shorten
from ragpill.results.reviews import reviewed_results
from ragpill.results.run_results import RunResults
from ragpill.results.summary import format_rate


@dataclass
class EvaluatorAgreement:
    """Counts how often one kind of check agreed with the expert.

    A false pass is a result that the check passed and the expert failed. A result that was an error or was
    skipped is `undecided`, and counts in no rate.
    """

    true_passes: int = 0
    true_fails: int = 0
    false_passes: int = 0
    false_fails: int = 0
    undecided: int = 0

    @property
    def reviewed(self) -> int:
        return self.true_passes + self.true_fails + self.false_passes + self.false_fails

    @property
    def accuracy(self) -> float | None:
        return (self.true_passes + self.true_fails) / self.reviewed if self.reviewed else None

    @property
    def kappa(self) -> float | None:
        """Cohen's kappa, or `None` if the check and the expert both gave the same verdict every time."""
        passed, failed = self.true_passes + self.false_passes, self.true_fails + self.false_fails
        spread = passed * (self.true_fails + self.false_passes) + failed * (
            self.true_passes + self.false_fails
        )
        return (
            2 * (self.true_passes * self.true_fails - self.false_passes * self.false_fails) / spread
            if spread
            else None
        )


@dataclass
class OverruledRow:
    """A row of the sheet on which the expert disagreed with the check at least once."""

    place: str
    question: str
    test_type: str
    check: str
    overruled: int = 0
    reviewed: int = 0
    comment: str = ""


class Agreement:
    """Compares a run's verdicts with the experts' reviews.

    A review counts if it is about the same answer to the same question, even if it was given on another run.
    """

    def __init__(self, run: RunResults) -> None:
        self.run = run
        self.mlflow_error: str | None = None
        self.by_evaluator: dict[str, EvaluatorAgreement] = {}
        rows: dict[object, OverruledRow] = {}
        for result, review in reviewed_results(run):
            # A review applies to every attempt with the same answer, but it must be counted only once.
            if review.passes is None or review.attempt != result.reply.attempt:
                continue
            check, outcome = result.check, result.verdict.outcome
            counts = self.by_evaluator.setdefault(check.test_type, EvaluatorAgreement())
            if outcome not in ("passed", "failed"):
                counts.undecided += 1
                continue
            agrees = review.passes == (outcome == "passed")
            kind = f"{'true' if agrees else 'false'}_{'passes' if outcome == 'passed' else 'fails'}"
            setattr(counts, kind, getattr(counts, kind) + 1)
            question = "*" if check.is_global else result.case.label()
            key = (question, check.row, check.check_id)
            row = rows.get(key) or rows.setdefault(
                key, OverruledRow(run.place(check), question, check.test_type, check.check)
            )
            row.reviewed += 1
            if not agrees:
                row.overruled, row.comment = row.overruled + 1, row.comment or review.comment
        self.overruled = sorted(
            (row for row in rows.values() if row.overruled), key=lambda row: -row.overruled
        )

    def __str__(self) -> str:
        lines = [f"Agreement with the experts, run {self.run.name!r} ({self.run.run_id}):"]
        for name, counts in self.by_evaluator.items():
            accuracy = format_rate(counts.true_passes + counts.true_fails, counts.reviewed)
            kappa = "n/a" if counts.kappa is None else f"{counts.kappa:.3f}"
            lines.append(
                f"  {name}: accuracy {accuracy}, kappa {kappa}, false passes {counts.false_passes}, "
                f"false fails {counts.false_fails}"
                + (f", without a verdict {counts.undecided}" if counts.undecided else "")
            )
        lines += ["Overruled most:"] if self.overruled else []
        for row in self.overruled[:10]:
            comment = f"  ({shorten(row.comment)})" if row.comment else ""
            lines.append(
                f"  {row.overruled} of {row.reviewed}  {row.place}  "
                f"{shorten(row.question, 50)}  {row.test_type} "
                f" {shorten(row.check)}{comment}"
            )
        return "\n".join(lines)

    __repr__ = __str__
