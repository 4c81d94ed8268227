"""The Helm chart in a real kube-apiserver, and real servers started as its pods say."""

import json
import os
import re
import shutil
import signal
import subprocess
from types import SimpleNamespace

import grpc
import harness.server
import pytest
import rig
import yaml
from harness.client import Client
from harness.kubernetes import PROGRAMS, Kubernetes
from harness.postgres import Wire
from harness.server import BIN, ROOT, eventually
from helm_rig import CHART, CONTAINER, IMAGE, Release, operator_kind, probe, selects
from servers_rig import host_of

OPEN = {"access": {"allowUnauthenticated": True}}
SHARED = {"store": {"secret": "database"}}
# No checkpoint comes but that of a stop.
NO_CHECKPOINTS = "--checkpoint-interval=1h"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    if missing := [program for program in PROGRAMS if not shutil.which(program)]:
        pytest.skip(f"missing: {', '.join(missing)}")
    with Kubernetes(tmp_path_factory.mktemp("kubernetes")) as running:
        running.create(*map(operator_kind, ["ServiceMonitor", "PrometheusRule"]))
        running.run("kubectl", "wait", "--for=condition=Established", "crd", "--all")
        yield running


@pytest.fixture
def release(cluster, tmp_path, monkeypatch):
    rig.unbroken(team=False)  # On a plain server, so before the entry point takes its place.
    (tmp_path / "orrery-server").symlink_to(CONTAINER / "entrypoint.sh")
    monkeypatch.setattr(harness.server, "BIN", tmp_path)
    new = Release(cluster, tmp_path)
    yield new
    for server in new.started:
        server.stop(signal.SIGKILL)
        print(server.folder.name, server.log(), sep="\n")


def check_access_beyond_loopback(release, component):
    """Loopback needs no access flags, so this runs the check as a pod does, and binds nothing."""
    arguments, env = release.command(release.pod(component, "checked"))
    command = [CONTAINER / "entrypoint.sh", *arguments, "--metrics-listen=unix:refused-next"]
    result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=60)
    assert "--metrics-listen takes HOST:PORT" in result.stderr


def test_a_pod_asks_for_its_gpus_and_never_settles_for_the_cpu(release):
    placement = {"runtimeClassName": "nvidia", "nodeSelector": {"example.org/card": "h200"}}
    runtime = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "handler": "nvidia"}
    release.cluster.create(runtime | {"metadata": {"name": "nvidia"}})
    release.install(
        **OPEN,
        servers={"gpus": 4, "resources": {"limits": {"memory": "8Gi"}}, **placement},
        checkpointSeconds=300,
    )
    pod = release.pod("servers", 1)["spec"]
    (container,) = pod["containers"]
    assert container["resources"] == {
        "limits": {"memory": "8Gi", "nvidia.com/gpu": "4"},
        "requests": {"cpu": "1", "memory": "2Gi", "nvidia.com/gpu": "4"},
    }
    assert placement.items() <= pod.items()
    assert "nvidia.com/gpu" in [toleration["key"] for toleration in pod["tolerations"]]
    assert "--shutdown-timeout=300s" in container["args"]
    assert pod["terminationGracePeriodSeconds"] > 300 + 1
    assert container["securityContext"]["readOnlyRootFilesystem"]
    assert not pod["enableServiceLinks"]
    user = "USER {runAsUser}:{runAsGroup}\n".format(**pod["securityContext"])
    assert user in (CONTAINER / "Dockerfile").read_text()
    version = subprocess.check_output([BIN / "orrery-server", "--version"], text=True).split()[1]
    assert container["image"] == f"registry.example/orrery:{version}"
    with pytest.raises(RuntimeError, match="--devices gpu: no OpenCL device of that kind"):
        release.start("servers")


def test_one_server_keeps_its_job_through_an_upgrade_and_its_volume_for_good(release):
    values = OPEN | {"servers": {"gpus": 0}, "flags": [NO_CHECKPOINTS]}
    release.install(**values)
    assert release.objects["Deployment/orrery-servers"]["spec"]["strategy"] == {"type": "Recreate"}
    claim = release.objects["PersistentVolumeClaim/orrery"]
    assert claim["spec"]["accessModes"] == ["ReadWriteOnce"]
    check_access_beyond_loopback(release, "servers")
    old = release.start("servers")
    assert selects(release.objects["Service/orrery"]["spec"]["selector"], old.pod)
    assert "grpc" in old.pod["spec"]["containers"][0]["readinessProbe"]
    assert all(probe(old, kind) for kind in ("startup", "readiness", "liveness"))

    release.install(**values | {"flags": ["--max-frames=20"]})
    job_id = rig.submit(old)
    rig.under_way(old, job_id)
    assert old.stop() == 0
    assert any(path.name.startswith("checkpoint-") for path in rig.job_files(old, job_id))
    new = release.start("servers", 1)
    rig.finishes_unchanged(new, job_id)
    refusal = rig.refusal(grpc.StatusCode.INVALID_ARGUMENT, rig.submit, new, frames=21)
    assert "--max-frames" in refusal

    release.uninstall()
    assert list(release.objects) == ["PersistentVolumeClaim/orrery"]
    assert "deletionTimestamp" not in release.objects["PersistentVolumeClaim/orrery"]["metadata"]


