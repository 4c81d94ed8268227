"""The units and G that a file states, beside the options and through each writer."""

import numpy as np
import pytest
from formats_rig import gadget_hdf5, load, noted, sample, save, tipsy
from orrery import InvalidArgument, read
from python_rig import environment

__all__ = ["environment"]  # A fixture.

ROWS = "1 0 0 0 0 0 0\n2 1 0 0 0 3 0\n"
MCLUSTER = "#Mass_[Msun] x_[pc] y_[pc] z_[pc] vx_[km/s] vy_[km/s] vz_[km/s]\n"
NUMBERED = ["mass [Msun]", "x [au]", "y [au]", "z [au]", "vx", "vy", "vz"]


@pytest.mark.parametrize("extension", ["csv", "hdf5", "npz"])
def test_the_options_do_the_same_in_every_format(tmp_path, extension):
    save(path := tmp_path / f"a.{extension}", sample((0, 3), units="gadget"))
    back, notes = noted(read, path, G=1)
    assert (back.units, back.G) == (None, 1) and "G = 1 replaces the file's 43007.1" in notes
    back, notes = noted(read, path, G=43000)
    assert (back.units, back.G, notes) == ("gadget", 43000, "")
    with pytest.raises(InvalidArgument, match="leave out --units"):
        read(path, units="si")
    with pytest.raises(InvalidArgument, match="leave out --G"):
        read(path, units="gadget", G=1)


@pytest.mark.parametrize(
    ("header", "advice"),
    [
        (MCLUSTER, "pass --units pc/km/s/Msun if"),
        ("m x y z vx vy vz\nkg m m m m/s m/s m/s\n", "pass --units si if"),
        (
            "".join(f"# {k} {name}\n" for k, name in enumerate(NUMBERED, 1)),
            "pass --units au/yr/Msun or --units au/day/Msun if",
        ),
        ("m[kg] x[km] y[km] z[km] vx vy vz\n", "pass G in those units with --G"),
    ],
)
def test_a_headers_units_are_reported_and_not_used(tmp_path, header, advice):
    (path := tmp_path / "a.txt").write_text(header + ROWS)
    back, notes = noted(read, path)
    assert back.G == 1 and advice in notes
    assert noted(read, path, G=1)[1] == ""
    with pytest.raises(InvalidArgument, match="nothing is converted"):
        read(path, units="gadget")


@pytest.mark.parametrize("name", ["a.txt", "a.npz", "a.npy"])
def test_gm_allows_no_other_g(tmp_path, name):
    (tmp_path / "a.txt").write_text("GM x y z vx vy vz\n" + ROWS)
    np.save(tmp_path / "a.npy", np.genfromtxt(tmp_path / "a.txt", names=True))
    np.savez(tmp_path / "a.npz", GM=[1, 2], pos=np.eye(2, 3), vel=np.eye(2, 3))
    assert "GM is read as the mass" in noted(read, tmp_path / name, G=1)[1]
    for option, value in ("G", 39.5), ("units", "au/yr/Msun"):
        with pytest.raises(InvalidArgument, match=f"G must be 1 .*leave out --{option}"):
            read(tmp_path / name, **{option: value})


@pytest.mark.parametrize(
    "stated",
    [
        {"PhysicalConstants/InternalUnits": {"newton_G": [2.0]}},
        {"Parameters": {"PhysicalConstants:G": np.bytes_("2.")}},
    ],
)
def test_swifts_own_g_comes_before_its_units(tmp_path, stated):
    names = ["length in cgs (U_L)", "mass in cgs (U_M)", "time in cgs (U_t)"]
    for sizes in [1, 1, 1], [3.085678e21, 1.989e43, 3.085678e16]:
        units = {f"Unit {name}": [size] for name, size in zip(names, sizes, strict=True)}
        back = load(gadget_hdf5(tmp_path / "a", sample(), groups={"Units": units} | stated))
        assert (back.G, back.units) == (2, None)


@pytest.mark.parametrize("extension", ["csv", "tsv", "txt", "npy", "gadget", "tipsy"])
def test_a_run_keeps_g_or_says_that_it_does_not(orrery, server, tmp_path, extension):
    save(tmp_path / "in.npz", sample((0, 3), G=43.02))
    path = tmp_path / f"out.{extension}"
    notes = orrery("run", "in.npz", "--t-end", 1e-3, "--dt", 1, "-o", path, server=server).stderr
    kept = extension in ("csv", "tsv", "txt")
    assert (43.02 if kept else 1) == load(path).G
    assert ("needs --G 43.02" in notes) != kept
    if extension == "csv":
        assert path.read_text().startswith("mass,x,y,z,vx,vy,vz,id,type,gravitational_constant\n")


@pytest.mark.parametrize("extension", ["hdf5", "npz", "csv", "npy", "gadget", "tipsy"])
def test_the_sizes_of_units_are_kept_or_named_where_g_is_1(tmp_path, extension):
    (tmp_path / "in").write_bytes(tipsy(sample()))
    (tmp_path / "in.param").write_text("dKpcUnit = 2\ndMsolUnit = 1e9\n")
    (tmp_path / "out").mkdir()
    notes = save(tmp_path / "out" / f"a.{extension}", load(tmp_path / "in"))
    assert ("the units (6.17136e+21 cm" in notes) == (extension not in ("hdf5", "npz"))
