"""The named systems of units, as proto/units.cc defines them, and astropy's quantities."""

import importlib
import re
import sys
from dataclasses import dataclass
from typing import Any

from orrery.errors import FailedPrecondition, InvalidArgument
from orrery.v1 import physics_pb2

# Powers of length, time and mass.
Dimension = tuple[int, int, int]
NUMBER: Dimension = (0, 0, 0)
LENGTH: Dimension = (1, 0, 0)
TIME: Dimension = (0, 1, 0)
MASS: Dimension = (0, 0, 1)
SPEED: Dimension = (1, -1, 0)
ACCELERATION: Dimension = (1, -2, 0)
POTENTIAL: Dimension = (2, -2, 0)
ENERGY: Dimension = (2, -2, 1)
MOMENTUM: Dimension = (1, -1, 1)
ANGULAR_MOMENTUM: Dimension = (2, -1, 1)
GRAVITY: Dimension = (3, -2, -1)

_G = 6.6743e-11
_SUN = 1.3271244e20 / _G
_AU = 149597870700.0
_PARSEC = 3.0856775814913673e16
_DAY = 86400.0
_YEAR = 365.25 * _DAY

_EDITIONS = 2e-3  # How far values of G differ between editions of the constants.


@dataclass(frozen=True)
class Units:
    name: str
    code: physics_pb2.Units.ValueType
    sizes: tuple[float, float, float] | None = None  # In metres, seconds and kilograms.
    names: tuple[str, str, str] | None = None  # Astropy's, for length, time and mass.
    own_g: float | None = None

    @property
    def G(self) -> float:
        return self.own_g or _G / self.size(GRAVITY)

    def size(self, dimension: Dimension) -> float:
        """In SI."""
        if self.sizes is None:
            raise InvalidArgument(f"units: {self.name} units have no size to convert by")
        metres, seconds, kilograms = self.sizes
        return metres ** dimension[0] * seconds ** dimension[1] * kilograms ** dimension[2]


SYSTEMS = [
    Units("nbody", physics_pb2.UNITS_NBODY, own_g=1.0),
    Units("si", physics_pb2.UNITS_SI, (1.0, 1.0, 1.0), ("m", "s", "kg")),
    Units("au/yr/Msun", physics_pb2.UNITS_AU_YR_MSUN, (_AU, _YEAR, _SUN), ("au", "yr", "Msun")),
    Units("au/day/Msun", physics_pb2.UNITS_AU_DAY_MSUN, (_AU, _DAY, _SUN), ("au", "d", "Msun")),
    Units(
        "pc/Myr/Msun",
        physics_pb2.UNITS_PC_MYR_MSUN,
        (_PARSEC, 1e6 * _YEAR, _SUN),
        ("pc", "Myr", "Msun"),
    ),
    Units(
        "pc/km/s/Msun",
        physics_pb2.UNITS_PC_KMS_MSUN,
        (_PARSEC, _PARSEC / 1000, _SUN),
        ("pc", "pc s / km", "Msun"),
    ),
    Units(
        "gadget",
        physics_pb2.UNITS_GADGET,
        (3.085678e19, 3.085678e16, 1.989e40),
        ("3.085678e16 km", "3.085678e16 s", "1.989e40 kg"),
        own_g=43007.1,
    ),
]


def letters(name: str) -> str:
    """What is left of a name when its case and punctuation are ignored."""
    return re.sub(r"[\W_]", "", name.lower())


def named(name: str) -> Units:
    for units in SYSTEMS:
        if isinstance(name, str) and letters(name) == letters(units.name):
            return units
    raise InvalidArgument(f"units: is {name!r}, expected one of {', '.join(names())}")


def same_gravity(one: float, other: float) -> bool:
    return abs(one / other - 1) <= _EDITIONS


def suits(units: str | None, G: float | None) -> bool:
    """Whether these agree, if both are given."""
    return units is None or G is None or same_gravity(G, named(units).G)


def names() -> list[str]:
    return [units.name for units in SYSTEMS]


def name_of(code: physics_pb2.Units.ValueType) -> str | None:
    return next((units.name for units in SYSTEMS if units.code == code), None)


def extra(module: str) -> Any:
    """Imports an optional dependency."""
    package = module.partition(".")[0]
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise FailedPrecondition(f"this needs {package}: pip install {package}") from error


def astropy_unit(units: str | None, dimension: Dimension | str) -> Any:
    if isinstance(dimension, str) or dimension == NUMBER:
        return extra("astropy.units").Unit(dimension if isinstance(dimension, str) else "")
    parts = named(units).names if units else None
    if parts is None:
        raise InvalidArgument(
            f"units: quantities need physical units; give one of {', '.join(names()[1:])}"
        )
    astropy = extra("astropy.units")
    length, time, mass = map(astropy.Unit, parts)
    return length ** dimension[0] * time ** dimension[1] * mass ** dimension[2]


def unit_of(value: object) -> Any:
    """The unit of an array, or one that is nested in a list."""
    if isinstance(value, list | tuple):
        nested = (unit_of(item) for item in value if not isinstance(item, int | float))
        return next((unit for unit in nested if unit is not None), None)
    if type(value).__module__.startswith("pandas"):
        return None  # Its attributes may be rows or columns.
    unit = getattr(value, "unit", None)
    return getattr(value, "units", None) if unit is None else unit


def plain(name: str, value: Any, dimension: Dimension | str, units: str | None) -> Any:
    """The numbers of a quantity, in `units` or in the astropy unit that `dimension` names.

    Anything without a unit is returned as it is.
    """
    unit = unit_of(value)
    if unit is None:
        return value
    astropy = sys.modules.get("astropy.units")
    if astropy is None or not isinstance(unit, astropy.UnitBase):
        raise InvalidArgument(
            f"{name}: has a unit ({unit}) that is not astropy's; give an astropy quantity, or "
            "plain numbers in the job's units"
        )
    if isinstance(value, list | tuple):
        if any(unit_of(item) is None for item in value):
            raise InvalidArgument(f"{name}: mixes quantities and plain numbers; give each a unit")
        return [plain(name, item, dimension, units) for item in value]
    if hasattr(value, "mask") and value.mask.any():
        raise InvalidArgument(f"{name}: some values are masked; fill them, or drop those bodies")
    target = astropy_unit(units, dimension)
    try:
        # In float64: a float32 mass would overflow in kilograms.
        return astropy.Quantity(value, dtype=float).to_value(target)
    except astropy.UnitsError as error:
        raise InvalidArgument(f"{name}: {error}") from None
