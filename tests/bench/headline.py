"""The README's plot: the time of a whole step through the service against N, with the peers."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from harness.server import Server, eventually
from orrery.v1 import orrery_pb2

from bench import direct, tree
from bench.tools import Figures, own_server

DIRECT_POWERS = range(10, 21, 2)
# Label, the start of its figures' names, and its style.
LINES: list[tuple[str, str, dict[str, Any]]] = [
    ("NVIDIA's CUDA sample", "cuda", {"color": "grey", "marker": "s", "ls": "--"}),
    ("Orrery, direct", "direct", {"color": "C0", "marker": "o"}),
    ("ryoanji (CUDA), its walk alone", "ryoanji", {"color": "C5", "marker": "^", "ls": "--"}),
    ("Orrery, tree, at ryoanji's error", "tree_as_ryoanji", {"color": "C1", "marker": "o"}),
    ("jz-fmm (CUDA), forces alone", "jzfmm", {"color": "C4", "marker": "D", "ls": ""}),
]


def tree_step_seconds(server: Server, system: str, count: int, accuracy: float) -> float:
    """Over three seconds of a job that has stored its first frame."""
    physics = {
        "end_time": 1,
        "time_step": 2.0**-30,
        "softening": 0,
        "force_method": "FORCE_METHOD_TREE",
        "accuracy": accuracy,
    }
    model = {"kind": f"MODEL_KIND_{system.upper()}", "body_count": count}
    job_id = server.client.submit(model=model, physics=physics).id

    def next_report() -> tuple[float, int]:
        seen = server.client.get(job_id).progress.steps
        eventually(lambda: server.client.get(job_id).progress.steps > seen)
        return time.monotonic(), server.client.get(job_id).progress.steps

    eventually(lambda: server.client.get(job_id).frame_count > 0, 300)
    start, first = next_report()
    time.sleep(3)
    end, last = next_report()
    server.client.stub.CancelJob(orrery_pb2.CancelJobRequest(id=job_id))
    server.client.wait(job_id)
    return (end - start) / (last - first)


def run(cuda: Path | None, peers: Sequence[Sequence[str]], plot: Path | None) -> Figures:
    """Has the figures of the benchmark `tree` too, whose matched accuracies it uses."""
    figures = tree.beside_peers(peers) if peers else {}
    with own_server("--devices=0") as server:
        for count in (1 << power for power in DIRECT_POWERS):
            figures[f"step_ms direct {count}"] = 1e3 * direct.step_seconds(server, count)
            if cuda:
                figures[f"step_ms cuda {count}"] = 1e3 * direct.cuda_seconds(cuda, count)
        for program, system, size in peers:
            case, peer = tree.case_name(program, system, size), Path(program).name
            accuracy = figures[f"{case}_matched_accuracy"]
            figures[f"step_ms {peer} {size}"] = figures[f"{case}_peer_ms"]
            figures[f"step_ms tree_as_{peer} {size}"] = 1e3 * tree_step_seconds(
                server, system, int(size), accuracy
            )
    if plot:
        draw(figures, plot)
    return figures


def draw(figures: Figures, path: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    matplotlib.rcParams["svg.fonttype"] = "none"
    figure = Figure(figsize=(7, 4.4), layout="constrained")
    axes = figure.add_subplot()
    for label, line, style in LINES:
        points = sorted(
            (int(name.split()[2]), ms)
            for name, ms in figures.items()
            if name.startswith(f"step_ms {line} ")
        )
        if points:
            axes.loglog(*zip(*points, strict=True), label=label, **style)
    axes.set(xlabel="Bodies", ylabel="Milliseconds a step (lower is better)")
    axes.legend()
    axes.grid(alpha=0.3)
    figure.savefig(path, metadata={"Date": None, "Creator": None})
