"""A limit on the time that one request's work may hold the event loop, whatever makes it slow.

No estimate from a request's size foresees every cost, so a timer interrupts the work, which then goes to the pool.
The work must be pure: all that it may leave behind is a cache that is not yet filled.
"""

import signal
from collections.abc import Callable
from time import thread_time
from types import FrameType
from typing import TypeVar, TypeVarTuple

Args = TypeVarTuple("Args")
T = TypeVar("T")

SECONDS = 0.02
"""Of CPU time, so that a busy machine changes nothing."""


class OverBudget(BaseException):
    """Not an Exception, which the work might catch."""


class LoopBudget:
    def __init__(self) -> None:
        self._deadline = 0.0
        signal.signal(signal.SIGPROF, self._interrupt)
        signal.siginterrupt(signal.SIGPROF, False)

    def run(self, work: Callable[[*Args], T], *args: *Args) -> T:
        """Raises OverBudget. The timer repeats, since a library may swallow even that."""
        self._deadline = thread_time() + SECONDS
        signal.setitimer(signal.ITIMER_PROF, SECONDS, SECONDS / 4)
        try:
            return _interruptible(work, *args)
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)

    def _interrupt(self, _: int, frame: FrameType | None) -> None:
        """The timer counts the process's other threads too. An import is never cut short."""
        while frame and not frame.f_code.co_filename.startswith("<frozen importlib"):
            if frame.f_code is _interruptible.__code__ and thread_time() > self._deadline:
                raise OverBudget
            frame = frame.f_back


def _interruptible(work: Callable[[*Args], T], *args: *Args) -> T:
    return work(*args)
