"""`orrery render`, with its pictures read back by Pillow and ffprobe."""

import io
import json
import os
import signal
import subprocess

import numpy as np
import pytest
from cli_rig import MODEL, spawn
from harness.server import BIN, eventually
from PIL import Image, ImageSequence

__all__ = ["spawn"]  # A fixture.

BARE = ["--labels", "off"]
# A star, and a planet at the apocentre of an orbit with a = 1 and e = 0.6. The period is 2 pi.
KEPLER = "mass,x,y,z,vx,vy,vz\n1,0,0,0,0,0,0\n1e-12,1.6,0,0,0,0.5,0\n"


def save(path, position, mass=1.0, types=None):
    columns = [np.broadcast_to(mass, len(position)), position, np.zeros_like(position)]
    header = "mass,x,y,z,vx,vy,vz" + ("" if types is None else ",type")
    table = np.column_stack(columns + ([] if types is None else [types]))
    np.savetxt(path, table, fmt="%.17g", delimiter=",", header=header, comments="")


def pixels(path):
    with Image.open(path) as image:
        return np.asarray(image.convert("RGB")).astype(int)


def places(shape, extent):
    """Each pixel's x and y."""
    rows, columns = np.indices(shape[:2]) + 0.5
    return (columns - shape[1] / 2) * extent / shape[1], (shape[0] / 2 - rows) * extent / shape[1]


@pytest.fixture
def density(orrery, tmp_path):
    """The surface density that a grey picture shows, and the report."""

    def read(*arguments):
        result = orrery("render", *arguments, *BARE, "--colours", "grey", "-o", "d.png", "--json")
        report = json.loads(result.stdout)
        [(low, high)] = report["ranges"]
        level = pixels(tmp_path / "d.png")[..., 0] / 255
        return np.where(level > 0, low * (high / low) ** level, 0), report

    return read


@pytest.fixture
def finished(orrery, server):
    def run(*arguments):
        return json.loads(orrery("run", *arguments, "--json", server=server).stdout)["id"]

    return run


@pytest.fixture
def cluster(finished):
    return finished(*MODEL, "--n", 300, "--t-end", 1, "--dt", 0.05, "--frames", 5)


def test_a_plummer_sphere_is_right_and_smooth_from_its_core_to_its_outskirts(density, tmp_path):
    random = np.random.default_rng(1)
    count = 60_000
    direction = random.normal(size=(count, 3))
    radius = (random.random(count) ** (-2 / 3) - 1) ** -0.5
    save(tmp_path / "p.csv", direction * (radius / np.linalg.norm(direction, axis=1))[:, None])
    view = ["p.csv", "--extent", 16, "--centre", "0,0,0", "--size", 512, "--range", "1,1e5"]
    smooth, _ = density(*view)
    points, _ = density(*view, "--neighbours", 0)
    r = np.hypot(*places(smooth.shape, 16))
    exact = count / np.pi / (1 + r**2) ** 2
    for inner, outer in [(0, 0.3), (0.3, 1), (1, 3), (3, 5), (5, 7)]:
        ring = (r >= inner) & (r < outer)
        assert np.mean(smooth[ring] / exact[ring]) == pytest.approx(1, abs=0.1), inner
        assert np.std(smooth[ring] / exact[ring]) < 0.25, inner
    assert np.std(points[ring] / exact[ring]) > 2


@pytest.mark.parametrize("seed", range(6))
def test_any_view_keeps_a_clumps_mass_and_place(seed, density, tmp_path):
    random = np.random.default_rng(seed)
    axis, right, up = [
        ("x", [0, 1, 0], [0, 0, 1]),
        ("y", [1, 0, 0], [0, 0, 1]),
        ("z", [1, 0, 0], [0, 1, 0]),
        ("60,90", [0, 1, 0], [-0.5, 0, 0.75**0.5]),
    ][seed % 4]
    unit = 10.0 ** random.integers(-20, 20)
    centre = random.normal(size=3) * 1e6 * unit
    offset = random.uniform(-1, 1, 3) + 0.15 * random.normal(size=(2000, 3))
    mass = random.random(2000) * 10.0 ** random.integers(-30, 40)
    save(tmp_path / "c.csv", centre + unit * offset, mass)
    width, height = random.integers(150, 200, 2)
    peak = mass.sum() / unit**2 * 30
    shown, _ = density(
        *["c.csv", "--axis", axis, "--extent", 8 * unit, "--size", f"{width}x{height}"],
        *["--centre=" + ",".join(map(repr, centre.tolist())), "--range", f"{peak / 1e7},{peak}"],
    )
    assert shown.shape == (height, width)
    assert shown.sum() * (8 * unit / width) ** 2 == pytest.approx(mass.sum(), rel=0.01)
    found = [np.average(along, weights=shown) for along in places(shown.shape, 8)]
    expected = np.average(offset, axis=0, weights=mass) @ np.transpose([right, up])
    assert found == pytest.approx(expected, abs=0.2 * 8 / width)


