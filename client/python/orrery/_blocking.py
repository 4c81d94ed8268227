"""The client and its jobs for callers without an event loop."""

import functools
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator, Iterator
from contextlib import contextmanager
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, Unpack

from orrery._client import AsyncClient, find_server
from orrery._connection import Connection
from orrery._job import AsyncJob, JobView
from orrery._options import Addresses, Options
from orrery._transport import Blocking, finish

P = ParamSpec("P")
T = TypeVar("T")


def _adapt(method: Any, conclude: Callable[[Any, Any], Any]) -> Any:
    @functools.wraps(method)
    def adapted(self: Any, *arguments: Any, **keywords: Any) -> Any:
        return conclude(self, method(self._inner, *arguments, **keywords))

    return adapted


def _call(method: Callable[Concatenate[Any, P], Awaitable[T]]) -> Callable[Concatenate[Any, P], T]:
    adapted: Callable[Concatenate[Any, P], T] = _adapt(method, lambda _, work: finish(work))
    return adapted


def _job_call(
    method: Callable[Concatenate[Any, P], Awaitable[AsyncJob]],
) -> Callable[Concatenate[Any, P], "Job"]:
    def conclude(self: Any, work: Awaitable[AsyncJob]) -> "Job":
        job = finish(work)
        return self if job is self._inner else Job(job)

    adapted: Callable[Concatenate[Any, P], Job] = _adapt(method, conclude)
    return adapted


def _jobs_call(
    method: Callable[Concatenate[Any, P], Awaitable[list[AsyncJob]]],
) -> Callable[Concatenate[Any, P], list["Job"]]:
    def conclude(_: Any, work: Awaitable[list[AsyncJob]]) -> list["Job"]:
        return [Job(job) for job in finish(work)]

    adapted: Callable[Concatenate[Any, P], list[Job]] = _adapt(method, conclude)
    return adapted


def _stream(
    method: Callable[Concatenate[Any, P], AsyncGenerator[T, None]],
) -> Callable[Concatenate[Any, P], Generator[T, None, None]]:
    def drain(_: Any, items: AsyncGenerator[T, None]) -> Generator[T, None, None]:
        try:
            while True:
                yield finish(anext(items))
        except StopAsyncIteration:
            return
        finally:
            finish(items.aclose())

    adapted: Callable[Concatenate[Any, P], Generator[T, None, None]] = _adapt(method, drain)
    return adapted


class Job(JobView):
    """A job on a server."""

    def __init__(self, inner: AsyncJob) -> None:
        self._inner = inner
        self._known = inner._known

    wait = _job_call(AsyncJob.wait)
    refresh = _job_call(AsyncJob.refresh)
    watch = _stream(AsyncJob.watch)
    frames = _stream(AsyncJob.frames)
    frame = _call(AsyncJob.frame)
    result = _call(AsyncJob.result)
    diagnostics = _call(AsyncJob.diagnostics)
    events = _call(AsyncJob.events)
    outcomes = _call(AsyncJob.outcomes)
    cancel = _call(AsyncJob.cancel)
    pause = _call(AsyncJob.pause)
    resume = _call(AsyncJob.resume)
    continue_to = _call(AsyncJob.continue_to)
    delete = _call(AsyncJob.delete)


@contextmanager
def as_blocking(job: Job | AsyncJob) -> Iterator[Job]:
    """The job for code that cannot await. One from `orrery.aio` gets a channel of its own."""
    if isinstance(job, Job):
        yield job
        return
    theirs = job._connection
    theirs.check_open()
    transport = Blocking(theirs.route)
    transport.current = theirs.transport.current
    twin = AsyncJob(Connection(theirs.route, transport, theirs.server), job.status)
    twin._known = job._known
    try:
        yield Job(twin)
    finally:
        finish(transport.close())


class Client:
    """A connection to a server. Any thread may use it."""

    def __init__(self, inner: AsyncClient) -> None:
        self._inner = inner

    submit = _job_call(AsyncClient.submit)
    run = _call(AsyncClient.run)
    forces = _call(AsyncClient.forces)
    ensemble = _call(AsyncClient.ensemble)
    sweep = _call(AsyncClient.sweep)
    job = _job_call(AsyncClient.job)
    jobs = _jobs_call(AsyncClient.jobs)
    group = _call(AsyncClient.group)
    cancel_group = _call(AsyncClient.cancel_group)
    wait_group = _call(AsyncClient.wait_group)
    devices = _call(AsyncClient.devices)
    drain = _call(AsyncClient.drain)
    undrain = _call(AsyncClient.undrain)
    close = _call(AsyncClient.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def connect(address: Addresses | None = None, **options: Unpack[Options]) -> Client:
    """Connects to `address`, else to ORRERY_SERVER, else to a private server that it starts.

    Given several addresses, it uses the first that answers, and the next when that one is lost.
    A private server lasts until the client is closed, or until neither it nor a job of its is left.
    """
    route, server = find_server(address, options)
    transport = Blocking(route)
    if server:
        server.before_stop(transport.channel.close)  # Or gRPC logs the server's farewell.
    return Client(finish(AsyncClient._open(route, transport, server)))
