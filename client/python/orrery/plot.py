"""Plots with matplotlib. Each draws on `ax`, or on a new figure, and returns the axes."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from orrery import _units
from orrery._blocking import Job
from orrery._bodies import Bodies
from orrery._table import Table
from orrery.errors import InvalidArgument

__all__ = ["density", "energy_error", "orbits"]

_MOST_ORBITS = 32


def _axes(ax: Any) -> Any:
    return ax or _units.extra("matplotlib.pyplot").subplots(layout="constrained")[1]


def _label(name: str, units: str | None, which: int) -> str:
    """`which` is 0 for a length and 1 for a time."""
    names = _units.named(units).names if units else None
    if units == "gadget":
        names = ("kpc", "kpc s / km", "")
    return f"{name} ({names[which]})" if names else name


def _columns(plane: str) -> list[int]:
    if len(plane) != 2 or len(set(plane) & set("xyz")) != 2:
        raise InvalidArgument(f'plane: is {plane!r}, expected two axes, such as "xy"')
    return ["xyz".index(axis) for axis in plane]


def _frame_plane(ax: Any, plane: str, units: str | None) -> None:
    ax.set(xlabel=_label(plane[0], units, 0), ylabel=_label(plane[1], units, 0), aspect="equal")


def orbits(
    frames: Job | Iterable[Bodies],
    *,
    bodies: Sequence[int] | None = None,
    centre: int | None = None,
    plane: str = "xy",
    ax: Any = None,
) -> Any:
    """The paths of `bodies`, by default the first 32; relative to any body `centre`."""
    columns = _columns(plane)
    chosen, points, units = bodies, [], None
    for frame in frames.frames(fields=["position"]) if isinstance(frames, Job) else frames:
        chosen = range(min(len(frame), _MOST_ORBITS)) if chosen is None else chosen
        origin = 0 if centre is None else frame.position[centre]
        points.append((frame.position[list(chosen)] - origin)[:, columns])
        units = frame.units
    if chosen is None or not points:
        raise InvalidArgument("frames: is empty")
    ax = _axes(ax)
    for body, path in zip(chosen, np.stack(points, axis=1), strict=True):
        ax.plot(*path.T, linewidth=0.8, marker="o", markersize=4, markevery=[-1], label=str(body))
    _frame_plane(ax, plane, units)
    return ax


def density(
    bodies: Job | Bodies,
    *,
    width: float | None = None,
    centre: Sequence[float] | None = None,
    pixels: int | None = None,
    plane: str = "xy",
    ax: Any = None,
) -> Any:
    """Mass by area, on a logarithmic scale; bodies by area if none has mass.

    By default the view is about the median position, and holds 95% of the bodies.
    """
    columns = _columns(plane)
    if isinstance(bodies, Job):
        bodies = bodies.result(fields=["mass", "position"])
    points = bodies.position[:, columns].astype(np.float64)
    if not len(points):
        raise InvalidArgument("bodies: is empty")
    middle = np.median(points, axis=0) if centre is None else np.asarray(centre, np.float64)
    if middle.shape != (2,):
        raise InvalidArgument(f"centre: has shape {middle.shape}, expected the plane's two values")
    if width is None:
        width = 2.1 * float(np.percentile(np.abs(points - middle).max(axis=1), 95)) or 1.0
    if pixels is None:
        pixels = int(np.clip(np.sqrt(len(points)), 32, 512))
    weighted = "mass" in bodies and bodies.mass.any()
    bounds = [(value - width / 2, value + width / 2) for value in middle.tolist()]
    weights = bodies.mass if weighted else None
    sums = np.histogram2d(points[:, 0], points[:, 1], pixels, bounds, weights=weights)[0]
    if not sums.any():
        raise InvalidArgument("width: the view holds no mass; widen it, or move its centre")
    ax = _axes(ax)
    colours = _units.extra("matplotlib").colormaps["magma"].with_extremes(bad="black")
    image = ax.imshow(
        np.ma.masked_equal(sums.T, 0) / (width / pixels) ** 2,
        norm="log",
        cmap=colours,
        origin="lower",
        extent=(*bounds[0], *bounds[1]),
    )
    ax.figure.colorbar(image, ax=ax, label="mass / area" if weighted else "bodies / area")
    _frame_plane(ax, plane, bodies.units)
    return ax


def energy_error(diagnostics: Job | Table, *, ax: Any = None, **style: Any) -> Any:
    """The relative energy error against time. `style` goes to matplotlib's `plot`."""
    table = diagnostics.wait().diagnostics() if isinstance(diagnostics, Job) else diagnostics
    later = table[1:]
    ax = _axes(ax)
    ax.plot(later["time"], later["energy_error"], **style)
    if later["energy_error"].any():
        ax.set_yscale("log", nonpositive="mask")
    ax.set(xlabel=_label("time", table.units, 1), ylabel="relative energy error")
    return ax
