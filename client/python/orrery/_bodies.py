"""Bodies in memory."""

import copy
import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self, overload

import numpy as np
from numpy.typing import ArrayLike

from orrery import _arrays, _units
from orrery._arrays import Array
from orrery._table import Table
from orrery.errors import InvalidArgument


@dataclass
class Field:
    """One array of `Bodies`, and the attribute that gives it."""

    dimension: _units.Dimension = _units.NUMBER
    axes: tuple[str, ...] = ()  # A vector's columns in a table.
    integer: type[np.signedinteger[Any]] | None = None

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, bodies: "Bodies", owner: type) -> Array:
        if bodies is None or self.name not in bodies.arrays:
            raise AttributeError(f"these bodies have no {self.name}")
        return bodies.arrays[self.name]

    def __set__(self, bodies: "Bodies", value: ArrayLike) -> None:
        bodies.arrays = bodies.replace(**{self.name: value}).arrays

    def convert(self, value: object, units: str | None) -> Array:
        value = _units.plain(self.name, value, self.dimension, units)
        if self.integer:
            return _arrays.integers(self.name, value, self.integer)
        return _arrays.reals(self.name, value)


class Bodies:
    """Masses [n], positions [n, 3] and velocities [n, 3], and any of the other arrays [n].

    Each may be anything that NumPy reads as real numbers, or an astropy quantity, which is
    converted to `units`. One number stands for all the bodies. An array that needs no conversion
    is not copied. `bodies[mask]` selects, and `"id" in bodies` tells whether an array is there.
    """

    mass = Field(_units.MASS)
    position = Field(_units.LENGTH, ("x", "y", "z"))
    velocity = Field(_units.SPEED, ("vx", "vy", "vz"))
    id = Field(integer=np.int64)
    type = Field(integer=np.int32)
    softening = Field(_units.LENGTH)
    radius = Field(_units.LENGTH)
    system = Field(integer=np.int64)
    absorbed = Field(integer=np.int32)
    acceleration = Field(_units.ACCELERATION, ("ax", "ay", "az"))
    potential = Field(_units.POTENTIAL)
    system_names: tuple[str, ...] = ()  # By label, if a file gave its systems names.
    _unit_sizes: str | None = None  # As the C interface spells them, if a file stated them.
    _kernel = "plummer"  # Of their file's or their job's softening.
    _needs_units = False  # They come from a GADGET file that states none.
    _placed = False  # From orbital elements, so their speeds follow from `_G`.

    def __init__(
        self,
        mass: ArrayLike | None = None,
        position: ArrayLike | None = None,
        velocity: ArrayLike | None = None,
        *,
        units: str | None = None,
        G: float | None = None,
        time: Any = None,
        **others: ArrayLike | None,
    ) -> None:
        self.units = None if units is None else _units.named(units).name
        if G is not None:
            given = _arrays.reals("G", _units.plain("G", G, _units.GRAVITY, self.units))
            if given.ndim or not 0 < given < math.inf:
                raise InvalidArgument(f"G: is {G}, expected a positive number")
            G = float(given)
        if units and not _units.suits(units, G):
            raise InvalidArgument(
                f"G: is {G}, but in {self.units} it is {_units.named(units).G}; leave out one of "
                "G and units"
            )
        self._G = G
        self._time = _moment(time, self.units)
        arrays = {"position": position, "velocity": velocity, "mass": mass} | others
        self.arrays = _convert(arrays, self.units)

    @property
    def G(self) -> float:
        """As it was given; else that of the units; else 1."""
        return self._G or (_units.named(self.units).G if self.units else 1.0)

    @property
    def time(self) -> float:
        """As it was given, read or reached; else 0. A job starts at it."""
        return self._time or 0.0

    def __len__(self) -> int:
        return len(next(iter(self.arrays.values()), ()))

    def __contains__(self, name: object) -> bool:
        return name in self.arrays

    @overload
    def __getitem__(self, key: str) -> Array: ...
    @overload
    def __getitem__(self, key: int | slice | Array | list[int]) -> Self: ...
    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            return self.arrays[key]
        rows: Any = [key] if isinstance(key, int | np.integer) else key
        return self.replace(**{name: array[rows] for name, array in self.arrays.items()})

    def __repr__(self) -> str:
        units = f" in {self.units}" if self.units else ""
        return f"<{len(self)} bodies{units}: {', '.join(self.arrays)}>"

    def replace(self, **arrays: ArrayLike | None) -> Self:
        """A copy with these arrays changed, added or, if None, left out; or with another `time`."""
        changed = copy.copy(self)
        if "time" in arrays:
            changed._time = _moment(arrays.pop("time"), self.units)
        changed.arrays = _convert({**self.arrays, **arrays}, self.units)
        return changed

    def to(self, units: str) -> "Bodies":
        """The same bodies in other physical units."""
        if self.units is None:
            raise InvalidArgument("units: these bodies have none to convert from")
        old, new = _units.named(self.units), _units.named(units)
        if old == new:
            return self
        arrays = dict(self.arrays)
        for name, array in arrays.items():
            if (dimension := FIELDS[name].dimension) != _units.NUMBER:
                arrays[name] = array * np.float64(old.size(dimension) / new.size(dimension))
        time = self._time and self._time * old.size(_units.TIME) / new.size(_units.TIME)
        G = self._G and self._G * old.size(_units.GRAVITY) / new.size(_units.GRAVITY)
        if G and math.isclose(G, new.G, rel_tol=1e-14):
            G = new.G
        converted = Bodies(units=units, G=G, time=time, **arrays)
        converted.system_names, converted._placed = self.system_names, self._placed
        converted._kernel = self._kernel
        return converted

    def quantity(self, name: str) -> Any:
        """An array as an astropy quantity."""
        array = getattr(self, name)
        return array << _units.astropy_unit(self.units, FIELDS[name].dimension)

    def to_table(self) -> Table:
        """A row a body, with the columns of a text file: mass, x, y, z, vx and so on.

        Any units, G and time are in every row, as `G[units]` or `G`, and `time`.
        """
        from orrery import _columns

        return _columns.to_table(self)

    def to_pandas(self) -> Any:
        return self.to_table().to_pandas()

    @staticmethod
    def from_table(table: Any, *, units: str | None = None, G: float | None = None) -> "Bodies":
        """From a DataFrame, an astropy table, a structured array or a mapping.

        Its columns have the names that a text file's may, or the arrays' own; others give a
        warning. If it states its units, as `to_table` does, it is converted to `units`.
        """
        from orrery import _columns

        return _columns.to_bodies(table, units, G)

    @staticmethod
    def join(parts: Iterable["Source"], *, as_systems: bool = False) -> "Bodies":
        """One set from several; with `as_systems`, an ensemble whose systems count from 0.

        The systems of different parts stay apart: if their labels clash, they count from 0 too.
        """
        from orrery import _sources, _systems

        return _systems.join([_sources.to_bodies(part, {}) for part in parts], as_systems)

    @staticmethod
    def from_systems(
        mass: ArrayLike,
        position: ArrayLike,
        velocity: ArrayLike,
        *,
        units: str | None = None,
        G: float | None = None,
        **others: ArrayLike,
    ) -> "Bodies":
        """An ensemble from positions [systems, k, 3]; the other arrays are broadcast to suit."""
        given = {"position": position, "velocity": velocity, "mass": mass} | others
        arrays = {name: _field(name).convert(value, units) for name, value in given.items()}
        shape = arrays["position"].shape
        if len(shape) != 3 or shape[2] != 3:
            raise InvalidArgument(f"position: has shape {shape}, expected (systems, bodies, 3)")
        arrays.setdefault("system", np.arange(shape[0])[:, None])
        for name, array in arrays.items():
            expected = shape if FIELDS[name].axes else shape[:2]
            try:
                arrays[name] = np.broadcast_to(array, expected).reshape(-1, *expected[2:])
            except ValueError:
                raise InvalidArgument(
                    f"{name}: has shape {array.shape}, expected {expected}"
                ) from None
        return Bodies(units=units, G=G, **arrays)

    @staticmethod
    def from_elements(
        mass: Any,
        *,
        elements: str = "jacobi",
        units: str | None = None,
        G: float | None = None,
        **arrays: Any,
    ) -> "Bodies":
        """Bodies on orbits about the first one, in the frame of their centre of mass.

        Give `a`, `period` or `q`, and any of `e`, `inc`, `node`, `periapsis` or `pomega`, and
        `mean_anomaly`, `true_anomaly` or `mean_longitude`; angles are in degrees. Each has an entry
        for each body, with 0 or None for the first, or is one number for all. Entries that are
        arrays are broadcast together, and make an ensemble with a system for each of their values.
        `elements` is "jacobi" or "heliocentric".
        """
        from orrery import _elements

        return _elements.place(Bodies(units=units, G=G), elements, {"mass": mass} | arrays)

    def to_elements(self, elements: str = "jacobi") -> Table:
        """A row a body: a, e, inc, node, periapsis and mean_anomaly; NaN for one with no orbit.

        Those are each system's centre, and absorbed bodies.
        """
        from orrery import _elements

        return _elements.find(self, elements)

    @staticmethod
    def from_rebound(simulation: Any) -> "Bodies":
        """The particles of a REBOUND simulation, with its G, its time, and any units we name."""
        from orrery import _rebound

        return _rebound.to_bodies(simulation)

    def to_rebound(self) -> Any:
        """A REBOUND simulation of these bodies."""
        from orrery import _rebound

        return _rebound.to_simulation(self)


