"""A job on a server."""

import re
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar, Unpack

from orrery import _units, errors
from orrery._connection import Connection, deadline_after
from orrery._frames import Assembler, Frame, concatenate, diagnostics_table, events_table, label
from orrery._origin import clock_time, start_time
from orrery._parameters import Real, assign, real, whole
from orrery._progress import describe, open_bar
from orrery._selection import Selection, select
from orrery._table import Table, printable
from orrery.v1 import frame_pb2, job_pb2
from orrery.v1 import orrery_pb2 as api

T = TypeVar("T")
FINAL = (job_pb2.JOB_STATE_SUCCEEDED, job_pb2.JOB_STATE_FAILED, job_pb2.JOB_STATE_CANCELLED)


def is_settled(job: job_pb2.Job) -> bool:
    """Whether it is finished, or paused at a limit. One that was paused by hand is waited for."""
    return job.state in FINAL or (
        job.state == job_pb2.JOB_STATE_PAUSED and "limit" in job.state_reason
    )


@dataclass
class _Knowledge:
    status: job_pb2.Job
    warned: set[str] = field(default_factory=set)


class JobView:
    """What is known of a job without asking the server. Every call on the job renews it."""

    _known: _Knowledge

    @property
    def status(self) -> job_pb2.Job:
        """All that the server last said: the message `Job` of the API."""
        return self._known.status

    @property
    def id(self) -> str:
        return self.status.id

    @property
    def state(self) -> str:
        """queued, running, paused, succeeded, failed or cancelled."""
        return label(job_pb2.JobState, self.status.state)

    @property
    def time(self) -> float:
        return clock_time(self.status.spec, self.status.progress.time)

    @property
    def energy_error(self) -> float:
        return self.status.energy_error

    @property
    def units(self) -> str | None:
        return _units.name_of(self.status.spec.physics.units)

    def __repr__(self) -> str:
        return f"<job {printable(describe(self.status))}>"


