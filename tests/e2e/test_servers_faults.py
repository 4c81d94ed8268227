"""Servers that die, freeze or are cut off, and a database that restarts."""

import os
import signal

import grpc
import pytest
import rig
from bench import servers as bench
from bench.chaos import digest
from harness.calls import refused
from harness.postgres import Postgres, Store, Wire
from harness.server import Server, eventually
from orrery.v1 import device_pb2, job_pb2
from orrery.v1 import orrery_pb2 as api
from servers_rig import NO_DEVICE, SHORT_LEASE, host_of, only_frames_are_left, with_device


def set_drained(server, name, drained):
    if drained:
        server.client.stub.DrainDevice(api.DrainDeviceRequest(id=name))
    else:
        server.client.stub.UndrainDevice(api.UndrainDeviceRequest(id=name))


@pytest.mark.parametrize("fault", ["kill", "freeze", "cut"])
def test_another_server_resumes_a_lost_ones_job_and_the_old_owner_spoils_nothing(store, fault):
    heir = with_device(store, "heir")
    set_drained(heir, "heir", True)
    with Wire(store.postgres) as wire:
        victim = with_device(store, "victim", SHORT_LEASE, f"--store={store.url(wire.port)}")
        job_id = rig.submit(heir)
        assert host_of(rig.under_way(heir, job_id)) == "victim"
        if fault == "cut":
            wire.whole.clear()
        else:  # A frozen server's worker goes on writing.
            victim.process.send_signal(signal.SIGKILL if fault == "kill" else signal.SIGSTOP)
        set_drained(heir, "heir", False)
        resumed = rig.until(heir, job_id, lambda job: host_of(job) == "heir")
        assert resumed.progress.steps > 0, "it went on from a checkpoint"

        # The old owner comes back in mid-job, with news of frames and checkpoints to publish.
        rig.until(heir, job_id, lambda job: job.frame_count > resumed.frame_count)
        wire.whole.set()
        if fault != "kill":
            victim.process.send_signal(signal.SIGCONT)
            eventually(lambda: victim.log().count("joined the store") >= 2)
            assert "lease has run out" in victim.log()
        job = rig.finishes_unchanged(heir, job_id)
        assert (job.retries, host_of(job)) == (0, "heir")
        assert "damaged" not in heir.log()
        assert heir.total("orrery_jobs_recovered_total") >= 1
        only_frames_are_left(heir, job_id)
        if fault != "kill":
            set_drained(heir, "heir", True)
            assert host_of(rig.succeeded(heir, rig.submit_small(heir))) == "victim"
            assert digest(heir.client, job_id) == rig.unbroken(team=False)


def test_a_job_of_a_frozen_server_can_be_cancelled(store):
    front = store.start("front", NO_DEVICE)
    victim = with_device(store, "victim", SHORT_LEASE)
    job_id = rig.submit_endless(front)
    rig.until(front, job_id, lambda job: job.progress.steps > 0)
    victim.process.send_signal(signal.SIGSTOP)
    cancelled = front.client.stub.CancelJob(api.CancelJobRequest(id=job_id))
    assert cancelled.state == job_pb2.JOB_STATE_CANCELLED
    assert not rig.devices(front)
    victim.process.send_signal(signal.SIGCONT)
    eventually(lambda: [d.state for d in rig.devices(front)] == [device_pb2.DEVICE_STATE_IDLE])
    assert front.client.get(job_id) == cancelled


@pytest.mark.parametrize("crash", [False, True], ids=["clean", "crash"])
def test_a_database_restart_loses_nothing(store, crash):
    server = with_device(store, "only")
    job_id = rig.submit(server)
    rig.under_way(server, job_id)
    last = rig.submit_small(server)
    store.postgres.stop(crash)
    try:
        eventually(lambda: server.total("orrery_healthy") == 0)
        with refused(grpc.StatusCode.UNAVAILABLE, "job database"):
            rig.submit_small(server)
        with refused(grpc.StatusCode.UNAVAILABLE, "job database"):
            server.client.get(job_id)
    finally:
        store.postgres.start()
    eventually(lambda: server.total("orrery_healthy") == 1)
    assert rig.finishes_unchanged(server, job_id).retries == 0
    rig.succeeded(server, last)
    assert "secret" not in server.log()


def test_a_job_is_seen_although_a_crash_made_the_database_reuse_transaction_ids(tmp_path):
    with Postgres("-c", "fsync=off") as postgres, Store(postgres, tmp_path) as store:
        front = store.start("front", NO_DEVICE, "--lease=10m")
        back = with_device(store, "back", "--lease=10m")
        find_writer = "SELECT pid FROM pg_stat_activity WHERE backend_type = 'walwriter'"
        writer = int(store.sql(find_writer))
        os.kill(writer, signal.SIGSTOP)  # What is not synced from here on will be lost.
        try:
            store.sql(
                "DO $$ BEGIN FOR n IN 1..500 LOOP "
                "PERFORM txid_current(); ROLLBACK; END LOOP; END $$"
            )
            renewed = "SELECT renewed FROM servers WHERE name = 'back'"
            for _ in range(2):  # It reads the news before each renewal.
                last = store.sql(renewed)
                eventually(lambda last=last: store.sql(renewed) != last)
            back.process.send_signal(signal.SIGSTOP)
            seen = int(store.sql("SELECT txid_current()"))
        finally:
            os.kill(writer, signal.SIGKILL)  # PostgreSQL starts over from its log.
        eventually(lambda: "connected to the job database again" in front.log())
        job_id = rig.submit_small(front)
        assert int(store.sql("SELECT changed FROM jobs")) < seen - 100
        back.process.send_signal(signal.SIGCONT)
        eventually(lambda: front.client.get(job_id).state == job_pb2.JOB_STATE_SUCCEEDED, 20)


