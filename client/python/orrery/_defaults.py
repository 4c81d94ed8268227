"""The defaults that the server fills into a job's spec, as in proto/defaults.cc."""

from typing import Any

from orrery import _units
from orrery.v1 import job_pb2, model_pb2, physics_pb2

_SPEED_OF_LIGHT = 299_792_458.0
_OF_MODELS: dict[int, dict[str, float]] = {
    model_pb2.MODEL_KIND_KING: {"king_w0": 6},
    model_pb2.MODEL_KIND_SPHERE: {"virial_ratio": 1},
    model_pb2.MODEL_KIND_CUBE: {"virial_ratio": 1},
    model_pb2.MODEL_KIND_TWO_GALAXIES: {
        "mass_ratio": 1,
        "pericentre": 0.5,
        "separation": 8,
        "inclination": 60,
    },
}


def _fill(message: Any, **defaults: object) -> None:
    given = {field.name for field, _ in message.ListFields()}
    for name in defaults.keys() - given:
        setattr(message, name, defaults[name])


def _fill_physics(physics: physics_pb2.Physics, ensemble: bool) -> None:
    units = _units.named(_units.name_of(physics.units) or "nbody")
    usual = physics_pb2.INTEGRATOR_RADAU if ensemble else physics_pb2.INTEGRATOR_LEAPFROG
    _fill(physics, integrator=usual)
    planetary = physics.integrator in (physics_pb2.INTEGRATOR_RADAU, physics_pb2.INTEGRATOR_WH)
    hermite = physics.integrator == physics_pb2.INTEGRATOR_HERMITE
    _fill(
        physics,
        gravitational_constant=units.G,
        force_method=physics_pb2.FORCE_METHOD_AUTO,
        precision=physics_pb2.PRECISION_DOUBLE if planetary else physics_pb2.PRECISION_MIXED,
        softening_kernel=physics_pb2.SOFTENING_KERNEL_PLUMMER,
        time_steps=physics_pb2.TIME_STEPS_INDIVIDUAL if hermite else physics_pb2.TIME_STEPS_SHARED,
    )
    if planetary or physics.time_steps == physics_pb2.TIME_STEPS_INDIVIDUAL:
        _fill(physics, step_accuracy=1e-9 if planetary else 0.01)
    if physics.post_newtonian and units.sizes:
        _fill(physics, speed_of_light=_SPEED_OF_LIGHT / units.size(_units.SPEED))


def with_defaults(given: job_pb2.JobSpec) -> job_pb2.JobSpec:
    """A copy with those that shape the result."""
    spec = job_pb2.JobSpec()
    spec.CopyFrom(given)
    _fill(spec, task=job_pb2.TASK_SIMULATE)
    _fill_physics(spec.physics, spec.HasField("ensemble"))
    if spec.HasField("model"):
        own = _OF_MODELS.get(spec.model.kind, {})
        _fill(spec.model, mass_function=model_pb2.MASS_FUNCTION_EQUAL, **own)
    if spec.task == job_pb2.TASK_SIMULATE:
        _fill(spec.output, frames=1)
    if spec.HasField("ensemble"):
        _fill(spec.ensemble, max_steps=100_000_000)
    return spec