# Bodies; a file's path; a table as `Bodies.from_table` takes it; or a REBOUND simulation.
Source = Bodies | str | os.PathLike[str] | Any

FIELDS = {name: field for name, field in vars(Bodies).items() if isinstance(field, Field)}
REQUIRED = ("mass", "position", "velocity")


def _moment(time: object, units: str | None) -> float | None:
    if time is None:
        return None
    number = _arrays.reals("time", _units.plain("time", time, _units.TIME, units))
    if number.ndim or not np.isfinite(number):
        raise InvalidArgument(f"time: is {time}, expected a finite number")
    return float(number)


def _field(name: str) -> Field:
    if name not in FIELDS:
        raise InvalidArgument(f"{name}: is no array of bodies; there are {', '.join(FIELDS)}")
    return FIELDS[name]


def _convert(given: Mapping[str, object], units: str | None) -> dict[str, Array]:
    fields = {name: _field(name) for name in given}
    arrays = {
        name: fields[name].convert(value, units)
        for name, value in given.items()
        if value is not None
    }
    # The vectors first: their shapes leave no doubt about the number of bodies.
    count, source = None, ""
    for name in sorted(arrays, key=lambda name: not fields[name].axes):
        shape, vector = arrays[name].shape, bool(fields[name].axes)
        if not shape and not vector:
            continue
        if not shape or shape[1:] != ((3,) if vector else ()):
            expected = "(n, 3)" if vector else "(n,)"
            hint = "; transpose it" if vector and len(shape) == 2 and shape[0] == 3 else ""
            raise InvalidArgument(f"{name}: has shape {shape}, expected {expected}{hint}")
        if count is None:
            count, source = shape[0], name
        if shape[0] != count:
            raise InvalidArgument(f"{name}: has {shape[0]} bodies, but {source} has {count}")
    for name, array in arrays.items():
        if not array.ndim:
            arrays[name] = np.full(1 if count is None else count, array)
    return {name: arrays[name] for name in FIELDS if name in arrays}
