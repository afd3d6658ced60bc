"""Why a check that wanted something in the answer failed. docs/reference/causes.md has the rules."""

from collections.abc import Sequence
from typing import NamedTuple

from ragpill.base import BaseEvaluator
from ragpill.base.context import Context
from ragpill.base.metadata import gold_sources_of
from ragpill.common.plain import to_text
from ragpill.evaluators.built_in import quoted, reading_of
from ragpill.evaluators.causes.presence import Presence, is_only_a_name
from ragpill.evaluators.causes.wanted import look_for_wanted
from ragpill.evaluators.declines import Declines
from ragpill.evaluators.ranking import RankedDocuments
from ragpill.reading import reading_of_source
from ragpill.reading.declining import declining_in
from ragpill.reading.foreign_refusals import declines_in_another_language
from ragpill.results.answers import Source
from ragpill.results.emptiness import is_hollow, why_no_answer
from ragpill.results.records import Cause


class Diagnosis(NamedTuple):
    cause: Cause
    reason: str


def diagnose(check: BaseEvaluator, ctx: Context, sources: list[Source], is_global: bool) -> Diagnosis:
    """The cause of one failed check for which `wants_something` holds."""
    presence = _presence(check, ctx, sources)
    is_for_any_question = is_global and not (check.needs_reference or isinstance(check, Declines))
    if presence is Presence.NOT_CONTENT or (is_for_any_question and presence is not Presence.FOUND):
        return Diagnosis("unknown", "what this check wants need not come from a source")
    if ctx.history and not sources:
        return Diagnosis("unknown", "the app may have relied on the sources of an earlier turn")
    gold = gold_sources_of(ctx.case_metadata)
    found = _by_gold(RankedDocuments.of(gold, sources), presence) if gold else _by_text(presence)
    return _by_answer(found.reason, check, ctx) if found.cause == "generation" else found


def of_alternatives(found: Sequence[Diagnosis]) -> Diagnosis:
    """The cause for an `any_of`.

    One alternative was enough, so retrieval is to blame only if it is for all.
    """
    return min(found, key=lambda each: ("refusal", "generation", "unknown", "retrieval").index(each.cause))


def _presence(check: BaseEvaluator, ctx: Context, sources: list[Source]) -> Presence:
    presence = look_for_wanted(check, ctx, [reading_of_source(source.text) for source in sources])
    if presence is not Presence.MISSING:
        return presence
    if any(is_only_a_name(source.text) for source in sources):
        return Presence.NOT_SOUGHT
    others = [call.result for call in ctx.evidence.recorded_tool_calls or ()]
    others += [turn["content"] for turn in ctx.history]
    texts = [reading_of_source(to_text(other)) for other in others if other]
    is_elsewhere = texts and look_for_wanted(check, ctx, texts) is Presence.FOUND
    return Presence.DOUBTFUL if is_elsewhere else Presence.MISSING


def _by_text(presence: Presence) -> Diagnosis:
    if presence is Presence.FOUND:
        return Diagnosis("generation", "the sources have what was wanted")
    if presence is Presence.MISSING:
        return Diagnosis("retrieval", "no source has what was wanted")
    if presence is Presence.DOUBTFUL:
        return Diagnosis("unknown", "the app may have had what was wanted, in part or in another form")
    return Diagnosis(
        "unknown", "what was wanted cannot be looked for in the sources, and there are no gold_sources"
    )


def _by_gold(ranked: RankedDocuments, presence: Presence) -> Diagnosis:
    if not ranked.missing:
        if presence is Presence.NOT_SOUGHT:
            return Diagnosis("generation", "the gold sources were retrieved")
        if presence is Presence.MISSING:
            return Diagnosis(
                "retrieval", "the gold sources were retrieved, but no passage with what was wanted"
            )
        return _by_text(presence)
    if ranked.has_nameless:
        if presence is Presence.FOUND:
            return _by_text(presence)
        return Diagnosis("unknown", "a source has no name in its metadata, so it may be a gold source")
    lack = f"{quoted(', '.join(ranked.missing))} was not retrieved"
    if ranked.gold_ranks and presence is not Presence.MISSING:
        return Diagnosis("unknown", f"{lack}, but the other gold sources may have been enough")
    return Diagnosis(
        "retrieval", lack + ", though another source has what was wanted" * (presence is Presence.FOUND)
    )


def _by_answer(had: str, check: BaseEvaluator, ctx: Context) -> Diagnosis:
    """The cause where the app had what it needed. `had` is the evidence for that."""
    if why_no_answer(ctx.reply) or is_hollow(ctx.reply.output):
        return Diagnosis("unknown", f"{had}, but the answer is empty")
    declining = declining_in(reading_of(ctx).standing.folded.text)
    if ctx.reply.cut_off:
        return Diagnosis("unknown", f"{had}, but the answer was cut off")
    is_certain = isinstance(check, Declines) or (declining and declining.is_all)
    declines = "yes" if is_certain else declines_in_another_language(reading_of(ctx), to_text(ctx.question))
    if declines == "yes":
        return Diagnosis("refusal", f"{had}, and the app declined")
    if declines == "unclear":
        return Diagnosis(
            "unknown", f"{had}, but the answer may be a refusal in a language other than English"
        )
    return Diagnosis("generation", had)
