"""Puts the API's stubs in the wheel and, if ORRERY_BUNDLE names their folder, the native parts."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

NATIVE = ["orrery-server", "liborrery-formats.so"]


def _generate_stubs(protos: Path, target: Path) -> list[str]:
    """Returns what they require: they refuse a runtime that is older than their generator."""
    outputs = [f"--{kind}_out={target}" for kind in ("python", "grpc_python")]
    outputs += [f"--{kind}_out=quiet:{target}" for kind in ("mypy", "mypy_grpc")]
    files = sorted(map(str, protos.glob("orrery/v1/*.proto")))
    command = [sys.executable, "-m", "grpc_tools.protoc", f"-I{protos}", *outputs, *files]
    path = os.pathsep.join([os.environ.get("PATH", ""), sysconfig.get_path("scripts")])
    subprocess.run(command, check=True, env=os.environ | {"PATH": path})
    stubs = target / "orrery" / "v1"
    (stubs / "__init__.py").touch()
    [protobuf] = re.findall(r"Python Version: (\S+)", (stubs / "orrery_pb2.py").read_text())
    [grpcio] = re.findall(r"_VERSION = '(\S+)'", (stubs / "orrery_pb2_grpc.py").read_text())
    return [f"protobuf>={protobuf}", f"grpcio>={grpcio}"]


def _notices(programs: list[Path], built_in: Path) -> dict[str, Path]:
    """Debian's copyright file for each package that is in these, or will be bundled with them."""
    listing = subprocess.run(["ldd", *programs], check=True, capture_output=True, text=True).stdout
    libraries = (Path(path).resolve() for path in re.findall(r"=> (/\S+)", listing))
    patterns = {f"*/{path.parent.name}/{path.name}" for path in libraries}  # In /lib or /usr/lib.
    owners = subprocess.run(["dpkg", "-S", *patterns], check=True, capture_output=True, text=True)
    packages = {line.partition(":")[0] for line in owners.stdout.splitlines()}
    packages |= set(re.findall(r"^[^#\s]+", built_in.read_text(), re.M))
    files = {package: Path("/usr/share/doc", package, "copyright") for package in packages}
    return {package: file for package, file in files.items() if file.exists()}


class Hook(BuildHookInterface):  # type: ignore[type-arg]  # Their number varies by release.
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        if version == "editable":
            build_data["dependencies"] += _generate_stubs(
                root / "proto", root / "client" / "python"
            )
            return
        self.scratch = Path(tempfile.mkdtemp(prefix="orrery-wheel-"))
        build_data["dependencies"] += _generate_stubs(root / "proto", self.scratch)
        included = build_data["force_include"]
        included[str(self.scratch / "orrery" / "v1")] = "orrery/v1"
        if folder := os.environ.get("ORRERY_BUNDLE"):
            programs = [Path(folder, name).resolve() for name in NATIVE]
            included |= {str(file): f"orrery/_native/{file.name}" for file in programs}
            for package, file in _notices(programs, root / "deploy/debian/built-in").items():
                included[str(file)] = f"orrery/_native/licenses/{package}.txt"
            build_data["pure_python"] = False
            build_data["tag"] = "py3-none-" + re.sub(r"\W", "_", sysconfig.get_platform())

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        if version != "editable":
            shutil.rmtree(self.scratch)
