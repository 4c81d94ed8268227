"""Starting on a PostgreSQL store, moving to one, and backing one up."""

import os
import shutil
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import rig
from bench.chaos import digest
from harness.bodies import cluster
from harness.daemons import free_port
from harness.postgres import PASSWORD, Store
from harness.server import BIN, ROOT, Server, eventually
from orrery.v1 import device_pb2, job_pb2
from orrery.v1 import orrery_pb2 as api
from servers_rig import NO_DEVICE, only_frames_are_left, with_device

BACKUP = ROOT / "deploy" / "backup.sh"


def run_server(*arguments, status=1, env=None):
    """What a server prints as it ends."""
    command = [BIN / "orrery-server", "--listen=127.0.0.1:0", "--metrics-listen=", *arguments]
    result = subprocess.run(
        command, capture_output=True, text=True, timeout=60, env=os.environ | (env or {})
    )
    assert result.returncode == status, result.stderr
    assert "secret" not in result.stderr
    return result.stdout + result.stderr


def refusal(url, folder, **options):
    return run_server(NO_DEVICE, f"--store={url}", f"--data-dir={folder}", **options)


def contents(store):
    dump = subprocess.run(["pg_dump", store.url()], check=True, capture_output=True, text=True)
    return [line for line in dump.stdout.splitlines() if "restrict" not in line]  # A random key.


def all_jobs(server):
    return list(server.client.stub.ListJobs(api.ListJobsRequest(page_size=1000)).jobs)


def submit_brief(server):
    """Its input and frames are in files, which are made and removed within a moment."""
    return rig.submit(server, steps=4, frames=2, bodies=cluster(2000))


def test_a_wrong_address_password_or_certificate_is_named(store, tmp_path):
    url, port = store.url(), free_port()
    message = refusal(store.url(port), store.volume)
    assert f"127.0.0.1:{port}" in message and "Check the address" in message
    assert '"nothing" does not exist' in refusal(url.rsplit("/", 1)[0] + "/nothing", store.volume)
    assert "password authentication failed" in refusal(url.replace("test", "bad"), store.volume)
    assert "percent-encode" in refusal(url.replace("%20", "@"), store.volume, status=2)
    assert "--store" in run_server(NO_DEVICE, f"--data-dir={store.volume}", status=2)
    assert "--data-dir" in run_server(f"--store={url}", status=2)
    assert "give a URL to --store" in run_server(f"--store-file={url}", status=2)
    assert "--server-name" in run_server(f"--store={url}", "--server-name=a/b", status=2)

    folder = store.postgres.folder
    for name in ("right", "wrong"):
        command = (
            f"req -x509 -newkey ed25519 -nodes -keyout {name}.key -out {name}.pem -subj /CN=db"
        )
        command += " -addext subjectAltName=IP:127.0.0.1"
        subprocess.run(["openssl", *command.split()], cwd=folder, check=True, capture_output=True)
    os.chown(folder / "right.key", folder.stat().st_uid, -1)
    settings = {"ssl": "on", "ssl_cert_file": folder / "right.pem"}
    settings["ssl_key_file"] = folder / "right.key"
    store.sql(*(f"ALTER SYSTEM SET {k} = '{v}'" for k, v in settings.items()))
    store.sql("SELECT pg_reload_conf()")
    try:
        eventually(lambda: store.sql("SHOW ssl") == "on")
        # SCRAM cannot bind itself to a channel with this kind of key.
        verified = f"{url}?channel_binding=disable&sslmode=verify-full&sslrootcert={folder}"
        assert "certificate verify failed" in refusal(f"{verified}/wrong.pem", store.volume)
        assert store.sql("SELECT to_regnamespace('orrery')") == ""
        (tmp_path / "url").write_text(f"{verified}/right.pem\n")
        server = store.start("a", NO_DEVICE, f"--store-file={tmp_path / 'url'}")
        assert "t" in store.sql("SELECT ssl FROM pg_stat_ssl")
        assert server.client.get(submit_brief(server)).body_count == 2000
    finally:
        store.sql("ALTER SYSTEM RESET ALL", "SELECT pg_reload_conf()")
    eventually(lambda: store.sql("SHOW ssl") == "off")
    bare = url.replace(":test%20secret", "")
    store.start("b", NO_DEVICE, f"--store={bare}", env={"PGPASSWORD": PASSWORD})
    assert not any("secret" in server.log() for server in store.servers)


