"""Starts the real programs."""

import json
import os
import signal
import subprocess
import time
import urllib.request
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Self, TypeVar

import grpc

from harness.client import Client

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("ORRERY_BIN", ROOT / "build" / "bin"))
T = TypeVar("T")

# A stock channel or opener would send even loopback traffic to a proxy.
os.environ["no_grpc_proxy"] = "127.0.0.1,localhost"  # noqa: SIM112
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))
os.environ.pop("ORRERY_STORE", None)  # Tests must not join a real store.


def eventually(probe: Callable[[], T | None], seconds: float = 60) -> T:
    """Polls until `probe` returns something true."""
    deadline = time.monotonic() + seconds
    while not (value := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still waiting after {seconds} s")
        time.sleep(0.01)
    return value


class Server:
    """An orrery-server on loopback ports that the system picks. A restart keeps the ports."""

    def __init__(
        self,
        folder: Path,
        *flags: str,
        env: Mapping[str, str] | None = None,
        data_dir: Path | None = None,
    ) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.data_dir = data_dir or folder / "data"
        self.log_path = folder / "server.log"
        self.flags = list(flags)
        self.env = dict(env or {})
        self.address = self.metrics_address = "127.0.0.1:0"
        self.start()

    def start(self) -> None:
        address_file = self.folder / "address.json"
        address_file.unlink(missing_ok=True)
        command = [
            str(BIN / "orrery-server"),
            f"--listen={self.address}",
            f"--metrics-listen={self.metrics_address}",
            f"--data-dir={self.data_dir}",
            f"--address-file={address_file}",
            *self.flags,
        ]
        with self.log_path.open("ab") as log:
            self.process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=os.environ | self.env
            )
        try:
            eventually(lambda: address_file.exists() or self.process.poll() is not None, 120)
        finally:
            if not address_file.exists():
                self.stop(signal.SIGKILL)
        if not address_file.exists():
            raise RuntimeError(f"the server did not start:\n{self.log()}")
        addresses = json.loads(address_file.read_text())
        self.address, self.metrics_address = addresses["listen"], addresses["metrics"]
        self.client = Client(grpc.insecure_channel(self.address))

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int:
        if hasattr(self, "client"):
            self.client.channel.close()
        self.process.send_signal(how)
        try:
            return self.process.wait(60)
        finally:
            self.process.kill()

    def log(self) -> str:
        return self.log_path.read_text(errors="replace")

    def exposition(self) -> str:
        with OPENER.open(f"http://{self.metrics_address}/metrics") as response:
            return str(response.read().decode())

    def metrics(self) -> dict[str, float]:
        """Every sample, by its name and labels as they are written."""
        lines = self.exposition().splitlines()
        samples = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
        return {series: float(value) for series, value in samples}

    def total(self, name: str) -> float:
        """One metric, summed over its labels."""
        values = [v for series, v in self.metrics().items() if series.split("{")[0] == name]
        if not values:
            raise KeyError(name)
        return sum(values)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
