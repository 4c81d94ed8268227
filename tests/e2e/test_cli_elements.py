"""Orbital elements in and out of files, against REBOUND's conversions."""

import json

import numpy as np
import pytest
import rebound
from cli_rig import numbers, rows

KINDS = ["jacobi", "heliocentric"]
PAIR = "1,0,0\n0.001,2,0.1\n"


def random_planets(random, count):
    """Rows of m, a, e, inc, Omega, omega, M in radians; a third of them hyperbolic."""
    e = np.where(random.random(count) < 1 / 3, random.uniform(1.05, 4, count), 0.0)
    e = np.where(e > 0, e, random.uniform(0.01, 0.95, count))
    a = random.uniform(0.5, 20, count) * np.sign(1 - e)
    inc = random.uniform(0.01, 3.13, count)
    node, periapsis = random.uniform(0.01, 6.27, (2, count))
    mass = random.uniform(0, 0.05, count)
    return np.column_stack([mass, a, e, inc, node, periapsis, random.uniform(-3, 3, count)])


def by_rebound(planets, kind, names, g=1.0):
    sim = rebound.Simulation()
    sim.G = g
    sim.add(m=1.25)
    for planet in planets:
        primary = {"primary": sim.particles[0]} if kind == "heliocentric" else {}
        sim.add(**dict(zip(names, planet, strict=True)), **primary)
    sim.move_to_com()
    return np.array([[p.m, *p.xyz, *p.vxyz] for p in sim.particles])


def table(header, planets):
    lines = [header, "1.25", *(",".join(map(repr, map(float, row))) for row in planets)]
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("anomaly", ["M", "f"])
def test_elements_give_rebounds_bodies(orrery, tmp_path, kind, anomaly):
    planets = random_planets(np.random.default_rng(1), 60)
    planets[:8, 3] = [0, np.pi] * 4
    planets[:4, 1:3] = [1.5, 0]
    if anomaly == "f":
        planets[:, 6] /= 2  # Within every hyperbola's asymptotes.
    names = ["m", "a", "e", "inc", "Omega", "omega", anomaly]
    (tmp_path / "in.csv").write_text(table(",".join(names), planets))
    options = ["--elements", kind, "--angles", "radians", "--G", 39.5, "--save-as", "cartesian"]
    assert orrery("convert", "in.csv", "out.csv", *options).stderr == ""
    expected = by_rebound(planets, kind, names, g=39.5)
    np.testing.assert_allclose(
        numbers(tmp_path / "out.csv")[:, :7], expected, rtol=1e-12, atol=1e-12
    )


def test_periods_and_longitudes_give_rebounds_bodies(orrery, tmp_path):
    planets = np.array([[1e-3, 1, 0.1, 3, 40, 100, 250], [3e-4, 29.5, 0.6, 80, 300, 10, 20]])
    (tmp_path / "in.csv").write_text(table("Mass,P [yr],Ecc,I,Node,varpi,L", planets))
    orrery("convert", "in.csv", "out.csv", "--units", "au/yr/Msun")
    bodies = numbers(tmp_path / "out.csv")
    planets[:, 3:] = np.radians(planets[:, 3:])
    names = ["m", "P", "e", "inc", "Omega", "pomega", "l"]
    expected = by_rebound(planets, "jacobi", names, g=bodies[0, 7])
    np.testing.assert_allclose(bodies[:, :7], expected, atol=1e-12)


@pytest.mark.parametrize("kind", KINDS)
def test_rebounds_bodies_give_their_elements_system_by_system(orrery, tmp_path, kind):
    random = np.random.default_rng(2)
    systems = [random_planets(random, 5) for _ in range(20)]
    names = ["m", "a", "e", "inc", "Omega", "omega", "M"]
    bodies = np.array([by_rebound(planets, kind, names) for planets in systems])
    bodies[:, :, 1:] += random.normal(size=(20, 1, 6))  # Elements do not depend on the frame.
    interleaved = [[*bodies[s, b], 90 - s] for b in range(6) for s in range(20)]
    np.savetxt(tmp_path / "in.txt", interleaved, header="mass x y z vx vy vz system")
    orrery("convert", "in.txt", "elements.csv", "--elements", kind)
    found = numbers(tmp_path / "elements.csv").reshape(20, 6, 9)
    assert np.isnan(found[:, 0, 1:7]).all()
    assert list(found[:, 0, 7]) == list(range(90, 70, -1))
    found[:, :, 3:7] = np.radians(found[:, :, 3:7])
    np.testing.assert_allclose(found[:, 1:, :7], systems, rtol=1e-10, atol=1e-10)
    # The file says which kind it holds.
    assert orrery("convert", "elements.csv", "back.csv").stderr == ""
    back = numbers(tmp_path / "back.csv").reshape(20, 6, 8)[:, :, 1:7]
    moved = bodies[:, :, 1:]
    np.testing.assert_allclose(back - back[:, :1], moved - moved[:, :1], atol=1e-11)


