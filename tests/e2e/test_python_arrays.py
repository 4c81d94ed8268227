"""What the Python client makes of arrays and keywords."""

from decimal import Decimal

import numpy as np
import orrery
import pytest
from orrery import Bodies, InvalidArgument
from orrery._parameters import make_spec
from orrery.v1 import job_pb2
from python_rig import SMALL, api, cloud, environment, same

__all__ = ["api", "environment"]  # Fixtures.

TYPES = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "g", "O"]


def disguise(values, random):
    """The same values in some dtype, byte order and layout."""
    dtype = np.dtype(random.choice(TYPES))
    array = values.astype(dtype.newbyteorder(random.choice(["<", ">"])))
    match random.integers(6):
        case 0:
            return np.asfortranarray(array)
        case 1:
            return array[::-1].copy()[::-1]
        case 2:
            return np.repeat(array, 2, axis=-1)[..., ::2]
        case 3:  # Not aligned.
            packed = np.zeros(len(array), [("pad", "u1"), ("value", array.dtype, array.shape[1:])])
            packed["value"] = array
            return packed["value"]
        case 4:
            return array.tolist()
    return array


def test_arrays_of_any_type_and_layout_keep_their_values(api):
    random = np.random.default_rng(6)
    for count in [3] * 20 + [5] * 20 + [16385]:
        shapes = {"mass": count, "position": (count, 3), "velocity": (count, 3)}
        shapes |= {"id": count, "type": count}
        values = {name: random.integers(1, 127, shape) for name, shape in shapes.items()}
        given = Bodies(**{name: disguise(array, random) for name, array in values.items()})
        back = api.forces(given, softening=1)
        for name, array in values.items():
            np.testing.assert_array_equal(back[name], array, name)


def test_native_arrays_are_not_copied_and_one_number_stands_for_all():
    table = np.zeros((4, 7))
    bodies = Bodies(Decimal("0.25"), table[:, 1:4], table[:, 4:], id=[2**63 - 1, -1, 2**53 + 1, 0])
    assert np.shares_memory(bodies.position, table)
    assert bodies.mass.tolist() == [0.25] * 4
    assert bodies.id.tolist() == [2**63 - 1, -1, 2**53 + 1, 0]
    assert bodies[bodies.id < 1].id.tolist() == [-1, 0]
    for ids in [np.uint64(2**53 + 1), -1], [2**53 + 1, -1.0]:
        assert Bodies(id=ids).id.tolist() == [2**53 + 1, -1]
    assert "id" not in bodies.replace(id=None)


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("position", np.zeros((3, 4)), r"shape \(3, 4\), expected \(n, 3\); transpose"),
        ("position", np.zeros(12), r"shape \(12,\)"),
        ("velocity", np.zeros((5, 3)), "has 5 bodies, but position has 4"),
        ("velocity", 0, r"shape \(\)"),
        ("mass", np.ones((4, 1)), r"shape \(4, 1\), expected \(n,\)"),
        ("mass", np.ones(4, complex), "complex"),
        ("mass", ["1", "2", "3", "4"], "real numbers"),
        ("mass", [1, 2, None, 4], "None"),
        ("mass", [1, 2, [3], 4], "not an array"),
        ("mass", [10**400] * 4, "too large"),
        ("mass", np.arange(4).astype("timedelta64[s]"), "timedelta"),
        ("mass", np.ma.masked_equal([1, 2, 3, 4], 2), "masked"),
        ("id", [1, 2.5, 3, 4], "2.5"),
        ("id", [1, np.nan, 3, 4], "nan"),
        ("id", np.full(4, 2**63, np.uint64), "9223372036854775808"),
        ("id", np.full(4, 2.0**63), "64 bits"),
        ("type", [0, 0, 2**31, 0], "2147483648.*32 bits"),
        ("charge", [1, 2, 3, 4], "no array"),
    ],
)
def test_a_wrong_array_is_refused_by_name(name, value, words):
    with pytest.raises(InvalidArgument, match=f"^{name}: .*{words}"):
        Bodies(**cloud(4).arrays | {name: value})


def test_an_assigned_array_is_checked_too():
    bodies = cloud(4)
    with pytest.raises(InvalidArgument, match=r"^mass: has 3"):
        bodies.mass = [1, 2, 3]
    bodies.mass = np.arange(4, dtype=">i2")
    assert (bodies.mass.dtype, bodies.mass.tolist()) == (np.float64, [0, 1, 2, 3])


def test_tables_and_systems():
    bodies = cloud(6, id=range(6))
    columns = bodies.to_table().columns
    same(Bodies.from_table(columns), bodies)
    same(Bodies.from_table(np.rec.fromarrays(columns.values(), names=list(columns))), bodies)
    with pytest.raises(InvalidArgument, match="no column vy"):
        Bodies.from_table({name: column for name, column in columns.items() if name != "vy"})

    stacked = Bodies.from_systems(
        **{n: a.reshape(2, 3, *a.shape[1:]) for n, a in bodies.arrays.items()}
    )
    assert stacked.system.tolist() == [0, 0, 0, 1, 1, 1]
    same(stacked, Bodies.join([bodies[:3], bodies[3:]], as_systems=True))
    with pytest.raises(InvalidArgument, match="same units and arrays"):
        Bodies.join([bodies, cloud(2)])


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"end_time": 1}, "end_time: .*did you mean t_end"),
        ({"integrator": "euler"}, "integrator: .*leapfrog, yoshida4"),
        ({"n": 10.5}, "n: .*whole"),
        ({"seed": -1}, "seed: "),
        ({"dt": "0.1"}, "dt: "),
        ({"t_end": None}, "t_end: is 0"),
        ({"t_start": np.inf}, "t_start: .*finite"),
        ({"dt": [1, 2]}, "dt: .*one number"),
        ({"structure": "no"}, "structure: .*True or False"),
        ({"labels": {"a": 1}}, "labels: .*strings"),
        ({"name": "\ud800"}, "name: "),
        ({"units": "furlongs"}, "units: .*gadget"),
        ({"model": None}, "either bodies.*or a model"),
        ({"softening": -1}, "^softening: "),
    ],
)
def test_a_wrong_keyword_is_refused_by_name(api, wrong, message):
    with pytest.raises(InvalidArgument, match=message):
        api.submit(**SMALL | wrong)


def test_keywords_that_hold_several_values():
    spec = make_spec(
        {
            "n": 1e6,
            "type_softening": {np.int8(1): 0.5},
            "shares": (1, 3),
            "potentials": ["milky-way", orrery.Potential("NFW", 2, 3)],
            "units": "pc/km/s/Msun",
            "megno": False,
        }
    )
    potentials = [
        {"kind": "POTENTIAL_KIND_MILKY_WAY"},
        {"kind": "POTENTIAL_KIND_NFW", "mass": 2, "scale_length": 3},
    ]
    assert spec == job_pb2.JobSpec(
        model={"body_count": 10**6},
        scheduling={"device_shares": [1, 3]},
        physics={
            "type_softenings": [{"type": 1, "softening": 0.5}],
            "external_potentials": potentials,
            "units": "UNITS_PC_KMS_MSUN",
        },
    )
