"""`.html`: one file that needs no network. Results travel as data, and the page draws a few at a time."""

import datetime
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import msgspec
from markupsafe import Markup

from ragpill.analysis.differences import KINDS, Change, Differences
from ragpill.common.plain import shorten, to_text
from ragpill.reports import counts, diagnosis, wording
from ragpill.reports.analyses import shown_analyses
from ragpill.results.groups import grouping_attributes, groups_of, weakest_first
from ragpill.results.records import Reply
from ragpill.results.run_results import Result, RunResults
from ragpill.results.summary import WORST_FIRST, worst_outcome

_LONGEST_SOURCE = 5000


@cache
def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("ragpill.reports"),
        autoescape=True,
        trim_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.globals |= {
        "wording": wording,
        "diagnosis": diagnosis,
        "counts": counts,
        "KINDS": KINDS,
        "shorten": shorten,
        "shown_analyses": shown_analyses,
    }
    environment.filters["date"] = lambda time: datetime.datetime.fromtimestamp(time).strftime(
        "%Y-%m-%d %H:%M"
    )
    return environment


class PageData:
    """Each text is stored once, and referred to by its number."""

    def __init__(self, run: RunResults) -> None:
        self._numbers: dict[str, int] = {}
        self._attributes = grouping_attributes(
            check for case in run.planned.values() for check in case.checks
        )
        self.cards: list[dict[str, Any]] = []

    def text(self, text: str) -> int:
        return self._numbers.setdefault(text, len(self._numbers))

    def side(self, run: RunResults, title: str, results: list[Result]) -> dict[str, Any]:
        reply = results[0].reply
        worst_first = sorted(results, key=lambda result: WORST_FIRST.index(result.verdict.outcome))
        answer = f"({reply.error})" if reply.error else results[0].answer
        return {
            "title": title,
            "answer": self.text(answer),
            "checks": [self._check(run, r) for r in worst_first],
            "reasoning": [self.text(reply.reasoning)] if reply.reasoning else [],
            **self._evidence(reply),
        }

    def _check(self, run: RunResults, result: Result) -> list[Any]:
        verdict, check = result.verdict, result.check
        reason = f"{verdict.value} {verdict.reason}" if verdict.outcome == "measured" else verdict.reason
        wanted = check.check if check.expected else f"not: {check.check}".removesuffix(": ")
        return [
            verdict.outcome,
            wording.check_label(run, result),
            self.text(shorten(wanted, 300)),
            self.text(reason),
            *([verdict.cause, self.text(verdict.cause_reason)] if verdict.cause else []),
        ]

    def _evidence(self, reply: Reply) -> dict[str, Any]:
        sources = (reply.evidence and reply.evidence.recorded_sources) or []
        calls = (reply.evidence and reply.evidence.recorded_tool_calls) or []
        return {
            "sources": [
                [
                    self.text(shorten(", ".join(f"{k}: {to_text(v)}" for k, v in s.metadata.items()), 200)),
                    self.text(s.text[:_LONGEST_SOURCE] + "…" * (len(s.text) > _LONGEST_SOURCE)),
                ]
                for s in sources
            ],
            "tools": [self.text(shorten(f"{call.name} {to_text(call.arguments)}", 500)) for call in calls],
        }

    def add(self, kind: str, results: list[Result], note: str, sides: list[dict[str, Any]]) -> None:
        groups = {str(group) for result in results for group in groups_of(result.check, self._attributes)}
        question = self.text(results[0].case.label())
        self.cards.append(
            {"kind": kind, "question": question, "note": note, "groups": sorted(groups), "sides": sides}
        )

    def as_script(self, kinds: dict[str, str]) -> Markup:
        order = list(kinds)
        self.cards.sort(key=lambda card: order.index(card["kind"]))
        data = msgspec.json.encode({"kinds": kinds, "texts": list(self._numbers), "cards": self.cards})
        return Markup(data.replace(b"<", b"\\u003c").decode())  # nothing in it can close its script element


def write_run(run: RunResults, comparison: Differences | None, path: Path) -> None:
    if comparison:
        return write_comparison(comparison, path)
    data = PageData(run)
    for case in run.planned.values():
        for grading in run.graded_attempts(case):
            if results := run.results_of(case, grading):
                attempts = wording.attempts_text(run, case)
                note = attempts and f"Attempt {grading.attempt + 1}; {attempts}"
                data.add(worst_outcome(grading.verdicts), results, note, [data.side(run, "", results)])
    _render(
        "run.html",
        path,
        run=run,
        tallies=weakest_first(run),
        data=data.as_script({kind: kind.title() for kind in WORST_FIRST}),
    )


def write_comparison(comparison: Differences, path: Path) -> None:
    data = PageData(comparison.new)
    for kind, changes in comparison.changes.items():
        # One card for the checks that changed on the same two answers.
        together: dict[object, list[Change]] = {}
        for change in changes:
            together.setdefault(
                tuple(side and id(side.shown.reply) for side in (change.base, change.new)), []
            ).append(change)
        for group in together.values():
            before, now = [c.base.shown for c in group if c.base], [c.new.shown for c in group if c.new]
            sides = [
                data.side(run, f"{title}: {run.name}", results)
                for title, run, results in (("Before", comparison.base, before), ("Now", comparison.new, now))
                if results
            ]
            data.add(kind, now or before, " · ".join(dict.fromkeys(map(wording.cause_text, group))), sides)
    _render("comparison.html", path, comparison=comparison, data=data.as_script(KINDS))


def _render(template: str, path: Path, **values: Any) -> None:
    path.write_text(templates().get_template(template).render(values), encoding="utf-8")
