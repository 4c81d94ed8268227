"""Runs jobs with extreme numbers in them through a real server, and prints those that go wrong."""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "tests"), str(ROOT / "client" / "python")]


def main() -> None:
    import grpc
    from harness.odd_jobs import odd_request, outcome
    from harness.server import Server

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=1000)
    arguments = parser.parse_args()
    outcomes = Counter[str]()
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server:
        for seed in range(arguments.first_seed, arguments.first_seed + arguments.count):
            restarts = server.total("orrery_worker_restarts_total")
            try:
                ending = outcome(server, odd_request(seed))
                assert server.total("orrery_worker_restarts_total") == restarts, "a worker died"
            except (AssertionError, grpc.RpcError) as error:
                ending = "wrong"
                print(f"seed {seed}: {error}", flush=True)
            outcomes[ending] += 1
        print(dict(outcomes))
        if outcomes["wrong"]:
            sys.exit(server.log())


if __name__ == "__main__":
    main()
