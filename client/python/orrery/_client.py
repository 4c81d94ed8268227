"""The calls that are not about one job."""

import os
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any, Self, Unpack

import numpy as np

from orrery import _job_match, _options, _sweep, errors
from orrery._bodies import Bodies, Source
from orrery._connection import Connection, deadline_after
from orrery._frames import Frame
from orrery._job import AsyncJob, is_settled
from orrery._parameters import Parameters, assign, choice, with_keywords
from orrery._private import PrivateServer
from orrery._progress import open_bar
from orrery._sources import to_bodies
from orrery._submission import Submission
from orrery._table import Table
from orrery._transport import Transport
from orrery.v1 import device_pb2, job_pb2
from orrery.v1 import orrery_pb2 as api

_LARGEST_PAGE = 1000
_TIDY_SECONDS = 5
_UNFINISHED = [job_pb2.JOB_STATE_QUEUED, job_pb2.JOB_STATE_RUNNING, job_pb2.JOB_STATE_PAUSED]


def find_server(
    address: _options.Addresses | None, options: _options.Options
) -> tuple[_options.Route, PrivateServer | None]:
    """Starts a private one if none is named."""
    _options.check_names(options)
    if address is None:
        address = os.environ.get("ORRERY_SERVER") or None
    if address is not None:
        return _options.find_route(address, options), None
    server = PrivateServer()
    return _options.private_route(server.address, options), server


def _request(kind: Callable[[], Any], **fields: object) -> Any:
    request = kind()
    for name, value in fields.items():
        assign(name, request, name, value)
    return request


def _device_id(device: device_pb2.Device | str | int) -> str:
    return device.id if isinstance(device, device_pb2.Device) else str(device)


