"""What must hold whichever write fails. Each takes every `step`th, and returns how many it took."""

import re
import shutil
import signal

from harness import wait_until

from .disk import check_integrity, database, files_in

FREE = ("--rule", "scratch **")
CAUSE = re.compile("disk is full|No space left|Input/output error")

# One of each kind of entry in the journal. `large` is kept by a link and `long` on a worker.
CHANGES = """
    rm small large link; echo agent >emptied; echo agent >>long; echo agent >>twin
    echo agent >temporary && mv temporary saved; mv moved elsewhere; chmod 700 mode
    rm -r folder; mkdir new; echo agent >new/file; ln -s mode new/link
"""
NAMES = "small large emptied long linked saved moved mode folder/inner".split()


def start_afresh(box):
    shutil.rmtree(box.state, ignore_errors=True)
    shutil.rmtree(box.project)
    for name in NAMES:
        box.write(name, f"my {name}\n" * (40000 if name in ("large", "long") else 1))
    (box.project / "twin").hardlink_to(box.project / "linked")
    (box.project / "link").symlink_to("small")
    return box.snapshot()


def differences(a, b):
    return sorted(name for name in a | b if a.get(name) != b.get(name))


def next_question(run, seen=0):
    """The id of the run's question after the first `seen`, or None if it ends first."""
    def look():
        ended = run.process.poll() is not None
        ids = re.findall(r"agentsup approve (\d+)", run.err)[seen:]
        return ids or (ended and [None])

    return wait_until(look, lambda: f"a question or the end:\n{run.err}")[0]


def database_in_a_run(box, injector, way, step=1):
    """From its creation, through an answer that is remembered, to the end of the session."""
    def attempt(fault):
        before = start_afresh(box)
        run = box.start(["rm", "small"], env=fault.env)
        question = next_question(run)
        answer = question and box.cli("approve", question, "--remember", "project")
        result = run.wait()
        check_integrity(box)

        rows = box.log("--all", "--asked")
        deleted = not (box.project / "small").exists()
        assert deleted == (result.status == 0) == bool(answer and answer.status == 0)
        if deleted:
            assert [(row["verdict"], row["by"]) for row in rows] == [("allow", "person")]
            assert len(box.json("rules")) == 1
            box.cli("undo", "--yes").ok()
        else:
            assert result.status in (1, 125) and CAUSE.search(result.err), result.err
            # A write that was not confirmed may still have reached the disk.
            assert "sync" in fault.struck or not any(row["verdict"] == "allow" for row in rows)
        assert box.snapshot() == before
        box.run(["true"]).ok()

    return injector.sweep(box, way, [box.state / "agentsup.db", box.state / "running"], attempt,
                          step)


def database_in_a_migration(box, injector, way, step=1):
    run = box.start("rm notes.txt")
    box.approve(None, "--remember", "project")
    run.wait().ok()
    before = box.log("--all", "--asked"), box.json("rules")
    make_first_schema(box)
    [old, _] = files_in(box)

    def attempt(fault):
        shutil.rmtree(box.state)
        box.write(box.state / "agentsup.db", old)
        result = box.run(["true"], env=fault.env)
        assert result.status == 0 or way == "kill" or CAUSE.search(result.err), result.err
        check_integrity(box)
        assert (box.log("--all", "--asked"), box.json("rules")) == before

    return injector.sweep(box, way, [box.state / "agentsup.db"], attempt, step)


def make_first_schema(box):
    with database(box) as db:
        db.executescript("DROP TABLE trusted; DROP TABLE digests; PRAGMA user_version = 1;")
        for name in "sent", "received", "duration_ms":
            db.execute(f"ALTER TABLE decisions DROP COLUMN {name}")


def copies_in_a_run(box, injector, way, step=1):
    """Nobody can be asked, so what could not be undone is denied."""
    def attempt(fault):
        before = start_afresh(box)
        result = box.run(CHANGES, *FREE, env=fault.env)
        check_integrity(box)
        undone = box.cli("undo", "--yes")
        assert "damaged" not in undone.err
        now = box.snapshot()
        if "some changes cannot be undone" not in result.err:
            assert differences(now, before) == [], result.err + undone.out
        for name in NAMES:
            assert any(content.startswith(before[name][1]) for _, content in now.values()), name

    return injector.sweep(box, way, [box.state / "sessions"], attempt, step)


def undo_itself(box, injector, way, step=1):
    """In the store and in the project. A second undo finishes it, and a third takes it back."""
    def attempt(fault):
        before = start_afresh(box)
        box.run(CHANGES, *FREE).ok()
        after = box.snapshot()
        first = box.cli("undo", "--yes", env=fault.env)
        check_integrity(box)
        if first.status != 0:
            assert first.status == -signal.SIGKILL or CAUSE.search(first.err), first.err
            assert "Done" not in first.out or way == "kill"
            if "nothing was changed" in first.err:
                assert box.snapshot() == after
        if first.status != 0 and (box.snapshot() != before or way != "kill"
                                  or list(box.state.glob("sessions/*/undo/plan"))):
            box.cli("undo", "--yes").ok()
        assert differences(box.snapshot(), before) == []
        box.cli("undo", "--yes", box.json("sessions")[-1]["id"]).ok()
        assert differences(box.snapshot(), after) == []

    return injector.sweep(box, way, [box.state, box.project], attempt, step)
