"""agentsup itself is stopped or killed while it has the store to itself."""

import os
import shutil
import signal
from pathlib import Path

import pytest

from faulty import check_integrity, files_in
from harness import wait_until


@pytest.mark.parametrize("created", [True, False])
def test_a_run_that_is_stopped_in_a_write_is_named(box, injector, created):
    if created:
        box.run(["true"]).ok()
    fault = injector.fault(box, "stop", 1, box.state / "agentsup.db-wal")
    stopped = box.start(["true"], env=fault.env)
    wait_until(lambda: ") T " in Path(f"/proc/{stopped.pid}/stat").read_text())
    refused = box.run("touch ran")
    assert refused.status == 125 and not (box.project / "ran").exists()
    assert f"locked by process {stopped.pid} (agentsup), which is stopped" in refused.err
    os.kill(stopped.pid, signal.SIGCONT)
    stopped.wait().ok()
    box.run("touch ran").ok()
    check_integrity(box)


@pytest.mark.parametrize("way", ["kill", "error"])
def test_keeping_a_damaged_database_aside_survives_any_interruption(box, injector, way):
    box.run(["true"]).ok()
    good, wal = files_in(box)
    damaged = b"damaged" + good[7:]

    def attempt(fault):
        shutil.rmtree(box.state)
        box.write(box.state / "agentsup.db", damaged)
        box.write(box.state / "agentsup.db-wal", wal)
        box.run(["true"], env=fault.env)
        box.cli("sessions")
        box.run(["true"]).ok()
        [kept] = box.state.glob("agentsup.db.corrupt-*[0-9]")
        assert files_in(box, kept.name) == [damaged, wal]

    paths = [box.state / name for name in ("agentsup.db.corrupt", "agentsup.db-damaged")]
    assert injector.sweep(box, way, paths, attempt) >= 5
