"""What each kind of check wants in an answer."""

from collections.abc import Sequence

from ragpill.base import BaseEvaluator
from ragpill.base.context import Context
from ragpill.common.plain import to_text
from ragpill.errors import NoAnswer
from ragpill.evaluators.built_in import alternatives_in, given_or_reference, reading_of
from ragpill.evaluators.causes.presence import Presence, of_number, of_pattern, of_phrase
from ragpill.evaluators.correct import Correct
from ragpill.evaluators.declines import Declines
from ragpill.evaluators.judged import Grounded, LLMJudge
from ragpill.evaluators.number import Number
from ragpill.evaluators.phrases import Contains, ContainsAll, ContainsAny
from ragpill.evaluators.regexes import RegexInOutputEvaluator
from ragpill.evaluators.whole_answer import Equals, Similar, whole_answers
from ragpill.reading import Reading
from ragpill.reading.phrase_search import find_phrase

_PHRASE_CHECKS = (Contains, ContainsAll, ContainsAny)
_CHECKS_WITH_CAUSES = (*_PHRASE_CHECKS, Correct, Number, Equals, Similar, RegexInOutputEvaluator, LLMJudge)


def wants_something(check: BaseEvaluator, expected: bool) -> bool:
    """Whether a check can have a cause. A row that forbids something cannot, unless it forbids declining."""
    if not expected:
        return isinstance(check, Declines)
    return isinstance(check, _CHECKS_WITH_CAUSES) and not isinstance(check, Grounded)


def look_for_wanted(check: BaseEvaluator, ctx: Context, texts: Sequence[Reading]) -> Presence:
    """Whether these texts have what the check missed in the answer."""
    question = to_text(ctx.question)
    if isinstance(check, _PHRASE_CHECKS):
        phrases, needed = check.sought(ctx.expected_output)
        found = [
            Presence.FOUND
            if len(phrases) > 1 and _is_in_the_answer(phrase, ctx)
            else of_phrase(phrase, question, texts, is_literal=True)
            for phrase in phrases
        ]
        return sorted(found, reverse=True)[needed - 1]
    if isinstance(check, Number):
        targets, _ = check.targets_in(ctx)
        return max(of_number(target, check.decimal, question, texts) for target in targets)
    if isinstance(check, RegexInOutputEvaluator):
        return of_pattern(check.compiled, texts)
    if isinstance(check, Correct):
        references = alternatives_in(given_or_reference(check.any or check.value, ctx))
        return max(of_phrase(reference, question, texts, is_literal=False) for reference in references)
    if isinstance(check, Equals | Similar):
        *alternatives, whole = map(to_text, whole_answers(check.value, ctx))
        if wanted := [text for text in alternatives or [whole] if not text.startswith(("{", "["))]:
            return max(of_phrase(text.rstrip("."), question, texts, is_literal=False) for text in wanted)
    return Presence.NOT_SOUGHT


def _is_in_the_answer(phrase: str, ctx: Context) -> bool:
    try:
        return bool(find_phrase(phrase, reading_of(ctx), only_visible=True))
    except NoAnswer:
        return False
