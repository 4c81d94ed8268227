"""Runs n-body jobs on an Orrery server, or on a private one.

job = orrery.connect().submit(model="plummer", n=4096, t_end=1, softening=0.02)
print(job.result().position)
"""

from importlib import metadata as _metadata

from orrery import aio, plot
from orrery._blocking import Client, Job, connect
from orrery._bodies import Bodies
from orrery._files import read, write
from orrery._frames import Frame
from orrery._options import Options
from orrery._parameters import Parameters, Potential
from orrery._selection import Selection
from orrery._table import Table
from orrery.errors import (
    DataLoss,
    FailedPrecondition,
    FileError,
    InvalidArgument,
    JobCancelled,
    JobError,
    JobFailed,
    JobPaused,
    NotFound,
    OrreryError,
    OrreryWarning,
    PermissionDenied,
    ResourceExhausted,
    Timeout,
    Unauthenticated,
    Unavailable,
)

try:
    __version__ = _metadata.version("orrery")
except _metadata.PackageNotFoundError:
    __version__ = "0+checkout"

__all__ = [
    "Bodies", "Client", "DataLoss", "FailedPrecondition", "FileError", "Frame", "InvalidArgument",
    "Job", "JobCancelled", "JobError", "JobFailed", "JobPaused", "NotFound", "Options",
    "OrreryError", "OrreryWarning", "Parameters", "PermissionDenied", "Potential",
    "ResourceExhausted", "Selection", "Table", "Timeout", "Unauthenticated", "Unavailable", "aio",
    "connect", "plot", "read", "write",
]  # fmt: skip
