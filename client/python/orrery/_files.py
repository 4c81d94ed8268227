"""Files of bodies, through the code that the command line uses."""

import os
from collections.abc import Sequence

from orrery import _units, errors
from orrery._bodies import Bodies, Source
from orrery._frames import Frame
from orrery._native_library import Handle, c_string
from orrery._parameters import Real, real
from orrery._systems import grouped


def new_handle(units: str | None, G: Real | None) -> Handle:
    handle = Handle()
    handle.set("units", None if units is None else _units.named(units).name)
    handle.set("G", None if G is None else real("G", G, _units.GRAVITY, units))
    return handle


def handle_of(bodies: Bodies) -> Handle:
    handle = new_handle(bodies.units, bodies.G if bodies.units else bodies._G)
    for name, array in bodies.arrays.items():
        handle.put(name, array)
    for name in bodies.system_names:
        handle.set("system_names", name)
    return handle


def _show_notes(handle: Handle) -> None:
    for note in handle.get("notes"):
        errors.warn(note)


def bodies_of(handle: Handle) -> Bodies:
    _show_notes(handle)
    names = ("units", "G", "time", "unit_sizes")
    units, G, time, sizes = (next(iter(handle.get(name)), None) for name in names)
    bodies = Bodies(
        units=units, G=float(G) if G else None, time=time and float(time), **handle.arrays()
    )
    bodies.system_names = tuple(handle.get("system_names"))
    bodies._unit_sizes = sizes
    bodies._kernel = handle.get("softening_kernel")[0]
    bodies._needs_units = bool(handle.get("needs_units"))
    return bodies


def as_placed(bodies: Bodies) -> Bodies:
    """Records that their speeds follow from the G that they have now."""
    bodies._G, bodies._placed = bodies.G, True
    return bodies


def read(
    path: str | os.PathLike[str],
    *,
    units: str | None = None,
    G: Real | None = None,
    skip_bad_rows: bool = False,
    columns: str | Sequence[str] | None = None,
    decimal_mark: str | None = None,
    elements: str | None = None,
    angles: str | None = None,
) -> Bodies:
    """Tells the format from the content. What is left out or reinterpreted gives a warning.

    `units` names those that the file is in. `columns` names those of text or of a plain
    NumPy table, and `decimal_mark` is "." or ",". For orbits that do not say, `elements` is
    "jacobi" or "heliocentric", and `angles` is "degrees" or "radians".
    """
    handle = new_handle(units, G)
    handle.set("skip_bad_rows", int(bool(skip_bad_rows)))
    handle.set("columns", columns if isinstance(columns, str | None) else ",".join(columns))
    handle.set("decimal_mark", decimal_mark)
    handle.set("elements", elements)
    handle.set("angles", angles)
    handle.call("read", c_string("path", os.path.expanduser(path)))
    bodies = bodies_of(handle)
    return as_placed(bodies) if handle.get("from_elements") else bodies


def write(
    path: str | os.PathLike[str],
    bodies: Source,
    *,
    format: str | None = None,
    float32: bool = False,
    elements: str | None = None,
) -> None:
    """In `format`, or the one that the extension names. What it drops or reorders gives a warning.

    The file holds its old bytes, or all of the new. `float32` halves HDF5 and NumPy files. With
    `elements`, "jacobi" or "heliocentric", text has orbits in place of positions and velocities.
    """
    from orrery._sources import to_bodies

    bodies = to_bodies(bodies, {})
    if elements is not None:
        bodies = grouped(bodies)
    handle = handle_of(bodies)
    handle.set("format", format)
    handle.set("float32", int(bool(float32)))
    handle.set("elements", elements)
    handle.set("time", bodies._time)
    handle.set("unit_sizes", bodies._unit_sizes)
    handle.set("softening_kernel", bodies._kernel)
    if isinstance(bodies, Frame):
        handle.set("frame", 1)
        physics = bodies._physics
        handle.set("job_softening", physics.softening)
        for entry in physics.type_softenings:
            handle.set("job_softening", f"{entry.type}={entry.softening}")
    handle.call("write", c_string("path", os.path.expanduser(path)))
    _show_notes(handle)
    if bodies._needs_units and not (bodies.units or bodies._G):
        errors.warn(
            "these bodies' file states no units, and outside GADGET's formats a run takes G for 1; "
            "give units or G to read(), or to the run"
        )
