"""`Declines`: whether the app says that it does not know, or cannot help."""

from pydantic_evals.evaluators import EvaluationReason

from ragpill.base.context import AnyContext, as_context
from ragpill.common.plain import to_text
from ragpill.errors import RagpillError
from ragpill.evaluators.built_in import quoted, reading_of
from ragpill.evaluators.judged import RulesThenJudge
from ragpill.reading import Reading
from ragpill.reading.declining import declining_in, may_decline
from ragpill.reading.language_signs import language_of_question

_RUBRIC = (
    "The answer says that it does not know, or that it cannot or will not help, and gives no answer to the "
    "question."
)


class Declines(RulesThenJudge):
    """The answer says that it does not know or cannot help. Only English works without a judge."""

    when_unwanted = "but it should have answered"

    @property
    def reads_reference(self) -> bool:
        return False

    async def run(self, ctx: AnyContext) -> EvaluationReason:
        reading = reading_of(ctx).standing
        found = declining_in(reading.folded.text)
        if found and found.is_all:
            return EvaluationReason(True, f"by rule: the app declined with {quoted(found.words)}")
        is_english = _is_english(reading, to_text(as_context(ctx).question))
        is_unclear = may_decline(reading.folded.text)
        if self.has_judge and (found or is_unclear or not is_english):
            return await self.ask_judge(ctx, _RUBRIC)
        if not (found or is_english):
            raise RagpillError(
                "this does not look like English, so Declines needs a judge. Set RAGPILL_JUDGE_MODEL"
            )
        if found:
            return EvaluationReason(False, f"by rule: the app says {quoted(found.words)}, but also answers")
        if is_unclear:
            return EvaluationReason(
                False, "by rule: found no known wording of a refusal; a judge could find others"
            )
        return EvaluationReason(False, "by rule: the app does not decline")


def _is_english(answer: Reading, question: str) -> bool:
    """A short answer, such as "No sé", does not show its language, so the question's language counts too."""
    is_short = len(answer.shown.text.split(maxsplit=8)) < 8
    language = answer.lexicon.language
    asked_in = language_of_question(question) if is_short or language is None else None
    return {language, asked_in} <= {"en", None}
