"""What a notebook shows for a run or a comparison."""

from ragpill.comparison.comparison import Comparison
from ragpill.reports.html import templates
from ragpill.results.run import Run


def run_html(run: Run) -> str:
    return templates().get_template("notebook.html").render(run=run, comparison=None)


def comparison_html(comparison: Comparison) -> str:
    return templates().get_template("notebook.html").render(run=None, comparison=comparison)
