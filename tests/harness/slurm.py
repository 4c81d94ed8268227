"""A real Slurm of one node on loopback, which runs as the calling user."""

import contextlib
import getpass
import os
import re
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from harness.daemons import Daemons, free_port
from harness.server import eventually

PATH = f"{os.environ['PATH']}:/usr/sbin"
NODE = "node1"
ACTIVE = {"PENDING", "RUNNING", "SIGNALING", "COMPLETING"}

# The node claims more than it has, so that jobs can overlap. Its GPU is a name for /dev/zero.
CONFIG = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
GresTypes=gpu
NodeName={node} NodeHostname={host} NodeAddr=127.0.0.1 CPUs=8 Gres=gpu:1
PartitionName=all Nodes=ALL Default=YES
"""


def obstacle() -> str | None:
    """Why Slurm cannot be started here."""
    for program in ("munged", "slurmctld", "slurmd", "sbatch"):
        if not shutil.which(program, path=PATH):
            return f"{program} is missing"
    # Slurm listens on every address, or on that of the host's name.
    with contextlib.suppress(OSError):
        if socket.gethostbyname(socket.gethostname()).startswith("127."):
            return None
    return "the host's name is not a loopback address"


class Slurm(Daemons):
    def __init__(self) -> None:
        folder = Path(tempfile.mkdtemp(prefix="orrery-slurmd-", dir="/tmp"))  # Short, for sockets.
        super().__init__(folder, {"PATH": PATH, "SLURM_CONF": str(folder / "slurm.conf")})

    def __exit__(self, *_: object) -> None:
        try:
            if len(self._processes) == 3 and self._all_alive():
                self.run("scancel", "--partition=all")
                eventually(lambda: not self.run("squeue", "--noheader"))
        finally:
            super().__exit__()
            shutil.rmtree(self.folder)

    def _start(self) -> None:
        folder = self.folder
        folder.chmod(0o711)  # munged insists that its socket can be reached.
        (folder / "key").touch(0o600)
        (folder / "key").write_bytes(secrets.token_bytes(128))
        (folder / "gres.conf").write_text("Name=gpu File=/dev/zero\n")
        config = CONFIG.format(
            folder=folder,
            host=socket.gethostname().split(".")[0],
            node=NODE,
            user=getpass.getuser(),
            ports=[free_port(), free_port()],
        )
        (folder / "slurm.conf").write_text(config)
        files = {"socket": "munge", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
        self._spawn("munged", "-F", *(f"--{flag}={folder / name}" for flag, name in files.items()))
        eventually(lambda: (folder / "munge").exists() or not self._all_alive())
        self._spawn("slurmctld", "-D")
        self._spawn("slurmd", "-D", "-N", NODE)

        def idle() -> bool:
            time.sleep(0.1)
            if not self._all_alive():
                raise RuntimeError(f"Slurm did not start:\n{self.log()}")
            return self.run("sinfo", "--noheader", "--format=%T") == "idle"

        eventually(idle)

    def run(self, *command: str, env: Mapping[str, str] | None = None) -> str:
        return subprocess.check_output(
            command, text=True, cwd=self.folder, env=self.env | dict(env or {})
        ).strip()

    def submit(self, arguments: Sequence[str], env: Mapping[str, str]) -> str:
        return self.run("sbatch", "--parsable", *arguments, env=env)

    def show(self, job: str) -> dict[str, str]:
        return dict(re.findall(r"(\w+)=(\S*)", self.run("scontrol", "show", "job", job)))

    def output(self, job: str) -> str:
        path = self.folder / f"slurm-{job}.out"
        return path.read_text() if path.exists() else ""

    def wait(self, job: str) -> dict[str, str]:
        """The job, once it has ended."""

        def ended() -> dict[str, str] | None:
            time.sleep(0.1)
            fields = self.show(job)
            return None if fields["JobState"] in ACTIVE else fields

        return eventually(ended, 120)
