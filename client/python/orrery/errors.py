"""What can go wrong. Every exception here is an `OrreryError`."""

import inspect
import warnings

from orrery.v1 import job_pb2


class OrreryError(Exception):
    """The base of this package's exceptions."""


class InvalidArgument(OrreryError, ValueError):
    """An argument, a file or a request is wrong. Nothing was stored."""


class ResourceExhausted(OrreryError):
    """Past a quota, or what the devices or the disk can hold. Nothing was stored."""


class NotFound(OrreryError, LookupError):
    """No such job, frame, group or device; or another user's."""


class FailedPrecondition(OrreryError):
    """The job's state, or this installation, does not allow it."""


class Unauthenticated(OrreryError):
    """The server wants a valid token or certificate."""


class PermissionDenied(OrreryError):
    """Only an administrator may do that."""


class Unavailable(OrreryError, ConnectionError):
    """The server was never reached, or stayed away for longer than `reconnect`."""


class DataLoss(OrreryError):
    """A stored frame is damaged. Later frames may be sound."""


class FileError(OrreryError, OSError):
    """A file could not be written."""


class Timeout(OrreryError, TimeoutError):
    """A wait ran out of time. The job goes on."""


class JobError(OrreryError):
    """A job stopped short of its end. Its earlier frames are kept."""

    def __init__(self, message: str, status: job_pb2.Job | None = None) -> None:
        super().__init__(message)
        self.status = job_pb2.Job() if status is None else status


class JobFailed(JobError):
    """An error stopped the job."""


class JobCancelled(JobError):
    """The job was cancelled."""


class JobPaused(JobError):
    """The job reached its wall-time or output limit, and can be resumed with a higher one."""


class OrreryWarning(UserWarning):
    """Something to know before trusting a result."""


def warn(message: str) -> None:
    """Gives an `OrreryWarning` in the name of the line that called this package."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, OrreryWarning, stacklevel=level)
