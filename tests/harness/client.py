"""The API through a stock gRPC channel."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import grpc
import numpy as np
from orrery.v1 import event_pb2, frame_pb2, job_pb2, orrery_pb2, orrery_pb2_grpc

from harness.bodies import CHUNK_BODIES, Columns, chunks, from_bodies, to_bodies


@dataclass
class Frame:
    index: int
    diagnostics: frame_pb2.Diagnostics
    bodies: Columns
    events: list[event_pb2.Event]
    outcomes: Columns

    @property
    def energy(self) -> float:
        sums = self.diagnostics
        return sums.kinetic_energy + sums.potential_energy + sums.external_energy


def joined(parts: Sequence[Columns]) -> Columns:
    return {name: np.concatenate([p[name] for p in parts]) for name in parts[0]} if parts else {}


class Client:
    def __init__(self, channel: grpc.Channel) -> None:
        self.channel = channel
        self.stub = orrery_pb2_grpc.OrreryStub(channel)

    def submit(
        self, bodies: Columns | None = None, request_id: str = "", **fields: Any
    ) -> job_pb2.Job:
        """`fields` are those of JobSpec; nested messages may be dicts."""
        spec = job_pb2.JobSpec(**fields)
        if bodies is None or len(bodies["mass"]) <= CHUNK_BODIES:
            message = None if bodies is None else to_bodies(bodies)
            request = orrery_pb2.SubmitJobRequest(request_id=request_id, spec=spec, bodies=message)
            return self.stub.SubmitJob(request)

        def upload(columns: Columns) -> Iterator[orrery_pb2.UploadJobRequest]:
            header = orrery_pb2.UploadHeader(
                request_id=request_id, spec=spec, body_count=len(columns["mass"])
            )
            yield orrery_pb2.UploadJobRequest(header=header)
            for chunk in chunks(columns):
                yield orrery_pb2.UploadJobRequest(bodies=chunk)

        return self.stub.UploadJob(upload(bodies))

    def get(self, job_id: str) -> job_pb2.Job:
        return self.stub.GetJob(orrery_pb2.GetJobRequest(id=job_id))

    def watch(self, job_id: str) -> Iterator[job_pb2.Job]:
        return self.stub.WatchJob(orrery_pb2.WatchJobRequest(id=job_id))

    def wait(self, job_id: str) -> job_pb2.Job:
        """The job in its final state."""
        *_, job = self.watch(job_id)
        return job

    def frames(self, job_id: str, **fields: Any) -> Iterator[Frame]:
        """Whole frames; `fields` are those of StreamFramesRequest."""
        parts: list[Columns] = []
        rows: list[Columns] = []
        events: list[event_pb2.Event] = []
        for response in self.stub.StreamFrames(orrery_pb2.StreamFramesRequest(id=job_id, **fields)):
            events += response.events.events
            if response.HasField("outcomes"):
                response.outcomes.ClearField("offset")
                rows.append(from_bodies(response.outcomes))
            if response.HasField("chunk"):
                parts.append(from_bodies(response.chunk.bodies))
            if response.chunk.last:
                frame = response.chunk.frame
                yield Frame(frame.index, frame.diagnostics, joined(parts), events, joined(rows))
                parts, rows, events = [], [], []

    def run(self, bodies: Columns | None = None, **fields: Any) -> tuple[job_pb2.Job, list[Frame]]:
        """Submits a job that must succeed, and returns it with all its frames."""
        job = self.wait(self.submit(bodies, **fields).id)
        if job.state != job_pb2.JOB_STATE_SUCCEEDED:
            raise RuntimeError(f"{job_pb2.JobState.Name(job.state)}: {job.failure.message}")
        return job, list(self.frames(job.id, events=True, outcomes=True))
