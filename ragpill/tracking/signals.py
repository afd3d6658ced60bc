"""What passes between the caller and an upload."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

Report = Callable[..., None]


@dataclass
class Signals:
    finish: threading.Event = field(default_factory=threading.Event)
    hurry: threading.Event = field(default_factory=threading.Event)
    # The metrics and the results table. The caller sends them along with `finish`, since it has the whole
    # run.
    totals: dict[str, Any] = field(default_factory=dict)
