"""A progress bar for a terminal or a notebook."""

import html
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from orrery._frames import label
from orrery._origin import clock_time
from orrery._table import printable
from orrery.v1 import job_pb2

_WIDTH = 24


class Bar:
    """Draws nothing. The others draw at most once an `interval`, and always the last state."""

    interval = 0.1

    def __init__(self) -> None:
        self._drawn_at: float | None = None
        self._pending: tuple[float, str] | None = None

    def show(self, fraction: float, text: str, *, urgent: bool = False) -> None:
        self._pending = (fraction, text)
        now = time.monotonic()
        if urgent or self._drawn_at is None or now - self._drawn_at >= self.interval:
            self._drawn_at = now
            self._flush()

    def _flush(self) -> None:
        if self._pending:
            fraction, text = self._pending
            self._pending = None
            self._draw(min(max(fraction, 0.0), 1.0), printable(text))

    def _draw(self, fraction: float, text: str) -> None:
        pass

    def close(self) -> None:
        self._flush()


class _Lines(Bar):
    interval = 10

    def _draw(self, fraction: float, text: str) -> None:
        print(f"{int(100 * fraction):3}% {text}", file=sys.stderr, flush=True)


class _Terminal(Bar):
    _length = 0

    def _draw(self, fraction: float, text: str) -> None:
        try:
            columns = os.get_terminal_size(sys.stderr.fileno()).columns or 80
        except OSError:
            columns = 80
        full, empty = "█░" if "utf" in (sys.stderr.encoding or "").lower() else "#-"
        bar = (full * int(_WIDTH * fraction)).ljust(_WIDTH, empty)
        line = f"{bar} {int(100 * fraction):3}% {text}"[: columns - 1]
        print("\r" + line.ljust(self._length), end="", file=sys.stderr, flush=True)
        self._length = len(line)

    def close(self) -> None:
        super().close()
        if self._length:
            print(file=sys.stderr)


class _Notebook(Bar):
    """Plain HTML, so that it needs no widgets and stays in a saved notebook."""

    _handle: Any = None

    def _draw(self, fraction: float, text: str) -> None:
        text = f"{int(100 * fraction)}% {text}"
        page = f'<progress value="{fraction:.3f}"></progress> <code>{html.escape(text)}</code>'
        content = {"text/plain": text, "text/html": page}
        if self._handle:
            self._handle.update(content, raw=True)
        else:
            self._handle = sys.modules["IPython.display"].display(
                content, raw=True, display_id=True
            )


def _choose(progress: bool | None) -> Bar:
    if progress is False or sys.stderr is None:
        return Bar()
    ipython = sys.modules.get("IPython")
    if ipython and hasattr(ipython.get_ipython(), "kernel") and "IPython.display" in sys.modules:
        return _Notebook()
    if sys.stderr.isatty():
        return _Terminal()
    return _Lines() if progress else Bar()


@contextmanager
def open_bar(progress: bool | None) -> Iterator[Bar]:
    """None draws only where a person is looking."""
    bar = _choose(progress)
    try:
        yield bar
    finally:
        bar.close()


def describe(job: job_pb2.Job) -> str:
    parts = [job.spec.name or job.id, label(job_pb2.JobState, job.state)]
    if job.state_reason:
        parts.append(f"({job.state_reason})")
    if job.frame_count and job.spec.task == job_pb2.TASK_SIMULATE:
        time = clock_time(job.spec, job.progress.time)
        parts.append(f"t = {time:.4g}, energy error {job.energy_error:.1e}")
    if job.state == job_pb2.JOB_STATE_RUNNING and job.progress.HasField("remaining_seconds"):
        minutes, seconds = divmod(round(job.progress.remaining_seconds), 60)
        parts.append(f"{minutes}:{seconds:02} left")
    return "  ".join(parts)
