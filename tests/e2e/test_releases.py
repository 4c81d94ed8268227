"""What each release promised still holds. harness/release.py wrote the files."""

import json
import subprocess

import numpy as np
import pytest
import rig
from google.protobuf import descriptor_pb2
from harness import interface
from harness.release import FRAMES, RELEASES, hashes
from harness.server import Server, eventually
from orrery.v1 import orrery_pb2

pytestmark = pytest.mark.parametrize("release", sorted(RELEASES.iterdir()), ids=lambda p: p.name)


def test_its_calls_and_fields_remain(release):
    then = descriptor_pb2.FileDescriptorSet.FromString((release / "api.binpb").read_bytes())
    promised = set(interface.api(then))
    assert any(".SubmitJob:" in line for line in promised)
    assert promised - set(interface.api(interface.descriptor())) == set()


def test_its_flags_metrics_and_python_names_remain(release):
    promised = set((release / "names.txt").read_text().splitlines())
    assert {"orrery run --t-end", "orrery-server --listen", "orrery.Job.wait"} <= promised
    assert promised - interface.names() == set()


def unpack(release, folder):
    subprocess.run(["tar", "-xf", release / "data.tar.xz", "-C", folder], check=True)
    return json.loads((release / "jobs.json").read_text())


def check_stored(client, jobs):
    listed = client.stub.ListJobs(orrery_pb2.ListJobsRequest()).jobs
    assert {job.id for job in listed} == jobs.keys()
    for job in listed:
        kept = jobs[job.id]
        assert (job.spec.name, job.state) == (kept["name"], kept["state"])
        assert hashes(client, job.id) == kept["frames"]


def test_its_data_folder_opens_and_its_jobs_go_on(release, tmp_path):
    jobs = unpack(release, tmp_path)
    with Server(tmp_path) as server:
        check_stored(server.client, jobs)
        paused = {job_id: kept for job_id, kept in jobs.items() if "ends_as" in kept}
        assert paused
        for job_id, kept in paused.items():
            before = server.total("orrery_steps_total")
            resume = orrery_pb2.ResumeJobRequest(id=job_id, output_limit_bytes=0)
            server.client.stub.ResumeJob(resume)
            job = rig.succeeded(server, job_id)
            (end,), (whole,) = (
                server.client.frames(one, first_frame=FRAMES) for one in (job_id, kept["ends_as"])
            )
            # Another type of CPU rounds otherwise.
            assert np.abs(end.bodies["position"] - whole.bodies["position"]).max() < 1e-7, (
                job.spec.name
            )
            steps = eventually(lambda: server.total("orrery_steps_total") - before)  # noqa: B023
            assert steps < end.diagnostics.step, f"{job.spec.name} did not use its checkpoint"


def test_its_postgresql_store_opens(release, store):
    jobs = unpack(release, store.folder)
    restore = ["psql", "-Xq", "-v", "ON_ERROR_STOP=1", "-f", store.folder / "store.sql"]
    subprocess.run([*restore, store.url()], check=True, stdout=subprocess.DEVNULL)
    check_stored(store.start("one", "--devices=none").client, jobs)
