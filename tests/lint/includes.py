"""Checks that includes run one way between the folders, as docs/architecture.md draws them."""

import graphlib
import re
import sys
from pathlib import Path

# What each part may include, beside itself and base.
MAY_INCLUDE = {
    "base": "",
    "kernels": "",
    "proto": "",
    "client/formats": "HDF5",
    "client/render": "client/formats",
    "client/web": "client/formats",
    "client/cpp": "client/formats proto gRPC",
    "client/cli": "client/cpp client/formats client/render client/web proto",
    "server/opencl": "kernels OpenCL",
    "server/physics": "server/opencl",
    "server/framelog": "proto",
    "server/protocol": "server/framelog proto",
    "server/worker": "server/framelog server/opencl server/physics server/protocol proto",
    "server/metrics": "proto",
    "server/pool": "server/metrics server/protocol proto",
    "server/scheduler": "server/protocol proto",
    "server/jobs": "server/framelog server/metrics server/pool server/protocol server/scheduler"
    " proto SQL",
    "server/access": "",
    "server/api": "server/access server/framelog server/jobs server/metrics server/protocol"
    " proto gRPC",
    "server/main": "server/access server/api server/jobs server/pool server/worker",
}
# Headers whose part is not their folder.
NAMED = {
    "gRPC": r"grpc|.*\.grpc\.pb\.h",
    "proto": r"orrery/v1/",
    "OpenCL": r"CL/",
    "HDF5": r"hdf5",
    "SQL": r"sqlite3|libpq",
}


def part_of(path: str) -> str | None:
    named = (part for part, pattern in NAMED.items() if re.match(pattern, path))
    ours = re.match(r"((?:client|server)/\w+|base|kernels|proto|tests)/", path)
    return next(named, ours[1] if ours else None)


def faults(path: str) -> list[str]:
    own = part_of(path)
    if own == "tests":
        return []
    if own not in MAY_INCLUDE:
        return [f"{path}: say in {__file__} what its folder may include"]
    allowed = {None, own, "base", *MAY_INCLUDE[own].split()}
    headers = re.findall(r'^#include ["<](.*?)[">]', Path(path).read_text(), re.MULTILINE)
    return [
        f"{path}: {own} may not include {header}"
        for header in headers
        if part_of(header) not in allowed
    ]


graphlib.TopologicalSorter({part: may.split() for part, may in MAY_INCLUDE.items()}).prepare()
sys.exit("\n".join(fault for path in sys.argv[1:] for fault in faults(path)) or 0)
