"""What a running process holds and uses, from /proc."""

import os
import re
import time
from contextlib import suppress
from pathlib import Path


def _status(pid: int, field: str) -> int:
    return int(re.search(rf"^{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text(), re.M)[1])


def command(pid: int) -> list[str]:
    """Its words, or none once it has ended."""
    try:
        return Path(f"/proc/{pid}/cmdline").read_text().split("\0")[:-1]
    except (FileNotFoundError, ProcessLookupError):
        return []


def is_sanitized(pid: int) -> bool:
    """A sanitizer holds freed memory back, so its figures say nothing about the program's."""
    return bool(re.search(r"/lib[at]san\.so", Path(f"/proc/{pid}/maps").read_text()))


def heap_kib(pid: int) -> int:
    """Resident memory that is not a file's."""
    return _status(pid, "RssAnon")


def peak_kib(pid: int) -> int:
    return _status(pid, "VmHWM")


def descriptors(pid: int) -> list[int]:
    return sorted(int(number) for number in os.listdir(f"/proc/{pid}/fd"))


def open_files(pid: int) -> list[str]:
    names = []
    for number in descriptors(pid):
        with suppress(FileNotFoundError):
            names.append(os.readlink(f"/proc/{pid}/fd/{number}"))
    return names


def is_idle(pid: int) -> bool:
    """Whether all its threads are asleep, five looks in a row. A busy loop never is."""
    def asleep(task: Path) -> bool:
        with suppress(FileNotFoundError, ProcessLookupError):
            return (task / "stat").read_text().rpartition(")")[2].split()[0] == "S"
        return True

    return all(asleep(task) for _ in range(5) for task in Path(f"/proc/{pid}/task").iterdir())


def descendants(pid: int) -> list[int]:
    found = []
    with suppress(FileNotFoundError, ProcessLookupError):
        for task in Path(f"/proc/{pid}/task").iterdir():
            for child in map(int, (task / "children").read_text().split()):
                found += [child, *descendants(child)]
    return found


def is_running(pid: int) -> bool:
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] not in "ZX"
    except (FileNotFoundError, ProcessLookupError):
        return False


def own_processes(pid: int) -> dict[int, str]:
    """The names of agentsup's processes from `pid` down. The agent's are left out."""
    found = {}
    for process in (pid, *descendants(pid)):
        with suppress(FileNotFoundError, ProcessLookupError):
            found[process] = Path(f"/proc/{process}/comm").read_text().strip()
    return {process: comm for process, comm in found.items() if comm.startswith("agentsup")}


def _switches(pid: int) -> dict[str, int]:
    counts = {}
    for process, comm in own_processes(pid).items():
        with suppress(FileNotFoundError, ProcessLookupError):
            for thread in Path(f"/proc/{process}/task").iterdir():
                numbers = re.findall(r"ctxt_switches:\s*(\d+)", (thread / "status").read_text())
                counts[f"{comm}, thread {thread.name}"] = sum(map(int, numbers))
    assert counts, f"no agentsup at {pid}"
    return counts


def wake_ups(pids: int | tuple[int, ...], seconds: float) -> dict[str, int]:
    """The context switches of each thread that has any in the next `seconds`, or ends."""
    def switches() -> dict[str, int]:
        return {thread: count for pid in (pids if isinstance(pids, tuple) else (pids,))
                for thread, count in _switches(pid).items()}

    before = switches()
    time.sleep(seconds)
    after = switches()
    return {thread: after[thread] - before.get(thread, 0) if thread in after else 1
            for thread in before | after if before.get(thread) != after.get(thread)}


def resident(pid: int) -> int:
    """In bytes. A page that several of the processes share counts for each."""
    return sum(_status(process, "VmRSS") for process in own_processes(pid)) * 1024
