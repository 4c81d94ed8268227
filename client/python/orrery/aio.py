"""The client for asyncio. Its calls are those of `orrery.Client` and `orrery.Job`, awaited."""

import asyncio
from typing import Unpack

from orrery._client import AsyncClient as Client
from orrery._client import find_server
from orrery._job import AsyncJob as Job
from orrery._options import Addresses, Options
from orrery._transport import Asyncio

__all__ = ["Client", "Job", "connect"]


async def connect(address: Addresses | None = None, **options: Unpack[Options]) -> Client:
    """As `orrery.connect`."""
    route, server = await asyncio.to_thread(find_server, address, options)
    return await Client._open(route, Asyncio(route), server)
