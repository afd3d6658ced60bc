"""Guards re-scoring against verdicts that change only because the answer was stored as JSON.

A check of the answer's type, for example, may pass on the app's object and fail on its stored form.
"""

from msgspec.structs import replace

from ragpill.evaluators.adapters.foreign import ForeignEvaluator
from ragpill.evaluators.any_of import leaves
from ragpill.evaluators.built_in import BuiltInCheck
from ragpill.evaluators.judged import JudgedCheck
from ragpill.results.records import Grading, Reply
from ragpill.running.plan import Item
from ragpill.running.tasks.stored import StoredAnswers

_DECIDED = ("passed", "failed")


def without_flips(grading: Grading, item: Item, reply: Reply, answers: StoredAnswers) -> None:
    """Turns a verdict into an error if the unchanged check gave the opposite on the app's own object."""
    was_an_object = bool(reply.output_type or reply.output_classes)
    if not was_an_object and reply.returned_in != "object":
        return
    saw_the_object = {
        check.check_id
        for evaluator, check in zip(item.evaluators, item.record.checks, strict=True)
        for leaf in leaves(evaluator)
        if isinstance(leaf, ForeignEvaluator)
        or (was_an_object and not isinstance(leaf, BuiltInCheck | JudgedCheck))
    }
    earlier = {(v.check_id, v.name): v.outcome for v in answers.standing_verdicts(item.record, reply.attempt)}
    for index, verdict in enumerate(grading.verdicts):
        before = earlier.get((verdict.check_id, verdict.name))
        if (
            verdict.check_id in saw_the_object
            and before in _DECIDED
            and verdict.outcome in _DECIDED
            and before != verdict.outcome
        ):
            reason = (
                f"this check {before} on the object that the app returned, and {verdict.outcome} on its "
                "stored JSON form. Ask the app again or, if you changed the check, give it a new version"
            )
            grading.verdicts[index] = replace(
                verdict, outcome="error", value=False, reason=reason, score=None, cause=None, cause_reason=""
            )
