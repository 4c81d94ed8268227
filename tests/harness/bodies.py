"""NumPy arrays to and from the API's messages."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from google.protobuf.message import Message
from numpy.typing import NDArray
from orrery.v1 import bodies_pb2

Columns = dict[str, NDArray[Any]]

CHUNK_BODIES = 16384
DTYPES = {
    bodies_pb2.DTYPE_FLOAT32: "<f4",
    bodies_pb2.DTYPE_FLOAT64: "<f8",
    bodies_pb2.DTYPE_INT32: "<i4",
    bodies_pb2.DTYPE_INT64: "<i8",
}


def to_array(values: NDArray[Any]) -> bodies_pb2.Array:
    dtype = next(code for code, name in DTYPES.items() if values.dtype == name)
    return bodies_pb2.Array(dtype=dtype, shape=values.shape, data=values.tobytes())


def to_bodies(columns: Mapping[str, NDArray[Any]]) -> bodies_pb2.Bodies:
    arrays: dict[str, Any] = {name: to_array(values) for name, values in columns.items()}
    return bodies_pb2.Bodies(**arrays)


def from_bodies(bodies: Message) -> Columns:
    return {
        field.name: np.frombuffer(array.data, DTYPES[array.dtype]).reshape(tuple(array.shape))
        for field, array in bodies.ListFields()
    }


def chunks(columns: Columns) -> Iterator[bodies_pb2.Bodies]:
    for start in range(0, len(columns["mass"]), CHUNK_BODIES):
        yield to_bodies({name: a[start : start + CHUNK_BODIES] for name, a in columns.items()})


def cluster(count: int, seed: int = 1) -> Columns:
    """A Gaussian ball of unequal masses near equilibrium, with a total mass of 1."""
    random = np.random.default_rng(seed)
    mass = random.uniform(0.5, 1.5, count)
    return {
        "mass": mass / mass.sum(),
        "position": random.normal(size=(count, 3)),
        "velocity": random.normal(scale=0.3, size=(count, 3)),
    }
