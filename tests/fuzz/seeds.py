"""Sound inputs, from which the fuzzers start."""

import io
from collections.abc import Iterator
from pathlib import Path

import formats_rig as rig
import h5py
import numpy as np
from harness.odd_jobs import sound_requests

TEXTS = [
    "1 0 0 0 0 0 0\n2.5D-1 1 0 0 0 3 0\n",
    '# units: gadget\n"id";m;x [kpc];y;z;vx;vy;vz;type;eps\r\n7;1,5;1;2;3;4;5;6;1;0,1\r\n',
    "2\nsystem\tposition\tvelocity\tmass\tradius\na\t1\t2\t3\t4\t5\t6\t1\t0\nb\t1\t2\t3\t4\t5\t6\t1\t0\n",
    "name,mass,a,e,inc,node,periapsis,mean_anomaly\nSun,1\nJ,1e-3,5.2,0.05,1.3,100,274,19\n",
]
NEXT_FILE = b"\nNEXT FILE\n"  # read_fuzzer.cc puts what follows in a file of its own.
TIPSY_PARAMETERS = (
    b"achInFile = in.0 # the start\ndKpcUnit = 2\ndMsolUnit = 1e9\nbComove = 0\nbPeriodic = 1\n"
)
SWIFT_UNITS = {"length": "L", "mass": "M", "time": "t"}
OTHER_CODES: list[dict[str, dict[str, float]]] = [
    {
        "Config": {"SELFGRAVITY": 1, "PERIODIC": 1},
        "Parameters": {"ComovingIntegrationOn": 0, "SofteningComovingClass0": 0.1}
        | {f"SofteningClassOfPartType{kind}": 0 for kind in (0, 1, 4)},
    },
    {
        "Units": {f"Unit {kind} in cgs (U_{letter})": 1e9 for kind, letter in SWIFT_UNITS.items()},
        "Cosmology": {"Cosmological run": 0},
        "PhysicalConstants/InternalUnits": {"newton_G": 43.0},
    },
]


def saved_by_yt(path: Path) -> bytes:
    fields = {
        "particle_mass": (np.ones(2), "code_mass"),
        "particle_position": (np.eye(2, 3), "kpccm/h"),
    } | {f"particle_velocity_{axis}": (np.ones(2), "km/s") for axis in "xyz"}
    units = {"length_unit": "kpc", "mass_unit": "Msun", "time_unit": "Myr", "current_time": "s"}
    with h5py.File(path, "w") as file:
        file.attrs["data_type"] = "yt_data_container"
        file.attrs.update(current_redshift=0.0, hubble_constant=0.7, cosmological_simulation=0)
        for name, unit in units.items():
            file.attrs.update({name: 2.0, f"{name}_units": unit})
        group = file.create_group("PartType1")
        for name, (values, unit) in fields.items():
            group.create_dataset(name, data=values).attrs["units"] = unit
        group["particle_index"] = [1, 2]
    return path.read_bytes()


def files(name: str, scratch: Path) -> Iterator[bytes]:
    bodies = rig.sample((1, 2, 0, 0, 1, 0), softening=0.5)
    pieces, totals = (bodies[:2], bodies[2:]), rig.census(bodies)
    if name == "gadget":
        yield NEXT_FILE.join(rig.gadget_binary(each, totals=totals, files=2) for each in pieces)
        for flag in False, True:
            yield rig.gadget_binary(bodies, "<", "f4", "u4", labelled=flag)
            yield rig.gadget_binary(bodies, ">", "f8", "u8", labelled=flag, classic=False)
    elif name == "tipsy":
        yield rig.tipsy(bodies)
        yield rig.tipsy(bodies) + NEXT_FILE + TIPSY_PARAMETERS
        yield rig.tipsy(bodies, "<", "f8", pad=2)
    elif name.startswith("hdf5"):
        yield saved_by_yt(scratch)
        header = {"NumPart_Total": totals, "NumFilesPerSnapshot": 2}
        yield NEXT_FILE.join(
            rig.gadget_hdf5(scratch, each, **header).read_bytes() for each in pieces
        )
        for groups in OTHER_CODES:
            yield rig.gadget_hdf5(scratch, bodies, "f8", groups, Redshift=0.0).read_bytes()
        for options in {}, {"compression": "gzip"}:
            groups = {"Parameters": rig.GADGET_UNITS}
            yield rig.gadget_hdf5(scratch, bodies[1:3], "f4", groups, options).read_bytes()
    elif name == "text":
        yield from (text.encode(encoding) for text in TEXTS for encoding in ("utf-8", "utf-16"))
    else:
        nested = [("m", ">f4"), ("pos", "f8", 3), ("vel", "f2", 3), ("more", [("id", "u2")])]
        for array in np.ones((2, 7)), np.eye(8, 3, dtype="i2", order="F"), np.ones(2, nested):
            (np.save if name == "npy" else np.savez_compressed)(data := io.BytesIO(), array)
            yield data.getvalue()
        if name == "npz":
            np.savez(data := io.BytesIO(), **bodies.arrays, time=1, units="si")
            yield data.getvalue()


def seeds(name: str, scratch: Path) -> Iterator[bytes]:
    if name == "request":
        return (request.SerializeToString() for request in sound_requests())
    if name == "records":
        return (request.bodies.SerializeToString() for request in sound_requests())
    if name == "states":
        return (bytes([0, 128, leg]) for leg in range(3))  # No change of length or bytes.
    return files(name, scratch)
