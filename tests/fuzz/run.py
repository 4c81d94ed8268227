"""Fuzzes the readers of files with libFuzzer, under the address and undefined-behaviour sanitizers.

It needs clang and libclang-rt-dev. The programs, corpora and findings are in build/fuzz.
"""

import argparse
import io
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build" / "fuzz"
FORMATS = ["gadget", "hdf5", "npy", "npz", "text", "tipsy"]
FLAGS = "-O1 -g1 -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all"
TEXTS = [
    "1 0 0 0 0 0 0\n2.5D-1 1 0 0 0 3 0\n",
    '# units: gadget\n"id";m;x [kpc];y;z;vx;vy;vz;type;eps\r\n7;1,5;1;2;3;4;5;6;1;0,1\r\n',
    "2\nsystem\tposition\tvelocity\tmass\tradius\na\t1\t2\t3\t4\t5\t6\t1\t0\nb\t1\t2\t3\t4\t5\t6\t1\t0\n",
    "name,mass,a,e,inc,node,periapsis,mean_anomaly\nSun,1\nJ,1e-3,5.2,0.05,1.3,100,274,19\n",
]

sys.path[:0] = [str(ROOT / "tests" / "e2e"), str(ROOT / "client" / "python")]


def seeds(name: str) -> Iterator[bytes]:
    import formats_rig as rig

    bodies = rig.sample((1, 2, 0, 0, 1, 0), softening=0.5)
    if name == "gadget":
        for flag in False, True:
            yield rig.gadget_binary(bodies, "<", "f4", "u4", labelled=flag)
            yield rig.gadget_binary(bodies, ">", "f8", "u8", labelled=flag, classic=False)
    elif name == "tipsy":
        yield rig.tipsy(bodies)
        yield rig.tipsy(bodies, "<", "f8", pad=2)
    elif name == "hdf5":
        for options in {}, {"compression": "gzip"}:
            groups = {"Parameters": rig.GADGET_UNITS}
            yield rig.gadget_hdf5(BUILD / "seed", bodies[1:3], "f4", groups, options).read_bytes()
    elif name == "text":
        yield from (text.encode(encoding) for text in TEXTS for encoding in ("utf-8", "utf-16"))
    else:
        nested = [("m", ">f4"), ("pos", "f8", 3), ("vel", "f2", 3), ("more", [("id", "u2")])]
        for array in np.ones((2, 7)), np.eye(8, 3, dtype="i2", order="F"), np.ones(2, nested):
            (np.save if name == "npy" else np.savez_compressed)(data := io.BytesIO(), array)
            yield data.getvalue()
        if name == "npz":
            np.savez(data := io.BytesIO(), **bodies.arrays, time=1, units="si")
            yield data.getvalue()


def build(names: list[str]) -> None:
    options = ["-DORRERY_FUZZ=ON", "-DCMAKE_CXX_COMPILER=clang++", "-DCMAKE_BUILD_TYPE=Fuzz"]
    options += [f"-DCMAKE_CXX_FLAGS_FUZZ={FLAGS} -Wno-unknown-warning-option"]
    subprocess.run(["cmake", "-S", ROOT, "-B", BUILD, "-G", "Ninja", *options], check=True)
    subprocess.run(["ninja", "-C", BUILD, *(f"fuzz_{name}" for name in names)], check=True)


def fuzz(name: str, seconds: int) -> bool:
    corpus = BUILD / "corpus" / name
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds(name)):
        (corpus / f"seed{number}").write_bytes(seed)
    flags = [f"-max_total_time={seconds}", "-timeout=10", "-malloc_limit_mb=256", "-verbosity=0"]
    flags += [f"-artifact_prefix={name}-", "-print_final_stats=1"]
    environment = dict(os.environ)
    if name == "hdf5":
        # On damaged metadata the library leaks a little, or asks for any size and takes a refusal.
        flags += ["-detect_leaks=0", f"-malloc_limit_mb={2**31 - 1}"]
        environment["ASAN_OPTIONS"] = (
            "allocator_may_return_null=1:detect_leaks=0:max_allocation_size_mb=256"
        )
    command: list[str | Path] = [BUILD / "bin" / f"fuzz_{name}", corpus, *flags]
    return subprocess.run(command, cwd=BUILD, env=environment).returncode == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", nargs="*", help=f"by default: {', '.join(FORMATS)}")
    parser.add_argument("--seconds", type=int, default=60, help="for each; 0 only builds")
    arguments = parser.parse_args()
    names = arguments.formats or FORMATS
    build(names)
    if failed := [
        name for name in names if arguments.seconds and not fuzz(name, arguments.seconds)
    ]:
        sys.exit(f"faults in {', '.join(failed)}; their inputs are in {BUILD}")


if __name__ == "__main__":
    main()
