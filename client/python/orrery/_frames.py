"""Frames, and the tables that come with them, from a stream's messages."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

import numpy as np

from orrery import _arrays, _selection, _units
from orrery._arrays import Array
from orrery._bodies import FIELDS, Bodies
from orrery._origin import SOFTENING_WAS_READ, UNIT_SIZES, clock_time, clock_times, start_time
from orrery._table import Table, columns_of
from orrery.errors import DataLoss
from orrery.v1 import event_pb2, frame_pb2, job_pb2, orrery_pb2, physics_pb2


class Frame(Bodies):
    """The bodies of a job at one time.

    `events` are those since the previous frame. An ensemble's last frame has `outcomes`.
    """

    index: int
    diagnostics: frame_pb2.Diagnostics
    events: Table
    outcomes: Table | None
    _physics = physics_pb2.Physics()  # Its job's.

    @property
    def energy(self) -> float:
        """Kinetic, potential and external, and what mergers have taken."""
        return total_energy(self.diagnostics)

    def __repr__(self) -> str:
        return f"<frame {self.index} at t = {self.time:g} with {super().__repr__()[1:]}"


def label(enum: Any, code: int) -> str:
    """A value's name without its enum's prefix, such as "running". Give it or its descriptor."""
    descriptor = getattr(enum, "DESCRIPTOR", enum)
    value = descriptor.values_by_number.get(code)
    prefix = descriptor.values_by_number[0].name.removesuffix("UNSPECIFIED")
    return value.name.removeprefix(prefix).lower() if value else str(code)


def _labels(enum: Any, codes: Array) -> Array:
    # Objects: ten million rows then share a few strings.
    distinct, places = np.unique(codes, return_inverse=True)
    return np.array([label(enum, int(code)) for code in distinct], object)[places]


def total_energy(sums: frame_pb2.Diagnostics) -> float:
    return sums.kinetic_energy + sums.potential_energy + sums.external_energy + sums.merger_energy


def events_table(events: Sequence[event_pb2.Event], units: str | None) -> Table:
    kinds = np.array([event.kind for event in events], np.int32)
    columns = {"kind": _labels(event_pb2.EventKind, kinds)}
    for name in ("time", "body", "other", "distance", "speed"):
        dtype = np.int64 if name in ("body", "other") else np.float64
        columns[name] = np.array([getattr(event, name) for event in events], dtype)
    dimensions = {"time": _units.TIME, "distance": _units.LENGTH, "speed": _units.SPEED}
    return Table(columns, units, dimensions)


def concatenate(tables: Sequence[Table]) -> Table:
    first = tables[0]
    columns = {name: np.concatenate([table[name] for table in tables]) for name in first.columns}
    return Table(columns, first.units, first._dimensions)


def _outcomes_table(parts: Sequence[dict[str, Array]], units: str | None) -> Table:
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    columns["outcome"] = _labels(event_pb2.Outcome, columns["outcome"])
    return Table(columns, units, {"time": _units.TIME, "handover_time": _units.TIME})


def _energy_error(initial: frame_pb2.Diagnostics, now: frame_pb2.Diagnostics) -> float:
    """As Job.energy_error defines it."""
    if now.HasField("ensemble"):
        return now.ensemble.largest_energy_error
    parts = initial.kinetic_energy + abs(initial.potential_energy + initial.external_energy)
    scale = parts if abs(total_energy(initial)) < 1e-3 * parts else abs(total_energy(initial))
    return abs(total_energy(now) - total_energy(initial)) / scale if scale > 0 else 0.0


def diagnostics_table(job: job_pb2.Job, frames: Iterable[frame_pb2.Diagnostics]) -> Table:
    dimensions: dict[str, _units.Dimension] = {}

    def row(index: int, sums: frame_pb2.Diagnostics) -> dict[str, float]:
        cells: dict[str, float] = {"frame": index, "step": sums.step}

        def put(name: str, value: float | frame_pb2.Vector3, dimension: _units.Dimension) -> None:
            if isinstance(value, frame_pb2.Vector3):
                for axis in "xyz":
                    put(f"{name}_{axis}", getattr(value, axis), dimension)
            else:
                cells[name], dimensions[name] = value, dimension

        put("time", sums.time, _units.TIME)
        put("energy", total_energy(sums), _units.ENERGY)
        cells["energy_error"] = _energy_error(job.initial, sums)
        for kind in ("kinetic", "potential", "external", "merger"):
            put(f"{kind}_energy", getattr(sums, f"{kind}_energy"), _units.ENERGY)
        put("momentum", sums.momentum, _units.MOMENTUM)
        put("angular_momentum", sums.angular_momentum, _units.ANGULAR_MOMENTUM)
        put("total_mass", sums.total_mass, _units.MASS)
        cells["event_count"] = sums.event_count
        if sums.HasField("force_error"):
            cells["force_error"] = sums.force_error.percentile_99
        if sums.HasField("structure"):
            shape = sums.structure
            put("centre", shape.centre, _units.LENGTH)
            for share, radius in zip(shape.mass_fractions, shape.lagrangian_radii, strict=True):
                put(f"r{100 * share:g}", radius, _units.LENGTH)
            cells["virial_ratio"] = shape.virial_ratio
            put("bound_mass", shape.bound_mass, _units.MASS)
        return cells

    # In blocks, since a dict takes many times the room of its numbers.
    rows = (row(index, sums) for index, sums in enumerate(frames))
    columns = columns_of([], row(0, frame_pb2.Diagnostics()))
    blocks = [columns_of(block, columns) for block in iter(lambda: list(islice(rows, 1024)), [])]
    for name in dict.fromkeys(name for block in blocks for name in block):
        parts = [block.get(name, np.full(len(block["frame"]), np.nan)) for block in blocks]
        columns[name] = np.concatenate(parts)
    return Table(columns, _units.name_of(job.spec.physics.units), dimensions)


class Assembler:
    """Makes whole frames of a stream's messages, and keeps the request that would go on from here.

    Chunks are copied straight to their place in the frame's arrays.
    """

    def __init__(self, request: orrery_pb2.StreamFramesRequest, job: job_pb2.Job) -> None:
        self.request = request
        self.done = False
        self._spec = job.spec
        self._units = _units.name_of(job.spec.physics.units)
        self._G = job.spec.physics.gravitational_constant or None
        self.restart()

    def restart(self) -> orrery_pb2.StreamFramesRequest:
        """Forgets any part of a frame."""
        self.inside_frame = False
        self._arrays: dict[str, Array] = {}
        self._received = 0
        self._events: list[event_pb2.Event] = []
        self._outcomes: list[dict[str, Array]] = []
        return self.request

    def add(self, response: orrery_pb2.StreamFramesResponse) -> Frame | None:
        kind = response.WhichOneof("item")
        if kind == "chunk":
            self._add_chunk(response.chunk)
            return self._finish(response.chunk.frame) if response.chunk.last else None
        if kind == "events":
            self._events.extend(response.events.events)
        if kind == "outcomes":
            self._outcomes.append(_arrays.decode_all(response.outcomes))
        return None

    def _add_chunk(self, chunk: frame_pb2.FrameChunk) -> None:
        self.inside_frame = True
        index, count = chunk.frame.index, chunk.frame.body_count
        if self.request.first_frame < 0:
            self.request.first_frame = index  # After a break, "the latest" could be another.
        parts = {n: a for n, a in _arrays.decode_all(chunk.bodies).items() if n in FIELDS}
        if index != self.request.first_frame or (parts and chunk.offset != self._received):
            raise DataLoss(
                f"the server sent frame {index} from body {chunk.offset} in place of frame "
                f"{self.request.first_frame} from body {self._received}"
            )
        if not self._received:
            self._arrays = {
                name: np.empty((count, *part.shape[1:]), part.dtype.newbyteorder("="))
                for name, part in parts.items()
            }
        end = self._received + len(next(iter(parts.values()), ()))
        for name, array in self._arrays.items():
            place = array[self._received : end]
            if (
                name not in parts
                or parts[name].shape != place.shape
                or (chunk.last and end < count)
            ):
                raise DataLoss(f"the arrays of frame {index} do not hold its {count} bodies")
            place[...] = parts[name]
        self._received = end

    def _add_origin(self, frame: Frame) -> None:
        spec, sums = self._spec, frame.diagnostics
        frame._physics, frame._unit_sizes = spec.physics, spec.labels.get(UNIT_SIZES)
        if spec.physics.softening_kernel == physics_pb2.SOFTENING_KERNEL_SPLINE:
            frame._kernel = "spline"
        frame._time = sums.time = clock_time(spec, sums.time)
        if sums.HasField("handover_time"):
            sums.handover_time = clock_time(spec, sums.handover_time)
        for event in self._events:
            event.time = clock_time(spec, event.time)
        for part in self._outcomes if start_time(spec) else ():
            part |= {name: clock_times(spec, part[name]) for name in part if name.endswith("time")}

    def _finish(self, header: frame_pb2.Frame) -> Frame:
        if SOFTENING_WAS_READ in self._spec.labels and _selection.has_softening(self.request):
            dtype = np.float32 if self.request.float32 else np.float64
            length = self._spec.physics.softening
            self._arrays["softening"] = np.full(header.body_count, length, dtype)
        _selection.check(self.request, self._arrays, header.diagnostics)
        frame = Frame(units=self._units, G=self._G, **self._arrays)
        frame.index = header.index
        frame.diagnostics = frame_pb2.Diagnostics()
        frame.diagnostics.CopyFrom(header.diagnostics)  # The original keeps its whole chunk alive.
        self._add_origin(frame)
        frame.events = events_table(self._events, self._units)
        frame.outcomes = _outcomes_table(self._outcomes, self._units) if self._outcomes else None
        self.request.first_frame = header.index + 1
        if self.request.max_frames > 0:
            self.request.max_frames -= 1
            self.done = self.request.max_frames == 0
        self.restart()
        return frame