def test_types_are_chosen_and_a_stride_keeps_the_mass(density, data):
    facts = json.loads((data / "facts.json").read_text())
    name = "hdf5/gadget4_galaxy_snapshot_000.hdf5"
    facts = facts["files"][name]
    for stride in 1, 4:
        shown, report = density(data / name, "--types", 2, "--stride", stride, "--size", "600x300")
        mass = shown.sum() * (report["extent"] / 600) ** 2
        assert mass == pytest.approx(facts["npart"][2] * facts["mass_table"][2], rel=0.03)


def test_each_type_has_its_colour(orrery, tmp_path):
    cloud = np.random.default_rng(2).normal(size=(2000, 3)) * 0.2
    types = np.repeat([1, 2], 1000)
    cloud[:, 0] += 2 * types - 3
    save(tmp_path / "t.csv", cloud, types=types)
    orrery("render", "t.csv", "-o", "t.png", *BARE, "--size", 100)
    halo, disc = (half.sum(axis=(0, 1)) for half in np.hsplit(pixels(tmp_path / "t.png"), 2))
    assert halo[2] > 1.5 * halo[0] and disc[0] > disc[2]
    refusal = orrery("render", "t.csv", "-o", "t.png", "--types", 3, status=2).stderr
    assert "no body has type 3; the bodies have 1, 2" in refusal


@pytest.mark.parametrize("colours", ["ember", "ice"])
def test_denser_is_lighter(colours, orrery, density, tmp_path):
    save(tmp_path / "g.csv", np.random.default_rng(3).normal(size=(3000, 3)))
    shown, _ = density("g.csv", "--size", 200)
    orrery("render", "g.csv", "--size", 200, *BARE, "--colours", colours, "-o", "c.png")
    light = pixels(tmp_path / "c.png") @ [0.2126, 0.7152, 0.0722]
    steps = [light[shown == level].mean() for level in np.unique(shown)[::8]]
    assert len(steps) > 25 and all(np.diff(steps) > 0)


@pytest.mark.parametrize(("stars", "light"), [(1, 0), (1, 1e-4), (200, 1e-3)])
def test_stars_do_not_hide_their_planets(stars, light, density, tmp_path):
    belt = np.random.default_rng(4).normal(size=(1000, 3))
    save(tmp_path / "b.csv", belt, mass=np.where(np.arange(1000) < stars, 1, light))
    shown, report = density("b.csv", "--size", 200, "--extent", 12)
    assert shown.sum() * (12 / 200) ** 2 == pytest.approx(1000, rel=0.03)
    assert "counts bodies" in report["warnings"][0]


@pytest.mark.parametrize("frames", [None, 2, 80])
def test_an_orbit_is_drawn_on_its_ellipse(frames, orrery, server, finished, tmp_path):
    (tmp_path / "k.csv").write_text(KEPLER)
    physics = ["--integrator", "radau", "--t-end", 2 * np.pi, "--frames", frames]
    source = finished("k.csv", *physics) if frames else "k.csv"
    view = ["--extent", 4, "--centre", "0,0,0", "--size", 800]
    result = orrery("render", source, "-o", "k.png", *BARE, *view, server=server)
    assert ("osculating ellipses" in result.stderr) == (frames == 2)
    assert ("drawn with G = 1" in result.stderr) == (frames is None)

    lit = pixels(tmp_path / "k.png").max(axis=2) > 100
    x, y = (along[lit] for along in places(lit.shape, 4))
    line = (np.hypot(x, y) > 0.1) & (np.hypot(x - 1.6, y) > 0.05)
    to_foci = np.hypot(x, y) + np.hypot(x - 1.2, y)
    assert np.abs(to_foci[line] - 2).max() < 3 * 4 / 800
    degrees = np.degrees(np.arctan2(y, x - 0.6))[np.abs(to_foci - 2) < 0.02]
    assert len(set(np.floor(degrees))) == 360


