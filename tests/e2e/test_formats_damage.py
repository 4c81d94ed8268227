"""Files that are cut short or damaged, and headers that lie."""

import contextlib
import io
import struct
import subprocess
import zipfile

import h5py
import numpy as np
import pytest
from formats_rig import gadget_binary, gadget_hdf5, load, sample, save, tipsy
from harness.server import BIN
from orrery import InvalidArgument
from python_rig import environment

__all__ = ["environment"]  # A fixture.

BINARY = ["hdf5", "gadget", "gadget2", "tipsy", "npy", "npz"]
BODIES = sample((0, 5, 0, 0, 4, 0))
MANY = 2 * 10**8
CLAIM = [0, MANY, 0, 0, 4, 0]


@pytest.mark.parametrize(
    ("extension", "equal_masses"),
    [*((extension, False) for extension in BINARY), ("gadget", True), ("gadget2", True)],
)
def test_a_file_that_is_cut_anywhere_is_refused(tmp_path, extension, equal_masses):
    """With equal masses, a GADGET file ends in its ids."""
    save(path := tmp_path / f"a.{extension}", BODIES.replace(mass=1) if equal_masses else BODIES)
    with path.open("r+b") as file:
        for size in range(path.stat().st_size - 1, -1, -7 if extension == "hdf5" else -1):
            file.truncate(size)
            with pytest.raises(InvalidArgument, match="truncated" if size >= 32 else None):
                load(path)


def test_gadget_2_without_ids_says_so(orrery, tmp_path):
    (tmp_path / "a").write_bytes(gadget_binary(BODIES, labelled=True).replace(b"ID  ", b"POT "))
    assert "no block ID" in orrery("info", "a").stderr


@pytest.mark.parametrize("extension", BINARY[1:])
def test_changed_bytes_give_bodies_or_an_error(tmp_path, extension):
    save(path := tmp_path / f"a.{extension}", BODIES)
    good, random = np.fromfile(path, np.uint8), np.random.default_rng(1)
    for _ in range(500):
        data = good.copy()
        data[random.integers(len(data), size=2)] = random.choice([0, 1, 127, 255, ord("9")], 2)
        data.tofile(path)
        with contextlib.suppress(InvalidArgument):
            bodies = load(path)
            assert len(bodies) <= len(BODIES) and np.isfinite(bodies.position).all()


def npy_claiming(rows):
    header = {"descr": "<f8", "fortran_order": False, "shape": (rows, 7)}
    np.lib.format.write_array_header_1_0(data := io.BytesIO(), header)
    return data.getvalue()


def lying_npz(path, packing, lie_in_directory):
    noise = np.random.default_rng(1).bytes(1 << 20)
    rows = 10**7  # No more than deflate could pack into the file.
    with zipfile.ZipFile(path, "w", packing) as archive:
        archive.writestr("table.npy", npy_claiming(rows) + noise)
        if lie_in_directory:
            archive.filelist[0].file_size = len(npy_claiming(rows)) + 56 * rows


def lying_hdf5(path, shapes_too, **options):
    gadget_hdf5(path, BODIES, NumPart_ThisFile=CLAIM, NumPart_Total=CLAIM)
    with h5py.File(path, "a") as file:
        for name, dataset in list(file["PartType1"].items()) if shapes_too else []:
            shape, values = (MANY, *dataset.shape[1:]), dataset[:]
            del file["PartType1"][name]
            dataset = file["PartType1"].create_dataset(name, shape, values.dtype, **options)
            if options:
                dataset[: len(values)] = values


def lying_tipsy(path):
    path.write_bytes(struct.pack(">d6I", 0, MANY + 4, 3, 0, MANY, 4, 0) + tipsy(BODIES)[32:])


LIES = {
    "gadget": lambda p: p.write_bytes(gadget_binary(BODIES, counts=CLAIM)),
    "gadget2": lambda p: p.write_bytes(gadget_binary(BODIES, labelled=True, counts=CLAIM)),
    "gadget4": lambda p: p.write_bytes(gadget_binary(BODIES, classic=False, counts=[2**62] * 6)),
    "gadget totals": lambda p: p.write_bytes(gadget_binary(BODIES, totals=CLAIM)),
    "gadget block": lambda p: p.write_bytes(
        gadget_binary(BODIES, counts=CLAIM)[:264] + struct.pack("<I", 12 * (MANY + 4)) + bytes(99)
    ),
    "tipsy": lying_tipsy,
    "npy": lambda p: p.write_bytes(npy_claiming(MANY) + bytes(560)),
    "npy overflow": lambda p: p.write_bytes(npy_claiming(2**60) + bytes(560)),
    "npz": lambda p: lying_npz(p, zipfile.ZIP_DEFLATED, False),
    "npz directory": lambda p: lying_npz(p, zipfile.ZIP_STORED, True),
    "npz packed": lambda p: lying_npz(p, zipfile.ZIP_DEFLATED, True),
    "hdf5": lambda p: lying_hdf5(p, False),
    "hdf5 unwritten": lambda p: lying_hdf5(p, True),
    "hdf5 chunks": lambda p: lying_hdf5(p, True, compression="gzip"),
}


@pytest.mark.parametrize("lie", LIES)
@pytest.mark.unsanitized
def test_a_header_that_claims_too_much_is_refused_without_the_memory(tmp_path, lie):
    LIES[lie](tmp_path / "bodies")
    command = ["prlimit", f"--as={256 << 20}", BIN / "orrery", "info", "bodies"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 2, result.stderr
    assert "is truncated" in result.stderr


def test_an_archive_with_a_changed_number_fails_its_checksum(tmp_path):
    save(path := tmp_path / "a.npz", BODIES)
    path.write_bytes(path.read_bytes().replace(BODIES.mass[3].tobytes(), bytes(8)))
    with pytest.raises(InvalidArgument, match=r"mass\.npy does not match its checksum"):
        load(path)


@pytest.mark.parametrize("description", ["1008000008000000", "11203f0008000000"])  # int64, float64.
def test_an_hdf5_type_with_more_bits_than_bytes_is_never_converted(orrery, tmp_path, description):
    good = gadget_hdf5(tmp_path / "good", BODIES).read_bytes()
    start = bytes.fromhex(description)
    sound = start + struct.pack("<HH", 0, 64)  # The offset and the precision.
    assert sound in good
    for bits in (0, 16384), (60000, 64):
        (tmp_path / "bad").write_bytes(good.replace(sound, start + struct.pack("<HH", *bits)))
        if description.startswith("11"):
            assert "is damaged" in orrery("info", "bad", status=2).stderr
        else:  # Without the header's counts, the datasets give them.
            assert '"n":9,' in "".join(orrery("info", "bad", "--json").stdout.split())