@pytest.fixture
def keys(release, tmp_path):
    """Adds the Secrets `tls`, `authority` and `users`. Returns ann's side of them."""
    for name in ("ca", "tls", "ann"):
        command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
        command += f" -subj /CN={name} -keyout {name}.key -out {name}.crt"
        if name != "ca":
            command += " -CA ca.crt -CAkey ca.key -addext subjectAltName=IP:127.0.0.1"
        subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    command = [BIN / "orrery-server", "add-token", "ann", "--users-file=users.json"]
    token = subprocess.check_output(command, cwd=tmp_path, text=True).strip()
    secrets = {"tls": ["tls.crt", "tls.key"], "authority": ["ca.crt"], "users": ["users.json"]}
    for name, files in secrets.items():
        release.add_secret(name, {file: (tmp_path / file).read_text() for file in files})
    ca, *own = ((tmp_path / name).read_bytes() for name in ("ca.crt", "ann.key", "ann.crt"))
    nothing = grpc.ssl_channel_credentials(ca)
    return SimpleNamespace(
        nothing=nothing,
        token=grpc.composite_channel_credentials(
            nothing, grpc.access_token_call_credentials(token)
        ),
        certificate=grpc.ssl_channel_credentials(ca, *own),
    )


def call_with(server, credentials):
    server.client = Client(grpc.secure_channel(server.address, credentials))


def test_a_stopped_pod_hands_its_job_to_another_behind_tls_and_tokens(release, store, keys):
    release.add_secret("database", {"uri": store.url()})
    release.install(
        **SHARED,
        servers={"gpus": 0, "replicas": 2},
        api={"replicas": 2},
        access={"tlsSecret": "tls", "usersSecret": "users"},
        flags=[NO_CHECKPOINTS, "--lease=1h"],
    )
    assert store.url() not in json.dumps(release.objects)
    claim = release.objects["PersistentVolumeClaim/orrery"]
    assert claim["spec"]["accessModes"] == ["ReadWriteMany"]
    rolling = release.objects["Deployment/orrery-servers"]["spec"]["strategy"]["rollingUpdate"]
    assert rolling["maxSurge"] == 0
    check_access_beyond_loopback(release, "api")

    api, *servers = release.start("api"), release.start("servers"), release.start("servers", 1)
    budget = release.objects["PodDisruptionBudget/orrery"]["spec"]["selector"]["matchLabels"]
    for selector in (budget, release.objects["Service/orrery"]["spec"]["selector"]):
        assert [selects(selector, server.pod) for server in (api, *servers)] == [True, False, False]
    assert api.pod["spec"]["containers"][0]["resources"].keys() == {"requests"}
    assert all(probe(api, kind) for kind in ("startup", "readiness", "liveness"))

    call_with(api, keys.nothing)
    rig.refusal(grpc.StatusCode.UNAUTHENTICATED, rig.submit_small, api)
    call_with(api, keys.token)
    job_id = rig.submit(api)
    by_name = {server.pod["metadata"]["name"]: server for server in servers}
    assert by_name.pop(host_of(rig.under_way(api, job_id))).stop() == 0
    (other,) = by_name.values()
    assert rig.finishes_unchanged(api, job_id).user == "ann"
    eventually(lambda: 0 < other.total("orrery_steps_total") < rig.STEPS)


def test_a_pod_without_its_database_is_not_ready_and_is_left_alive(release, store, keys):
    with Wire(store.postgres) as wire:
        release.add_secret("database", {"url": store.url(wire.port)})
        release.install(
            store={"secret": "database", "key": "url"},
            api={"replicas": 1},
            access={"usersSecret": "users", "allowPlaintextTokens": True},
            flags=["--lease=1s"],
        )
        check_access_beyond_loopback(release, "api")
        api = release.start("api")
        eventually(lambda: probe(api, "readiness"))
        wire.whole.clear()
        eventually(lambda: not probe(api, "readiness"))
        assert probe(api, "liveness")
        wire.whole.set()
        eventually(lambda: probe(api, "readiness"))


def test_mutual_tls_names_the_user_and_the_probes_need_no_certificate(release, store, keys):
    release.add_secret("database", {"uri": store.url()})
    access = {"tlsSecret": "tls", "clientCaSecret": "authority"}
    release.install(**SHARED, api={"replicas": 1}, access=access)
    api = release.start("api")
    assert probe(api, "readiness")
    call_with(api, keys.certificate)
    assert api.client.get(rig.submit_small(api)).user == "ann"


