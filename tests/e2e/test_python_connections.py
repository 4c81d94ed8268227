"""How the Python client finds, trusts, loses and starts servers. Every one here is on loopback."""

import asyncio
import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import orrery
import pytest
from harness.server import eventually
from orrery._frames import Assembler
from orrery._options import find_route
from orrery.v1 import job_pb2, orrery_pb2
from python_rig import ENDLESS, SMALL, cloud, environment, python, same
from test_access import keys, tls_flags, tool
from test_cli_retries import Relay

__all__ = ["environment", "keys"]  # Fixtures.


def test_tls_tokens_and_quotas(start_server, keys, tmp_path, monkeypatch):
    users = f"--users-file={tmp_path / 'users.json'}"
    root, ann = tool("add-token", "root", "--admin", users), tool("add-token", "ann", users)
    server = start_server(users, "--max-queued-jobs=2", *tls_flags(keys))
    authority = keys / "ca.pem"
    for options in [{}, {"tls_ca": keys / "other-ca.pem"}]:
        with pytest.raises(orrery.Unavailable, match="tls_ca"):
            orrery.connect(server.address, token=ann, **options)
    with pytest.raises(orrery.Unauthenticated):
        orrery.connect(server.address, tls_ca=authority, token="wrong")

    (tmp_path / "token").write_text(ann + "\n")
    monkeypatch.setenv("ORRERY_SERVER", server.address)
    monkeypatch.setenv("ORRERY_TLS_CA", str(authority))
    monkeypatch.setenv("ORRERY_TOKEN_FILE", str(tmp_path / "token"))
    with orrery.connect() as user, orrery.connect(token=root) as operator:
        # More runs than the quota has room for at once.
        table = user.sweep(vary={"seed": range(6)}, **SMALL)
        assert table["state"].tolist() == ["succeeded"] * 6
        assert [job.status.user for job in operator.jobs(limit=4)] == ["ann"] * 4
        with pytest.raises(orrery.PermissionDenied):
            user.drain(0)
        operator.drain(operator.devices()[0].id)
        waiting = [user.submit(**SMALL) for _ in range(2)]
        with pytest.raises(orrery.ResourceExhausted):
            user.submit(**SMALL)
        operator.undrain(0)
        assert waiting[1].wait().state == "succeeded"


def test_mutual_tls(start_server, keys):
    server = start_server(f"--tls-client-ca={keys / 'ca.pem'}", *tls_flags(keys))
    options = {"tls_ca": keys / "ca.pem", "tls_cert": keys / "ann.pem", "tls_key": keys / "ann.key"}
    with orrery.connect(server.address, **options) as client:
        assert client.submit(**SMALL).status.user == "ann"
    with pytest.raises(orrery.Unavailable):
        orrery.connect(server.address, tls_server_name="another", **options)


@pytest.mark.parametrize(
    ("address", "options", "message"),
    [
        ("a b", {}, "^address"),
        ("host:0", {}, "^address"),
        ("", {}, "^address"),
        ([], {}, "^address"),
        (["localhost", 50051], {}, "^address: is 50051"),
        ("host.invalid", {"token": "x"}, "unencrypted"),
        ("localhost", {"token": "a\nb"}, "^token: holds"),
        ("localhost", {"tls_ca": __file__}, "^tls_ca: .*PEM"),
        ("localhost", {"token_file": "missing"}, "^token_file: cannot read"),
    ],
)
def test_options_are_checked_before_any_connection(address, options, message):
    with pytest.raises(orrery.InvalidArgument, match=message):
        find_route(address, options)


