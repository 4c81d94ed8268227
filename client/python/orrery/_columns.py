"""Bodies to and from tables, under the names that text files use."""

import re
from collections import defaultdict
from typing import Any

import numpy as np

from orrery import _arrays, _units
from orrery._arrays import Array
from orrery._bodies import FIELDS, Bodies
from orrery._systems import name_of, ranks_of
from orrery._table import Table
from orrery.errors import InvalidArgument, warn

# As in client/formats/text_columns.cc, without letter case or punctuation.
_ALIASES = {
    "mass": "m masses bodymass particlemass",
    "id": "ids pid iord bodyid particleid particleids starid spiceid naifid",
    "type": "ptype parttype bodytype particletype",
    "softening": "softenings softeninglength softeninglengths soft eps",
    "radius": "radii bodyradius particleradius",
    "system": "systems sys systemid sysid systemname",
}
for _number, _x in enumerate("xyz", 1):
    _ALIASES[_x] = (
        f"r{_x} q{_x} x{_number} pos{_x} {_x}pos position{_x} {_x}position coord{_x} {_x}coord "
        f"coordinates{_x}"
    )
    _ALIASES[f"v{_x}"] = (
        f"v{_number} {_x}dot vel{_x} {_x}vel velocity{_x} {_x}velocity velocities{_x}"
    )
_USUAL = [*FIELDS, *(axis for field in FIELDS.values() for axis in field.axes)]
MEANINGS = {name: name for name in _USUAL} | {
    alias: name for name, aliases in _ALIASES.items() for alias in aliases.split()
}


def to_table(bodies: Bodies) -> Table:
    columns, dimensions = {}, {}
    for name, array in bodies.arrays.items():
        field = FIELDS[name]
        for axis, label in enumerate(field.axes or [name]):
            columns[label] = array[:, axis] if field.axes else array
            if field.dimension != _units.NUMBER:
                dimensions[label] = field.dimension
    if bodies.system_names and "system" in bodies:
        labels, ranks = ranks_of(bodies.system)
        names = [str(name_of(bodies, label)) for label in labels.tolist()]
        columns["system"] = np.array(names, object)[ranks]
    # As columns, since those alone outlast whatever is done with a DataFrame.
    if bodies.units or bodies._G:
        columns[f"G[{bodies.units}]" if bodies.units else "G"] = np.full(len(bodies), bodies.G)
    elif bodies._needs_units:
        warn(
            "these bodies' file states no units, and a run of a table takes G for 1; give units "
            "or G to read(), or to the run"
        )
    if bodies.time:
        columns["time"], dimensions["time"] = np.full(len(bodies), bodies.time), _units.TIME
    return Table(columns, bodies.units, dimensions)


class _Columns:
    """A table's columns by what they mean. Those that are never taken stay in `unused`."""

    def __init__(self, table: Any) -> None:
        self._table = table
        names = table.dtype.names or () if isinstance(table, np.ndarray) else None
        self.unused = list(getattr(table, "columns", table) if names is None else names)
        self._by_meaning = defaultdict(list)
        for name in self.unused:
            self._by_meaning[MEANINGS.get(_units.letters(str(name)))].append(name)

    def has(self, meaning: str) -> bool:
        return bool(self._by_meaning[meaning])

    def take(self, meaning: str) -> Any:
        names = self._by_meaning[meaning]
        if len(names) > 1 and names.count(meaning) != 1:
            raise InvalidArgument(
                f"{meaning}: the columns {names[0]} and {names[1]} both mean it; rename one"
            )
        return self.take_named(meaning if meaning in names else names[0])

    def take_named(self, name: str) -> Any:
        self.unused.remove(name)
        return self._table[name]

    def take_constant(self, name: str) -> Any:
        """The one value that every row has; None, and not taken, if they differ."""
        if name not in self.unused:
            return None
        values = self._table[name]
        if (plain := np.asarray(values)).ndim:
            if not plain.size or (plain != plain.flat[0]).any():
                return None
            unit = _units.unit_of(values)
            values = plain.flat[0] if unit is None else plain.flat[0] * unit
        self.unused.remove(name)
        return values


def _stated_units(table: Any, columns: _Columns) -> tuple[str | None, Any]:
    """The units and G that a table states, in a column as text files do or as `.npz` files do."""
    systems = {_units.letters(name): name for name in _units.names()}
    stated = {table.units} if isinstance(table, Table) and table.units else set()
    G = columns.take_constant("G")
    for name in list(columns.unused):
        key = _units.letters(str(name))
        if re.match(r"g[\W_]", str(name), re.I) and key[1:] in systems:
            stated.add(systems[key[1:]])
            if (G := columns.take_constant(name)) is None:
                raise InvalidArgument(f"{name}: needs the same value in every row")
    if (word := columns.take_constant("units")) is not None:
        word = np.asarray(word).astype(str).item()
        if np.ndim(table["units"]) and _units.letters(word) not in systems:
            columns.unused.append("units")  # A column that is about something else.
        else:
            stated.add(_units.named(word).name)
    if len(names := {_units.named(name).name for name in stated}) > 1:
        raise InvalidArgument(f"units: the table states both {' and '.join(sorted(names))}")
    return next(iter(names), None), G


def _system_labels(values: Any) -> tuple[Any, tuple[str, ...]]:
    """Systems that have names are numbered as they first appear."""
    cells = np.asarray(values)
    if cells.ndim != 1 or not all(isinstance(cell, str) for cell in cells):
        return values, ()
    names, ranks = ranks_of(cells)
    return ranks, tuple(names.tolist())


def _take_arrays(columns: _Columns, units: str | None) -> dict[str, Array]:
    arrays = {}
    for name, field in FIELDS.items():
        missing = [label for label in field.axes or [name] if not columns.has(label)]
        if columns.has(name):
            arrays[name] = columns.take(name)
        elif not missing:
            axes = [_units.plain(x, columns.take(x), field.dimension, units) for x in field.axes]
            axes = list(map(_arrays.reals, field.axes, axes))
            if len({axis.shape for axis in axes}) > 1:
                raise InvalidArgument(f"{name}: {', '.join(field.axes)} differ in length")
            arrays[name] = np.stack(axes, axis=-1)
        elif name in ("mass", "position") or (name == "velocity" and len(missing) < 3):
            raise InvalidArgument(f"{name}: the table has no column {', '.join(missing)}")
    return arrays


def to_bodies(table: Any, units: str | None, G: Any) -> Bodies:
    columns = _Columns(table)
    stated, own_G = _stated_units(table, columns)
    arrays = _take_arrays(columns, stated or units)
    names: tuple[str, ...] = ()
    if "system" in arrays:
        arrays["system"], names = _system_labels(arrays["system"])
    time = columns.take_constant("time")
    bodies = Bodies(units=stated or units, G=own_G, time=time, **arrays)
    bodies.system_names = names
    if "unit_sizes" in columns.unused and np.shape(table["unit_sizes"]) == (3,):
        sizes = _arrays.reals("unit_sizes", columns.take_named("unit_sizes"))
        bodies._unit_sizes = " ".join(map(repr, sizes.tolist()))
    if columns.unused:
        warn(f"the table's columns {', '.join(map(str, columns.unused))} are not used")
    if units and stated:
        bodies = bodies.to(units)
    if G is not None:
        G = Bodies(units=bodies.units, G=G).G
        if own_G is not None and not _units.same_gravity(G, bodies.G):
            raise InvalidArgument(f"G: is {G}, but the table states {bodies.G}; leave it out")
        bodies._G = G
    return bodies
