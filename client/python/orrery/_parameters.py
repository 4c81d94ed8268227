"""The keywords that describe a job, and the JobSpec that they make."""

import difflib
import math
import operator
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, SupportsFloat, TypedDict

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message

from orrery import _arrays, _units
from orrery._units import GRAVITY, LENGTH, MASS, NUMBER, SPEED, TIME
from orrery.errors import InvalidArgument
from orrery.v1 import job_pb2

Real = SupportsFloat  # A number, or an astropy quantity.


@dataclass(frozen=True)
class Potential:
    """An external potential about the origin.

    `kind` is point_mass, plummer, hernquist, nfw, miyamoto_nagai or milky_way.
    """

    kind: str
    mass: Real | None = None
    scale_length: Real | None = None
    scale_height: Real | None = None


class Parameters(TypedDict, total=False):
    """The keywords of a job. None leaves one at its default."""

    model: str | None
    n: int | None
    seed: int | None
    mass_function: str | None
    king_w0: Real | None
    virial_ratio: Real | None
    mass_ratio: Real | None
    pericentre: Real | None
    separation: Real | None
    inclination: Real | None
    model_mass: Real | None
    model_length: Real | None

    task: str | None
    t_start: Real | None
    t_end: Real | None
    dt: Real | None
    units: str | None
    G: Real | None
    integrator: str | None
    time_steps: str | None
    step_accuracy: Real | None
    force: str | None
    accuracy: Real | None
    precision: str | None
    softening: Real | None
    softening_kernel: str | None
    type_softening: Mapping[int, Real] | None
    potentials: Sequence[Potential | str] | None
    post_newtonian: bool | None
    speed_of_light: Real | None
    collisions: str | None
    encounter_distance: Real | None
    escape_distance: Real | None

    frames: int | None
    structure: bool | None
    output_limit: int | None
    megno: bool | None
    max_steps: int | None

    priority: int | None
    device_kind: str | None
    devices: int | None
    shares: Sequence[Real] | None
    wall_limit: Real | None
    name: str | None
    labels: Mapping[str, str] | None
    group: str | None
    request_id: str | None


# Each keyword's field of JobSpec, and its dimension or its astropy unit.
PLACES: dict[str, tuple[str, _units.Dimension | str]] = {
    "model": ("model.kind", NUMBER),
    "n": ("model.body_count", NUMBER),
    "seed": ("model.seed", NUMBER),
    "mass_function": ("model.mass_function", NUMBER),
    "king_w0": ("model.king_w0", NUMBER),
    "virial_ratio": ("model.virial_ratio", NUMBER),
    "mass_ratio": ("model.mass_ratio", NUMBER),
    "pericentre": ("model.pericentre", NUMBER),
    "separation": ("model.separation", NUMBER),
    "inclination": ("model.inclination", "deg"),
    "model_mass": ("model.mass", MASS),
    "model_length": ("model.length", LENGTH),
    "task": ("task", NUMBER),
    "t_start": ("labels", TIME),  # See _origin.py.
    "t_end": ("physics.end_time", TIME),
    "dt": ("physics.time_step", TIME),
    "units": ("physics.units", NUMBER),
    "G": ("physics.gravitational_constant", GRAVITY),
    "integrator": ("physics.integrator", NUMBER),
    "time_steps": ("physics.time_steps", NUMBER),
    "step_accuracy": ("physics.step_accuracy", NUMBER),
    "force": ("physics.force_method", NUMBER),
    "accuracy": ("physics.accuracy", NUMBER),
    "precision": ("physics.precision", NUMBER),
    "softening": ("physics.softening", LENGTH),
    "softening_kernel": ("physics.softening_kernel", NUMBER),
    "type_softening": ("physics.type_softenings", LENGTH),
    "potentials": ("physics.external_potentials", NUMBER),
    "post_newtonian": ("physics.post_newtonian", NUMBER),
    "speed_of_light": ("physics.speed_of_light", SPEED),
    "collisions": ("physics.collisions", NUMBER),
    "encounter_distance": ("physics.encounter_distance", LENGTH),
    "escape_distance": ("physics.escape_distance", LENGTH),
    "frames": ("output.frames", NUMBER),
    "structure": ("output.structure", NUMBER),
    "output_limit": ("output.limit_bytes", "byte"),
    "megno": ("ensemble.megno", NUMBER),
    "max_steps": ("ensemble.max_steps", NUMBER),
    "priority": ("scheduling.priority", NUMBER),
    "device_kind": ("scheduling.device_kind", NUMBER),
    "devices": ("scheduling.device_count", NUMBER),
    "shares": ("scheduling.device_shares", NUMBER),
    "wall_limit": ("scheduling.wall_limit_seconds", "s"),
    "name": ("name", NUMBER),
    "labels": ("labels", NUMBER),
    "group": ("group", NUMBER),
}


