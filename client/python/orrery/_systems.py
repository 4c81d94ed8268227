"""Sets of bodies put together, and the systems among them."""

from collections.abc import Sequence

import numpy as np

from orrery._arrays import Array
from orrery._bodies import Bodies
from orrery.errors import InvalidArgument, warn


def ranks_of(labels: Array) -> tuple[Array, Array]:
    """The distinct labels as they first appear, and each body's place among those."""
    distinct, firsts, places = np.unique(labels, return_index=True, return_inverse=True)
    order = np.argsort(firsts)
    return distinct[order], np.argsort(order)[places]


def grouping_order(labels: Array) -> Array | None:
    """The order that puts each system's rows together, as a file's are; None if they are so."""
    if (labels[1:] >= labels[:-1]).all():
        return None
    ranks = ranks_of(labels)[1]
    return None if (ranks[1:] >= ranks[:-1]).all() else np.argsort(ranks, kind="stable")


def grouped(bodies: Bodies) -> Bodies:
    """To the server and the file formats, a system is a run of rows with one label."""
    order = grouping_order(bodies.system) if "system" in bodies else None
    if order is None:
        return bodies
    warn("the rows of each system are put together, in the order in which the systems first appear")
    return bodies[order]


def name_of(bodies: Bodies, label: int) -> int | str:
    return bodies.system_names[label] if 0 <= label < len(bodies.system_names) else label


def _labels_clash(parts: Sequence[Bodies]) -> bool:
    labels = np.concatenate([np.unique(part.system) for part in parts])
    return len(np.unique(labels)) < len(labels) or len({part.system_names for part in parts}) > 1


def _renumbered(parts: Sequence[Bodies]) -> tuple[Array, tuple[str, ...]]:
    """Labels from 0 for the systems of every part, and their names if any has one."""
    named = any(part.system_names for part in parts)
    labels, names, count = [], [], 0
    for place, part in enumerate(parts):
        if "system" in part:
            own, ranks = ranks_of(part.system)
        else:
            own, ranks = np.array([count]), np.zeros(len(part), np.int64)
        labels.append(count + ranks)
        count += len(own)
        if named:
            names += [(place, str(name_of(part, label))) for label in own.tolist()]
    # In a file, systems of one name would be one.
    distinct = len({name for _, name in names}) == len(names)
    return np.concatenate(labels), tuple(n if distinct else f"{k}/{n}" for k, n in names)


def _common_time(parts: Sequence[Bodies]) -> float | None:
    times = sorted({part._time for part in parts if part._time is not None})
    if len(times) > 1:
        raise InvalidArgument(
            f"parts: some are at t = {times[0]} and some at t = {times[-1]}; give them one time "
            "with replace(time=...)"
        )
    return times[0] if times else None


def join(parts: Sequence[Bodies], as_systems: bool) -> Bodies:
    if not parts:
        raise InvalidArgument("parts: is empty")
    first, optional = parts[0], {"system"} if as_systems else set()
    names = first.arrays.keys() - optional
    for place, part in enumerate(parts):
        if (part.units, part.G, part.arrays.keys() - optional) != (first.units, first.G, names):
            raise InvalidArgument(
                f"parts: number {place} is {part!r} with G = {part.G}, but the first is "
                f"{first!r} with G = {first.G}; all need the same units and arrays"
            )
    arrays = {name: np.concatenate([part[name] for part in parts]) for name in names}
    system_names = first.system_names
    if as_systems or ("system" in first and _labels_clash(parts)):
        arrays["system"], system_names = _renumbered(parts)
    G = next((part._G for part in parts if part._G), None)
    joined = Bodies(units=first.units, G=G, time=_common_time(parts), **arrays)
    joined.system_names, joined._unit_sizes = system_names, first._unit_sizes
    joined._kernel = first._kernel
    joined._placed = any(part._placed for part in parts)
    joined._needs_units = any(part._needs_units for part in parts)
    return joined
