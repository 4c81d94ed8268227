"""Figures of the fast multipole method, on the first device."""

import json
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from harness import galaxies
from harness.server import BIN, ROOT, eventually

from bench.tools import STEP, Figures, devices, finish, own_server

PHASES = ("sort_ms", "build_ms", "multipoles_ms", "walk_ms", "far_ms", "near_ms")
ERRORS = ("median", "p99", "l2")
SYSTEMS = ["cube", "plummer", "hernquist", "disc", "clumps", "line", "even_line"]
SYSTEMS += ["point", "far_body", "heavy_body"]


class Bench:
    def __init__(self, process: "subprocess.Popen[str]") -> None:
        self.process = process
        self.on_cpu = bool(self.run(n=1000, repeats=0)["cpu"])

    def run(self, **case: object) -> Figures:
        """One case of tree_bench.cc."""
        assert self.process.stdin and self.process.stdout
        print(
            *(f"{key}={value}" for key, value in case.items()), file=self.process.stdin, flush=True
        )
        figures: Figures = json.loads(self.process.stdout.readline())
        if "p99" not in figures or ("peer" in case and "peer_ms" not in figures):
            raise RuntimeError(f"{case} failed")
        return figures


@contextmanager
def _bench() -> Iterator[Bench]:
    program = BIN.parent / "tests" / "tree_bench"
    with subprocess.Popen(program, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as run:
        yield Bench(run)


def _pick(prefix: str, figures: Figures, *keys: str) -> Figures:
    return {f"{prefix}_{key}": figures[key] for key in keys}


def case_name(program: str, system: str, count: str) -> str:
    return f"{Path(program).name}_{system}_{count}"


def beside_peers(peers: Sequence[Sequence[str]]) -> Figures:
    """Without softening: at the default accuracy, and at one that is no worse than a peer."""
    figures: Figures = {}
    with _bench() as bench:
        if not peers:
            usual = bench.run(system="plummer", n=1 << (20 if bench.on_cpu else 23))
            return _pick("plummer", usual, "ms", *PHASES, *ERRORS)
        for program, system, count in peers:
            name = case_name(program, system, count)
            first = bench.run(system=system, n=count, peer=Path(program).resolve())
            figures |= _pick(name, first, "ms", *ERRORS, *(f"peer_{k}" for k in ("ms", *ERRORS)))
            # Errors go about as the accuracy does.
            accuracy = 2e-3 * min(first[f"peer_{key}"] / first[key] for key in ERRORS)
            while True:
                ours = bench.run(system=system, n=count, accuracy=accuracy) | {"accuracy": accuracy}
                if all(ours[key] <= first[f"peer_{key}"] for key in ERRORS):
                    break
                accuracy *= 0.85
            figures |= _pick(f"{name}_matched", ours, "accuracy", "order", "ms", *PHASES, *ERRORS)
            figures[f"{name}_times_peer"] = first["peer_ms"] / ours["ms"]
    return figures


def sizes() -> Figures:
    """The uniform cube at the default accuracy."""
    figures: Figures = {}
    with _bench() as bench:
        for power in range(17, 22) if bench.on_cpu else range(21, 28):
            case = bench.run(system="cube", n=1 << power, repeats=3)
            case["ns_a_body"] = 1e6 * case["ms"] / (1 << power)
            figures |= _pick(f"2^{power}", case, "ns_a_body", "p99", "bytes_a_body")
    return figures


def systems() -> Figures:
    """Softened by 0.001, and fitted to the default accuracy as a job is."""
    figures: Figures = {}
    with _bench() as bench:
        for system in SYSTEMS:
            count = 1 << (18 if bench.on_cpu else 22)
            case = bench.run(system=system, n=count, softening=1e-3, fit=1, samples=16384)
            case["times_cube"] = case["ms"] / figures.get("cube_ms", case["ms"])
            figures |= _pick(system, case, "ms", "times_cube", "p99", "worst")
    return figures


def curve(plot: Path | None) -> Figures:
    """Time against the measured error, for a Plummer sphere."""
    accuracies = {
        "mixed": (3e-2, 1e-2, 2e-3, 5e-4, 1e-4, 3e-5, 1e-5),
        "double": (1e-5, 1e-6, 1e-7),
    }
    with _bench() as bench:
        count = 1 << (17 if bench.on_cpu else 22)
        lines = {
            precision: {
                a: bench.run(
                    system="plummer",
                    n=count,
                    accuracy=a,
                    double=int(precision == "double"),
                    repeats=1,
                )
                for a in asked
            }
            for precision, asked in accuracies.items()
        }
    if plot:
        _draw(lines, f"One evaluation of a Plummer sphere of {count:,} bodies", plot)
    figures: Figures = {}
    for precision, line in lines.items():
        for accuracy, case in line.items():
            figures |= _pick(f"{precision}_{accuracy:g}", case, "ms", "p99", "order")
    return figures


def _draw(lines: dict[str, dict[float, Figures]], title: str, path: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    matplotlib.rcParams["svg.fonttype"] = "none"
    figure = Figure(figsize=(6.4, 4), layout="constrained")
    axes = figure.add_subplot()
    for precision, line in lines.items():
        points = [(case["p99"], case["ms"]) for case in line.values()]
        axes.loglog(*zip(*points, strict=True), "o-", label=precision)
        for accuracy, point in zip(line, points, strict=True):
            axes.annotate(f"{accuracy:.0e}", point, (4, 4), textcoords="offset points", size=8)
    axes.set(title=title, xlabel="Measured force error, 99th percentile", ylabel="Milliseconds")
    axes.legend(title="Points are labelled\nwith their --accuracy")
    axes.grid(alpha=0.3)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def largest(count: int = 1 << 28, steps: int = 8) -> Figures:
    """A whole job on a Plummer sphere that is made on the device."""
    model = {"kind": "MODEL_KIND_PLUMMER", "body_count": count}
    physics = {"end_time": steps * STEP, "time_step": STEP, "softening": 1e-3}
    with own_server("--devices=0") as server:
        job_id = server.client.submit(model=model, physics=physics).id

        def reach(step: int) -> tuple[float, float]:
            eventually(lambda: server.total("orrery_steps_total") >= step, 600)
            return time.monotonic(), server.total("orrery_steps_total")

        (start, first), (end, last) = reach(1), reach(steps - 1)
        memory = devices(server)[0].memory_used_bytes
        figures = {"seconds_a_step": (end - start) / (last - first), "bytes_a_body": memory / count}
        print(f"  storing the frames, after {figures}", flush=True)
        job = finish(server.client, job_id)
    return figures | {
        "run_seconds": job.run_seconds,
        "p99": job.force_error.percentile_99,
        "energy_error": job.energy_error,
    }


def two_galaxies(data: Path = ROOT.parent / "shared" / "data") -> Figures:
    """GADGET's collision by the tree, beside a direct sum in `double`."""
    bodies = galaxies.load(data)
    runs: dict[str, dict[str, Any]] = {
        "direct": {"force_method": "FORCE_METHOD_DIRECT", "precision": "PRECISION_DOUBLE"},
        "shared": {"force_method": "FORCE_METHOD_TREE"},
        "individual": {"force_method": "FORCE_METHOD_TREE", "time_steps": "TIME_STEPS_INDIVIDUAL"},
    }
    with own_server("--devices=0") as server:
        outcomes = {
            name: galaxies.collide(
                server.client, bodies, time_step=0.01 if name == "individual" else 0.002, **physics
            )
            for name, physics in runs.items()
        }
    figures: Figures = {}
    for name, outcome in outcomes.items():
        figures |= {
            f"{name}_seconds": outcome.job.run_seconds,
            f"{name}_force_error": outcome.job.force_error.percentile_99,
            f"{name}_energy_error": outcome.energy_error,
            f"{name}_angular_momentum_error": outcome.angular_momentum_error,
            f"{name}_radii_difference": abs(outcome.radii / outcomes["direct"].radii - 1).max(),
            f"{name}_passage_time": outcome.passage_time,
            f"{name}_passage_distance": outcome.passage_distance,
        }
    return figures
