"""The page of `orrery ui`, in Debian's Chromium. WebGL runs on its software renderer."""

import functools
import http.server
import io
import json
import shutil
import threading

import h5py
import numpy as np
import pytest
from cli_rig import MODEL
from harness.server import eventually
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from ui_rig import serving

PATIENCE_MS = 120_000
# No name resolves and no proxy is used, so it reaches the tests' own servers alone.
FLAGS = [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    "--use-angle=swiftshader",
    "--enable-unsafe-swiftshader",
]
MARKUP = '<img src=x onerror="document.title=1"><b>&amp;</b> é😀'


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium")
    assert program, "./dev setup installs chromium"
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=FLAGS)


@pytest.fixture(scope="module")
def ui(server):
    with serving("--server", server.address) as running:
        yield running


@pytest.fixture
def page(browser):
    """No script may fail, break the page's policy, or ask another host for anything."""
    page = browser.new_page(viewport={"width": 1100, "height": 560})
    page.set_default_timeout(PATIENCE_MS)
    faults = []
    page.on("pageerror", faults.append)
    page.on("console", lambda m: "Policy" in m.text and faults.append(m.text))
    page.on("request", lambda r: r.url.startswith("http://127.0.0.1:") or faults.append(r.url))
    yield page
    page.context.close()
    assert faults == []


@pytest.fixture
def show(page, ui, orrery, server):
    """Runs a job, and opens it in the page."""

    def run(*arguments):
        job = json.loads(orrery("run", *arguments, "--json", server=server).stdout)
        page.goto(f"{ui.link}&job={job['id']}")
        expect(page.locator("#tools")).to_be_visible()
        return job

    return run


def sky(page):
    """The middle of the 3D view, clear of its controls."""
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    box = page.locator("#sky").bounding_box()
    box |= {"y": box["y"] + 120, "height": box["height"] - 240}
    return np.asarray(Image.open(io.BytesIO(page.screenshot(clip=box))).convert("RGB")).astype(int)


def spots(page, channel):
    """From the view's centre, the pixels in which one of red, green and blue stands out."""
    image = sky(page)
    lit = image[..., channel] > image[..., 2 - channel] + 40
    return np.argwhere(lit)[:, ::-1] - np.array(lit.shape[::-1]) / 2


def test_it_starts_pauses_resumes_and_cancels_a_model(page, ui):
    page.goto(ui.link)
    expect(page.locator("#devices li").first).to_contain_text(
        ui.json("devices")["devices"][0]["name"]
    )
    page.get_by_role("button", name="New model").click()
    page.locator("select").select_option("plummer")
    for name, text in {"n": "lots", "t-end": "1e5", "dt": "0.001", "frames": "1e5"}.items():
        page.fill(f"[name={name}]", text)
    page.fill("[name=name]", MARKUP)
    page.get_by_role("button", name="Start").click()
    expect(page.locator("#objection")).to_contain_text("--n:")
    page.fill("[name=n]", "256")
    page.get_by_role("button", name="Start").click()

    expect(page.locator("#name")).to_have_text(MARKUP)
    path = "jobs/" + page.url.partition("#job=")[2]
    try:
        expect(page.locator("#jobs [aria-current=true] .label")).to_have_text(MARKUP)
        assert page.title() == MARKUP + " · Orrery" and page.locator("b, [src=x]").count() == 0
        expect(page.locator("#time")).to_contain_text("t = ")
        expect(page.locator("#time")).not_to_have_text(page.inner_text("#time"))  # It is live.
        page.on("dialog", lambda question: question.accept())
        for button, state in {
            "Pause": "Paused",
            "Resume": "Running",
            "Cancel": "Cancelled",
        }.items():
            page.get_by_role("button", name=button).click()
            expect(page.locator("#state")).to_have_text(state)
            assert ui.json(path)["state"] == state.upper()
    finally:
        ui.json(path + "/cancel", {})


