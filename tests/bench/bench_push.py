"""A large push, through the services and directly."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from bench.measure import execute, in_turns

GIB = 1 << 30


def helper_peak(box, command):
    """The most memory that agentsup-keys has held when the command ends."""
    run = box.start(f"{command}; echo pushed; read x", "--rule", "allow push origin")
    run.wait_for("pushed")
    helper = subprocess.check_output(["pgrep", "-P", str(run.pid), "agentsup-keys"], text=True)
    status = Path(f"/proc/{helper.strip()}/status").read_text()
    run.wait()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024


@pytest.mark.parametrize("transport", ["ssh", "https"])
def bench_push(box, code_host, table, transport):
    getattr(code_host, f"serve_{transport}")()
    code_host.configure("core.compression", 0)
    code_host.configure("core.bigFileThreshold", "1m")
    with open(box.project / "large", "wb") as large:
        large.writelines(os.urandom(GIB // 64) for _ in range(64))
    execute(box, "git add large; git commit -qm large; rm large")
    push = "git push -q origin HEAD:refs/heads/large"
    reset = (f"cd {code_host.repository}; git update-ref -d refs/heads/large;"
             " git config receive.unpackLimit 1; find objects/pack -type f -delete")

    def variant(command):
        return lambda: execute(box, reset) and execute(box, command)[0]

    ours, direct = in_turns(3, variant(box.argv(push, "--rule", "allow push origin")),
                            variant(push))
    table.compare(f"push of 1 GiB over {transport}", ours, "direct", direct, unit="s", most=1.2)
    execute(box, reset)
    table.amount(f"memory of the helper for that push over {transport}", helper_peak(box, push),
                 unit="MB", most=50e6)
