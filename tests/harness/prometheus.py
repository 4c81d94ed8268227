"""Starts a real Prometheus, and queries it."""

import json
import re
import subprocess
import time
import urllib.error
import urllib.parse
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from harness.server import OPENER, eventually


class Prometheus:
    """On a loopback port that the system picks. Times are Unix seconds."""

    def __init__(self, folder: Path, config: Mapping[str, Any]) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "prometheus.yml").write_text(json.dumps(config))
        self.log_path = folder / "prometheus.log"
        command = [
            "prometheus",
            f"--config.file={folder / 'prometheus.yml'}",
            f"--storage.tsdb.path={folder / 'tsdb'}",
            "--web.listen-address=127.0.0.1:0",
        ]
        with self.log_path.open("w") as log:
            self.process = subprocess.Popen(command, stderr=log)

    def __enter__(self) -> Self:
        try:
            eventually(lambda: "ready to receive" in self.log() or self.process.poll() is not None)
            found = re.search(r'"Listening on".* address=(\S+)', self.log())
            if not found or self.process.poll() is not None:
                raise RuntimeError(f"Prometheus did not start:\n{self.log()}")
        except BaseException:
            self.__exit__()
            raise
        self.address = found[1]
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()

    def log(self) -> str:
        return self.log_path.read_text(errors="replace")

    def get(self, path: str, **parameters: object) -> Any:
        url = f"http://{self.address}/api/v1/{path}?{urllib.parse.urlencode(parameters)}"
        try:
            with OPENER.open(url) as response:
                return json.load(response)["data"]
        except urllib.error.HTTPError as error:
            raise RuntimeError(f"{parameters}: {error.read().decode()}") from None

    def at(self, query: str, when: float | None = None) -> list[tuple[dict[str, str], float]]:
        """The labels and the value of each series."""
        result = self.get("query", query=query, time=when or time.time())["result"]
        return [(series["metric"], float(series["value"][1])) for series in result]

    def between(
        self, query: str, start: float, end: float, step: float
    ) -> list[tuple[dict[str, str], list[float]]]:
        result = self.get("query_range", query=query, start=start, end=end, step=step)["result"]
        return [(s["metric"], [float(value) for _, value in s["values"]]) for s in result]

    def wait_for(self, query: str) -> float:
        """Returns the time of a sample, taken from now on, that meets a condition."""
        now = time.time()
        name = re.split(r"[ {]", query)[0]

        def probe() -> list[tuple[dict[str, str], float]]:
            time.sleep(0.05)
            return self.at(f"timestamp({name}) > {now} and ({query})")

        return eventually(probe)[0][1]
