"""Files as other codes write them, made with none of our own writers."""

import struct
import warnings

import h5py
import numpy as np
import orrery

KPC, MASS, KMS = 3.085678e21, 1.989e43, 1e5
GADGET_UNITS = {"UnitLength_in_cm": KPC, "UnitMass_in_g": MASS, "UnitVelocity_in_cm_per_s": KMS}
EXTENSIONS = ["hdf5", "gadget", "gadget2", "tipsy", "npy", "npz", "csv"]


def sample(counts=(3, 5, 0, 0, 4, 0), seed=1, real="f4", **more):
    """Bodies in the order of their types, with numbers that `real` holds exactly."""
    random, count = np.random.default_rng(seed), sum(counts)
    position, velocity = random.normal(size=(2, count, 3)).astype(real).astype(float)
    mass = random.uniform(0.5, 1.5, count).astype(real).astype(float)
    more = {
        "id": random.permutation(count) + 1,
        "type": np.repeat(range(len(counts)), counts),
    } | more
    return orrery.Bodies(mass, position, velocity, **more)


def noted(function, *arguments, **options):
    """Its result, and its warnings as one text."""
    with warnings.catch_warnings(record=True) as notes:
        warnings.simplefilter("always")
        result = function(*arguments, **options)
    return result, "\n".join(str(note.message) for note in notes)


def load(path, **options):
    return noted(orrery.read, path, **options)[0]


def save(path, bodies, **options):
    return noted(orrery.write, path, bodies, **options)[1]


def census(bodies, types=6):
    return np.bincount(bodies.type, minlength=types)


def gadget_binary(
    bodies, order="<", real="f4", ids="u4", labelled=False, classic=True, table=None, **header
):
    """`header` may set counts, totals, files, redshift, box and omega."""
    counts = header.get("counts", census(bodies))
    table = np.zeros(len(counts)) if table is None else np.array(table)
    totals, files = header.get("totals", counts), header.get("files", 1)
    redshift, box, omega = (header.get(name, 0) for name in ("redshift", "box", "omega"))
    if classic:
        values = [*counts, *table, bodies.time, redshift, *totals, files, box, omega]
        head = struct.pack(f"{order}6I6d2d8x6I4xi2d112x", *values)
    else:
        n = len(counts)
        values = [*counts, *totals, *table, bodies.time, redshift, box, files]
        head = struct.pack(f"{order}{2 * n}q{n}d3di20x", *values)
    gas = np.ones(np.count_nonzero(bodies.type == 0))
    arrays = [
        ("POS ", bodies.position, real),
        ("VEL ", bodies.velocity, real),
        ("ID  ", bodies.id, ids),
        ("MASS", bodies.mass[table[bodies.type] == 0], real),
        ("U   ", gas, real),
        ("RHO ", gas, real),
    ]
    blocks = [(name, a.astype(order + dtype).tobytes()) for name, a, dtype in arrays if a.size]
    data = b""
    for label, block in [("HEAD", head), *blocks]:
        if labelled:
            data += struct.pack(f"{order}I4sII", 8, label.encode(), len(block) + 8, 8)
        length = struct.pack(f"{order}I", len(block))
        data += length + block + length
    return data


def tipsy(bodies, order=">", position="f4", velocity="f4", pad=0, phi=-1.0):
    """With a `pad` of None the header has 28 bytes."""
    counts = census(bodies)[[0, 1, 4]]
    data = struct.pack(f"{order}d5I", bodies.time, len(bodies), 3, *counts)
    data += b"" if pad is None else struct.pack(f"{order}I", pad)
    phi = np.broadcast_to(phi, len(bodies))
    for kind, extras in (0, "rho temp eps metals"), (1, "eps"), (4, "metals tform eps"):
        chosen = bodies.type == kind
        fields = [("mass", "f4"), ("position", position, 3), ("velocity", velocity, 3)]
        fields += [(name, "f4") for name in [*extras.split(), "phi"]]
        records = np.ones(np.count_nonzero(chosen), np.dtype(fields).newbyteorder(order))
        for name in "mass", "position", "velocity":
            records[name] = bodies[name][chosen]
        records["eps"] = bodies.softening[chosen] if "softening" in bodies else 0
        records["phi"] = phi[chosen]
        data += records.tobytes()
    return data


def gadget_hdf5(path, bodies, real="f8", groups=None, options=None, types=6, **header):
    """`groups` has the attributes of other groups, and `options` go to create_dataset()."""
    counts = census(bodies, types)
    header = {"NumPart_ThisFile": counts, "NumPart_Total": counts, "Time": bodies.time} | header
    header = {"MassTable": np.zeros(types), "NumFilesPerSnapshot": 1, "BoxSize": 0.0} | header
    with h5py.File(path, "w") as file:
        for name, attributes in ({"Header": header} | (groups or {})).items():
            file.create_group(name).attrs.update(attributes)
        for kind in np.flatnonzero(counts):
            part, group = bodies[bodies.type == kind], file.create_group(f"PartType{kind}")
            arrays = {"Coordinates": part.position, "Velocities": part.velocity}
            arrays |= {} if header["MassTable"][kind] else {"Masses": part.mass}
            for name, values in arrays.items():
                group.create_dataset(name, data=values.astype(real), **options or {})
            group["ParticleIDs"] = part.id.astype(real[:-2] + "u8")
    return path
