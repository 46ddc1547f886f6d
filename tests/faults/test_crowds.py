"""Two hundred runs killed at random moments, and eight at a time on one store."""

import shutil

from faulty import crowds, sweeps

SEED = None  # set it to the one that a failure printed


def test_two_hundred_kills(box):
    reached = crowds.kill_rounds(box, 200, SEED)
    assert len(set(reached)) > 2, "the kills did not spread over the run"


def test_eight_runs_share_a_store(box):
    crowds.eight_at_once(box, 10)


def test_eight_runs_race_to_create_migrate_and_replace_it(box):
    for _ in range(5):
        crowds.eight_at_once(box, 1)
        shutil.rmtree(box.state)

        box.run(["true"]).ok()
        sweeps.make_first_schema(box)
        crowds.eight_at_once(box, 1)
        assert len(box.json("sessions")) == 1 + 2 * 8

        (box.state / "agentsup.db").write_bytes(b"damaged" * 1000)
        runs = [box.start(["true"]) for _ in range(8)]
        assert sum("kept as" in run.wait().ok().err for run in runs) == 1
        assert len(box.json("sessions")) == 8
        shutil.rmtree(box.state)
