"""Writes `.html`: one file that needs no network. It holds the results as data, and draws a few at a time."""

from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from ragpill.analysis.differences import KINDS, Differences
from ragpill.common.plain import shorten
from ragpill.reports import counts, diagnosis, wording
from ragpill.reports.analyses import shown_analyses
from ragpill.reports.excerpts import first_faults
from ragpill.reports.page_cards import comparison_cards, run_cards
from ragpill.reports.page_data import MOST_RENDERED, PageData
from ragpill.results.groups import weakest_first
from ragpill.results.run_results import RunResults
from ragpill.results.summary import WORST_FIRST

_OUTCOMES: dict[str, str] = {outcome: outcome.title() for outcome in WORST_FIRST}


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
        "MOST_RENDERED": MOST_RENDERED,
        "first_faults": first_faults,
        "shorten": shorten,
        "shown_analyses": shown_analyses,
    }
    environment.filters["date"] = wording.date_text
    return environment


def write_run(run: RunResults, comparison: Differences | None, path: Path) -> None:
    data = PageData(run)
    if comparison:
        data.cards += comparison_cards(comparison, with_unchanged=True)
        script = data.as_script(KINDS | _OUTCOMES)
        _render("comparison.html", path, comparison=comparison, run=run, data=script)
    else:
        data.cards += run_cards(run)
        _render("run.html", path, run=run, tallies=weakest_first(run), data=data.as_script(_OUTCOMES))


def write_comparison(comparison: Differences, path: Path) -> None:
    data = PageData(comparison.new)
    data.cards += comparison_cards(comparison, with_unchanged=False)
    _render("comparison.html", path, comparison=comparison, run=None, data=data.as_script(KINDS))


def _render(template: str, path: Path, **values: Any) -> None:
    path.write_text(templates().get_template(template).render(values), encoding="utf-8")
