"""A server for this process alone."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import weakref
from contextlib import ExitStack, suppress
from pathlib import Path

from orrery.errors import FailedPrecondition

BUNDLE = Path(__file__).with_name("_native")


def find_server() -> str:
    """In the folder ORRERY_BIN, if that is set; else in the wheel, or on PATH."""
    folder = os.environ.get("ORRERY_BIN")
    places = folder or os.pathsep.join([str(BUNDLE), os.environ.get("PATH", "")])
    program = shutil.which("orrery-server", path=places) if sys.platform == "linux" else None
    if program is None:
        raise FailedPrecondition(
            "a private server needs Linux and orrery-server, which is not in "
            f"{folder or 'this package or on PATH'}. Install the Linux wheel, set ORRERY_BIN to "
            "the program's folder, or name a server with connect(address) or ORRERY_SERVER"
        )
    return program


def _has_client(pid: int, socket: str) -> bool:
    try:
        held = {os.readlink(file) for file in Path(f"/proc/{pid}/fd").iterdir()}
        rows = map(str.split, Path("/proc/net/unix").read_text(errors="replace").splitlines())
    except OSError:
        return False
    connected = (row for row in rows if row[7:] == [socket] and row[5] == "03")
    return any(f"socket:[{row[6]}]" in held for row in connected)


def _end(process: "subprocess.Popen[bytes]", socket: str) -> None:
    # A closed channel hangs up a moment later, and would print the server's farewell until then.
    deadline = time.monotonic() + 1
    while _has_client(process.pid, socket) and time.monotonic() < deadline:
        time.sleep(0.002)
    # Closing its input would do, but that a forked child may hold the pipe too.
    process.terminate()
    try:
        process.wait(10)
    except subprocess.TimeoutExpired:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _release(resources: ExitStack, owner: int) -> None:
    if os.getpid() == owner:
        resources.close()


class PrivateServer:
    """Listens in a folder that only this user can enter.

    It stops and removes the folder on `stop`, when it is collected, or when this process dies.
    """

    def __init__(self) -> None:
        program = find_server()
        resources = ExitStack()
        self.before_stop = resources.callback
        self.stop = weakref.finalize(self, _release, resources, os.getpid())
        try:
            self._start(program, resources)
        except BaseException as error:
            self.stop()
            if isinstance(error, OSError):
                raise FailedPrecondition(f"cannot start {program}: {error}") from None
            raise

    def _start(self, program: str, resources: ExitStack) -> None:
        import fcntl

        self.folder = Path(tempfile.mkdtemp(prefix="orrery-"))
        resources.callback(shutil.rmtree, self.folder, ignore_errors=True)
        self._log = resources.enter_context(tempfile.TemporaryFile("a+b"))  # noqa: SIM115
        # A socket's path has at most 107 bytes, and TMPDIR alone may have more. Both processes hold
        # the folder open under one number, above the standard streams, which gives it a short name.
        opened = os.open(self.folder, os.O_DIRECTORY)
        descriptor = fcntl.fcntl(opened, fcntl.F_DUPFD_CLOEXEC, 3)
        os.close(opened)
        resources.callback(os.close, descriptor)
        self.address = f"unix:/proc/self/fd/{descriptor}/socket"
        ready = self.folder / "address.json"
        flags = [f"--listen={self.address}", f"--data-dir={self.folder}", f"--address-file={ready}"]
        # In a session of its own, a signal to our group cannot kill it before it has cleaned up.
        self.process = subprocess.Popen(
            [program, "--private", "--all-devices", "--metrics-listen=", *flags],
            stdin=subprocess.PIPE,
            stdout=self._log,
            stderr=self._log,
            pass_fds=[descriptor],
            start_new_session=True,
        )
        resources.enter_context(self.process)
        resources.callback(_end, self.process, self.address.removeprefix("unix:"))
        while not ready.exists():
            if (status := self.process.poll()) is not None:
                cause = self.log() or f"exit status {status}"
                raise FailedPrecondition(f"the private server did not start: {cause}")
            time.sleep(0.002)

    def log(self) -> str:
        """The end of what it has written."""
        file, shown = self._log.fileno(), 4000
        start = max(os.fstat(file).st_size - shown, 0)
        return os.pread(file, shown, start).decode(errors="replace").strip()
