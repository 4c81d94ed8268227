"""The work that `growth` measures. Each case sets up a size, and returns the client's command."""

import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from harness.bodies import cluster
from harness.calls import model_job
from harness.server import BIN, Server
from orrery.v1 import orrery_pb2 as api

from bench.formats import EXTENSIONS
from bench.tools import devices

Command = list[str]
Prepare = Callable[[Server, int], Command]

TINY = "--model plummer --n 8 --softening 0.05 --dt 1"
ONE_STEP = "--integrator wh --dt 0.01 --t-end 0.01"
PYTHON = """
import numpy as np, orrery
client = orrery.connect()
tiny = dict(model="plummer", n=8, softening=0.05, dt=1)
one_step = dict(integrator="wh", dt=0.01, t_end=0.01)
def pairs(n):
    return orrery.Bodies.from_elements(mass=[1, 1e-3], a=[0, np.linspace(1, 2, n)])
"""


@dataclass(frozen=True)
class Case:
    usual: int
    prepare: Prepare


def _orrery(line: str) -> Command:
    return [str(BIN / "orrery"), *line.split()]


def _cli(line: str, first: Callable[[Server, int], object] | None = None) -> Prepare:
    """`line` has {n} for the size."""

    def prepare(server: Server, size: int) -> Command:
        if first:
            first(server, size)
        return _orrery(line.format(n=size))

    return prepare


def _python(code: str, first: Callable[[Server, int], object] | None = None) -> Prepare:
    """`code` has the size in n."""

    def prepare(server: Server, size: int) -> Command:
        if first:
            first(server, size)
        return [sys.executable, "-c", f"{PYTHON}n = {size}\n{code}"]

    return prepare


def _dust(server: Server, count: int) -> None:
    """A star among massless bodies that fly from it, so that forces cost little."""
    angle = np.linspace(0, 6, count + 1)
    place = np.column_stack([np.cos(angle), np.sin(angle), 0 * angle])
    place[0] = 0
    velocity = 4 * place + np.cross([0, 0, 1], place)
    np.savez(
        server.folder / "in.npz", mass=np.eye(1, count + 1)[0], position=place, velocity=velocity
    )


def _cluster(server: Server, count: int) -> None:
    bodies = cluster(count)
    np.savez(server.folder / "in.npz", allow_pickle=False, **bodies)


def _planet(server: Server, _: int) -> None:
    (server.folder / "in.csv").write_text("mass,a\n1\n1e-3,1\n")


def _named_systems(server: Server, count: int) -> None:
    """All the stars, and then all the planets."""
    rows = [f"s{k},1,0,0,0,0,0,0\n" for k in range(count)]
    rows += [f"s{k},0,1,0,0,0,1,0\n" for k in range(count)]
    (server.folder / "in.csv").write_text("system,mass,x,y,z,vx,vy,vz\n" + "".join(rows))


def _bad_rows(server: Server, count: int) -> None:
    (server.folder / "in.csv").write_text("1,2,3,4,5,6,7\n1,2,nan,4,5,6,7\n" * count)


def _queue(server: Server, count: int) -> None:
    stub = server.client.stub
    for device in devices(server):
        stub.DrainDevice(api.DrainDeviceRequest(id=device.id))
    with ThreadPoolExecutor(32) as pool:
        list(
            pool.map(
                lambda _: server.client.submit(**model_job(8, group=f"g{count}")).id, range(count)
            )
        )


def _labels(_: Server, count: int) -> Command:
    labels = " ".join(f"--label {k:0256}={k:0256}" for k in range(count))
    return _orrery(f"run {TINY} --t-end 1 --frames 2000 {labels}")


def _read(extension: str) -> Prepare:
    def write(server: Server, count: int) -> None:
        _cluster(server, count)
        command = _orrery(f"convert in.npz out.{extension}")
        subprocess.run(command, cwd=server.folder, check=True, capture_output=True)

    return _cli(f"info out.{extension}", write)


def _orbits(server: Server, states: int) -> Command:
    _cluster(server, states // 100)
    return _orrery("render" + 100 * " in.npz" + " --style orbits -o out.png")


CASES = {
    "bodies": Case(10**6, _cli("run in.npz --t-end 1 --dt 1 --force direct -o out.npz", _dust)),
    "frames": Case(10**4, _cli(f"run {TINY} --t-end 1 --frames {{n}} --diagnostics out.csv")),
    "radau-frames": Case(
        10**3,
        _cli("run in.csv --integrator radau --t-end 1 --frames {n} --diagnostics out.csv", _planet),
    ),
    "series": Case(10**3, _cli(f"run {TINY} --t-end 1 --frames {{n}} -o out{{{{frame}}}}.csv")),
    "python-frames": Case(
        10**4,
        _python(
            "job = client.submit(**tiny, t_end=1, frames=n)\n"
            "sum(1 for _ in job.frames()), job.diagnostics()"
        ),
    ),
    "legs": Case(
        300,
        _python(
            "job = client.submit(**tiny, t_end=1)\nfor k in range(n): job.wait().continue_to(k + 2)"
        ),
    ),
    "radau-legs": Case(
        300,
        _python(
            "job = client.submit(pairs(1).replace(system=None), integrator='radau', t_end=1)\n"
            "for k in range(n): job.wait().continue_to(k + 2)"
        ),
    ),
    "labels": Case(64, _labels),
    "events": Case(
        10**5, _cli(f"run in.npz {ONE_STEP} --escape-distance 1.01 --events out.csv", _dust)
    ),
    "list": Case(10**4, _cli("list --group g{n} --json", _queue)),
    "cancel": Case(10**4, _cli("cancel --group g{n} --user local", _queue)),
    "delete": Case(10**3, _cli("delete --group g{n} --user local --force", _queue)),
    "sweep": Case(
        10**3, _cli(f"sweep {TINY} --t-end 1 --seed 1..{{n}} --group g{{n}} -o out{{n}}.csv")
    ),
    "python-sweep": Case(10**3, _python("client.sweep(**tiny, t_end=1, vary={'seed': range(n)})")),
    "small-sweep": Case(
        10**4, _cli(f"sweep in.csv {ONE_STEP} --grid 1.a=1:2:{{n}} -o out{{n}}.csv", _planet)
    ),
    "python-small-sweep": Case(10**4, _python("client.sweep(pairs(n), **one_step)")),
    "ensemble": Case(
        10**5, _cli(f"run in.csv {ONE_STEP} --grid 1.a=1:2:{{n}} --outcomes out.csv", _planet)
    ),
    "python-ensemble": Case(10**5, _python("client.ensemble(pairs(n), **one_step)")),
    "named-systems": Case(10**5, _cli("convert in.csv out.csv", _named_systems)),
    "bad-rows": Case(10**5, _cli("info in.csv --skip-bad-rows", _bad_rows)),
    "density": Case(10**5, _cli("render in.npz -o out.png", _cluster)),
    "orbits": Case(10**5, _orbits),
    **{
        f"write-{e}": Case(4 * 10**5, _cli(f"convert in.npz out.{e}", _cluster)) for e in EXTENSIONS
    },
    **{f"read-{e}": Case(4 * 10**5, _read(e)) for e in EXTENSIONS},
}