def test_the_view_orbits_zooms_and_colours_by_type_or_speed(page, show, tmp_path):
    # A fast halo at -x, and a slow disc at +x.
    types = np.repeat([1, 2], 500)
    rows = np.random.default_rng(1).normal(size=(1000, 7)) * 0.05
    rows[:, 0], rows[:, 1], rows[:, 5] = 1e-9, rows[:, 1] + 2 * types - 3, 2 - types
    header = "mass x y z vx vy vz type"
    np.savetxt(tmp_path / "two.txt", np.column_stack([rows, types]), header=header, comments="")
    show("two.txt", "--t-end", 1e-3, "--softening", 0.01)
    red, blue = 0, 2

    start = spots(page, red)[:, 0].mean()
    assert start > 100 and spots(page, blue)[:, 0].mean() < -100
    page.get_by_role("button", name="Speed").click()
    assert spots(page, red)[:, 0].mean() < -100 and spots(page, blue)[:, 0].mean() > 100
    page.get_by_role("button", name="Type", exact=True).click()

    page.mouse.move(300, 280)
    page.mouse.wheel(0, 300)
    eventually(lambda: spots(page, red)[:, 0].mean() < 0.8 * start)
    page.get_by_role("button", name="Fit").click()
    assert spots(page, red)[:, 0].mean() == pytest.approx(start, abs=1)
    page.mouse.move(280, 280)
    page.mouse.down()
    page.mouse.move(800, 280)  # Half a turn.
    page.mouse.up()
    assert spots(page, red)[:, 0].mean() < -100
    page.get_by_role("button", name="type 2").click()
    assert len(spots(page, red)) == 0 and len(spots(page, blue)) > 100


def test_the_slider_moves_time_bodies_and_energy_error(page, show, ui):
    collapse = ["--model", "sphere", "--virial-ratio", 0, "--n", 2000, "--softening", 0.05]
    job = show(*collapse, "--t-end", 1, "--dt", 0.01, "--frames", 10)
    assert ui.token not in page.url
    page.reload()
    expect(page.locator("#time")).to_have_text("t = 1")
    mantissa, exponent = f"{job['energy_error']:.1e}".split("e")
    raised = str(int(exponent)).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))
    expect(page.locator("#error")).to_have_text(f"{mantissa} \N{MULTIPLICATION SIGN} 10{raised}")

    page.get_by_role("button", name="Type", exact=True).click()
    page.mouse.move(500, 280)
    page.mouse.wheel(0, 1000)

    def size():
        return np.argwhere(sky(page)[..., 1] > 120).std(axis=0).mean()

    page.fill("#frame", "0")
    expect(page.locator("#time")).to_have_text("t = 0")
    expect(page.locator("#error")).to_have_text("0")
    first = size()
    page.get_by_role("button", name="Play").click()
    expect(page.locator("#time")).to_have_text("t = 1")
    assert size() < 0.5 * first
    page.locator("#chart").click(position={"x": 146, "y": 50})
    expect(page.locator("#time")).to_have_text("t = 0.5")


def test_the_view_follows_a_drifting_cluster_until_it_is_panned(page, show, tmp_path):
    rows = np.random.default_rng(3).normal(size=(500, 7))
    rows[:, 0], rows[:, 4:] = 1e-9, [100, 0, 0]
    np.savetxt(tmp_path / "drift.txt", rows)
    show("drift.txt", "--t-end", 1, "--dt", 0.5, "--softening", 0.1)

    def lit_at(frame):
        page.fill("#frame", str(frame))
        expect(page.locator("#time")).to_have_text(f"t = {frame}")
        return (sky(page).max(axis=2) > 150).sum()

    assert lit_at(0) > 0.5 * lit_at(1) > 100
    page.locator("#guides").press("Shift+ArrowLeft")
    assert lit_at(0) < 0.1 * lit_at(1)


def test_a_lone_body_is_shown_with_its_whole_orbit(page, show, tmp_path):
    (tmp_path / "one.txt").write_text("1 100 0 0 0 1 0\n")
    physics = ["--potential", "point-mass:mass=100", "--t-end", 630, "--dt", 1, "--frames", 63]
    show("one.txt", *physics)
    expect(page.locator("#error")).to_contain_text("10")  # The history has come.
    page.get_by_role("button", name="Type", exact=True).click()
    trail = spots(page, 0)[:, 0]
    assert -220 < trail.min() < -120 and 120 < trail.max() < 220


