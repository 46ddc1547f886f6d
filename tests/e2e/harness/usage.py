"""What a run's own processes use, read from /proc."""

import re
import time
from contextlib import suppress
from pathlib import Path


def own_processes(pid: int) -> dict[int, str]:
    """The names of agentsup's processes from `pid` down. The agent's are left out."""
    found = {}
    with suppress(FileNotFoundError, ProcessLookupError):
        name = Path(f"/proc/{pid}/comm").read_text().strip()
        if name.startswith("agentsup"):
            found[pid] = name
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                found |= own_processes(int(child))
    return found


def _switches(pid: int) -> dict[str, int]:
    counts = {}
    for process, name in own_processes(pid).items():
        with suppress(FileNotFoundError, ProcessLookupError):
            for thread in Path(f"/proc/{process}/task").iterdir():
                numbers = re.findall(r"ctxt_switches:\s*(\d+)", (thread / "status").read_text())
                counts[f"{name}, thread {thread.name}"] = sum(map(int, numbers))
    assert counts, f"no agentsup at {pid}"
    return counts


def wake_ups(pid: int, seconds: float) -> dict[str, int]:
    """The context switches of each thread that has any in the next `seconds`, or ends."""
    before = _switches(pid)
    time.sleep(seconds)
    after = _switches(pid)
    return {thread: after[thread] - before.get(thread, 0) if thread in after else 1
            for thread in before | after if before.get(thread) != after.get(thread)}


def resident(pid: int) -> int:
    """In bytes. A page that several of the processes share counts for each."""
    return sum(int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[1])
               for process in own_processes(pid)) * 1024
