"""Whole chunks, which the server checks by their bits, stores uncopied and syncs as they come."""

import signal

import numpy as np
import orrery
import pytest
from python_rig import api, environment, same

__all__ = ["api", "environment"]  # Fixtures.

CHUNK = 16384
STEP = {"t_end": 1e-6, "dt": 1e-6, "force": "direct"}
pytestmark = pytest.mark.filterwarnings("ignore::orrery.OrreryWarning")


def dust(count):
    position, velocity = np.random.default_rng(1).normal(size=(2, count, 3))
    return orrery.Bodies(np.eye(1, count)[0], position, velocity, softening=np.full(count, 0.1))


def test_a_bad_value_is_found_at_any_place(api):
    random = np.random.default_rng(2)
    faults = [(name, v) for name in dust(1).arrays for v in (np.nan, -np.nan, np.inf, -np.inf)]
    faults += [(name, v) for name in ("mass", "softening") for v in (-5e-324, -1.0)]
    for turn, (name, value) in enumerate(faults):
        bodies = dust(3 * CHUNK)
        body = [CHUNK, 2 * CHUNK - 1, random.integers(3 * CHUNK)][turn % 3]
        bodies[name].reshape(3 * CHUNK, -1)[body, -(turn % 3 > 0)] = value
        with pytest.raises(orrery.InvalidArgument, match=f"bodies.{name}: body {body} has"):
            api.submit(bodies, **STEP)
    flags = dust(2 * CHUNK).replace(
        softening=None, radius=0, absorbed=np.eye(1, 2 * CHUNK, 7)[0] * 2
    )
    with pytest.raises(orrery.InvalidArgument, match=r"absorbed: body 7 has 2"):
        api.submit(flags, t_end=1, integrator="radau", collisions="merge")


def test_an_upload_of_many_syncs_outlives_a_kill(start_server):
    server = start_server()
    bodies = dust(40 * CHUNK + 5)
    bodies.mass[CHUNK] = -0.0  # Sound, although its sign is set.
    with orrery.connect(server.address) as client:
        for device in client.devices():
            client.drain(device)
        job = client.submit(bodies, **STEP)
        server.stop(signal.SIGKILL)
        server.start()
        for device in client.devices():
            client.undrain(device)
        same(job.wait().frame(0), bodies)