def test_only_a_store_needs_libpq(tmp_path):
    (tmp_path / "libpq.so.5").touch()  # It hides the real one.
    broken = {"LD_LIBRARY_PATH": str(tmp_path)}
    assert "Usage" in run_server("--help", status=0, env=broken)
    url = f"postgresql://127.0.0.1:{free_port()}/orrery"
    assert "apt install libpq5" in refusal(url, tmp_path / "volume", env=broken)


def test_a_wrong_volume_or_a_newer_store_is_refused_untouched(store, tmp_path):
    with ThreadPoolExecutor() as pool:  # They race to make the store.
        for server in list(pool.map(lambda name: store.start(name, NO_DEVICE), "abc")):
            assert server.stop() == 0
    before = contents(store)
    message = refusal(store.url(), tmp_path / "unmounted")
    assert f"{tmp_path / 'unmounted'} is not the volume" in message
    assert "name that with --store" in run_server(f"--data-dir={store.volume}")
    with Store(store.postgres, tmp_path / "other") as other:
        assert "belongs to another store" in refusal(other.url(), store.volume)
        assert other.sql("SELECT to_regnamespace('orrery')") == ""
        other.start("a", NO_DEVICE)
        assert "belongs to another store" in refusal(store.url(), other.volume)
    assert contents(store) == before

    store.sql("UPDATE store SET version = 2", "ALTER TABLE store DROP COLUMN stage")
    before = contents(store)
    assert "newer Orrery (format 2" in refusal(store.url(), store.volume)
    assert contents(store) == before


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_a_server_of_another_user_is_refused(store):
    store.start("a", NO_DEVICE)
    os.chown(store.volume / "store-id", 10001, -1)
    assert "belongs to user id 10001" in refusal(store.url(), store.volume)
    assert not list((store.volume / "jobs").iterdir())


def test_one_command_moves_a_single_servers_jobs(store, tmp_path):
    move = "migrate", f"--data-dir={store.volume}", "--server-name=a"
    to_store = {"ORRERY_STORE": store.url()}
    single = Server(tmp_path / "single", rig.OFTEN, env=rig.TWO_DEVICES, data_dir=store.volume)
    with single:
        single.client.stub.DrainDevice(api.DrainDeviceRequest(id="1"))
        done = [rig.submit_small(single, request_id="once"), submit_brief(single)]
        done.append(rig.submit(single, steps=600, frames=600, bodies=cluster(4)))
        frames = [digest(single.client, rig.succeeded(single, job_id).id) for job_id in done]
        assert "in use" in run_server(*move, env=to_store)
        running = rig.submit(single)
        rig.under_way(single, running)
        before = all_jobs(single)
        single.stop(signal.SIGKILL)

    assert "orrery-server migrate" in refusal(store.url(), store.volume)
    # The first try fails when it has made its tables.
    store.sql(
        "CREATE FUNCTION public.spoil() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN "
        "ALTER TABLE orrery.frames ADD CHECK (number < 400); END $$",
        "CREATE EVENT TRIGGER spoil ON ddl_command_end WHEN TAG IN ('CREATE TRIGGER') "
        "EXECUTE FUNCTION public.spoil()",
    )
    assert "check constraint" in run_server(*move, env=to_store)
    assert "is not the volume" in refusal(store.url(), tmp_path / "elsewhere")
    store.sql("DROP EVENT TRIGGER spoil")
    assert "Moved 4 jobs" in run_server(*move, status=0, env=to_store)
    assert "has no jobs.db" in run_server(*move, env=to_store)

    server = store.start("a", env=rig.TWO_DEVICES)
    assert all_jobs(server)[1:] == before[1:]
    assert [digest(server.client, job_id) for job_id in done] == frames
    assert rig.submit_small(server, request_id="once") == done[0]
    assert rig.devices(server)[1].state == device_pb2.DEVICE_STATE_DRAINED
    rig.finishes_unchanged(server, running)
    assert "damaged" not in server.log()


