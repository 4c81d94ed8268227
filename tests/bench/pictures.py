"""A million bodies, rendered and in the page."""

import os
import re
import shutil
import statistics
import subprocess
import time
from pathlib import Path

import numpy as np
from harness.server import BIN

from bench.tools import Figures, own_server, physics

BODIES = 1 << 20
TRIES = 5
FETCHES = 20  # More than `orrery ui` has threads.
# Reading a pixel back waits for the drawing that the key asked for.
TURN = """async () => {
  const gl = document.getElementById("sky").getContext("webgl2");
  const start = performance.now();
  document.getElementById("guides").dispatchEvent(new KeyboardEvent("keydown", {key: "ArrowLeft"}));
  await new Promise(requestAnimationFrame);
  gl.readPixels(0, 0, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE, new Uint8Array(4));
  return (performance.now() - start) / 1000;
}"""
FETCH = """async (job) => {
  const { getBytes } = await import("/api.js");
  const start = performance.now();
  await getBytes(`jobs/${job}/points?frame=0`);
  return (performance.now() - start) / 1000;
}"""


def _peak_mb(pid: int) -> float:
    [kibibytes] = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return 1024 * int(kibibytes) / 1e6


def _render(address: str, job: str) -> Figures:
    command = [str(BIN / "orrery"), "render", job, "--server", address, "-o", os.devnull]
    seconds = []
    for _ in range(TRIES):
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        seconds.append(time.perf_counter() - start)
    return {"render_seconds": statistics.median(seconds)}


def _page(address: str, job: str) -> Figures:
    from playwright.sync_api import sync_playwright  # The other benchmarks run without it.

    command = [str(BIN / "orrery"), "ui", "--server", address, "--no-browser", "--quiet"]
    flags = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    flags += ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as ui:
        try:
            assert ui.stdout
            with sync_playwright() as playwright:
                program = shutil.which("chromium")
                browser = playwright.chromium.launch(executable_path=program, args=flags)
                page = browser.new_page(viewport={"width": 1440, "height": 800})
                page.goto(f"{ui.stdout.readline().strip()}&job={job}")
                page.wait_for_selector("#tools", timeout=300_000)
                turns = [page.evaluate(TURN) for _ in range(TRIES)]
                fetches = [page.evaluate(FETCH, job) for _ in range(FETCHES)]
            return {
                "page_fetch_seconds": statistics.median(fetches),
                "page_software_draw_seconds": statistics.median(turns),
                "ui_peak_mb": _peak_mb(ui.pid),
            }
        finally:
            ui.terminate()


def million() -> Figures:
    """A Gaussian ball. All but one body are massless, so that the job itself is quick."""
    position, velocity = np.random.default_rng(1).normal(size=(2, BODIES, 3))
    bodies = {"mass": np.eye(1, BODIES)[0], "position": position, "velocity": velocity}
    with own_server() as server:
        job = server.client.wait(server.client.submit(bodies, physics=physics(1)).id).id
        return _render(server.address, job) | _page(server.address, job)
