"""Bodies from whatever a call takes for them, and the units and G of their job."""

import math
import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from orrery import _units
from orrery._bodies import Bodies, Source
from orrery._files import read
from orrery._parameters import real
from orrery._table import Table
from orrery.errors import InvalidArgument, warn


def _read(path: str | os.PathLike[str], units: str | None, G: Any) -> Bodies:
    """In `units`, or in the other named ones that the file states."""
    try:
        return read(path, units=units, G=G)
    except InvalidArgument:
        piped = os.fspath(path) == "-" or Path(path).expanduser().is_fifo()
        if units and not piped:
            with suppress(InvalidArgument):
                asked = _units.named(units).name
                if (bodies := read(path)).units not in (None, asked):
                    return bodies
        raise


def _is_table(source: object) -> bool:
    structured = isinstance(source, np.ndarray) and source.dtype.names is not None
    return structured or isinstance(source, Mapping | Table) or hasattr(source, "columns")


def to_bodies(source: Source, parameters: Mapping[str, Any]) -> Bodies:
    """In the job's units, if both it and the source name some."""
    units = parameters.get("units")
    rebound = sys.modules.get("rebound")
    if isinstance(source, Bodies):
        bodies = source
    elif isinstance(source, str | os.PathLike):
        bodies = _read(source, units, parameters.get("G"))
    elif rebound and isinstance(source, rebound.Simulation):
        bodies = Bodies.from_rebound(source)
    elif _is_table(source):
        bodies = Bodies.from_table(source, units=units)
    else:
        raise InvalidArgument(
            f"bodies: is a {type(source).__name__}; give orrery.Bodies(mass, position, velocity), "
            "a file's path, a table with named columns or a REBOUND simulation"
        )
    return bodies.to(units) if units and bodies.units else bodies


def with_units_of(bodies: Bodies, given: Mapping[str, Any]) -> dict[str, Any]:
    """`given`, with units and a G that agree with each other and with `to_bodies`' result."""
    units, G = given.get("units") or bodies.units, bodies._G
    if "G" in given:
        G = real("G", given["G"], _units.GRAVITY, units)
    clash = not _units.suits(units, G)
    if bodies._placed and G is not None and (clash or not math.isclose(G, bodies.G, rel_tol=1e-12)):
        keyword, asked = ("G", G) if "G" in given else ("units", _units.named(given["units"]).G)
        raise InvalidArgument(
            f"{keyword}: the job's G would be {asked}, but these bodies were put on their orbits "
            f"with G = {bodies.G}, and their speeds follow from it; give {keyword} to "
            "from_elements() or read() instead, or keep the speeds with Bodies(**bodies.arrays)"
        )
    if units and clash:
        own = _units.named(units).G
        if "G" in given:
            raise InvalidArgument(
                f"G: is {G}, but in {units} it is {own}; leave out G, or else the units, as "
                "Bodies(**bodies.arrays) does"
            )
        raise InvalidArgument(
            f"units: in {units} G is {own}, but these bodies have G = {G}; leave out units, or "
            "keep only their numbers with Bodies(**bodies.arrays)"
        )
    if G and bodies._G and not _units.same_gravity(G, bodies._G):
        warn(f"G = {G} replaces the bodies' own {bodies._G}")
    return {**given, "units": units, "G": G}