def real(name: str, value: object, dimension: _units.Dimension | str, units: str | None) -> float:
    number = _arrays.reals(name, _units.plain(name, value, dimension, units))
    if number.ndim:
        raise InvalidArgument(f"{name}: has shape {number.shape}, expected one number")
    return float(number)


def whole(name: str, value: Any, dimension: _units.Dimension | str = NUMBER) -> int:
    """Takes 1e6 too."""
    try:
        return operator.index(value)
    except TypeError:
        number = real(name, value, dimension, None)
    if not math.isfinite(number) or number % 1:
        raise InvalidArgument(f"{name}: is {value}, expected a whole number")
    return int(number)


def choice(name: str, value: object, enum: Any) -> Any:
    """The number of the value that `value` names, in an enum's descriptor."""
    prefix = enum.values[0].name.removesuffix("UNSPECIFIED")
    codes = {item.name.removeprefix(prefix).lower(): item.number for item in enum.values[1:]}
    for label, code in codes.items():
        if isinstance(value, str) and _units.letters(value) == _units.letters(label):
            return code
    raise InvalidArgument(f"{name}: is {value!r}, expected one of {', '.join(codes)}")


def assign(
    name: str,
    message: Message,
    field_name: str,
    value: Any,
    dimension: _units.Dimension | str = NUMBER,
    units: str | None = None,
) -> None:
    """Sets a single field from the argument `name`, unless that is None."""
    if value is None:
        return
    field = message.DESCRIPTOR.fields_by_name[field_name]
    if field.type == FieldDescriptor.TYPE_ENUM:
        value = choice(name, value, field.enum_type)
    elif field.type == FieldDescriptor.TYPE_DOUBLE:
        value = real(name, value, dimension, units)
    elif field.type == FieldDescriptor.TYPE_BOOL:
        if value not in (True, False):
            raise InvalidArgument(f"{name}: is {value!r}, expected True or False")
        value = bool(value)
    elif field.type != FieldDescriptor.TYPE_STRING:
        value = whole(name, value, dimension)
    elif not isinstance(value, str):
        raise InvalidArgument(f"{name}: is {value!r}, expected a string")
    try:
        setattr(message, field_name, value)
    except ValueError as error:
        raise InvalidArgument(f"{name}: cannot be {value!r} ({error})") from None


def _assign_several(name: str, spec: job_pb2.JobSpec, values: Any, units: str | None) -> None:
    if name in ("labels", "type_softening") and not isinstance(values, Mapping):
        raise InvalidArgument(f"{name}: is {values!r}, expected a dict")
    if name == "labels":
        for key, value in values.items():
            try:
                spec.labels[key] = value
            except (TypeError, ValueError):
                raise InvalidArgument(f"labels: has {key!r}: {value!r}, expected strings") from None
    elif name == "type_softening":
        for kind, length in values.items():
            entry = spec.physics.type_softenings.add()
            assign(name, entry, "type", kind)
            assign(name, entry, "softening", length, LENGTH, units)
    elif name == "shares":
        shares = _arrays.reals(name, _units.plain(name, values, NUMBER, None))
        spec.scheduling.device_shares.extend(shares.ravel().tolist())
    else:
        for item in values if isinstance(values, list | tuple) else [values]:
            given = item if isinstance(item, Potential) else Potential(item)
            potential = spec.physics.external_potentials.add()
            for part, value in vars(given).items():
                dimension = MASS if part == "mass" else LENGTH
                assign(f"potentials.{part}", potential, part, value, dimension, units)


def with_keywords(refusal: str) -> str:
    """The server's refusal of a job, with keywords in place of the fields of JobSpec."""
    keywords = {f"spec.{path}": keyword for keyword, (path, _) in PLACES.items()}
    return re.sub(r"\bspec(\.\w+)+", lambda field: keywords.get(field[0], field[0]), refusal)


def check_name(name: str) -> None:
    if name not in PLACES and name != "request_id":
        by_field = {path.rpartition(".")[2]: keyword for keyword, (path, _) in PLACES.items()}
        known = by_field | {keyword: keyword for keyword in PLACES}
        near = difflib.get_close_matches(str(name), known, 1)
        advice = f"did you mean {known[near[0]]}?" if near else "see orrery.Parameters"
        raise InvalidArgument(f"{name}: is no parameter of a job; {advice}")


def make_spec(parameters: Mapping[str, Any]) -> job_pb2.JobSpec:
    spec = job_pb2.JobSpec()
    units = parameters.get("units")
    for name, value in parameters.items():
        check_name(name)
        if value is None or name in ("request_id", "t_start"):
            continue
        if name in ("labels", "type_softening", "shares", "potentials"):
            _assign_several(name, spec, value, units)
        elif name == "units":
            spec.physics.units = _units.named(value).code
        elif name != "megno" or value is not False:  # That alone does not make an ensemble.
            path, dimension = PLACES[name]
            section, _, field = path.rpartition(".")
            assign(
                name, getattr(spec, section) if section else spec, field, value, dimension, units
            )
    return spec
