"""Keeps KeyboardInterrupt out of gRPC.

Raised there, it can leave a lock held, or nobody to collect a call's events. The channel then
waits for ever, at the latest when it is closed or collected.
"""

import signal
import threading
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")


class GuardedCall:
    """Ctrl-C during one of its steps cancels it after `grace`, and is raised once gRPC returns."""

    def __init__(self, grace: float) -> None:
        self.call: Any = None
        self._grace = grace
        self._interrupted = False

    def step(self, work: Callable[[], T]) -> T:
        if (
            threading.current_thread() is not threading.main_thread()
            or signal.getsignal(signal.SIGINT) is not signal.default_int_handler
        ):
            return work()
        signal.signal(signal.SIGINT, self._interrupt)
        try:
            return work()
        finally:
            signal.signal(signal.SIGINT, signal.default_int_handler)
            if self._interrupted:
                self._interrupted = False
                raise KeyboardInterrupt from None

    def _interrupt(self, *_: object) -> None:
        self._interrupted = True
        if self.call is not None:  # This thread may be anywhere inside the call.
            timer = threading.Timer(self._grace, self.call.cancel)
            timer.daemon = True
            timer.start()

    def start(self, call: Any) -> Any:
        """Takes the call that this step has made."""
        self.call = call
        if self._interrupted:
            self._interrupt()
        return call

    def end(self) -> None:
        def release() -> None:
            call, self.call = self.call, None
            if call is not None:
                call.cancel()

        self.step(release)
