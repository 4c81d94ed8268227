"""The Debian package, which dpkg installs into a folder outside the checkout."""

import json
import os
import re
import subprocess

import pytest
from harness.server import BIN, ROOT

pytestmark = pytest.mark.unsanitized

PAIR = "1 0 0 0 0 0 0\n3 2 0 0 0 1 0\n"


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    run("cpack", "--config", BIN.parent / "CPackConfig.cmake", "-B", folder)
    [file] = folder.glob("orrery_*.deb")
    return file


def dpkg(root, *arguments):
    """The folder has no other package, and no shell for the scripts."""
    (root / "etc").mkdir(parents=True, exist_ok=True)
    forced = "--force-depends,script-chrootless,not-root,bad-path"
    run("dpkg", f"--root={root}", f"--log={root}/log", forced, *arguments)


@pytest.fixture(scope="module")
def usr(package):
    dpkg(package.parent / "root", "--install", package)
    return package.parent / "root" / "usr"


@pytest.fixture
def shell(usr, tmp_path):
    """Runs a command where only the package is known."""
    (tmp_path / "pair.txt").write_text(PAIR)
    bare = {"PATH": f"{usr}/bin:{os.defpath}", "HOME": os.environ["HOME"]}
    return lambda *command: run(*command, cwd=tmp_path, env=bare)


def test_its_programs_run_a_job(shell):
    job = json.loads(shell("orrery", "run", "pair.txt", "--t-end=1", "--dt=0.001", "--json"))
    assert (job["state"], job["time"], job["energy_initial"]) == ("SUCCEEDED", 1, 0)


def test_its_command_line_writes_hdf5_and_pictures(shell, tmp_path):
    shell("orrery", "convert", "pair.txt", "pair.hdf5")
    assert json.loads(shell("orrery", "info", "pair.hdf5", "--json"))["total_mass"] == 4
    shell("orrery", "render", "pair.hdf5", "-o", "pair.png")
    assert (tmp_path / "pair.png").read_bytes().startswith(b"\x89PNG")


def test_it_adds_its_account_and_a_purge_keeps_the_jobs(package, tmp_path):
    dpkg(tmp_path, "--install", package)
    assert re.search("^orrery:.*:/var/lib/orrery:", (tmp_path / "etc/passwd").read_text(), re.M)
    (tmp_path / "var/lib/orrery/data").mkdir(parents=True)
    dpkg(tmp_path, "--purge", "orrery")
    assert (tmp_path / "var/lib/orrery/data").exists() and not (tmp_path / "usr").exists()


def test_it_depends_on_a_driver_and_on_all_that_it_links(package, usr):
    depends = run("dpkg-deb", "--field", package, "Depends").strip()
    assert "pocl-opencl-icd | opencl-icd" in depends
    assert "libpq5" in run("dpkg-deb", "--field", package, "Recommends")  # Loaded when needed.
    binaries = [usr / "bin" / "orrery", usr / "bin" / "orrery-server", *usr.glob("lib/*.so")]
    listing = run("objdump", "-p", *binaries)
    assert len(binaries) == 4 and not re.search("RUNPATH|RPATH", listing)
    needed = {f"*-linux-gnu/{name}" for name in re.findall(r"NEEDED +(\S+)", listing)}
    owners = {line.partition(":")[0] for line in run("dpkg", "-S", *needed).splitlines()}
    assert owners <= set(re.findall(r"[\w.+-]+", depends))
    # It exits with 1 if a package is missing here, or too old.
    run("dpkg-checkbuilddeps", "-I", "-d", depends, "/dev/null")


def test_its_unit_protos_and_completions_are_whole(usr, shell):
    unit = (usr / "lib/systemd/system/orrery.service").read_text()
    assert "\nExecStart=/usr/bin/orrery-server " in unit
    assert "HDF Group" in (usr / "share/doc/orrery/licenses/libhdf5-dev.txt").read_text()
    protos = usr / "share/orrery/proto"
    shell("protoc", f"-I{protos}", "-I/usr/include", "-o/dev/null", "orrery/v1/orrery.proto")
    for link in ("bash-completion/completions/orrery-server", "zsh/vendor-completions/_orrery"):
        script = (usr / "share" / link).resolve(strict=True).with_name("candidates.sh")
        assert "drain\t" in shell(script, "orrery", "devices", "")


def test_the_manuals_program_builds_with_find_package_and_runs(usr, shell, tmp_path):
    manual = (ROOT / "docs" / "cpp-client.md").read_text()
    project, program = (
        re.search(f"```{kind}\n(.*?)```", manual, re.S)[1] for kind in ("cmake", "cpp")
    )
    include = usr / "include" / "orrery"
    every = "".join(f'#include "{h.relative_to(include)}"\n' for h in include.rglob("*.h"))
    assert "grpc" not in run("grep", "-rh", "#include", include)
    (tmp_path / "plain.c").write_text(
        '#include "client/formats/c_api.h"\nint main() { orrery_free(orrery_new()); }'
    )
    (tmp_path / "CMakeLists.txt").write_text(
        f"{project}enable_language(C)\nadd_executable(plain plain.c)\n"
        "target_link_libraries(plain orrery::formats)"
    )
    (tmp_path / "simulate.cc").write_text(program + every)
    shell("cmake", "-B", "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={usr}")
    assert str(ROOT) not in (tmp_path / "build" / "build.ninja").read_text()
    shell("cmake", "--build", "build")
    shell(tmp_path / "build" / "plain")
    lines = shell(tmp_path / "build" / "simulate", "pair.txt").splitlines()
    assert (len(lines), lines[0]) == (11, "t = 0, x = 0")
    assert re.fullmatch(r"t = 1, x = 0\.3\d+", lines[-1])  # Nearly G m t^2 / 2 r^2.
