"""The Python package as a user gets it."""

import os
import re
import subprocess
import sys
import tomllib
import zipfile

import pytest
from harness.server import BIN, ROOT
from python_rig import SMALL, environment

pytestmark = pytest.mark.unsanitized

__all__ = ["environment"]  # A fixture.


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture
def install(tmp_path):
    """Installs into a folder outside the checkout, and returns a way to run code with it.

    NumPy, grpcio and the build tools are this environment's, so that no registry is needed.
    """
    bare = {"PATH": os.defpath, "HOME": os.environ["HOME"], "PYTHONPATH": str(tmp_path / "site")}

    def pip(requirement):
        flags = ["--no-index", "--no-deps", "--no-build-isolation", "--target", tmp_path / "site"]
        run(sys.executable, "-m", "pip", "install", *flags, requirement, cwd=tmp_path, env=bare)
        return lambda code: run(sys.executable, "-c", code, cwd=tmp_path, env=bare)

    return pip


def test_nothing_asks_for_the_package_by_name():
    """An unrelated project has that name in the public index."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    assert sorted(extras.pop("all")) == sorted(need for one in extras.values() for need in one)
    texts = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("client/python/orrery/*.py")]
    by_name = r"""pip install (-\S+ )*["']?orrery(?![-\w]|(\[\w+\])? @)"""
    assert [path.name for path in texts if re.search(by_name, path.read_text())] == []


def test_the_wheel_runs_a_file_with_its_own_server_and_libraries(install, tmp_path):
    run(ROOT / "client" / "python" / "build_wheel.sh", BIN, tmp_path)
    [wheel] = tmp_path.glob("orrery-*-py3-none-manylinux*.whl")
    with zipfile.ZipFile(wheel) as archive:
        [metadata] = [name for name in archive.namelist() if name.endswith("/METADATA")]
        needs = re.findall(r"Requires-Dist: (\w+)>=[\d.]+\n", archive.read(metadata).decode())
        assert sorted(needs) == ["grpcio", "numpy", "protobuf"]
        assert {"orrery/py.typed", "orrery/v1/job_pb2.pyi"} < set(archive.namelist())
        assert b"HDF Group" in archive.read("orrery/_native/licenses/libhdf5-dev.txt")
    python = install(wheel)
    (tmp_path / "pair.txt").write_text("1 0 0 0 0 0 0\n3 2 0 0 0 0 0\n")
    assert python("import orrery; print(orrery.connect().forces('pair.txt').potential)") == (
        "[-1.5 -0.5]\n"
    )

    assert python("import orrery; print(orrery.__version__)").strip() == wheel.name.split("-")[1]

    # HDF5 is inside the library, and must get on with h5py's in one process.
    round_trip = (
        "import h5py, orrery; orrery.write('pair.hdf5', orrery.read('pair.txt'))\n"
        "print(h5py.File('pair.hdf5')['PartType1/Masses'][:], orrery.read('pair.hdf5').mass)"
    )
    assert python(round_trip) == "[1. 3.] [1. 3.]\n"

    native = tmp_path / "site" / "orrery" / "_native"
    listing = run("ldd", native / "orrery-server", native / "liborrery-formats.so")
    outside = re.findall(r"lib([\w+]+)\S* => (?!\S*/orrery\.libs/)", listing)
    assert set(outside) <= {"c", "m", "z", "gcc_s", "stdc++"}  # Every Linux has these.
    assert not re.search("grpc|protobuf", run("ldd", BIN / "liborrery-formats.so"))


def test_an_install_from_git_runs_remote_jobs_with_nothing_native(install, server, tmp_path):
    # A repository of the files as they are now, committed or not.
    git = [
        "git",
        f"--git-dir={tmp_path / 'clone.git'}",
        "-c",
        "user.name=test",
        "-c",
        "user.email=",
    ]
    run(*git, "init", "--bare")
    run(*git, f"--work-tree={ROOT}", "add", ".", cwd=ROOT)
    run(*git, f"--work-tree={ROOT}", "commit", "-m", "All", cwd=ROOT)
    python = install(f"git+{(tmp_path / 'clone.git').as_uri()}")
    output = python(
        "import orrery\n"
        f"client = orrery.connect({server.address!r})\n"
        f"print(len(client.forces(client.run(**{SMALL}))))\n"
        "for local in orrery.connect, lambda: orrery.read('pair.txt'):\n"
        "    try: local()\n"
        "    except orrery.FailedPrecondition as error: print('Linux wheel' in str(error))"
    )
    assert output.split() == ["32", "True", "True"]
