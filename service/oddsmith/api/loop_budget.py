"""A limit on the time that one request's work may hold the event loop, whatever makes it slow.

No estimate from a request's size foresees every cost, so a timer interrupts the work, which then goes to the pool.
The work must be pure: all that it may leave behind is a cache that is not yet filled.
"""

import signal
from time import thread_time
from types import FrameType

SECONDS = 0.02
"""Of CPU time, so that a busy machine changes nothing."""


class OverBudget(BaseException):
    """Not an Exception, which the work might catch."""


class LoopBudget:
    """A context manager for work that does not await."""

    def __init__(self) -> None:
        self._deadline: float | None = None
        signal.signal(signal.SIGPROF, self._interrupt)
        signal.siginterrupt(signal.SIGPROF, False)

    def __enter__(self) -> None:
        self._deadline = thread_time() + SECONDS
        signal.setitimer(signal.ITIMER_PROF, SECONDS, SECONDS / 4)

    def __exit__(self, *_: object) -> None:
        self._stop()

    def _stop(self) -> None:
        self._deadline = None
        signal.setitimer(signal.ITIMER_PROF, 0)

    def _interrupt(self, _: int, frame: FrameType | None) -> None:
        """The timer counts the process's other threads too. An import is never cut short."""
        if self._deadline is not None and thread_time() > self._deadline and not _is_importing(frame):
            self._stop()
            raise OverBudget


def _is_importing(frame: FrameType | None) -> bool:
    while frame and not frame.f_code.co_filename.startswith("<frozen importlib"):
        frame = frame.f_back
    return frame is not None
