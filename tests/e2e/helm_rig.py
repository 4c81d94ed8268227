"""Installs the chart, and does a kubelet's part for its pods, with processes for containers."""

import base64
import json
import os
import re
import subprocess

import grpc
import rig
from grpc_health.v1 import health_pb2, health_pb2_grpc
from harness.server import BIN, OPENER, ROOT, Server

CHART = ROOT / "deploy" / "helm" / "orrery"
CONTAINER = ROOT / "deploy" / "container"
IMAGE = {"image": {"repository": "registry.example/orrery"}}
KINDS = "deployments,services,pvc,pdb,configmaps,servicemonitors,prometheusrules"


def operator_kind(kind):
    """Stands in for a definition of the Prometheus Operator's, and takes any fields."""
    plural, group = f"{kind.lower()}s", "monitoring.coreos.com"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        },
    }


def selects(selector, item):
    return bool(selector) and selector.items() <= item["metadata"]["labels"].items()


class Release:
    """In a namespace of its own, which enforces the `restricted` Pod Security Standard."""

    def __init__(self, cluster, folder, name="orrery"):
        self.cluster, self.folder, self.name = cluster, folder, name
        self.namespace = f"test-{os.urandom(4).hex()}"
        self.volume = folder / "volume"
        self.secrets, self.objects, self.started = {}, {}, []
        labels = {f"pod-security.kubernetes.io/{how}": "restricted" for how in ("enforce", "warn")}
        metadata = {"name": self.namespace, "labels": labels}
        cluster.create(
            {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata},
            self.new("ServiceAccount", "default"),
        )

    def new(self, kind, name, metadata=None, **fields):
        metadata = (metadata or {}) | {"name": name, "namespace": self.namespace}
        return {"apiVersion": "v1", "kind": kind, "metadata": metadata, **fields}

    def add_secret(self, name, files):
        self.secrets[name] = self.cluster.create(self.new("Secret", name, stringData=files))["data"]

    def install(self, **values):
        command = ["helm", "upgrade", "--install", self.name, str(CHART), "-f-"]
        self.cluster.run(*command, "-n", self.namespace, given=IMAGE | values)
        self.read()

    def uninstall(self):
        self.cluster.run("helm", "uninstall", self.name, "-n", self.namespace)
        self.read()

    def read(self):
        found = self.cluster.run("kubectl", "get", KINDS, "-n", self.namespace, "-ojson")
        self.objects = {
            f"{item['kind']}/{item['metadata']['name']}": item
            for item in json.loads(found)["items"]
        }

    def pod(self, component, number=0):
        """A Deployment's pod, as the API server admits it."""
        name = f"{self.name}-{component}"
        template = self.objects[f"Deployment/{name}"]["spec"]["template"]
        return self.cluster.create(self.new("Pod", f"{name}-{number}", **template))

    def command(self, pod):
        """The container's arguments and environment, with its mounts made under `folder`."""
        name, (container,) = pod["metadata"]["name"], pod["spec"]["containers"]
        volumes = {volume["name"]: volume for volume in pod["spec"]["volumes"]}
        root = self.folder / name / "root"
        for mount in container["volumeMounts"]:
            volume, path = volumes[mount["name"]], root / mount["mountPath"].lstrip("/")
            if "persistentVolumeClaim" in volume:
                claim = volume["persistentVolumeClaim"]["claimName"]
                assert f"PersistentVolumeClaim/{claim}" in self.objects
                self.volume.mkdir(exist_ok=True)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.symlink_to(self.volume)
            else:
                path.mkdir(parents=True)
            if "secret" in volume:
                for key, value in self.secrets[volume["secret"]["secretName"]].items():
                    (path / key).write_bytes(base64.b64decode(value))

        def value_of(variable):
            match variable:
                case {"value": text}:
                    return re.sub("^/", f"{root}/", text)
                case {"valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}:
                    return name
                case {"valueFrom": {"resourceFieldRef": {"resource": resource}}}:
                    bound, kind = resource.split(".")
                    return container["resources"][bound][kind]
            raise NotImplementedError(variable)

        env = {variable["name"]: value_of(variable) for variable in container["env"]}
        assert os.path.isdir(env["HOME"])
        arguments = [
            re.sub(r"\$\((\w+)\)", lambda found: env[found[1]], word).replace("=/", f"={root}/")
            for word in container["args"]
        ]
        entrypoint = (CONTAINER / "entrypoint.sh").read_text()
        data_dir = root / re.search(r"--data-dir=/(\S+)", entrypoint)[1]
        assert data_dir.parent.resolve() == self.volume.resolve()
        # The tests share one cache of compiled kernels, since a new one costs seconds.
        env["XDG_CACHE_HOME"] = os.environ.get("XDG_CACHE_HOME", os.path.expanduser("~/.cache"))
        env["PATH"] = f"{BIN}:{os.environ['PATH']}"
        return [f"--data-dir={data_dir}", *arguments], rig.ONE_DEVICE | env

    def start(self, component, number=0):
        """Needs harness.server.BIN to lead to the entry point. Only the ports are the test's."""
        pod = self.pod(component, number)
        arguments, env = self.command(pod)
        folder = self.folder / pod["metadata"]["name"]
        server = Server(folder, *arguments, env=env, data_dir=self.volume / "data")
        server.pod = pod
        self.started.append(server)
        return server


def probe(server, kind):
    """Whether the `startup`, `readiness` or `liveness` probe of a server's pod passes."""
    (container,) = server.pod["spec"]["containers"]
    addresses = {50051: server.address, 9464: server.metrics_address}
    addresses |= {port["name"]: addresses[port["containerPort"]] for port in container["ports"]}
    match container[f"{kind}Probe"]:
        case {"grpc": {"port": port, "service": service}}:
            with grpc.insecure_channel(addresses[port]) as channel:
                request = health_pb2.HealthCheckRequest(service=service)
                answer = health_pb2_grpc.HealthStub(channel).Check(request, timeout=30)
            return answer.status == answer.SERVING
        case {"httpGet": {"port": port, "path": path}}:
            with OPENER.open(f"http://{addresses[port]}{path}") as response:
                return response.status == 200
        case {"exec": {"command": ["orrery-health"]}}:
            env = os.environ | {"ORRERY_METRICS_PORT": server.metrics_address.split(":")[1]}
            check = subprocess.run([CONTAINER / "health.sh"], env=env, capture_output=True)
            return check.returncode == 0
    raise NotImplementedError(container[f"{kind}Probe"])
