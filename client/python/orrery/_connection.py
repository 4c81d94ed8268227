"""Calls that outlast the loss of the server, and their errors as exceptions."""

import logging
import math
import re
import time
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing
from typing import Any

import grpc
from grpc import StatusCode

from orrery import errors
from orrery._options import Route
from orrery._private import PrivateServer
from orrery._transport import Transport
from orrery.v1 import orrery_pb2

_log = logging.getLogger("orrery")

_FIRST_CONTACT_SECONDS = 10
_ERRORS: dict[StatusCode, type[errors.OrreryError]] = {
    StatusCode.INVALID_ARGUMENT: errors.InvalidArgument,
    StatusCode.OUT_OF_RANGE: errors.InvalidArgument,
    StatusCode.RESOURCE_EXHAUSTED: errors.ResourceExhausted,
    StatusCode.NOT_FOUND: errors.NotFound,
    StatusCode.FAILED_PRECONDITION: errors.FailedPrecondition,
    StatusCode.UNAUTHENTICATED: errors.Unauthenticated,
    StatusCode.PERMISSION_DENIED: errors.PermissionDenied,
    StatusCode.DATA_LOSS: errors.DataLoss,
    StatusCode.DEADLINE_EXCEEDED: errors.Timeout,
}


def _is_loss(error: grpc.RpcError) -> bool:
    # A server that shuts down cancels its calls, and gRPC has more ways to say that a connection
    # broke under one.
    code, details = error.code(), error.details() or ""
    return (
        code in (StatusCode.UNAVAILABLE, StatusCode.CANCELLED)
        or (code == StatusCode.UNKNOWN and "Stream removed" in details)
        or (code == StatusCode.INTERNAL and "RST_STREAM" in details)
    )


def _exception(error: grpc.RpcError) -> errors.OrreryError:
    if kind := _ERRORS.get(error.code()):
        return kind(error.details())
    return errors.OrreryError(f"{error.code().name}: {error.details()}")


def _cause(error: grpc.RpcError) -> str:
    # gRPC puts it last, after a preamble that is the same every time.
    preamble = "last error: |UNKNOWN: |UNAVAILABLE: |Failed to connect to remote host: "
    return re.split(preamble, error.details() or "")[-1]


def deadline_after(timeout: float | None) -> float:
    return math.inf if timeout is None else time.monotonic() + timeout


def _left(deadline: float) -> float | None:
    # gRPC reads a time that overflows its clock as one that has passed.
    return None if deadline == math.inf else min(max(deadline - time.monotonic(), 1e-3), 1e9)


class Connection:
    """Any thread may use one that is over a blocking transport."""

    def __init__(self, route: Route, transport: Transport, server: PrivateServer | None) -> None:
        self.route, self.transport, self.server = route, transport, server
        self.closed = False

    async def greet(self) -> None:
        """Fails at once if no server is there, or if it refuses this user."""
        for index in range(len(self.transport.routes)):
            try:
                request = orrery_pb2.ListDevicesRequest()
                await self.transport.call("ListDevices", request, _FIRST_CONTACT_SECONDS)
                return
            except grpc.RpcError as error:
                silent = error.code() == StatusCode.DEADLINE_EXCEEDED
                if not silent and not _is_loss(error):
                    raise _exception(error) from None
                cause = "no answer" if silent else _cause(error)
                self.transport.turn_from(index)
        if "refused" in cause or "No such" in cause:
            advice = "Start one with `orrery-server`, or name none for a private one"
        elif "job database" in cause:
            advice = "Its log says why"
        elif self.route.credentials:
            advice = (
                "Check the address, that the server uses TLS, that tls_ca names the authority "
                "of its certificate, and whether it wants tls_cert and tls_key"
            )
        else:
            advice = "Check the address; if the server uses TLS, pass tls=True or tls_ca"
        addresses = ",".join(route.address for route in self.transport.routes)
        raise errors.Unavailable(f"cannot reach a server at {addresses} ({cause}). {advice}")

    async def close(self) -> None:
        self.closed = True
        await self.transport.close()
        if self.server:
            await self.transport.offload(self.server.stop)

    async def call(
        self,
        method: str,
        request: Any,
        *,
        deadline: float = math.inf,
        recover: Callable[[errors.OrreryError], Awaitable[Any]] | None = None,
    ) -> Any:
        """A callable `request` makes an upload's messages, anew for each try.

        If a repeated try is refused, an earlier one whose answer was lost may have done the work.
        `recover` then gives the answer, or raises the error.
        """
        outage = _Outage(self, deadline)
        while True:
            self.check_open()
            used = self.transport.current
            try:
                messages = request() if callable(request) else request
                answer = await self.transport.call(method, messages, _left(deadline))
            except grpc.RpcError as error:
                if _is_loss(error):
                    await outage.endure(used, _cause(error))
                    continue
                if recover and outage.since is not None:
                    return await recover(_exception(error))
                raise _exception(error) from None
            outage.end()
            return answer

    async def stream(
        self, method: str, request: Callable[[], Any], deadline: float = math.inf
    ) -> AsyncGenerator[Any, None]:
        """`request` is asked before each try for what is still wanted; None is nothing."""
        outage = _Outage(self, deadline)
        while (wanted := request()) is not None:
            self.check_open()
            used = self.transport.current
            try:
                async with aclosing(self.transport.stream(method, wanted, _left(deadline))) as call:
                    async for message in call:
                        outage.end()
                        yield message
                return
            except grpc.RpcError as error:
                if not _is_loss(error):
                    raise _exception(error) from None
                await outage.endure(used, _cause(error))

    def check_open(self) -> None:
        if self.closed:
            raise errors.FailedPrecondition(
                "the client is closed" + (", and its private server is gone" if self.server else "")
            )


class _Outage:
    """One call's patience with a server that went away."""

    def __init__(self, connection: Connection, deadline: float) -> None:
        self.connection, self.deadline = connection, deadline
        self.since: float | None = None
        self.tries = 0

    async def endure(self, used: int, cause: str) -> None:
        """Returns when it is time to try again, on the next server if there are several."""
        self.connection.check_open()
        route, server, now = self.connection.route, self.connection.server, time.monotonic()
        if server:
            message = f"the private server stopped ({cause})\n{server.log()}"
            raise errors.Unavailable(message.strip()) from None
        transport = self.connection.transport
        transport.turn_from(used)
        loss = f"lost the server at {transport.routes[used].address} ({cause})"
        if self.since is None:
            self.since, self.tries = now, 0
            if route.reconnect > 0:
                whom = "each server" if route.others else "again"
                _log.warning("%s; trying %s for %g s", loss, whom, route.reconnect)
        self.tries += 1
        if self.tries < len(transport.routes):
            return
        if now - self.since >= route.reconnect:
            raise errors.Unavailable(loss) from None
        if now >= self.deadline:
            raise errors.Timeout(loss) from None
        await transport.sleep(0.1)

    def end(self) -> None:
        if self.since is not None:
            transport = self.connection.transport
            if len(transport.routes) == 1:
                _log.warning("the server is back")
            else:
                _log.warning("going on with %s", transport.routes[transport.current].address)
        self.since = None
