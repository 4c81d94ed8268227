"""TLS, tokens, who sees what, quotas and logs. Every server here is on loopback."""

import json
import shutil
import subprocess

import grpc
import pytest
from grpc import StatusCode
from harness.calls import endless_job, model_job, refused
from harness.client import Client
from harness.server import BIN, Server, eventually
from orrery.v1 import orrery_pb2 as api

DEVICES = api.ListDevicesRequest()


def tool(*arguments):
    command = [BIN / "orrery-server", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    """A folder of NAME.pem and NAME.key."""
    folder = tmp_path_factory.mktemp("keys")
    for name, issuer in [
        ("ca", None),
        ("other-ca", None),
        ("server", "ca"),
        ("renewed", "other-ca"),
        ("ann", "ca"),
        ("stranger", "other-ca"),
    ]:
        command = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 "
            f"-subj /CN={name} -keyout {name}.key -out {name}.pem"
        )
        if issuer:
            command += f" -CA {issuer}.pem -CAkey {issuer}.key -addext subjectAltName=IP:127.0.0.1"
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder


def tls_flags(folder):
    return f"--tls-cert={folder / 'server.pem'}", f"--tls-key={folder / 'server.key'}"


def connect(server, keys, token=None, certificate=None, authority="ca"):
    files = [f"{authority}.pem"] + [f"{certificate}.key", f"{certificate}.pem"] * bool(certificate)
    credentials = grpc.ssl_channel_credentials(*((keys / name).read_bytes() for name in files))
    if token:
        bearer = grpc.access_token_call_credentials(token)
        credentials = grpc.composite_channel_credentials(credentials, bearer)
    return Client(grpc.secure_channel(server.address, credentials))


class Lab:
    """A server with TLS and tokens."""

    def __init__(self, folder, keys):
        self.keys = keys
        self.users_file = folder / "users.json"
        self.users_flag = f"--users-file={self.users_file}"
        self.tokens = [tool("add-token", "root", "--admin", self.users_flag)]
        self.server = Server(folder, self.users_flag, "--log-format=json", *tls_flags(keys))
        self.root = connect(self.server, keys, self.tokens[0])

    def join(self, name, **quota):
        self.tokens.append(tool("add-token", name, self.users_flag))
        contents = json.loads(self.users_file.read_text())
        contents["users"][-1]["quota"] = quota
        edited = self.users_file.with_suffix(".new")
        edited.write_text(json.dumps(contents))
        edited.replace(self.users_file)
        return connect(self.server, self.keys, self.tokens[-1])


@pytest.fixture(scope="module")
def lab(tmp_path_factory, keys):
    running = Lab(tmp_path_factory.mktemp("lab"), keys)
    with running.server:
        yield running


def test_every_call_needs_a_token(lab, keys):
    for token in None, "orrery_" + "0" * 64:
        channel = connect(lab.server, keys, token).channel
        for method in api.DESCRIPTOR.services_by_name["Orrery"].methods:
            with refused(StatusCode.UNAUTHENTICATED, "token"):
                list(channel.unary_stream(f"/orrery.v1.Orrery/{method.name}")(b""))
    with refused(StatusCode.UNAVAILABLE):
        lab.server.client.stub.ListDevices(DEVICES)  # Without TLS.


def test_a_user_sees_and_touches_only_their_own_jobs(lab):
    ann, bob = lab.join("ann"), lab.join("bob")
    with endless_job(ann, group="g", request_id="r") as job_id:
        for call, request in [
            (bob.stub.GetJob, api.GetJobRequest),
            (bob.stub.CancelJob, api.CancelJobRequest),
            (bob.stub.PauseJob, api.PauseJobRequest),
            (bob.stub.ResumeJob, api.ResumeJobRequest),
            (bob.stub.ContinueJob, api.ContinueJobRequest),
            (bob.stub.DeleteJob, api.DeleteJobRequest),
            (bob.stub.WatchJob, api.WatchJobRequest),
            (bob.stub.StreamFrames, api.StreamFramesRequest),
        ]:
            with refused(StatusCode.NOT_FOUND):
                next(call(request(id=job_id), metadata=[("orrery-user-bin", b"ann")]))
        with refused(StatusCode.NOT_FOUND):
            bob.stub.CancelGroup(api.CancelGroupRequest(name="g"))
        with refused(StatusCode.PERMISSION_DENIED):
            bob.stub.CancelGroup(api.CancelGroupRequest(name="g", user="ann"))
        with refused(StatusCode.PERMISSION_DENIED):
            bob.stub.DrainDevice(api.DrainDeviceRequest(id="0"))
        assert not bob.stub.ListJobs(api.ListJobsRequest()).jobs
        assert not any(d.job_id or d.running_jobs for d in bob.stub.ListDevices(DEVICES).devices)
        assert bob.run(request_id="r", **model_job(2))[0].id != job_id

        assert lab.root.get(job_id).user == "ann"
        listed = lab.root.stub.ListJobs(api.ListJobsRequest()).jobs
        assert {"ann", "bob"} <= {job.user for job in listed}


