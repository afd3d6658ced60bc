"""`Correct`: whether the answer gives the reference's answer."""

from pydantic_evals.evaluators import EvaluationReason

from ragpill.base.context import AnyContext, as_context
from ragpill.common.plain import to_text
from ragpill.errors import RagpillError, UsageError
from ragpill.evaluators.built_in import alternatives_in, given_or_reference, quoted, reading_of
from ragpill.evaluators.correct.rules import match_answer
from ragpill.evaluators.judged import RulesThenJudge
from ragpill.reading.words import count_words

MOST_WORDS = 12
_RUBRIC = (
    "The answer gives the same answer to the question as the reference answer does, in any words, and "
    "stands by it. "
    "Where the reference lists alternatives between | signs, one of them is enough."
)


class Correct(RulesThenJudge):
    """The answer gives the reference's answer, or this one. Put `|` between alternatives."""

    value: str | int | float | None = None
    any: list[str] | None = None

    example = "30 days | one month"
    when_unwanted = "but that answer is wrong"

    def __post_init__(self) -> None:
        if self.value is not None and self.any is not None:
            raise UsageError("give only one of 'value' and 'any'.")
        if not self.needs_reference and not alternatives_in(self._given):
            raise UsageError("the answer to look for is empty.")

    @property
    def _given(self) -> object:
        return self.value if self.any is None else self.any

    @property
    def needs_reference(self) -> bool:
        return self._given is None

    @property
    def reads_reference(self) -> bool:
        return self.needs_reference

    def prepare_for(self, reference: object) -> None:
        references = alternatives_in(reference if self.needs_reference else self._given)
        if references and not self.has_judge and not any(map(_is_short, references)):
            raise UsageError(
                f"{quoted(references[0])} has more than {MOST_WORDS} words, so Correct needs a judge for it. "
                "Set RAGPILL_JUDGE_MODEL, or put the short answer in the row's check cell."
            )

    async def run(self, ctx: AnyContext) -> EvaluationReason:
        context, given = as_context(ctx), given_or_reference(self._given, ctx)
        if not (references := alternatives_in(given)):
            raise UsageError("the reference is empty")
        self.prepare_for(given)
        short = list(filter(_is_short, references))
        match = match_answer(reading_of(ctx).standing, to_text(context.question), short) if short else None
        is_settled = match and match.is_sure and (match.holds or len(short) == len(references))
        if match is None or (self.has_judge and not is_settled):
            return await self.ask_judge(ctx, _RUBRIC, " | ".join(references))
        if match.is_close and not self.expectation(context.case_metadata, self.metadata.is_global):
            raise RagpillError(f"without a judge it is not clear that this is another answer: {match.reason}")
        return EvaluationReason(match.holds, f"by rule: {match.reason}")


def _is_short(reference: str) -> bool:
    return count_words(reference) <= MOST_WORDS
