"""Sound inputs, from which the fuzzers start."""

import io
from collections.abc import Iterator
from pathlib import Path

import formats_rig as rig
import numpy as np
from harness.odd_jobs import sound_requests

TEXTS = [
    "1 0 0 0 0 0 0\n2.5D-1 1 0 0 0 3 0\n",
    '# units: gadget\n"id";m;x [kpc];y;z;vx;vy;vz;type;eps\r\n7;1,5;1;2;3;4;5;6;1;0,1\r\n',
    "2\nsystem\tposition\tvelocity\tmass\tradius\na\t1\t2\t3\t4\t5\t6\t1\t0\nb\t1\t2\t3\t4\t5\t6\t1\t0\n",
    "name,mass,a,e,inc,node,periapsis,mean_anomaly\nSun,1\nJ,1e-3,5.2,0.05,1.3,100,274,19\n",
]


def files(name: str, scratch: Path) -> Iterator[bytes]:
    bodies = rig.sample((1, 2, 0, 0, 1, 0), softening=0.5)
    if name == "gadget":
        for flag in False, True:
            yield rig.gadget_binary(bodies, "<", "f4", "u4", labelled=flag)
            yield rig.gadget_binary(bodies, ">", "f8", "u8", labelled=flag, classic=False)
    elif name == "tipsy":
        yield rig.tipsy(bodies)
        yield rig.tipsy(bodies, "<", "f8", pad=2)
    elif name == "hdf5":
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
    return files(name, scratch)
