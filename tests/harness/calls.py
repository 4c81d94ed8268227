"""Small parts of tests and benchmarks that call the API."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import grpc
from orrery.v1 import orrery_pb2

from harness.client import Client


def model_job(count: int, steps: float = 10, **fields: Any) -> dict[str, Any]:
    """The fields of a JobSpec for a Plummer sphere."""
    return {
        "model": {"kind": "MODEL_KIND_PLUMMER", "body_count": count},
        "physics": {"end_time": steps / 1024, "time_step": 1 / 1024, "softening": 0.05},
    } | fields


@contextmanager
def endless_job(client: Client, count: int = 256, **fields: Any) -> Iterator[str]:
    """The id of a job that has stored its first frame, and is cancelled on the way out."""
    job_id = client.submit(**model_job(count, 1e10, **fields)).id
    try:
        next(job for job in client.watch(job_id) if job.frame_count > 0)
        yield job_id
    finally:
        client.stub.CancelJob(orrery_pb2.CancelJobRequest(id=job_id))


@contextmanager
def refused(code: grpc.StatusCode, *words: str) -> Iterator[None]:
    """Expects a call to fail with this code, and these words in its message."""
    try:
        yield
    except grpc.RpcError as error:
        assert error.code() == code, error
        assert all(word in (error.details() or "") for word in words), error.details()
    else:
        raise AssertionError(f"expected {code}")
