"""A runaway loop meets a cap, and runs at the same time cannot undo each other's gates."""

from pathlib import Path

import pytest

FORKER = """if True:
    import os, signal
    count = 0
    try:
        while count < 1000:
            if os.fork() == 0:
                signal.pause()
            count += 1
    except BlockingIOError:
        pass
    print(count)
"""


def test_processes_are_capped_and_the_hosts_limit_is_untouched(box):
    pid_max = Path("/proc/sys/kernel/pid_max")
    before = pid_max.read_text()
    result = box.run(["python3", "-c", FORKER], "--rule", "limit processes 50")
    assert 40 < int(result.ok().out) <= 350
    assert pid_max.read_text() == before


@pytest.mark.parametrize("folder", ["/tmp", "/var/tmp", "/dev/shm"])
def test_temp_space_is_capped(box, folder):
    result = box.run(f"cd {folder}; head -c 1M /dev/zero >a && echo fits; head -c 2M /dev/zero >b;"
                     " rm a b; seq 1000 | xargs touch", "--rule", "limit temp 2MiB")
    assert result.out == "fits\n"
    assert "head: error writing" in result.err and "touch: cannot touch '999'" in result.err


def test_there_are_caps_by_default(box):
    memory = int(Path("/proc/meminfo").read_text().split()[1])
    processes, temp = box.run("ulimit -p; df -k --output=size /tmp | tail -1").ok().out.split()
    assert int(processes) <= 4096 and int(temp) <= memory // 4 + 4


@pytest.mark.parametrize("line, said", [
    ("limit temp 5", "from 1M"), ("limit temp 1.5G", "bad amount"), ("limit temp", "too few"),
    ("limit processes -1", "from 16"), ("limit proceses 100", "processes"),
])
def test_a_bad_limit_is_refused(box, line, said):
    result = box.run("true", "--rule", line)
    assert result.status == 125 and said in result.err


def test_a_home_is_shared_at_the_same_time_only_with_the_same_trees(box):
    other = box.write(box.home / "other/file").parent
    first = box.start("echo mine >~/mark; echo ready; cat")
    first.wait_for("ready")
    assert box.run("cat ~/mark").out == "mine\n"
    assert box.run("cat ~/mark", "--rw", other).status == 1
    first.wait().ok()
    assert box.run("cat ~/mark", "--rw", other).out == "mine\n"