def test_loopback_takes_no_proxy_and_an_absent_server_fails_at_once(server, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        nowhere = f"127.0.0.1:{deaf.getsockname()[1]}"
        monkeypatch.delenv("no_grpc_proxy")
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.setenv("grpc_proxy", f"http://{nowhere}")
        with orrery.connect(f"grpc://{server.address}/", user="zoë") as client:
            assert client.submit(**SMALL).wait().status.user == "zoë"
        with pytest.raises(orrery.FailedPrecondition, match="closed"):
            client.devices()
        with pytest.raises(orrery.Unavailable, match="Start one"):
            orrery.connect(nowhere)
        for both in [nowhere, server.address], f"{nowhere}, {server.address}":
            with orrery.connect(both) as client:
                assert client.devices()


def test_streams_and_calls_outlast_a_crash(start_server, caplog):
    server = start_server()
    relay = Relay(server)
    with relay.listener, orrery.connect(relay.address) as client, ThreadPoolExecutor() as threads:
        # More than the connection can buffer, so the crash falls inside the stream.
        job = client.submit(cloud(2048), t_end=0.01, dt=0.01, softening=0.1, frames=200).wait()
        expected = [frame.position.sum() for frame in job.frames()]

        async def read():
            async with await orrery.aio.connect(server.address) as other:
                sums = []
                async for frame in (await other.job(job.id)).frames():
                    sums.append(frame.position.sum())
                    if frame.index == 1:
                        server.stop(signal.SIGKILL)
                        restart = threads.submit(server.start)
                restart.result()
                return sums

        frames = job.frames()
        sums = [next(frames).position.sum()]
        assert asyncio.run(read()) == expected
        assert sums + [frame.position.sum() for frame in frames] == expected
        assert "the server is back" in caplog.text

        relay.lose_answers_after = b"only once"
        submit = threads.submit(client.submit, **SMALL, name="only once", group="lost")
        listing = orrery_pb2.ListJobsRequest(group="lost")
        [stored] = eventually(lambda: server.client.stub.ListJobs(listing).jobs)
        server.stop(signal.SIGKILL)
        server.start()
        assert submit.result().wait().id == stored.id
        assert len(client.jobs(group="lost")) == 1

        with orrery.connect(server.address, reconnect=0.2) as impatient:
            server.stop(signal.SIGKILL)
            with pytest.raises(orrery.Unavailable, match="lost the server"):
                impatient.devices()
            with pytest.raises(orrery.Timeout):
                job.wait(timeout=0.2)


def test_a_frame_that_was_cut_short_is_fetched_whole_again(client):
    bodies = cloud(20_000)
    job = client.wait(client.submit(bodies.arrays, task=job_pb2.TASK_FORCES).id)
    request = orrery_pb2.StreamFramesRequest(id=job.id, first_frame=-1, max_frames=1)
    first, *others = client.stub.StreamFrames(request)
    assembler = Assembler(request, job)
    assert assembler.add(first) is None
    assert assembler.restart().first_frame == 0
    with pytest.raises(orrery.DataLoss, match="in place of frame 0 from body 0"):
        assembler.add(others[0])
    *_, frame = map(assembler.add, [first, *others])
    same(frame.replace(acceleration=None, potential=None), bodies)
    assert assembler.done


def test_a_private_server_goes_with_a_killed_program(tmp_path):
    code = (
        f"import orrery; job = orrery.connect().submit(**{ENDLESS}); print(flush=True); job.wait()"
    )
    with python(code, env=os.environ | {"TMPDIR": str(tmp_path)}) as process:
        process.stdout.readline()
        [folder] = tmp_path.iterdir()
        assert folder.stat().st_mode & 0o777 == 0o700
        process.kill()
    eventually(lambda: not folder.exists())


def test_a_private_server_that_dies_or_is_missing_says_so(tmp_path, monkeypatch):
    with orrery.connect() as client:
        private = client._inner._connection.server
        os.killpg(private.process.pid, signal.SIGKILL)
        private.process.wait()
        with pytest.raises(orrery.Unavailable, match="private server stopped"):
            client.devices()
    assert not private.folder.exists()

    monkeypatch.setenv("ORRERY_BIN", str(tmp_path))
    with pytest.raises(orrery.FailedPrecondition, match="ORRERY_SERVER"):
        orrery.connect()
    (tmp_path / "orrery-server").write_text("#!/bin/sh\necho no driver >&2; exit 1\n")
    (tmp_path / "orrery-server").chmod(0o755)
    with pytest.raises(orrery.FailedPrecondition, match="did not start: no driver"):
        orrery.connect()


@pytest.mark.parametrize("call", ["refresh", "wait"])
def test_ctrl_c_as_a_call_starts_leaves_the_client_able_to_close(server, call):
    # The signal comes at the first line that gRPC runs with a call under way.
    with python(
        "import orrery, signal, sys\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "def trace(frame, event, _):\n"
        "    if 'grpc' in frame.f_code.co_filename and frame.f_locals.get('call'):\n"
        "        sys.settrace(None); signal.raise_signal(signal.SIGINT)\n"
        "    return trace\n"
        f"with orrery.connect({server.address!r}) as client:\n"
        f"    job = client.submit(**{SMALL})\n"
        "    job.wait()\n"
        f"    try: sys.settrace(trace); job.{call}()\n"
        "    except KeyboardInterrupt: print('interrupted')\n"
    ) as process:
        try:
            assert process.communicate(timeout=60)[0] == "interrupted\n"
        finally:
            process.kill()
