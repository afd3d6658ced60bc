"""`Declines`: whether the app says that it does not know, or cannot help."""

from pydantic_evals.evaluators import EvaluationReason

from ragpill.base.context import AnyContext, as_context
from ragpill.common.plain import to_text
from ragpill.errors import RagpillError
from ragpill.evaluators.built_in import quoted, reading_of
from ragpill.evaluators.judged import RulesThenJudge
from ragpill.reading import Reading
from ragpill.reading.declining import declining_in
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
        if self.has_judge and (found or not is_english):
            return await self.ask_judge(ctx, _RUBRIC)
        if not (found or is_english):
            raise RagpillError(
                "this does not look like English, so Declines needs a judge. Set RAGPILL_JUDGE_MODEL"
            )
        but = f"says {quoted(found.words)}, but also answers" if found else "does not decline"
        return EvaluationReason(False, f"by rule: the app {but}")


def _is_english(answer: Reading, question: str) -> bool:
    """A short answer, such as "No sé", does not show its language, so the question's language counts too."""
    is_short = len(answer.shown.text.split(maxsplit=8)) < 8
    language = answer.lexicon.language
    asked_in = language_of_question(question) if is_short or language is None else None
    return {language, asked_in} <= {"en", None}