class AsyncJob(JobView):
    """A job whose calls are coroutines."""

    def __init__(self, connection: Connection, status: job_pb2.Job) -> None:
        self._connection = connection
        self._known = _Knowledge(status)

    async def _change(
        self, method: str, request: Any, took_effect: Callable[[job_pb2.Job], bool] | None = None
    ) -> None:
        async def recover(error: errors.OrreryError) -> job_pb2.Job:
            await self.refresh()
            if took_effect and took_effect(self.status):
                return self.status
            raise error from None

        self._known.status = await self._connection.call(method, request, recover=recover)

    async def refresh(self) -> Self:
        """Asks the server for the job's state."""
        self._known.status = await self._connection.call("GetJob", api.GetJobRequest(id=self.id))
        return self

    async def cancel(self) -> None:
        """Stops the job, and keeps its frames."""
        await self._change("CancelJob", api.CancelJobRequest(id=self.id))

    async def pause(self) -> None:
        await self._change("PauseJob", api.PauseJobRequest(id=self.id))

    async def resume(
        self, *, wall_limit: Real | None = None, output_limit: int | None = None
    ) -> None:
        """Lets a paused job go on, with new limits if they are given; 0 lifts one."""
        request = api.ResumeJobRequest(id=self.id)
        assign("wall_limit", request, "wall_limit_seconds", wall_limit, "s")
        assign("output_limit", request, "output_limit_bytes", output_limit, "byte")
        await self._change("ResumeJob", request, lambda job: job.state != job_pb2.JOB_STATE_PAUSED)

    async def continue_to(self, t_end: Real, *, frames: int = 1) -> None:
        """Runs a job that succeeded on to a later time, adding `frames` to its own."""
        request = api.ContinueJobRequest(id=self.id)
        assign("t_end", request, "end_time", t_end, _units.TIME, self.units)
        asked = request.end_time
        request.end_time -= start_time(self.status.spec)
        assign("frames", request, "frames", frames)
        try:
            await self._change(
                "ContinueJob", request, lambda job: job.spec.physics.end_time == request.end_time
            )
        except errors.InvalidArgument as error:
            # The server's times count from the job's start.
            said = re.match(r"end_time: \S+ (.*)", str(error))
            if not said:
                raise
            spec = (await self.refresh()).status.spec
            end = clock_time(spec, spec.physics.end_time)
            reason = re.sub(r"(?<=the job's end, )\S+$", str(end), said[1])
            raise errors.InvalidArgument(f"t_end: {asked} {reason}") from None

    async def delete(self, *, force: bool = False) -> None:
        """Removes the job and its frames. An unfinished one needs `force`."""

        async def recover(error: errors.OrreryError) -> None:
            if not isinstance(error, errors.NotFound):
                raise error from None

        request = api.DeleteJobRequest(id=self.id, force=force)
        await self._connection.call("DeleteJob", request, recover=recover)

    async def watch(self, *, timeout: Real | None = None) -> AsyncGenerator[job_pb2.Job, None]:
        """The job's status now and as it changes, until it is finished or paused at a limit."""
        seconds = None if timeout is None else real("timeout", timeout, "s", None)
        request = api.WatchJobRequest(id=self.id)
        settled = False
        stream = self._connection.stream(
            "WatchJob", lambda: None if settled else request, deadline_after(seconds)
        )
        try:
            async with aclosing(stream):
                async for status in stream:
                    self._known.status, settled = status, is_settled(status)
                    yield status
                    # After a final state the server ends the stream, and counts no cancelled call.
                    if settled and status.state not in FINAL:
                        return
        except errors.Timeout:
            if settled:
                return
            # A short timeout may pass before the first answer, about a job that has long ended.
            with suppress(errors.Timeout):
                self._known.status = await self._connection.call(
                    "GetJob", api.GetJobRequest(id=self.id), deadline=deadline_after(1)
                )
                settled = is_settled(self.status)
            if not settled:
                raise errors.Timeout(
                    f"job {self.id} was still {self.state} after {seconds:g} s; it goes on"
                ) from None
            yield self.status

    async def wait(
        self, *, timeout: Real | None = None, progress: bool | None = None, check: bool = True
    ) -> Self:
        """Waits for the end, with a progress bar in a terminal or a notebook.

        With `check`, a job that stops short raises a `JobError`. An interrupt leaves it running.
        """
        with open_bar(progress) as bar:
            state = None
            async with aclosing(self.watch(timeout=timeout)) as changes:
                async for status in changes:
                    idle = status.state != job_pb2.JOB_STATE_RUNNING
                    urgent = idle and status.state != state
                    bar.show(status.progress.fraction, describe(status), urgent=urgent)
                    state = status.state
        self._conclude(check)
        return self

    def _conclude(self, check: bool) -> None:
        status = self.status
        for warning in status.warnings:
            if warning not in self._known.warned:
                self._known.warned.add(warning)
                errors.warn(warning)
        if not check or status.state == job_pb2.JOB_STATE_SUCCEEDED:
            return
        if status.state == job_pb2.JOB_STATE_FAILED:
            raise errors.JobFailed(f"job {self.id} failed: {status.failure.message}", status)
        if status.state == job_pb2.JOB_STATE_CANCELLED:
            raise errors.JobCancelled(f"job {self.id} was cancelled", status)
        raise errors.JobPaused(f"job {self.id} is paused: {status.state_reason}", status)

    def _assembler(self, first: int, count: int | None, selection: Selection) -> Assembler:
        request = api.StreamFramesRequest(id=self.id, no_follow=True, events=True, outcomes=True)
        assign("first", request, "first_frame", first)
        assign("count", request, "max_frames", count)
        select(request, selection)
        assembler = Assembler(request, self.status)
        assembler.done = count == 0
        return assembler

    async def _stored(self, assembler: Assembler) -> AsyncGenerator[Frame, None]:
        stream = self._connection.stream(
            "StreamFrames", lambda: None if assembler.done else assembler.restart()
        )
        async with aclosing(stream):
            async for response in stream:
                if (frame := assembler.add(response)) is not None:
                    yield frame
                    del frame  # Not held while the next one arrives.
        if assembler.inside_frame:
            raise errors.DataLoss(f"the stream ended inside frame {assembler.request.first_frame}")

    async def frames(
        self,
        first: int = 0,
        count: int | None = None,
        *,
        follow: bool = True,
        **selection: Unpack[Selection],
    ) -> AsyncGenerator[Frame, None]:
        """The frames from `first` on, as they are made; -1 is the latest.

        If the job stops short, a `JobError` follows its last frame. Without `follow`, they are
        those that are stored now.
        """
        assembler = self._assembler(first, count, selection)
        # The job's states say when there are frames to fetch, so a limit leaves no stream hanging.
        async with aclosing(self.watch()) as changes:
            async for status in changes:
                if status.frame_count > max(assembler.request.first_frame, 0):
                    async with aclosing(self._stored(assembler)) as stored:
                        async for frame in stored:
                            yield frame
                            del frame
                if assembler.done or not follow:
                    return
        self._conclude(check=True)

    async def frame(self, index: int = -1, **selection: Unpack[Selection]) -> Frame:
        """A frame that is stored now; by default the latest."""
        index = whole("index", index)
        await self.refresh()
        count = self.status.frame_count
        if -count <= index < count:
            assembler = self._assembler(index % count, 1, selection)
            for frame in [frame async for frame in self._stored(assembler)]:
                return frame
        raise errors.NotFound(f"job {self.id} has no frame {index}; it has {count} so far")

    async def result(
        self,
        *,
        timeout: Real | None = None,
        progress: bool | None = None,
        **selection: Unpack[Selection],
    ) -> Frame:
        """Waits for the job to succeed, and returns its last frame."""
        self._assembler(0, 1, selection)  # A wrong argument should not wait for the job.
        done = self.status.state == job_pb2.JOB_STATE_SUCCEEDED
        await self.wait(timeout=timeout, progress=False if done else progress)
        return await self.frame(**selection)

    async def _without_bodies(self, keep: Callable[[Frame], T], *, events: bool) -> list[T]:
        """A part of each stored frame: a whole one takes kilobytes, even without bodies."""
        assembler = self._assembler(0, None, {"fields": ()})
        assembler.request.events, assembler.request.outcomes = events, False
        parts = [keep(frame) async for frame in self._stored(assembler)]
        await self.refresh()
        return parts

    async def diagnostics(self) -> Table:
        """A row for each frame that is stored now: time, energies, momenta and any structure."""
        packed = await self._without_bodies(
            lambda f: f.diagnostics.SerializeToString(), events=False
        )
        return diagnostics_table(self.status, map(frame_pb2.Diagnostics.FromString, packed))

    async def events(self) -> Table:
        """The collisions, mergers, encounters and escapes up to the latest frame."""
        tables = await self._without_bodies(lambda frame: frame.events or None, events=True)
        return concatenate([events_table([], self.units), *filter(None, tables)])

    async def outcomes(self, *, timeout: Real | None = None, progress: bool | None = None) -> Table:
        """Waits for an ensemble, and returns a row for each of its systems."""
        if self.status.spec.HasField("ensemble"):
            last = await self.result(timeout=timeout, progress=progress, fields=())
            if last.outcomes is not None:
                return last.outcomes
        raise errors.FailedPrecondition(f"job {self.id} is no ensemble, so it has no outcomes")