def back_up(store, url, *flags, status=0, env=None):
    environment = os.environ | {"ORRERY_STORE": url} | (env or {})
    result = subprocess.run([BACKUP, *flags, store.volume], capture_output=True, env=environment)
    assert result.returncode == status, result.stderr
    assert b"secret" not in result.stderr
    return result.stdout if status == 0 else result.stderr.decode()


def restore(archive, store, check=True):
    """As docs/operations.md says to."""
    store.volume.mkdir(parents=True)
    subprocess.run(["tar", "-x", "-C", store.volume], input=archive, check=check)
    command = ["psql", "-Xq", "-v", "ON_ERROR_STOP=1", "-d", store.url(), "-f"]
    subprocess.run([*command, store.volume / "jobs.sql"], check=True)


def test_a_backup_taken_under_load_restores_every_job_with_the_same_bits(store, tmp_path):
    front = store.start("front", NO_DEVICE)
    for name in "ab":
        with_device(store, name, "--time-slice=0.02s", "--lease=2s")
    brief = digest(front.client, rig.succeeded(front, submit_brief(front)).id)
    doomed = rig.succeeded(front, submit_brief(front)).id
    stop, kept = threading.Event(), []

    def load():
        while not stop.wait(0.05):
            kept.append(submit_brief(front))
            rig.succeeded(front, kept[-1])

    # A dump after which the backup stands still, for jobs to move on and shed their files.
    dumped, go_on = tmp_path / "dumped", tmp_path / "go-on"
    (tmp_path / "pg_dump").write_text(
        f'#!/bin/sh\n{shutil.which("pg_dump")} "$@" || exit\necho "$@" > {dumped}\n'
        f"until [ -e {go_on} ]; do sleep 0.02; done\n"
    )
    (tmp_path / "pg_dump").chmod(0o755)
    slow = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    with ThreadPoolExecutor() as pool:
        loaded = pool.submit(load)
        try:
            long_job = rig.submit(front, limit_bytes=3000 * 76 * 9)  # It pauses half way.
            rig.under_way(front, long_job)
            acknowledged = {long_job, doomed, *eventually(lambda: kept)}
            backup = pool.submit(back_up, store, store.url(), env=slow)
            eventually(lambda: dumped.exists() or backup.done())
            (tmp_path / "url").write_text(store.url() + "\n")
            assert "another backup" in back_up(
                store, "", "--store-file", tmp_path / "url", status=1
            )
            front.client.stub.DeleteJob(api.DeleteJobRequest(id=doomed))
            front.client.stub.CancelJob(api.CancelJobRequest(id=long_job))
            so_far = len(kept)
            eventually(lambda: len(kept) > so_far + 1)
        finally:
            go_on.touch()
            stop.set()
        archive = backup.result()
        loaded.result()
    assert "secret" not in dumped.read_text()
    eventually(lambda: not (store.volume / "jobs" / doomed).exists())
    only_frames_are_left(front, long_job)
    assert not (store.volume / ".backup").exists()
    assert "password" in back_up(store, store.url().replace("test", "bad"), status=1)
    assert "ORRERY_STORE" in back_up(store, "", status=2)
    for server in store.servers:
        server.stop(signal.SIGKILL)

    with Store(store.postgres, tmp_path / "copy") as copy:
        restore(archive, copy)
        assert "belongs to another store" in refusal(copy.url(), store.volume)
        assert "belongs to another store" in refusal(store.url(), copy.volume)
        server = with_device(copy, "c")
        jobs = {job.id for job in all_jobs(server)}
        assert jobs >= acknowledged
        assert rig.in_state(server, long_job, job_pb2.JOB_STATE_PAUSED).frame_count >= 2
        server.client.stub.ResumeJob(api.ResumeJobRequest(id=long_job, output_limit_bytes=0))
        rig.finishes_unchanged(server, long_job)
        for job_id in jobs - {long_job}:
            assert digest(server.client, rig.succeeded(server, job_id).id) == brief
        assert "damaged" not in server.log()
    with Store(store.postgres, tmp_path / "half") as half:
        restore(archive[: len(archive) * 3 // 4], half, check=False)
        assert "is not the volume" in refusal(half.url(), half.volume)
