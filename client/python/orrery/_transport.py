"""gRPC's blocking and asyncio channels behind one interface.

The client is written once, as coroutines. Over `Blocking` none of them ever suspends, so `finish`
runs one on the caller's thread with no event loop: in a notebook too, and open to Ctrl-C.
"""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator
from concurrent.futures import Future
from typing import Any, TypeVar

import grpc
from google.protobuf import message_factory
from google.protobuf.message import Message

from orrery._interrupts import GuardedCall
from orrery._options import Route
from orrery.v1 import orrery_pb2

T = TypeVar("T")

# A cancelled submit may still be stored, after its caller has looked for the job to cancel it.
_SECONDS_TO_ANSWER = 1.0


def finish(work: Awaitable[T]) -> T:
    try:
        next(work.__await__())
    except StopIteration as end:
        result: T = end.value
        return result
    raise RuntimeError("a blocking call was suspended")


def _serialise(request: Message | bytes) -> bytes:
    return request if isinstance(request, bytes) else request.SerializeToString()


# With other servers to turn to, a silent one is given up sooner. The last is the time to connect.
_IMPATIENT = {
    "grpc.keepalive_time_ms": 7_000,
    "grpc.keepalive_timeout_ms": 5_000,
    "grpc.http2.ping_timeout_ms": 5_000,
    "grpc.min_reconnect_backoff_ms": 3_000,
}


def _methods_of(channel: Any) -> dict[str, Any]:
    methods = {}
    service = orrery_pb2.DESCRIPTOR.services_by_name["Orrery"]
    for method in service.methods:
        ends = (method.client_streaming, method.server_streaming)
        shape = "_".join("stream" if streaming else "unary" for streaming in ends)
        methods[method.name] = getattr(channel, shape)(
            f"/{service.full_name}/{method.name}",
            _serialise,
            message_factory.GetMessageClass(method.output_type).FromString,
        )
    return methods


class Transport(ABC):
    """Methods go by their names in the service. Failures are `grpc.RpcError`.

    Calls go to the server `routes[current]`. A channel connects only if it is used.
    """

    def __init__(self, route: Route, library: Any) -> None:
        self.routes = (route, *route.others)
        self.current = 0
        self._channels = []
        for one in self.routes:
            arguments = list((dict(one.arguments) | (_IMPATIENT if route.others else {})).items())
            self._channels.append(
                library.secure_channel(one.target, one.credentials, arguments)
                if one.credentials
                else library.insecure_channel(one.target, arguments)
            )
        self.channel = self._channels[0]
        self._metadata = route.metadata
        self._methods = [_methods_of(channel) for channel in self._channels]

    def turn_from(self, lost: int) -> None:
        if self.current == lost:  # Else another call has turned already.
            self.current = (lost + 1) % len(self.routes)

    def _start(self, method: str, request: object, timeout: float | None) -> Any:
        start = self._methods[self.current][method]
        return start(request, timeout=timeout, metadata=self._metadata)

    @abstractmethod
    async def call(self, method: str, request: object, timeout: float | None) -> Any:
        """A call with one answer. An upload's request is an iterator."""

    @abstractmethod
    def stream(
        self, method: str, request: object, timeout: float | None
    ) -> AsyncGenerator[Any, None]: ...

    @abstractmethod
    async def sleep(self, seconds: float) -> None: ...

    @abstractmethod
    async def offload(self, work: Callable[[], T]) -> T:
        """Does work that may take long, without holding up an event loop."""

    @abstractmethod
    async def close(self) -> None: ...


class Blocking(Transport):
    def __init__(self, route: Route) -> None:
        super().__init__(route, grpc)

    async def call(self, method: str, request: object, timeout: float | None) -> Any:
        one, stub = GuardedCall(_SECONDS_TO_ANSWER), self._methods[self.current][method]
        try:
            return one.step(
                lambda: one.start(stub.future(request, timeout, self._metadata)).result()
            )
        finally:
            one.end()

    async def stream(
        self, method: str, request: object, timeout: float | None
    ) -> AsyncGenerator[Any, None]:
        one = GuardedCall(0)
        try:
            one.step(lambda: one.start(self._start(method, request, timeout)))
            while (message := one.step(lambda: next(one.call, None))) is not None:
                yield message
        finally:
            one.end()

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def offload(self, work: Callable[[], T]) -> T:
        return work()

    async def close(self) -> None:
        for channel in self._channels:
            channel.close()


class Asyncio(Transport):
    def __init__(self, route: Route) -> None:
        super().__init__(route, grpc.aio)
        # grpc.aio loses the server's reason for refusing an upload if a write is under way, and
        # would encode the chunks on the event loop.
        self._uploads = Blocking(route)

    async def call(self, method: str, request: object, timeout: float | None) -> Any:
        if not isinstance(request, Iterator):
            return await self._start(method, request, timeout)
        ended: Future[None] = Future()
        ended.set_running_or_notify_cancel()
        call = self._uploads._methods[self.current][method].future(request, timeout, self._metadata)
        try:
            call.add_done_callback(lambda _: ended.set_result(None))
            await asyncio.wrap_future(ended)
            return call.result()
        finally:
            call.cancel()

    async def stream(
        self, method: str, request: object, timeout: float | None
    ) -> AsyncGenerator[Any, None]:
        call = self._start(method, request, timeout)
        try:
            while (message := await call.read()) is not grpc.aio.EOF:
                yield message
        finally:
            call.cancel()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def offload(self, work: Callable[[], T]) -> T:
        return await asyncio.to_thread(work)

    async def close(self) -> None:
        await self._uploads.close()
        for channel in self._channels:
            await channel.close()
