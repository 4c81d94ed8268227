"""Which part of a frame is fetched, and whether what came is that part."""

from collections.abc import Mapping, Sequence
from typing import TypedDict

import numpy as np

from orrery._arrays import Array
from orrery._parameters import assign, choice
from orrery.errors import InvalidArgument
from orrery.v1 import bodies_pb2, frame_pb2
from orrery.v1.orrery_pb2 import StreamFramesRequest


class Selection(TypedDict, total=False):
    """Which part of each frame to fetch."""

    fields: Sequence[str] | None  # Names of arrays; none at all for diagnostics alone.
    stride: int  # Every k-th body.
    float32: bool  # Half the bytes. An array that float32 cannot hold is an error.


def select(request: StreamFramesRequest, selection: Selection) -> None:
    for name in selection.keys() - Selection.__optional_keys__:
        raise InvalidArgument(f"{name}: is not one of fields, stride and float32")
    assign("stride", request, "body_stride", selection.get("stride"))
    assign("float32", request, "float32", selection.get("float32"))
    if (fields := selection.get("fields")) is not None:
        for name in [fields] if isinstance(fields, str) else fields:
            request.fields.append(choice("fields", name, bodies_pb2.BodyField.DESCRIPTOR))
        request.diagnostics_only = not request.fields


def has_softening(request: StreamFramesRequest) -> bool:
    listed = bodies_pb2.BODY_FIELD_SOFTENING in request.fields
    return listed or not (request.fields or request.diagnostics_only)


def _check_float32(name: str, array: Array, nonzero: bool) -> None:
    """Frames are finite, so an infinity is an overflow. Underflow matters if it leaves nothing."""
    largest = max(array.max(), -array.min())
    if np.isinf(largest):
        problem = "large for float32, which ends at 3.4e38"
    elif largest < np.finfo(np.float32).tiny and (nonzero or largest > 0):
        problem = "small for float32, which starts at 1.2e-38"
    else:
        return
    raise InvalidArgument(f"float32: {name} is too {problem}; leave it out, or use other units")


def check(
    request: StreamFramesRequest, arrays: Mapping[str, Array], sums: frame_pb2.Diagnostics
) -> None:
    """As client/cli/frame_saver.cc does."""
    for code in request.fields:
        name = bodies_pb2.BodyField.Name(code).removeprefix("BODY_FIELD_").lower()
        if name not in arrays:
            computed = name in ("acceleration", "potential")
            why = "; forces() computes it" if computed else ", since its input has none"
            raise InvalidArgument(f"fields: this job has no {name}{why}")
    # The sums tell of values other than 0, if no body is left out.
    nonzero = {
        "mass": sums.total_mass > 0,
        "velocity": sums.kinetic_energy > 0,
        "potential": sums.potential_energy < 0,
    }
    for name, array in arrays.items():
        if array.dtype == np.float32 and array.size:
            _check_float32(name, array, request.body_stride <= 1 and nonzero.get(name, False))
