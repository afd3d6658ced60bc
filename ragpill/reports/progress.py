"""Shows a progress bar in a terminal or a notebook, but not in a log."""

import os
import sys
from typing import Any, Self


class Progress:
    def __init__(self, label: str, total: int, *, quiet: bool = False) -> None:
        self._bar: Any = None
        in_notebook = type(sys.stdout).__module__.startswith("ipykernel")
        if not quiet and (in_notebook or (sys.stderr and sys.stderr.isatty() and not os.environ.get("CI"))):
            from tqdm import tqdm

            layout = "{desc} {bar:30} {n_fmt}/{total_fmt} [{elapsed}<{remaining}]"
            file = sys.stdout if in_notebook else sys.stderr  # A notebook would show stderr in red.
            self._bar = tqdm(
                desc=label,
                total=total,
                file=file,
                bar_format=layout,
                leave=False,
                miniters=0,
                mininterval=0.5,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def reach(self, done: int) -> None:
        if self._bar is not None:
            self._bar.update(max(0, min(done, self._bar.total) - self._bar.n))
