"""The OpenCL compiler of NVIDIA's driver, which needs no GPU. Its entry point is the one that the
clcc project found. A compiler can hang, so each program gets a process."""

import ctypes
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LIBRARY = ROOT / "build" / "nvidia" / "cuda-compat" / "libnvidia-nvvm.so.4"
OPTIONS = "-cl-nv-arch sm_90 -nv-m64 -cl-nv-cstd=CL1.2 -cl-std=CL1.2 -cl-denorms-are-zero -w"


def source_of(file: str, seen: set[str]) -> str:
    """As kernels/sources.cc puts it together."""
    if file in seen:
        return ""
    seen.add(file)
    lines = (ROOT / "kernels" / file).read_text().splitlines(keepends=True)
    return "".join(
        source_of(line.split('"')[1], seen) if line.startswith('#include "') else line
        for line in lines
    )


def compile_to_ptx(file: str, defines: Mapping[str, int]) -> str:
    options = [f"-D{name}={value}" for name, value in {"NVIDIA_PTX": 1, **defines}.items()]
    command = [sys.executable, "-P", __file__, OPTIONS, *options]
    source = source_of(file, set())
    return subprocess.check_output(command, input=source, text=True, timeout=120)


def main() -> None:
    source = sys.stdin.buffer.read()
    log, ptx = ctypes.c_char_p(), ctypes.c_char_p()
    failed = ctypes.CDLL(str(LIBRARY)).NvCliCompileProgram(
        ctypes.byref(ctypes.c_char_p(source)),
        1,
        ctypes.byref(ctypes.c_size_t(len(source))),
        " ".join(sys.argv[1:]).encode(),
        ctypes.byref(log),
        ctypes.byref(ptx),
    )
    if failed:
        sys.exit((log.value or b"").decode())
    sys.stdout.buffer.write(ptx.value or b"")


if __name__ == "__main__":
    main()
