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

from orrery._options import Route
from orrery.v1 import orrery_pb2

T = TypeVar("T")


def finish(work: Awaitable[T]) -> T:
    try:
        next(work.__await__())
    except StopIteration as end:
        result: T = end.value
        return result
    raise RuntimeError("a blocking call was suspended")


def _serialise(request: Message | bytes) -> bytes:
    return request if isinstance(request, bytes) else request.SerializeToString()


class Transport(ABC):
    """Methods go by their names in the service. Failures are `grpc.RpcError`."""

    def __init__(self, route: Route, library: Any) -> None:
        self.channel = (
            library.secure_channel(route.target, route.credentials, route.arguments)
            if route.credentials
            else library.insecure_channel(route.target, route.arguments)
        )
        self._metadata = route.metadata
        self._methods = {}
        service = orrery_pb2.DESCRIPTOR.services_by_name["Orrery"]
        for method in service.methods:
            ends = (method.client_streaming, method.server_streaming)
            shape = "_".join("stream" if streaming else "unary" for streaming in ends)
            self._methods[method.name] = getattr(self.channel, shape)(
                f"/{service.full_name}/{method.name}",
                _serialise,
                message_factory.GetMessageClass(method.output_type).FromString,
            )

    def _start(self, method: str, request: object, timeout: float | None) -> Any:
        return self._methods[method](request, timeout=timeout, metadata=self._metadata)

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
        return self._start(method, request, timeout)

    async def stream(
        self, method: str, request: object, timeout: float | None
    ) -> AsyncGenerator[Any, None]:
        call = self._start(method, request, timeout)
        try:
            for message in call:
                yield message
        finally:
            call.cancel()

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def offload(self, work: Callable[[], T]) -> T:
        return work()

    async def close(self) -> None:
        self.channel.close()


class Asyncio(Transport):
    def __init__(self, route: Route) -> None:
        super().__init__(route, grpc.aio)
        # grpc.aio loses the server's reason for refusing an upload if a write is under way, and
        # would encode the chunks on the event loop. This channel connects only if it is used.
        self._uploads = Blocking(route)

    async def call(self, method: str, request: object, timeout: float | None) -> Any:
        if not isinstance(request, Iterator):
            return await self._start(method, request, timeout)
        ended: Future[None] = Future()
        ended.set_running_or_notify_cancel()
        call = self._uploads._methods[method].future(request, timeout, self._metadata)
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
        await self.channel.close()
