"""Bodies to and from orbital elements, through the code that the command line uses."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from orrery import _arrays, _units
from orrery._arrays import Array
from orrery._bodies import FIELDS, Bodies
from orrery._files import as_placed, bodies_of, handle_of
from orrery._systems import grouping_order
from orrery._table import Table
from orrery.errors import InvalidArgument

_SIZES: dict[str, _units.Dimension | str] = {
    "a": _units.LENGTH,
    "period": _units.TIME,
    "q": _units.LENGTH,
}
_ANGLES = ("inc", "node", "periapsis", "pomega", "mean_anomaly", "true_anomaly", "mean_longitude")
_DIMENSIONS = _SIZES | {"e": _units.NUMBER} | dict.fromkeys(_ANGLES, "deg")
_OTHERS = [name for name, field in FIELDS.items() if not field.axes and name != "potential"]


def _by_body(name: str, value: Any, units: str | None) -> Array:
    """With the bodies along the last axis, or no axis at all."""

    def convert(entry: Any) -> Array:
        if name in _OTHERS:
            return FIELDS[name].convert(entry, units)
        entry = np.nan if entry is None else entry
        return _arrays.reals(name, _units.plain(name, entry, _DIMENSIONS[name], units))

    if name not in _DIMENSIONS and name not in _OTHERS:
        known = ", ".join([*_DIMENSIONS, *_OTHERS])
        raise InvalidArgument(f"{name}: is no element or array of bodies; there are {known}")
    if not isinstance(value, list | tuple) or not value:
        array = convert(value)
        return np.moveaxis(array, 0, -1) if array.ndim else array
    entries = [convert(entry) for entry in value]
    try:
        grid = np.broadcast_shapes(*{entry.shape for entry in entries})
    except ValueError:
        raise InvalidArgument(f"{name}: its entries have shapes that do not broadcast") from None
    return np.stack([np.broadcast_to(entry, grid) for entry in entries], axis=-1)


def place(empty: Bodies, kind: str, given: Mapping[str, Any]) -> Bodies:
    """`empty` has the units and G."""
    arrays = {n: _by_body(n, value, empty.units) for n, value in given.items() if value is not None}
    if "mass" not in arrays or not arrays["mass"].ndim or not arrays["mass"].size:
        raise InvalidArgument("mass: needs an entry for each body, with the star's first")
    if not (np.isfinite(arrays["mass"]) & (arrays["mass"] >= 0)).all():
        raise InvalidArgument("mass: must be finite, and not negative")
    shape, count = arrays["mass"].shape, arrays["mass"].shape[-1]
    for name, array in arrays.items():
        if array.ndim and array.shape[-1] != count:
            raise InvalidArgument(
                f"{name}: has {array.shape[-1]} entries, but mass has {count}; the star has one too"
            )
        try:
            shape = np.broadcast_shapes(shape, array.shape)
        except ValueError:
            raise InvalidArgument(
                f"{name}: has entries of shape {array.shape[:-1]}, but others have {shape[:-1]}"
            ) from None
        if name in _SIZES and not array.ndim:
            arrays[name] = np.where(np.arange(count) > 0, array, 0)
    if len(shape) > 1:
        arrays.setdefault("system", np.arange(np.prod(shape[:-1])).reshape(*shape[:-1], 1))

    labels = np.broadcast_to(arrays.get("system", 0), shape).reshape(-1)
    order = grouping_order(labels)
    handle = handle_of(empty)
    handle.set("elements", kind)
    for name, array in arrays.items():
        rows = np.broadcast_to(array, shape).reshape(-1)
        handle.put(name, rows if order is None else rows[order])
    handle.call("place_on_orbits")
    bodies = as_placed(bodies_of(handle))
    return bodies if order is None else bodies[np.argsort(order)]


def find(bodies: Bodies, kind: str) -> Table:
    order = grouping_order(bodies.system) if "system" in bodies else None
    handle = handle_of(bodies if order is None else bodies[order])
    handle.set("elements", kind)
    handle.call("find_orbits")
    found = handle.arrays()
    # Copies, so that the handle's own bodies can go.
    columns = {n: found[n].copy() for n in ("system", "id", "mass", *_DIMENSIONS) if n in found}
    if order is not None:
        back = np.argsort(order)
        columns = {name: column[back] for name, column in columns.items()}
    for name in columns.keys() & _DIMENSIONS if "absorbed" in bodies else ():
        columns[name][bodies.absorbed != 0] = np.nan
    dimensions = {name: unit for name, unit in _DIMENSIONS.items() if name != "e"}
    return Table(columns, bodies.units, dimensions | {"mass": _units.MASS})