def test_a_planet_that_g_1_would_unbind_asks_for_units(orrery, tmp_path):
    (tmp_path / "k.csv").write_text(KEPLER.replace("0.5", "4"))
    draw = ["render", "k.csv", "--size", 16, "-o", "k.png"]
    assert "drawn with G = 1; pass --units or --G" in orrery(*draw).stderr
    assert orrery(*draw, "--units", "au/yr/Msun").stderr == ""


@pytest.mark.parametrize("stride", [1, 2])
def test_files_are_joined_by_id(stride, orrery, tmp_path):
    def write(name, angle, ids):
        x, y = np.cos(angle), np.sin(angle)
        rows = [f"{k} 1 {k * x} {k * y} 0 {-k * y} {k * x} 0\n" for k in ids]
        (tmp_path / name).write_text("".join(rows))

    def draw(first, status=0):
        flags = ["--size", 64, "--centre", "0,0,0", "--stride", stride, "-o", first + ".png"]
        return orrery("render", first, "last.txt", *flags, status=status).stderr

    write("last.txt", 0.5, [3, 1, 4, 2])
    for name, ids in {"same": [3, 1, 4, 2], "mixed": [4, 3, 2, 1], "other": [5, 6, 7, 8]}.items():
        write(name, 0, ids)
    assert draw("same") == draw("mixed") == ""
    assert np.array_equal(pixels(tmp_path / "same.png"), pixels(tmp_path / "mixed.png"))
    assert "other ids" in draw("other", status=2)


def test_frames_too_far_apart_are_not_joined(orrery, server, finished, data, tmp_path):
    eight = [data / "reference/figure_eight.csv", "--integrator", "radau", "--t-end", 6.3259]
    lit = {}
    for frames in 3, 60:
        job = finished(*eight, "--frames", frames)
        result = orrery("render", job, "-o", "e.png", *BARE, "--extent", 3, server=server)
        assert ("more --frames" in result.stderr) == (frames == 3)
        lit[frames] = (pixels(tmp_path / "e.png").max(axis=2) > 100).sum()
    assert lit[60] > 3 * lit[3] > 0


def test_a_job_and_its_saved_frames_give_one_movie(orrery, server, cluster, tmp_path):
    small = ["--size", "240x180"]
    orrery("render", cluster, *small, "-o", "job.apng", "--fps", 10, server=server)
    orrery("render", cluster, *small, "-o", "f{frame}.png", server=server)
    with Image.open(tmp_path / "job.apng") as movie:
        assert (movie.n_frames, movie.info["duration"], movie.info["loop"]) == (6, 100, 0)
        shown = [np.asarray(frame.convert("RGB")) for frame in ImageSequence.Iterator(movie)]
    assert np.array_equal(shown, [pixels(path) for path in sorted(tmp_path.glob("f*.png"))])
    assert len({frame.tobytes() for frame in shown}) == 6

    orrery("fetch", cluster, "-o", "s{frame}.hdf5", server=server)
    files = sorted(tmp_path.glob("s*.hdf5"))
    for name, source in {"a": [cluster], "b": files}.items():
        part = ["--first-frame", 1, "--frame", -2, "--every", 2, "--colours", "ice"]
        orrery("render", *source, *small, *part, "-o", name + "{frame}.png", server=server)
    assert sorted(path.stem for path in tmp_path.glob("a*")) == ["a0001", "a0003", "a0004"]
    for path in tmp_path.glob("a*"):
        assert path.read_bytes() == path.with_name("b" + path.name[1:]).read_bytes()


def test_labels_keep_to_the_corners_and_stdout_takes_a_picture(tmp_path):
    def draw(*options):
        command = [BIN / "orrery", "render", "-", "-o", "-", "--units", "au/yr/Msun", *options]
        return pixels(io.BytesIO(subprocess.check_output(command, input=KEPLER.encode())))

    rows, columns = np.nonzero((draw() != draw(*BARE)).any(axis=2))
    assert len(rows) > 300 and rows.min() > 700 and columns.max() < 200


