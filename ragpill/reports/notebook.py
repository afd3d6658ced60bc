"""What a notebook shows for a run or a comparison."""

from ragpill.analysis.differences import Differences
from ragpill.reports.html import templates
from ragpill.results.run_results import RunResults


def run_html(run: RunResults) -> str:
    return templates().get_template("notebook.html").render(run=run, comparison=None)


def comparison_html(comparison: Differences) -> str:
    return templates().get_template("notebook.html").render(run=None, comparison=comparison)
