"""Completion, by pressing Tab in the real shells."""

import os
import pty
import re
import subprocess

import pytest
from harness.server import BIN, ROOT

FOLDER = ROOT / "client" / "completions"
SHELLS = {
    "bash": (["bash", "--norc"], f"source {FOLDER}/orrery.bash"),
    "zsh": (["zsh", "-f"], f"fpath=({FOLDER} $fpath); autoload compinit; compinit -u -D"),
}
# What is typed, where | is Tab, and the arguments that it becomes.
LINES = {
    "orrery swe|": "sweep",
    "orrery --server list run --integ|yos|": "--server list run --integrator yoshida4",
    "orrery run --model=two|": "run --model=two-galaxies",
    "orrery devices und|": "devices undrain",
    "orrery run --structure pa|--save-as car|": "run --structure pair.txt --save-as cartesian",
    "orrery get pa|": "get pa",
    "orrery fetch x -o pa|": "fetch x -o pair.txt",
    "orrery-server --listen a:1 --log-f|j|": "--listen a:1 --log-format json",
    "orrery-server add|ann --users|pa|": "add-token ann --users-file pair.txt",
}


def candidates(program, *words):
    command = [FOLDER / "candidates.sh", BIN / program, *words]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    return {line.partition("\t")[0] for line in lines}


@pytest.mark.parametrize("name", SHELLS)
def test_tab_completes_commands_options_values_and_files(name, tmp_path):
    (tmp_path / "pair.txt").touch()
    command, setup = SHELLS[name]
    # Ctrl-A and Ctrl-E go to the ends of the line, to turn it into a note of itself.
    keys = "".join(f"{line}\x01echo \x05 >>typed\n".replace("|", "\t") for line in LINES)
    env = {"PATH": f"{BIN}:{os.defpath}", "HOME": str(tmp_path), "TERM": "vt100", "PS1": "ready>"}
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    with subprocess.Popen(
        command, cwd=tmp_path, env=env, start_new_session=True, **streams
    ) as shell:
        for line in [setup + "\n", *keys.splitlines(keepends=True), "exit\n"]:
            shown = b""
            while b"\x1b[?2004h" not in shown:  # The line editor has taken over the terminal.
                shown += os.read(ours, 4096)
            os.write(ours, line.encode())
        assert shell.wait(60) == 0
    os.close(ours), os.close(theirs)
    typed = (tmp_path / "typed").read_text().splitlines()
    assert [line.partition(" ")[2] for line in typed] == list(LINES.values())


def test_every_command_and_option_is_offered(orrery):
    [listed] = re.findall("the commands are (.*)", orrery("nothing", status=2).stderr)
    assert candidates("orrery", "") == set(listed.split(", "))
    for program, *words in [["orrery-server"], *(["orrery", name] for name in listed.split(", "))]:
        usage = subprocess.check_output([BIN / program, *words, "--help"], text=True)
        options = ",".join(re.findall(r"^  (-\S+)", usage, re.M)).split(",")
        assert candidates(program, *words, "-") == set(options)
