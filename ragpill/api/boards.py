"""The public `Board`, which `compare` and `sweep` return for several runs."""

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ragpill import reports
from ragpill.analysis.board import Ranking
from ragpill.reports.wording import counted
from ragpill.results.run_results import RunResults

if TYPE_CHECKING:
    import pandas as pd


class Board(Ranking):
    """Runs ranked on the checks that they share. `runs` has them in the order in which they were given."""

    @property
    def best(self) -> RunResults | None:
        """The run with the highest pass rate, or `None` where no run can fairly be called the best.

        Its lead may be chance. `table` says which runs are too close to it to tell apart.
        """
        return self.best_entry.run if self.best_entry else None

    @cached_property
    def table(self) -> "pd.DataFrame":
        """A row for each run, the best first."""
        import pandas as pd

        from ragpill.reports.board.tables import records

        return pd.DataFrame(records(self))

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write a report, and return its path.

        Args:
            path: The file. Its extension names the format: .json, .csv, .xlsx, .html, .md or .xml.
        """
        return reports.save_board(self, Path(path))

    def _repr_html_(self) -> str:
        from ragpill.reports.board.html import notebook_html

        return notebook_html(self)

    def __repr__(self) -> str:
        from ragpill.reports.board.sentences import headline

        return f"<Board of {counted(len(self.runs), 'run')}: {headline(self)}>"
