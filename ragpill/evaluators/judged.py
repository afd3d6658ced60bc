"""Checks that an LLM decides."""

from collections.abc import Mapping
from typing import ClassVar

from pydantic_evals.evaluators import EvaluationReason

from ragpill.base import BaseEvaluator
from ragpill.base.context import AnyContext, Context, as_context
from ragpill.base.parameters import Parameter
from ragpill.common.plain import to_text
from ragpill.errors import UsageError
from ragpill.evaluators.built_in import answer_of, sources_of
from ragpill.judge import Material, Ruling, current_judge

MAX_VOTES = 15


class JudgedCheck(BaseEvaluator):
    """The base of every check that asks the run's judge."""

    def prepare(self) -> None:
        super().prepare()
        current_judge().require()

    def prepare_for(self, reference: object) -> None:
        """A hook that runs before the app is first called, with the reference of each case of this check."""

    def get_evaluator_version(self) -> str | None:
        return current_judge().version


class RulesThenJudge(JudgedCheck):
    """A check that rules decide where they can. It asks the judge about the rest, if there is one."""

    # Raise this number with any change to the rules that can move a verdict, as with `BuiltInCheck.version`.
    rules_version: ClassVar[str] = "2"

    def prepare(self) -> None:
        if self.has_judge:
            super().prepare()

    @property
    def has_judge(self) -> bool:
        return current_judge().model_name is not None

    def get_evaluator_version(self) -> str | None:
        rules = f"rules {self.rules_version}"
        return f"{rules}, then {current_judge().version}" if self.has_judge else rules

    async def ask_judge(self, ctx: AnyContext, rubric: str, reference: str | None = None) -> EvaluationReason:
        context = as_context(ctx)
        material = Material(answer_of(ctx), context.asked, _earlier_turns(context), reference)
        [ruling] = await current_judge().rule(rubric, material, context.judge_usage)
        if not isinstance(ruling, Ruling):
            raise ruling
        return EvaluationReason(ruling.holds, f"by the judge: {ruling.reason}")


def _earlier_turns(context: Context) -> str | None:
    return "\n".join(f"{turn['role']}: {turn['content']}" for turn in context.history) or None


class LLMJudge(JudgedCheck):
    """An LLM finds this statement true of the answer. It also sees the question and any reference."""

    rubric: str
    votes: int = 1
    include_input: bool = True
    include_reference: bool = True
    include_sources: bool = False

    example = "The answer says that returns are free."
    when_unwanted = "but the rubric should not hold"

    def __post_init__(self) -> None:
        if not self.rubric.strip():
            raise UsageError("the rubric is empty.")
        if not (1 <= self.votes <= MAX_VOTES and self.votes % 2):
            raise UsageError(f"'votes' must be an odd number up to {MAX_VOTES}, so that there is no tie.")

    async def run(self, ctx: AnyContext) -> EvaluationReason:
        context = as_context(ctx)
        material = Material(
            answer=answer_of(ctx),
            question=context.asked if self.include_input else None,
            conversation=_earlier_turns(context) if self.include_input else None,
            reference=(to_text(ctx.expected_output) or None) if self.include_reference else None,
            sources=tuple(source.text for source in sources_of(ctx)) if self.include_sources else None,
        )
        votes = await current_judge().rule(self.rubric, material, context.judge_usage, self.votes)
        for side in (True, False):
            agreeing = [vote for vote in votes if isinstance(vote, Ruling) and vote.holds is side]
            if 2 * len(agreeing) > self.votes:
                tally = f" ({len(agreeing)} of {self.votes} votes)" if self.votes > 1 else ""
                return EvaluationReason(side, agreeing[0].reason + tally)
        raise next(vote for vote in votes if isinstance(vote, BaseException))


class Grounded(LLMJudge):
    """An LLM finds that the answer says nothing that the retrieved sources do not."""

    rubric: str = (
        "Every factual claim in the answer is stated in the sources or follows directly from them. "
        "Saying that it does not know is no claim."
    )
    include_reference: bool = False
    include_sources: bool = True

    example = ""

    @classmethod
    def parameters(cls) -> Mapping[str, Parameter]:
        return {name: super(Grounded, cls).parameters()[name] for name in ("votes", "include_input")}