def test_a_frame_that_does_not_come_is_reported(page, show):
    page.route("**/points?frame=0", lambda route: route.fulfill(status=500, body="it is damaged"))
    show(*MODEL, "--n", 100, "--t-end", 0.1)
    page.fill("#frame", "0")
    expect(page.locator("#message")).to_have_text("it is damaged")
    page.fill("#frame", "1")
    expect(page.locator("#message")).to_be_hidden()


def test_two_million_bodies_are_thinned_to_a_million_points(page, show, tmp_path):
    # One mass among massless bodies is quick to run.
    count = 2_000_000
    with h5py.File(tmp_path / "many.hdf5", "w") as file:
        header = file.create_group("Header").attrs
        header["NumPart_ThisFile"] = header["NumPart_Total"] = [0, count]
        header["MassTable"], header["NumFilesPerSnapshot"], header["Time"] = [0.0, 0.0], 1, 0.0
        position = np.random.default_rng(2).standard_normal((count, 3), np.float32)
        file["PartType1/Coordinates"] = file["PartType1/Velocities"] = position
        file["PartType1/Masses"] = (np.arange(count) == 0).astype(np.float32)
        file["PartType1/ParticleIDs"] = np.arange(count)
    page.add_init_script(
        """const gl = WebGL2RenderingContext.prototype, draw = gl.drawArrays;
        gl.drawArrays = function (mode, first, count) {
          if (mode === gl.POINTS) window.pointsDrawn = count;
          draw.call(this, mode, first, count);
        };"""
    )
    show("many.hdf5", "--G", 1, "--t-end", 1e-3, "--dt", 1e-3, "--softening", 0.1)
    expect(page.locator("#shown")).to_have_text(
        "1,000,000 of 2,000,000 bodies, thinned to one in 2"
    )
    assert page.evaluate("pointsDrawn") == 1_000_000
    light = sky(page).max(axis=2)
    assert light[150:170, 262:282].mean() > 200 > 2 * light[:20, :20].mean()


def test_it_says_what_is_wrong_and_recovers(page, start_server, orrery):
    server = start_server()
    with serving("--server", server.address) as ui:
        page.goto(ui.origin)
        expect(page.locator("#trouble")).to_contain_text("open the whole link")
        page.goto(ui.link)
        expect(page.locator("#message")).to_contain_text("No jobs yet")
        job = orrery("submit", *MODEL, "--n", 3, "--t-end", 0.1, server=server).stdout.strip()
        expect(page.locator("#time")).to_have_text("t = 0.1")
        server.stop()
        expect(page.locator("#trouble")).to_contain_text("lost the server")
        server.start()
        expect(page.locator("#trouble")).to_be_hidden()
        orrery("delete", job, server=server)
        expect(page.locator("#message")).to_contain_text(job)
        assert sky(page)[:100].max() < 30  # Nothing of it is left in view.
    expect(page.locator("#trouble")).to_contain_text("orrery ui has stopped")


def test_another_sites_page_can_neither_read_nor_start_nor_frame_it(browser, ui, tmp_path):
    before = ui.json("jobs?limit=1")["jobs"]
    files = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with (
        http.server.ThreadingHTTPServer(("127.0.0.1", 0), files) as site,
        browser.new_page() as page,
    ):
        threading.Thread(target=site.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{site.server_port}")
        site.shutdown()
        outcomes = page.evaluate(
            """async ([origin, token]) => {
              const headers = { Authorization: `Bearer ${token}` };
              const body = new URLSearchParams({ model: "plummer", n: 8, "t-end": 1 });
              const frame = Object.assign(document.createElement("iframe"), { src: origin });
              await new Promise((done) => (document.body.appendChild(frame).onload = done));
              const calls = await Promise.allSettled([
                fetch(`${origin}/api/devices`, { headers }),
                fetch(`${origin}/api/jobs`, { method: "POST", mode: "no-cors", body }),
              ]);
              return calls.map((call) => call.status);
            }""",
            [ui.origin, ui.token],
        )
        assert outcomes == ["rejected", "rejected"]
        assert page.frames[1].url.startswith("chrome-error:")
    assert ui.json("jobs?limit=1")["jobs"] == before
