"""Plots with matplotlib. Each draws on `ax`, or on a new figure, and returns the axes.

Given a job, each waits for its end, and blocks meanwhile even if the job is from `orrery.aio`.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from orrery import _arrays, _units
from orrery._blocking import Job, as_blocking
from orrery._bodies import Bodies, Source
from orrery._job import AsyncJob
from orrery._parameters import Real, real, whole
from orrery._sources import to_bodies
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


def _each_frame(frames: Job | AsyncJob | Iterable[Source]) -> Iterator[Bodies]:
    if isinstance(frames, Job | AsyncJob):
        with as_blocking(frames) as job:
            yield from job.frames(fields=["position"])
    elif isinstance(frames, Iterable) and not isinstance(frames, str):
        yield from (to_bodies(frame, {}) for frame in frames)
    else:
        raise InvalidArgument(f"frames: is a {type(frames).__name__}; give a job, or a list")


def orbits(
    frames: Job | AsyncJob | Iterable[Source],
    *,
    bodies: Sequence[int] | None = None,
    centre: int | None = None,
    plane: str = "xy",
    ax: Any = None,
) -> Any:
    """The paths of `bodies`, by default the first 32; relative to any body `centre`."""
    columns = _columns(plane)
    chosen, points, units = bodies, [], None
    for frame in _each_frame(frames):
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
    bodies: Job | AsyncJob | Source,
    *,
    width: Real | None = None,
    centre: Sequence[Real] | None = None,
    pixels: int | None = None,
    plane: str = "xy",
    ax: Any = None,
) -> Any:
    """Mass by area, on a logarithmic scale; bodies by area if none has mass.

    By default the view is about the median position, and holds 95% of the bodies.
    """
    columns = _columns(plane)
    if isinstance(bodies, Job | AsyncJob):
        with as_blocking(bodies) as job:
            bodies = job.result(fields=["mass", "position"])
    bodies = to_bodies(bodies, {})
    points = bodies.position[:, columns].astype(np.float64)
    if not len(points):
        raise InvalidArgument("bodies: is empty")
    if centre is None:
        middle = np.median(points, axis=0)
    else:
        middle = _arrays.reals(
            "centre", _units.plain("centre", centre, _units.LENGTH, bodies.units)
        )
    if middle.shape != (2,):
        raise InvalidArgument(f"centre: has shape {middle.shape}, expected the plane's two values")
    if width is None:
        width = 2.1 * float(np.percentile(np.abs(points - middle).max(axis=1), 95)) or 1.0
    if pixels is None:
        pixels = int(np.clip(np.sqrt(len(points)), 32, 512))
    width, pixels = real("width", width, _units.LENGTH, bodies.units), whole("pixels", pixels)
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


def energy_error(diagnostics: Job | AsyncJob | Table, *, ax: Any = None, **style: Any) -> Any:
    """The relative energy error against time. `style` goes to matplotlib's `plot`."""
    if isinstance(diagnostics, Job | AsyncJob):
        with as_blocking(diagnostics) as job:
            diagnostics = job.wait().diagnostics()
    later = diagnostics[1:]
    ax = _axes(ax)
    ax.plot(later["time"], later["energy_error"], **style)
    if later["energy_error"].any():
        ax.set_yscale("log", nonpositive="mask")
    ax.set(xlabel=_label("time", diagnostics.units, 1), ylabel="relative energy error")
    return ax
