"""Other people's servers, run for the length of a test."""

import contextlib
import random
import socket
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Self


def free_port() -> int:
    """From below the ports that the system picks, so that a restart finds it free again."""
    while True:
        port = random.SystemRandom().randrange(20000, 32000)
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


class Daemons(ABC):
    """They run in `folder`, write to `log` there, and end with the `with` or with this process."""

    def __init__(self, folder: Path, env: Mapping[str, str]) -> None:
        self.folder, self.env = folder, dict(env)
        self._processes: list[subprocess.Popen[bytes]] = []

    @abstractmethod
    def _start(self) -> None:
        """Spawns them, and returns when they are ready."""

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as on_failure:
            on_failure.push(self)
            self._start()
            on_failure.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        for process in reversed(self._processes):
            process.kill()
            process.wait()

    def _spawn(self, *command: str) -> None:
        mortal = ["setpriv", "--pdeathsig=KILL", *command]
        with (self.folder / "log").open("ab") as log:
            self._processes.append(
                subprocess.Popen(mortal, cwd=self.folder, env=self.env, stdout=log, stderr=log)
            )

    def _all_alive(self) -> bool:
        return all(process.poll() is None for process in self._processes)

    def log(self) -> str:
        return (self.folder / "log").read_text(errors="replace")