def test_monitoring_reaches_every_pod_and_carries_the_alerts_and_the_dashboard(release):
    release.install(
        **OPEN | SHARED,
        api={"replicas": 1},
        service={"type": "LoadBalancer"},
        monitoring={"enabled": True, "labels": {"release": "stack"}},
        dashboard={"enabled": True, "datasourceUid": "mine"},
    )
    objects, deploy = release.objects, ROOT / "deploy"
    monitor, rules = objects["ServiceMonitor/orrery"], objects["PrometheusRule/orrery"]
    assert selects({"release": "stack"}, monitor) and selects({"release": "stack"}, rules)
    selector, (endpoint,) = monitor["spec"]["selector"]["matchLabels"], monitor["spec"]["endpoints"]
    (service,) = [item["spec"] for item in objects.values() if selects(selector, item)]
    (port,) = [port for port in service["ports"] if port["name"] == endpoint["port"]]
    for pod in map(release.pod, ["api", "servers"]):
        assert selects(service["selector"], pod)
        ports = {p["name"]: p["containerPort"] for p in pod["spec"]["containers"][0]["ports"]}
        assert ports[port["targetPort"]] == 9464
    assert service["clusterIP"] == "None"
    assert [port["name"] for port in objects["Service/orrery"]["spec"]["ports"]] == ["grpc"]

    prometheus = yaml.safe_load((deploy / "prometheus" / "prometheus.yml").read_text())
    (job,) = [rule for rule in endpoint["relabelings"] if rule["targetLabel"] == "job"]
    assert job["replacement"] == prometheus["scrape_configs"][0]["job_name"]
    assert endpoint["interval"] == prometheus["global"]["scrape_interval"]
    assert rules["spec"] == yaml.safe_load((deploy / "prometheus" / "alerts.yml").read_text())
    board = objects["ConfigMap/orrery-dashboard"]
    assert selects({"grafana_dashboard": "1"}, board)
    expected = (deploy / "grafana" / "orrery.json").read_text().replace("orrery-prometheus", "mine")
    assert json.loads(board["data"]["orrery.json"]) == json.loads(expected)


def test_any_release_name_and_any_text_stay_valid(cluster, tmp_path):
    release = Release(cluster, tmp_path, "2026.lab-" + "x" * 44)
    text = 'a: "b" #c\n- {{ d }} \\'
    release.install(
        **OPEN,
        image={"repository": "registry.example:5000/orrery", "tag": "1.10", "pullSecrets": ["1"]},
        servers={"gpuResource": "amd.com/gpu", "resources": None},
        volume={"existingClaim": "2026"},
        flags=[f"--address-file={text}"],
        env=[{"name": "NOTE", "value": text}],
        podAnnotations={"note": text},
        podLabels={"team": "true"},
    )
    kinds = sorted(item["kind"] for item in release.objects.values())
    assert kinds == ["Deployment", "Service", "Service"]
    (template,) = [v["spec"]["template"] for k, v in release.objects.items() if "Deploy" in k]
    (container,) = template["spec"]["containers"]
    assert container["image"] == "registry.example:5000/orrery:1.10"
    assert container["resources"]["limits"] == {"amd.com/gpu": "1"}
    assert container["args"][-1] == f"--address-file={text}"
    assert container["env"][-1]["value"] == template["metadata"]["annotations"]["note"] == text
    assert template["spec"]["volumes"][0]["persistentVolumeClaim"]["claimName"] == "2026"


@pytest.mark.parametrize(
    ("values", "advice"),
    [
        ({"image": {}}, "set image.repository"),
        ({"access": {}}, "anyone could use or delete any job"),
        ({"access": {"tlsSecret": "tls"}}, "anyone could use or delete any job"),
        ({"access": {"usersSecret": "users"}}, "in the clear; set access.tlsSecret"),
        ({"access": {"clientCaSecret": "authority"}}, "needs access.tlsSecret"),
        ({"access": {"usersSecret": "users", "allowUnauthenticated": True}}, "contradicts"),
        ({"access": {"allowUnauthenticated": "false"}}, "allowUnauthenticated.*boolean"),
        ({"servers": {"replicas": 2}}, "set store.secret"),
        ({"api": {"replicas": 1}}, "set store.secret"),
        ({"servers": {"gpu": 2}}, "'?gpu'? (is )?not allowed"),
        ({"servers": {"resources": {"limits": {"nvidia.com/gpu": 2}}}}, "with servers.gpus"),
        ({"flags": ["--shutdown_timeout=1h"]}, "use checkpointSeconds"),
        ({"flags": ["--store=postgresql://db"]}, "use store.secret"),
    ],
)
def test_values_that_cannot_work_are_refused(cluster, values, advice):
    result = cluster.attempt("helm", "template", str(CHART), "-f-", given=IMAGE | OPEN | values)
    assert result.returncode != 0 and re.search(advice, result.stderr), result.stderr


def test_the_packaged_chart_holds_the_alerts_and_the_dashboard(cluster, tmp_path):
    cluster.run("helm", "package", str(CHART), "-d", str(tmp_path))
    (package,) = map(os.fspath, tmp_path.glob("*.tgz"))
    values = IMAGE | OPEN | {"monitoring": {"enabled": True}, "dashboard": {"enabled": True}}
    cluster.run("helm", "lint", "--strict", package, "-f-", given=values)
    rendered = cluster.run("helm", "template", package, "-f-", given=values)
    assert "alert: OrreryDown" in rendered and "Is it healthy?" in rendered