def mount_folder(store, folder):
    (store.folder / "next").symlink_to(folder)
    return (store.folder / "next").rename(store.folder / "mount")


def on_own_mount(store):
    """A server whose view of the volume mount_folder changes."""
    flags = "--server-name=victim", f"--store={store.url()}", SHORT_LEASE, rig.OFTEN
    mount = mount_folder(store, store.volume)
    return Server(store.folder / "victim", *flags, env=rig.ONE_DEVICE, data_dir=mount)


def test_a_server_whose_volume_goes_away_fails_no_job(store, tmp_path):
    heir = with_device(store, "heir")
    set_drained(heir, "heir", True)
    with on_own_mount(store) as victim:
        running = rig.submit(heir)
        rig.under_way(heir, running)
        (tmp_path / "empty").mkdir()
        mount_folder(store, tmp_path / "empty")
        queued = rig.submit(heir, steps=4)
        eventually(lambda: victim.total("orrery_healthy") == 0, 20)
        assert f"its volume has gone from {victim.data_dir}" in victim.log()
        with refused(grpc.StatusCode.UNAVAILABLE, "volume"):
            victim.client.get(running)
        set_drained(heir, "heir", False)
        assert rig.finishes_unchanged(heir, running).retries == 0
        rig.succeeded(heir, queued)

        mount_folder(store, store.volume)
        set_drained(heir, "heir", True)
        assert host_of(rig.succeeded(heir, rig.submit(heir, steps=4))) == "victim"


def test_a_server_that_cannot_write_to_its_volume_leaves_the_jobs_to_others(store, tmp_path):
    heir = with_device(store, "heir")
    set_drained(heir, "heir", True)
    (broken := tmp_path / "broken").mkdir()
    (broken / "store-id").symlink_to(store.volume / "store-id")
    (broken / "jobs").touch()
    with on_own_mount(store) as victim:
        running = rig.submit(heir)
        rig.under_way(heir, running)
        mount_folder(store, broken)
        eventually(lambda: victim.total("orrery_healthy") == 0, 20)
        with refused(grpc.StatusCode.UNAVAILABLE, "volume"):
            rig.submit_small(victim)
        set_drained(heir, "heir", False)
        assert rig.finishes_unchanged(heir, running).retries == 0
        mount_folder(store, store.volume)
        eventually(lambda: victim.total("orrery_healthy") == 1, 20)


def test_a_server_whose_volume_hangs_turns_its_callers_away_and_can_be_stopped(
    store, tmp_path, orrery
):
    front = store.start("front", NO_DEVICE)
    (hanging := tmp_path / "hanging").mkdir()
    os.mkfifo(hanging / "store-id")  # To open it blocks, as on a hard mount whose server has gone.
    with on_own_mount(store) as victim:
        job_id = rig.submit_endless(front)
        front.client.stub.PauseJob(api.PauseJobRequest(id=job_id))
        watch = victim.client.watch(job_id)
        next(watch)
        mount_folder(store, hanging)
        with refused(grpc.StatusCode.UNAVAILABLE, "volume"):
            list(watch)
        eventually(lambda: victim.total("orrery_healthy") == 0, 20)
        both = f"{victim.address},{front.address}"
        assert "paused" in orrery("get", job_id, "--server", both).stdout.lower()
        assert victim.stop() == 1


def test_a_server_that_is_back_before_its_lease_ends_shows_its_devices_once(store):
    front = store.start("front", NO_DEVICE)
    back = with_device(store, "back", "--lease=10m")
    back.stop(signal.SIGKILL)
    back.start()
    [device] = rig.devices(back)
    eventually(lambda: [d.worker_pid for d in rig.devices(front)] == [device.worker_pid])


def test_two_servers_of_one_name_are_warned_of(store):
    first = store.start("twin", NO_DEVICE)
    store.start("other", NO_DEVICE, "--server-name=twin")
    eventually(lambda: "another server has this name" in first.log())


def test_a_server_stays_drained_with_other_devices(store):
    server = with_device(store, "box")
    set_drained(server, "box", True)
    server.stop()
    server.env |= rig.TWO_DEVICES
    server.start()
    for index in 0, 1:
        rig.device_in(server, device_pb2.DEVICE_STATE_DRAINED, index)
    set_drained(server, "box/0", False)
    rig.succeeded(server, rig.submit_small(server))
    assert rig.devices(server)[1].state == device_pb2.DEVICE_STATE_DRAINED


def test_a_submit_whose_commit_was_not_heard_of_keeps_its_input(store):
    with Wire(store.postgres) as wire:
        front = store.start("front", NO_DEVICE, f"--store={store.url(wire.port)}?sslmode=disable")

        def stored_unheard():
            eventually(lambda: front.total("orrery_healthy") == 1)
            wire.lose_answer_to = b"unheard"
            with refused(grpc.StatusCode.UNAVAILABLE):
                rig.submit(front, steps=4, frames=1, name="unheard")
            return store.sql("SELECT convert_from(id, 'UTF8') FROM jobs")

        job_id = eventually(stored_unheard)
        front.stop()
    rig.succeeded(with_device(store, "back"), job_id)


def test_random_faults_lose_no_job_and_change_no_result(postgres):
    figures = bench.run_chaos(postgres, faults=6, seed=2)
    assert figures["jobs"] >= 6
    assert (figures["lost"], figures["changed"], figures["doubled"]) == (0, 0, 0)