def test_revoking_a_token_ends_its_calls_and_streams(lab):
    eve = lab.join("eve")
    job = eve.submit(**model_job(256, 1e10))
    changes = eve.watch(job.id)
    next(changes)
    tool("revoke-token", "eve", lab.users_flag)
    with refused(StatusCode.UNAUTHENTICATED, "revoked"):
        eve.get(job.id)
    with refused(StatusCode.UNAUTHENTICATED):
        list(changes)
    lab.root.stub.CancelJob(api.CancelJobRequest(id=job.id))
    assert tool("list-users", lab.users_flag).endswith("\neve")


def test_quotas_are_by_user(lab):
    guest = lab.join("guest", max_queued_jobs=1, max_stored_bytes=100_000, max_devices=1)
    with refused(StatusCode.RESOURCE_EXHAUSTED):
        guest.submit(**model_job(2000))
    with refused(StatusCode.RESOURCE_EXHAUSTED, "quota is 1"):
        guest.submit(**model_job(2, scheduling={"device_count": 2}))
    with endless_job(guest), refused(StatusCode.RESOURCE_EXHAUSTED):
        guest.submit(**model_job(2))
    lab.root.run(**model_job(2000))


def test_the_log_is_json_and_holds_no_secret(lab, keys):
    lab.join('o"dd').run(**model_job(2, name='a\n{"level": "error"}\x1b[2J'))
    wrong = lab.tokens[0][:-1]
    with refused(StatusCode.UNAUTHENTICATED):
        connect(lab.server, keys, wrong).stub.ListDevices(DEVICES)
    log = lab.server.log()
    lines = [json.loads(line) for line in log.splitlines()]
    assert "refused a call" in [line["message"] for line in lines]
    assert "\x1b" not in log
    for secret in [token[7:30] for token in lab.tokens]:
        assert secret not in log + lab.users_file.read_text()


def test_mutual_tls_names_the_user(start_server, keys):
    server = start_server(*tls_flags(keys), f"--tls-client-ca={keys / 'ca.pem'}")
    ann = connect(server, keys, certificate="ann")
    assert ann.run(**model_job(2))[0].user == "ann"
    with refused(StatusCode.PERMISSION_DENIED):
        ann.stub.DrainDevice(api.DrainDeviceRequest(id="0"))
    for certificate in None, "stranger":
        with refused(StatusCode.UNAVAILABLE):
            connect(server, keys, certificate=certificate).stub.ListDevices(DEVICES)


def test_a_renewed_certificate_needs_no_restart(start_server, keys, tmp_path):
    def install(name):
        for suffix in ".pem", ".key":
            shutil.copy(keys / f"{name}{suffix}", tmp_path / f"server{suffix}")

    def trusted_by(authority):
        try:
            return connect(server, keys, authority=authority).stub.ListDevices(DEVICES).devices
        except grpc.RpcError:
            return None

    install("server")
    server = start_server(*tls_flags(tmp_path))
    assert trusted_by("ca") and not trusted_by("other-ca")
    install("renewed")
    eventually(lambda: trusted_by("other-ca"), 20)


def test_unusable_tls_files_are_refused_at_start(keys, tmp_path):
    certificate, key = tls_flags(keys)
    for flags, words in [
        ([certificate], "go together"),
        ([certificate, f"--tls-key={keys / 'ann.key'}"], "--tls-key"),
        ([f"--tls-cert={keys / 'none.pem'}", key], "No such file"),
        ([certificate, key, f"--tls-client-ca={keys / 'ca.key'}"], "--tls-client-ca"),
    ]:
        with pytest.raises(RuntimeError, match=words):
            Server(tmp_path / words, *flags)


def test_without_authentication_the_client_names_its_user(client):
    request = api.SubmitJobRequest(spec=model_job(2))
    named = client.stub.SubmitJob(request, metadata=[("orrery-user-bin", "zoë".encode())])
    assert client.wait(named.id).user == "zoë"
    assert client.run(**model_job(2))[0].user == "local"
    with refused(StatusCode.INVALID_ARGUMENT, "user name"):
        client.stub.SubmitJob(request, metadata=[("orrery-user-bin", b"\xff\n")])
