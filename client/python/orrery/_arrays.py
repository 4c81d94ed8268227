"""NumPy arrays: from whatever a caller gives, and to and from the wire."""

import math
import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from orrery.errors import DataLoss, InvalidArgument
from orrery.v1 import bodies_pb2

Array = NDArray[Any]

_WIRE_TYPES: dict[bodies_pb2.DType.ValueType, np.dtype[Any]] = {
    bodies_pb2.DTYPE_FLOAT32: np.dtype("<f4"),
    bodies_pb2.DTYPE_FLOAT64: np.dtype("<f8"),
    bodies_pb2.DTYPE_INT32: np.dtype("<i4"),
    bodies_pb2.DTYPE_INT64: np.dtype("<i8"),
}
_WIRE_CODES = {dtype: code for code, dtype in _WIRE_TYPES.items()}


def _numbers(name: str, value: object) -> Array:
    if np.ma.is_masked(value):
        raise InvalidArgument(f"{name}: some values are masked; fill them, or drop those bodies")
    try:
        array = np.asarray(value)
    except (TypeError, ValueError) as error:
        raise InvalidArgument(f"{name}: is not an array of numbers ({error})") from None
    if array.dtype.kind == "O":
        for item in array.flat:
            if isinstance(item, complex) or not isinstance(item, numbers.Number):
                raise InvalidArgument(f"{name}: holds {item!r}, expected real numbers")
    elif array.dtype.kind not in "biuf":
        raise InvalidArgument(f"{name}: has dtype {array.dtype}, expected real numbers")
    return array


def reals(name: str, value: object) -> Array:
    """`value` as float64. Native float32 and float64 arrays are returned as they are."""
    array = _numbers(name, value)
    if array.dtype in (np.float32, np.float64):
        return array
    try:
        with np.errstate(over="raise"):
            return array.astype(np.float64)
    except (FloatingPointError, OverflowError):
        raise InvalidArgument(f"{name}: a value is too large for float64") from None


def integers(name: str, value: object, dtype: type[np.signedinteger[Any]]) -> Array:
    """`value` as `dtype`, if that changes none of its values."""
    array = _numbers(name, value)
    if array.dtype.kind in "fO" and isinstance(value, list | tuple):
        # NumPy rounds the integers of a list to float64 if no integer type holds all its items.
        items = (x.item() if isinstance(x, np.generic) else x for x in np.array(value, object).flat)
        array = np.fromiter(items, object, array.size).reshape(array.shape)
    if array.size and not np.can_cast(array.dtype, dtype):
        limits = np.iinfo(dtype)
        with np.errstate(invalid="ignore"):
            broken = array[array % 1 != 0] if array.dtype.kind in "fO" else []
        # As Python's integers, which compare exactly.
        if len(broken) or int(array.min()) < limits.min or int(array.max()) > limits.max:
            cells = broken if len(broken) else array.flat
            wrong = next(v for v in cells if len(broken) or not limits.min <= int(v) <= limits.max)
            raise InvalidArgument(
                f"{name}: holds {wrong}, expected whole numbers that fit {limits.bits} bits"
            )
    return array.astype(dtype, copy=False)


Parts = list[bytes | memoryview]


def _nest(kind: Any, name: str, parts: Parts) -> Parts:
    """`parts` as a length-delimited field of a message, in protobuf's encoding."""
    head = bytearray()
    for number in (kind.DESCRIPTOR.fields_by_name[name].number << 3 | 2, sum(map(len, parts))):
        while number >= 0x80:
            head.append(number & 0x7F | 0x80)
            number >>= 7
        head.append(number)
    return [bytes(head), *parts]


def encode(kind: Any, arrays: Mapping[str, Array]) -> bytes:
    """A serialised message of this kind, with `arrays` as its `bodies`.

    It copies them once, where protobuf's own classes would do so four times.
    """
    parts: Parts = []
    for name, array in arrays.items():
        little = np.ascontiguousarray(array, array.dtype.newbyteorder("<"))
        head = bodies_pb2.Array(dtype=_WIRE_CODES[little.dtype], shape=little.shape)
        data = _nest(bodies_pb2.Array, "data", [little.reshape(-1).view(np.uint8).data])
        parts += _nest(bodies_pb2.Bodies, name, [head.SerializeToString(), *data])
    return b"".join(_nest(kind, "bodies", parts))


def decode(name: str, message: bodies_pb2.Array) -> Array:
    """A read-only array."""
    dtype, shape, data = _WIRE_TYPES.get(message.dtype), tuple(message.shape), message.data
    if dtype is None or not shape or len(data) != math.prod(shape) * dtype.itemsize:
        raise DataLoss(f"the server sent {name} as {len(data)} bytes of shape {list(shape)}")
    return np.frombuffer(data, dtype).reshape(shape)


def decode_all(message: Any) -> dict[str, Array]:
    """Every array that a message has, by name."""
    return {
        field.name: decode(field.name, value)
        for field, value in message.ListFields()
        if isinstance(value, bodies_pb2.Array)
    }