@pytest.mark.parametrize(
    ("extension", "codec"), [("mp4", "h264"), ("webm", "vp9"), ("gif", "gif"), ("apng", "apng")]
)
def test_movies_play_whatever_their_name(extension, codec, orrery, server, cluster, tmp_path):
    name = f"-y a:b 'c' $HOME;.{extension}"
    orrery("render", cluster, "--size", "101x75", f"--output={name}", server=server)
    assert os.listdir(tmp_path) == [name]
    probe = ["ffprobe", "-v", "error", "-count_frames", "-show_streams", "-of", "json"]
    [stream] = json.loads(subprocess.check_output([*probe, f"file:{tmp_path / name}"]))["streams"]
    assert (stream["codec_name"], stream["nb_read_frames"]) == (codec, "6")
    assert stream["width"] in (101, 102)


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (None, "Install it, or save as .apng"),
        ("echo 'Unknown encoder' >&2; exit 1", "Unknown encoder"),
        ("/bin/cat >/dev/null; echo half a movie; exit 1", "exit status 1"),
    ],
)
def test_a_failing_ffmpeg_leaves_the_old_movie(script, message, orrery, tmp_path):
    (tmp_path / "k.csv").write_text(KEPLER)
    (tmp_path / "m.mp4").write_text("good")
    if script:
        (tmp_path / "ffmpeg").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "ffmpeg").chmod(0o755)
    result = orrery("render", "k.csv", "-o", "m.mp4", env={"PATH": str(tmp_path)}, status=1)
    assert message in result.stderr
    assert (tmp_path / "m.mp4").read_text() == "good"


@pytest.mark.parametrize("how", ["bad frame", "killed"])
def test_a_movie_cut_short_leaves_the_old_one(how, spawn, tmp_path):
    save(tmp_path / "a.csv", np.random.default_rng(5).normal(size=(100, 3)))
    (tmp_path / "m.apng").write_text("good")
    os.mkfifo(tmp_path / "b.csv")
    before = set(os.listdir(tmp_path))
    # The view is not fitted to the second frame, so the first is written by the time it is read.
    process = spawn("render", "a.csv", "b.csv", *["a.csv"] * 9, "--size", 64, "-o", "m.apng")
    with (tmp_path / "b.csv").open("w") as pipe:
        if how == "killed":
            process.kill()
            eventually(process.poll)
        else:
            pipe.write("1 2 3\n")
    assert process.wait() == (-signal.SIGKILL if how == "killed" else 2)
    assert (tmp_path / "m.apng").read_text() == "good"
    assert set(os.listdir(tmp_path)) == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("k.csv -o k.jpg", "end it in .png"),
        ("k.csv -o {frame}.mp4", "{frame} goes with .png"),
        ("k.csv -o nowhere/k.png", "cannot write nowhere/k.png"),
        ("missing.csv -o k.png", "missing.csv"),
        ("missing -o k.png", "there is no file missing; as a job"),
        ("k.csv -o k.png --frame 1", "has no frame 1"),
        ("k.csv k.csv -o k.png --frame 0 --first-frame 1", "--first-frame is after --frame"),
        ("k.csv -o k.png --size 100000", "--size"),
        ("k.csv -o k.png --extent 0", "--extent"),
        ("k.csv -o k.png --centre 1,nan,3", "--centre"),
        ("k.csv -o k.png --axis w", "x, y, z or TILT,TURN"),
        ("k.csv -o k.png --range 0,1", "0 < LOW < HIGH"),
        ("k.csv -o k.png --colours jet", "choose from ember, ice, grey, types"),
    ],
)
def test_bad_input_is_named(arguments, message, orrery, server, tmp_path):
    (tmp_path / "k.csv").write_text(KEPLER)
    assert message in orrery("render", *arguments.split(), server=server, status=2).stderr
    assert os.listdir(tmp_path) == ["k.csv"]


@pytest.mark.parametrize("style", ["density", "orbits"])
@pytest.mark.parametrize("far", [0, 1e-300, 1e150, 1e308])
def test_degenerate_bodies_still_give_a_picture(style, far, orrery, tmp_path):
    save(tmp_path / "o.csv", np.array([[0, 0, 0], [far, -far, 0], [-far, 0, far]]))
    orrery("render", "o.csv", "--style", style, "--size", "64x16", "-o", "o.png")
    assert pixels(tmp_path / "o.png").shape == (16, 64, 3)