class AsyncClient:
    """A connection whose calls are coroutines. It belongs to the event loop that made it."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._user: str | None = None  # As the server knows this client, once it has said.

    @classmethod
    async def _open(
        cls, route: _options.Route, transport: Transport, server: PrivateServer | None
    ) -> Self:
        connection = Connection(route, transport, server)
        try:
            await connection.greet()
        except BaseException:
            await connection.close()
            raise
        return cls(connection)

    async def close(self) -> None:
        """A private server goes, with its jobs. A shared server's jobs go on."""
        await self._connection.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _prepare(self, bodies: Source | None, parameters: Mapping[str, Any]) -> Submission:
        return await self._connection.transport.offload(lambda: Submission.make(bodies, parameters))

    async def _send(self, submission: Submission) -> AsyncJob:
        try:
            if submission.fits_one_message:
                status = await self._connection.call("SubmitJob", submission.request())
            else:
                status = await self._connection.call("UploadJob", submission.upload)
        except (errors.InvalidArgument, errors.ResourceExhausted) as error:
            raise type(error)(with_keywords(str(error))) from None
        self._user = status.user
        return AsyncJob(self._connection, status)

    async def _start(self, submission: Submission, *, will_wait: bool = True) -> AsyncJob:
        """Sends it, and makes sure that the job is not another with the same request id."""
        job = await self._send(submission)
        await _job_match.check(submission, job, wait=will_wait)
        return job

    @asynccontextmanager
    async def _cancelling(self, submissions: Iterable[Submission]) -> AsyncIterator[None]:
        """Cancels these jobs if the caller is interrupted, and the server is there to be told."""
        try:
            yield
        except errors.OrreryError:
            raise
        except BaseException:
            with suppress(errors.OrreryError):
                await self._cancel(list(submissions))
            raise

    async def _cancel(self, submissions: list[Submission]) -> None:
        # By request id, since a job may be stored although its answer never came.
        wanted = {submission.request_id: submission for submission in submissions}
        request = api.ListJobsRequest(
            group=submissions[0].spec.group, page_size=_LARGEST_PAGE, states=_UNFINISHED
        )
        while wanted:
            deadline = deadline_after(_TIDY_SECONDS)
            page = await self._connection.call("ListJobs", request, deadline=deadline)
            for job in page.jobs:  # The newest first, or each would start as the one before ends.
                if job.request_id in wanted and self._user in (None, job.user):
                    if not _job_match.is_surely_of(wanted.pop(job.request_id), job):
                        continue
                    cancel = api.CancelJobRequest(id=job.id)
                    deadline = deadline_after(_TIDY_SECONDS)
                    await self._connection.call("CancelJob", cancel, deadline=deadline)
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    async def submit(
        self, bodies: Source | None = None, **parameters: Unpack[Parameters]
    ) -> AsyncJob:
        """Stores a job on the server, and returns without waiting for it.

        `bodies` are `Bodies`, a file's path, a table or a REBOUND simulation; or name a `model`.
        Bodies with a `system` array make an ensemble.
        """
        return await self._start(await self._prepare(bodies, parameters), will_wait=False)

    async def run(
        self,
        bodies: Source | None = None,
        *,
        progress: bool | None = None,
        **parameters: Unpack[Parameters],
    ) -> Frame:
        """Submits a job, waits, and returns its last frame. An interrupt cancels it."""
        submission = await self._prepare(bodies, parameters)
        async with self._cancelling([submission]):
            job = await self._start(submission)
            return await job.result(progress=progress)

    async def forces(
        self,
        bodies: Source | None = None,
        *,
        progress: bool | None = False,
        **parameters: Unpack[Parameters],
    ) -> Frame:
        """The bodies with their `acceleration` and `potential`. It leaves no job behind.

        Velocities may be left out.
        """
        submission = await self._prepare(bodies, {**parameters, "task": "forces"})
        async with self._cancelling([submission]):
            job = await self._start(submission)
            frame = await job.result(progress=progress)
        with suppress(errors.OrreryError):
            request, deadline = api.DeleteJobRequest(id=job.id), deadline_after(_TIDY_SECONDS)
            await self._connection.call("DeleteJob", request, deadline=deadline)
        return frame

    async def ensemble(
        self,
        systems: Source | Sequence[Source],
        *,
        progress: bool | None = None,
        **parameters: Unpack[Parameters],
    ) -> Table:
        """Runs many small systems as one job, and returns a row for each.

        `systems` is a list of them, or bodies with a `system` array. An interrupt cancels the job.
        """
        if isinstance(systems, list | tuple):
            parts = (to_bodies(system, parameters) for system in systems)
            systems = await self._connection.transport.offload(
                lambda: Bodies.join(parts, as_systems=True)
            )
        submission = await self._prepare(systems, parameters)
        if submission.bodies is None or "system" not in submission.bodies:
            raise errors.InvalidArgument("systems: give a list, or bodies with a system array")
        async with self._cancelling([submission]):
            job = await self._start(submission)
            table = await job.outcomes(progress=progress)
        if names := submission.bodies.system_names:
            table.columns = {"name": np.array(names, object)[table["system"]]} | table.columns
        return table

    async def sweep(
        self,
        bodies: Source | None = None,
        *,
        vary: Mapping[str, Iterable[Any]] | None = None,
        progress: bool | None = None,
        **parameters: Unpack[Parameters],
    ) -> Table:
        """Runs every combination of the values in `vary`, and returns a row for each.

        The keys of `vary` are parameters, or "bodies"; the systems of bodies that have a `system`
        array are one more axis. Small systems go to the server as one ensemble. A run that fails
        does not stop the others. With a named `group`, runs that the server has are not done again.
        """
        sweep = await self._connection.transport.offload(
            lambda: _sweep.Sweep(self._send, _sweep.plan(bodies, vary or {}, parameters))
        )
        async with self._cancelling(sweep.submissions):
            return await sweep.run(progress)

    async def job(self, id: str) -> AsyncJob:
        status = await self._connection.call("GetJob", _request(api.GetJobRequest, id=id))
        return AsyncJob(self._connection, status)

    async def jobs(
        self,
        *,
        state: str | Sequence[str] = (),
        group: str | None = None,
        user: str | None = None,
        limit: int | None = None,
    ) -> list[AsyncJob]:
        """Newest first."""
        request = _request(api.ListJobsRequest, group=group, user=user)
        for name in [state] if isinstance(state, str) else state:
            request.states.append(choice("state", name, job_pb2.JobState.DESCRIPTOR))
        jobs: list[AsyncJob] = []
        while limit is None or len(jobs) < limit:
            request.page_size = (
                _LARGEST_PAGE if limit is None else min(_LARGEST_PAGE, limit - len(jobs))
            )
            page = await self._connection.call("ListJobs", request)
            jobs += (AsyncJob(self._connection, status) for status in page.jobs)
            if not page.next_page_token:
                break
            request.page_token = page.next_page_token
        return jobs

    async def group(self, name: str, *, user: str | None = None) -> api.Group:
        """Counts a group's jobs by state."""
        request = _request(api.GetGroupRequest, name=name, user=user)
        group: api.Group = await self._connection.call("GetGroup", request)
        return group

    async def cancel_group(self, name: str, *, user: str | None = None) -> api.Group:
        request = _request(api.CancelGroupRequest, name=name, user=user)
        group: api.Group = await self._connection.call("CancelGroup", request)
        return group

    async def wait_group(
        self, name: str, *, user: str | None = None, progress: bool | None = None
    ) -> api.Group:
        """Waits until each of a group's jobs is finished, or paused at a limit."""
        pause = 0.01
        with open_bar(progress) as bar:
            while True:
                group = await self.group(name, user=user)
                done = group.succeeded + group.failed + group.cancelled
                total = done + group.queued + group.running + group.paused
                bar.show(done / max(total, 1), f"{name}  {done} of {total} jobs")
                if not group.queued + group.running and await self._all_at_limit(group, user):
                    return group
                await self._connection.transport.sleep(pause)
                pause = min(2 * pause, 0.5)

    async def _all_at_limit(self, group: api.Group, user: str | None) -> bool:
        if not group.paused:
            return True
        paused = await self.jobs(state="paused", group=group.name, user=user)
        owners = [job.status.user for job in paused if is_settled(job.status)]
        # An administrator's list also has other users' groups of that name; the counts tell them
        # apart.
        for owner in set(owners):
            if (
                owners.count(owner) == group.paused
                and await self.group(group.name, user=owner) == group
            ):
                return True
        return False

    async def devices(self) -> list[device_pb2.Device]:
        return list((await self._connection.call("ListDevices", api.ListDevicesRequest())).devices)

    async def drain(self, device: device_pb2.Device | str | int) -> device_pb2.Device:
        """Moves the jobs off a device and closes it. Give it, its id, its index or its server."""
        request = api.DrainDeviceRequest(id=_device_id(device))
        drained: device_pb2.Device = await self._connection.call("DrainDevice", request)
        return drained

    async def undrain(self, device: device_pb2.Device | str | int) -> device_pb2.Device:
        """Hands a drained device back to the pool."""
        request = api.UndrainDeviceRequest(id=_device_id(device))
        returned: device_pb2.Device = await self._connection.call("UndrainDevice", request)
        return returned
