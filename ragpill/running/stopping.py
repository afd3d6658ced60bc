"""Why a run ends before its last attempt: Ctrl-C, a fault, or an app that fails every time."""

import re
import signal
import time
from contextlib import AbstractContextManager
from types import FrameType

from ragpill.common.forks import handling
from ragpill.errors import StopRun

# After Ctrl-C, how long answers that are on their way may still arrive.
GRACE_SECONDS = 2
FIRST_ATTEMPTS = 20
_REQUEST_ID = re.compile(r"(?=[\w-]*\d)[\w-]{12,}")


class Stop:
    """Whether a run should end. Once it should, no new call is made."""

    def __init__(self) -> None:
        self.interrupted_at: float | None = None
        self.failure: BaseException | None = None

    @property
    def is_wanted(self) -> bool:
        return self.is_interrupted or self.failure is not None

    @property
    def is_interrupted(self) -> bool:
        return self.interrupted_at is not None

    @property
    def is_overdue(self) -> bool:
        """Whether calls that are still under way should be given up."""
        return self.interrupted_at is not None and time.monotonic() - self.interrupted_at > GRACE_SECONDS

    def interrupt(self) -> None:
        self.interrupted_at = self.interrupted_at or time.monotonic()

    def raise_if_wanted(self) -> None:
        if self.is_wanted:
            raise run_has_ended()

    def on_signal(self, number: int) -> AbstractContextManager[None]:
        """While this is open, the signal interrupts the run. A second one raises `KeyboardInterrupt`."""
        earlier = signal.getsignal(number)

        def handle(number: int, frame: FrameType | None) -> None:
            if self.is_interrupted:
                raise KeyboardInterrupt
            self.interrupt()
            if callable(earlier) and earlier is not signal.default_int_handler:
                earlier(number, frame)

        return handling(number, handle)


def run_has_ended() -> StopRun:
    return StopRun("the run has ended")


class EarlyStop:
    """Stops a run whose first attempts all failed in one way.

    It counts attempts in the order that they start. Failures finish faster, so the first to finish would be
    a biased sample.
    """

    def __init__(self, attempts: int) -> None:
        self._errors: list[tuple[str, str]] = []  # each error with its question left in, and taken out
        self._watching = attempts > FIRST_ATTEMPTS
        self._started = 0

    def is_among_first(self) -> bool:
        self._started += 1
        return self._watching and self._started <= FIRST_ATTEMPTS

    def saw(self, question: str, error: str | None) -> None:
        if error is None:
            self._watching = False
            return
        general = _REQUEST_ID.sub("", error[:2000])
        self._errors.append((general, general.replace(question, "")))
        is_alike = any(len(set(forms)) == 1 for forms in zip(*self._errors, strict=True))
        if self._watching and len(self._errors) >= FIRST_ATTEMPTS and is_alike:
            raise StopRun(f"the app failed its first {FIRST_ATTEMPTS} attempts in the same way: {error}")
