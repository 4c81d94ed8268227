"""A real Kubernetes API server on loopback, with no nodes and no controllers."""

import json
import os
import secrets
import subprocess
import time
from pathlib import Path
from typing import Any

from harness.daemons import Daemons, free_port
from harness.server import eventually

PROGRAMS = ("etcd", "helm", "kube-apiserver", "kubectl")


class Kubernetes(Daemons):
    def __init__(self, folder: Path) -> None:
        # With nothing of the caller's, no command can reach a real cluster.
        own = {"HOME": str(folder), "KUBECONFIG": str(folder / "config")}
        super().__init__(folder, {"PATH": os.environ["PATH"]} | own)

    def _start(self) -> None:
        token, port = secrets.token_hex(16), free_port()
        etcd, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        (self.folder / "tokens").write_text(f"{token},admin,admin,system:masters\n")
        key = ["openssl", "ecparam", "-genkey", "-noout", "-name", "prime256v1", "-out", "key"]
        subprocess.run(key, cwd=self.folder, check=True)
        cluster = {"server": f"https://127.0.0.1:{port}", "certificate-authority": "apiserver.crt"}
        config = {
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        (self.folder / "config").touch(0o600)
        (self.folder / "config").write_text(json.dumps(config))
        self._spawn(
            "etcd",
            f"--listen-client-urls={etcd}",
            f"--advertise-client-urls={etcd}",
            f"--listen-peer-urls={peers}",
            f"--initial-advertise-peer-urls={peers}",
            f"--initial-cluster=default={peers}",
        )
        self._spawn(
            "kube-apiserver",
            f"--etcd-servers={etcd}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",  # It would refuse a loopback address.
            f"--secure-port={port}",
            "--cert-dir=.",
            "--token-auth-file=tokens",
            "--authorization-mode=RBAC",
            "--service-cluster-ip-range=10.96.0.0/24",
            "--service-account-issuer=test",
            "--service-account-key-file=key",
            "--service-account-signing-key-file=key",
        )

        def ready() -> bool:
            time.sleep(0.3)
            if not self._all_alive():
                raise RuntimeError(f"Kubernetes did not start:\n{self.log()}")
            return self.attempt("kubectl", "get", "--raw=/readyz").returncode == 0

        eventually(ready, 180)

    def attempt(self, *command: str, given: object = None) -> subprocess.CompletedProcess[str]:
        """Runs kubectl or helm, with `given` as JSON on stdin."""
        return subprocess.run(
            command, input=json.dumps(given), capture_output=True, text=True, env=self.env
        )

    def run(self, *command: str, given: object = None) -> str:
        """Also fails on the API server's warnings, as of unknown fields or deprecation."""
        result = self.attempt(*command, given=given)
        if result.returncode != 0 or "warning" in result.stderr.lower():
            raise RuntimeError(f"{' '.join(command)}:\n{result.stderr}")
        return result.stdout

    def create(self, *objects: object) -> Any:
        """Returns a single object as it was stored, with its defaults."""
        given = {"apiVersion": "v1", "kind": "List", "items": objects}
        output = "json" if len(objects) == 1 else "name"
        stored = self.run("kubectl", "create", "-f-", "-o", output, given=given)
        return json.loads(stored) if len(objects) == 1 else None