def test_the_outer_planets_have_their_known_axes(orrery, tmp_path, data):
    source = data / "reference" / "outer_solar_system.csv"
    orrery("convert", source, "out.csv", "--units", "au/day/Msun", "--elements", "jacobi")
    axes = [float(row["a"]) for row in rows(tmp_path / "out.csv")[1:5]]
    assert axes == pytest.approx([5.203, 9.537, 19.19, 30.07], rel=3e-3)


def test_a_run_saves_elements(orrery, server, tmp_path):
    (tmp_path / "in.csv").write_text("mass,period,e,inc\n1\n0.5,8,0.3,20\n")
    run = ["run", "in.csv", "--t-end", 2, "--dt", 0.005, "--integrator", "yoshida4"]
    result = orrery(*run, "--elements", "heliocentric", "-o", "out.csv", "--json", server=server)
    orrery("fetch", json.loads(result.stdout)["id"], "-o", "again.csv", "--elements",
           "heliocentric", server=server)  # fmt: skip
    planet = rows(tmp_path / "out.csv")[1]
    found = [float(planet[name]) for name in ("e", "inc_deg", "mean_anomaly_deg")]
    assert found == pytest.approx([0.3, 20, 90])
    assert (tmp_path / "again.csv").read_text() == (tmp_path / "out.csv").read_text()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,m,a,e\n4,1\n7,0,2,1.5\n", "line 3, body 1 (id 7): e = 1.5 is unbound, but a = 2"),
        ("m,a,e\n1\n0,-2,0.5\n", "write a = 2 for an ellipse"),
        ("m,a,e\n1\n0,2,1\n", "pericentre distance in a column q"),
        ("m,a,e\n1\n0,2,-0.1\n", "is negative"),
        ("m,a,e\n1\n0,0,0\n", "a is 0"),
        ("m,P,e\n1\n0,2,3\n", "has no period"),
        ("m,a,e,f\n1\n0,-2,2,130\n", "within 120 degrees"),
        ("m,a,e\n1\n0,2,\n", '"e" has no value'),
        ("m,a,e\n0.001,1,0\n0.001,2,0\n", "put a row for the star first"),
        ("m,a,e\n0\n1,2,0\n", "it has no mass"),
        ("system,m,a,e\nA,1\nB,1\nA,0,1,0\nB,0,1,2\n", 'line 5, body 1 of system "B"'),
        ("a,e,inc\n" + PAIR, "no column for mass"),
        ("M,a,e\n" + PAIR, "the mass or the mean anomaly"),
        ("mass,a,e,OMEGA\n1\n0,1,0,5\n", "may be Omega or omega"),
        ("mass,a,omega,omega\n1\n0,1,0,5\n", "Omega is the node"),
        ("# Angles in radians\nmass,a,inc\n" + PAIR, "pass --angles"),
        ("# units: si\nmass,a,inc\nkg,au,deg\n" + PAIR, '"a" is in au'),
        ("name,m,a\nSun,1\nb,1,2\nTotal,2,2\n", "a row of sums"),
        ("mass,a,inc [arcsec]\n" + PAIR, "give angles in deg or rad"),
        ("# units: au/yr/Msun\nmass,P [day],e\n" + PAIR, '"P" is in day'),
    ],
)
def test_bad_elements_name_the_body_and_the_way_out(orrery, tmp_path, text, message):
    (tmp_path / "in.csv").write_text(text)
    assert message in orrery("info", "in.csv", status=2).stderr
