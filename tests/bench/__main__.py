"""Measures Orrery on this machine. Run it when nothing else is."""

import argparse
import json
from collections.abc import Callable
from pathlib import Path

from bench import (
    chaos,
    direct,
    formats,
    growth,
    headline,
    hermite,
    pictures,
    planets,
    python,
    servers,
    service,
    teams,
    tree,
)
from bench.tools import Figures


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument(
        "--cuda",
        type=Path,
        metavar="PROGRAM",
        help="the CUDA peer: `PROGRAM N float32|float64` prints its seconds a step",
    )
    parser.add_argument(
        "--rebound", type=Path, metavar="FOLDER", help="where REBOUND's Python package is"
    )
    parser.add_argument(
        "--peer",
        nargs=3,
        action="append",
        default=[],
        metavar=("PROGRAM", "SYSTEM", "N"),
        help="a tree code and a case for it, as tests/bench/tree_bench.cc describes them",
    )
    parser.add_argument("--plot", type=Path, metavar="FILE", help="where a benchmark draws")
    parser.add_argument("--bodies", type=int, default=10**7, help="how many `python` moves")
    parser.add_argument("--stars", type=int, metavar="N", help="for hermite-rate and collapse")
    parser.add_argument(
        "--count", type=int, help="systems, asteroids, bodies in formats, or the side of megno-map"
    )
    parser.add_argument("--case", action="append", default=[], help="only this case of growth")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures here")

    quick: dict[str, Callable[[], Figures]] = {
        "direct": lambda: direct.whole_steps(arguments.cuda),
        "core": lambda: direct.one_core(arguments.rebound),
        "frames": direct.frames,
        "device-memory": direct.device_memory,
        "tree": lambda: tree.beside_peers(arguments.peer),
        "small-job": service.small_job,
    }
    long: dict[str, Callable[[], Figures]] = {
        "headline": lambda: headline.run(arguments.cuda, arguments.peer, arguments.plot),
        "direct-small": lambda: direct.small_steps(arguments.cuda),
        "together": direct.together,
        "shapes": direct.shapes,
        "tree-sizes": tree.sizes,
        "tree-systems": tree.systems,
        "tree-curve": lambda: tree.curve(arguments.plot),
        "tree-largest": tree.largest,
        "galaxies": tree.two_galaxies,
        "hermite-rate": lambda: hermite.rate(arguments.stars or 65536),
        "hermite-binaries": hermite.binaries,
        "collapse": lambda: hermite.collapse(arguments.stars or 1024, arguments.plot),
        "ensembles": lambda: planets.ensembles(arguments.count or 10**6),
        "asteroids": lambda: planets.asteroids(arguments.count or 10**6),
        "one-system": planets.one_system,
        "megno-map": lambda: planets.megno_map(arguments.count or 128, arguments.plot),
        "checkpoints": direct.checkpoints,
        "waiting": direct.waiting,
        "serving-memory": service.serving_memory,
        "python": lambda: python.transfer(arguments.bodies),
        "formats": lambda: formats.speeds(arguments.count or 4 * 10**6),
        "python-sweep": lambda: python.sweep(arguments.count or 10**4),
        "pictures": pictures.million,
        "upload-memory": lambda: service.serving_memory(1 << 25, download=False),
        "two-cores": teams.two_cores,
        "two-devices": teams.two_devices,
        "eight-gpus": teams.eight_gpu_model,
        "slices": service.time_slices,
        "in-a-row": service.jobs_in_a_row,
        "durable": service.durable_jobs,
        "watchers": service.watchers,
        "stalled-watcher": service.stalled_watchers,
        "full-queue": service.full_queue,
        "growth": lambda: growth.tenfold(arguments.case),
        "idle": service.idle_cpu,
        "chaos": lambda: chaos.run(kills=500, seed=1),
        "servers-chaos": servers.chaos,
        "fail-over": servers.fail_over,
        "claims": servers.claims,
        "large-pool": servers.large_pool,
    }
    benchmarks = quick | long
    parser.add_argument(
        "names",
        nargs="*",
        metavar="NAME",
        help=f"by default: {', '.join(quick)}. Others: {', '.join(long)}",
    )
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in benchmarks]:
        parser.error(f"no benchmark {unknown[0]}; choose from {', '.join(benchmarks)}")

    results: dict[str, Figures] = {}
    for name in arguments.names or quick:
        print(name, flush=True)
        results[name] = benchmarks[name]()
        for figure, value in results[name].items():
            print(f"  {figure:44} {value:12.5g}", flush=True)
        if arguments.json:
            arguments.json.write_text(json.dumps(results, indent=2) + "\n")


if __name__ == "__main__":
    main()
