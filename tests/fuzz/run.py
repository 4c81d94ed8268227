"""Fuzzes every parser with libFuzzer, under the address and undefined-behaviour sanitizers.

It needs clang and libclang-rt-dev. The programs, corpora and findings are in build/fuzz.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build" / "fuzz"
FUZZERS = ["gadget", "hdf5", "npy", "npz", "text", "tipsy", "records", "states", "request"]
FLAGS = (
    "-O1 -g1 -DNDEBUG -D_GLIBCXX_ASSERTIONS "
    "-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all"
)

sys.path[:0] = [str(ROOT / folder) for folder in ("tests", "tests/e2e", "client/python")]


def build(names: list[str]) -> None:
    options = ["-DCMAKE_CXX_COMPILER=clang++", "-DCMAKE_BUILD_TYPE=Fuzz"]
    options += [f"-DCMAKE_CXX_FLAGS_FUZZ={FLAGS} -Wno-unknown-warning-option"]
    subprocess.run(["cmake", "-S", ROOT, "-B", BUILD, "-G", "Ninja", *options], check=True)
    subprocess.run(["ninja", "-C", BUILD, *(f"fuzz_{name}" for name in names)], check=True)


def fuzz(name: str, seconds: int) -> bool:
    from seeds import seeds

    corpus = BUILD / "corpus" / name
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds(name, BUILD / "seed")):
        (corpus / f"seed{number}").write_bytes(seed)
    flags = [f"-max_total_time={seconds}", "-timeout=10", "-malloc_limit_mb=256", "-verbosity=0"]
    flags += [f"-artifact_prefix={name}-", "-print_final_stats=1"]
    environment = dict(os.environ)
    if name == "hdf5":
        flags += ["-max_len=65536"]
    if name == "hdf5_bytes":
        # On damaged metadata the library leaks a little, or asks for any size and takes a refusal.
        flags += ["-detect_leaks=0", f"-malloc_limit_mb={2**31 - 1}"]
        environment["ASAN_OPTIONS"] = (
            "allocator_may_return_null=1:detect_leaks=0:max_allocation_size_mb=256"
        )
    if name == "states":
        environment["ASAN_OPTIONS"] = "detect_leaks=0"  # PoCL leaks when it compiles.
        flags += ["-detect_leaks=0"]
    command: list[str | Path] = [BUILD / "bin" / f"fuzz_{name}", corpus, *flags]
    return subprocess.run(command, cwd=BUILD, env=environment).returncode == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "fuzzers", nargs="*", help=f"by default: {', '.join(FUZZERS)}. Also: hdf5_bytes"
    )
    parser.add_argument("--seconds", type=int, default=60, help="for each; 0 only builds")
    arguments = parser.parse_args()
    names = arguments.fuzzers or FUZZERS
    build(names)
    if failed := [
        name for name in names if arguments.seconds and not fuzz(name, arguments.seconds)
    ]:
        sys.exit(f"faults in {', '.join(failed)}; their inputs are in {BUILD}")


if __name__ == "__main__":
    main()
