"""What a job keeps of its bodies' file: its time, its softening and the sizes of unnamed units.

The server counts time from 0 and knows no files, so labels tell, as in client/cli/clock.h.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from orrery import _units
from orrery._arrays import Array
from orrery._bodies import Bodies
from orrery._parameters import real
from orrery.errors import InvalidArgument, warn
from orrery.v1 import job_pb2, physics_pb2

_START, _END, UNIT_SIZES = "orrery.t_start", "orrery.t_end", "orrery.unit_sizes"
SOFTENING_WAS_READ = "orrery.softening_was_read"
_PLUMMER_ONLY = (
    physics_pb2.INTEGRATOR_HERMITE,
    physics_pb2.INTEGRATOR_RADAU,
    physics_pb2.INTEGRATOR_WH,
)


def _time_in(spec: job_pb2.JobSpec, label: str) -> float:
    try:
        time = float(spec.labels.get(label, 0))
    except ValueError:
        return 0.0
    return time if math.isfinite(time) else 0.0


def start_time(spec: job_pb2.JobSpec) -> float:
    return _time_in(spec, _START)


def clock_times(spec: job_pb2.JobSpec, elapsed: Array) -> Array:
    """The times on the bodies' clock, for those that the server gives."""
    start, end = start_time(spec), _time_in(spec, _END)
    if _END not in spec.labels:
        return start + elapsed
    return np.where(elapsed == end - start, end, start + elapsed)


def clock_time(spec: job_pb2.JobSpec, elapsed: float) -> float:
    return float(clock_times(spec, np.asarray(elapsed))) if _START in spec.labels else elapsed


def keep_units(bodies: Bodies, given: Mapping[str, Any], spec: job_pb2.JobSpec) -> None:
    if bodies._needs_units and not (given.get("units") or given.get("G")):
        raise InvalidArgument(
            'units: this GADGET file states none; give units="gadget" for kpc, km/s and 1e10 solar '
            "masses, or G in its own units"
        )
    if bodies._unit_sizes and given.get("G") == bodies._G:
        spec.labels[UNIT_SIZES] = bodies._unit_sizes


def keep_softening(bodies: Bodies, given: Mapping[str, Any], spec: job_pb2.JobSpec) -> Bodies:
    """Gives `spec` the bodies' kernel, and their softening if all have one. Returns the rest."""
    physics = spec.physics
    if bodies._kernel == "spline" and "softening_kernel" not in given:
        if physics.integrator in _PLUMMER_ONLY:
            warn("Plummer's kernel replaces the bodies' spline, which this integrator lacks")
        else:
            physics.softening_kernel = physics_pb2.SOFTENING_KERNEL_SPLINE
    if "softening" not in bodies:
        return bodies
    common = bodies.softening.min() == bodies.softening.max()
    if keyword := next((k for k in ("softening", "type_softening") if k in given), None):
        if not common or physics.type_softenings or physics.softening != bodies.softening[0]:
            warn(f"{keyword}= replaces the bodies' own softenings")
    elif not common:
        return bodies
    elif bodies.softening[0] > 0 and physics.integrator == physics_pb2.INTEGRATOR_WH:
        raise InvalidArgument(
            'softening: the bodies have one, and wh takes none; give softening=0, or use "radau"'
        )
    else:
        physics.softening = float(bodies.softening[0])
        spec.labels[SOFTENING_WAS_READ] = "true"
    return bodies.replace(softening=None)


def start_clock(bodies: Bodies | None, given: Mapping[str, Any], spec: job_pb2.JobSpec) -> None:
    """Makes a new `spec` start at `t_start`, or else at the bodies' time."""
    own = bodies._time if bodies else None
    start = real("t_start", given.get("t_start", own or 0), _units.TIME, given.get("units"))
    if not math.isfinite(start):
        raise InvalidArgument(f"t_start: is {start}, expected a finite number")
    if not start:
        return
    spec.labels[_START] = repr(start)
    if "t_end" not in given:
        return
    end = spec.physics.end_time
    if end == start:
        raise InvalidArgument(
            f"t_end: must not be {start}, where the job starts; give the time to go on to, or "
            "count from 0 with t_start=0"
        )
    if end < start and "t_start" not in given:
        warn(
            f"the bodies are at t = {start}, so the run goes backwards to t = {end}; t_start=0 "
            "counts from 0 instead"
        )
    spec.labels[_END] = repr(end)
    spec.physics.end_time = end - start
