"""While the agent and the person do nothing, no thread of agentsup runs."""

import pytest

from harness import PUBLIC, wait_until
from harness.process import own_processes, wake_ups

QUIET_SECONDS = 5


def assert_comes_to_rest(*pids):
    """Work may be followed by a last batch for the log, or a notice that leaves the screen."""
    seen = []

    def at_rest():
        seen.append(wake_ups(pids, 0.3) or wake_ups(pids, QUIET_SECONDS))
        return not seen[-1]

    wait_until(at_rest, lambda: f"{QUIET_SECONDS} s without a wake-up; the last: {seen[-3:]}")


def test_the_count_sees_a_wake_up(box):
    screen = box.screen("while sleep 0.1; do echo tick; done")
    screen.wait_for("tick")
    wait_until(lambda: wake_ups(screen.pid, 0.3), "a wake-up")


def test_a_fresh_screen_rests(box):
    screen = box.screen("echo ready; cat")
    screen.wait_for("ready")
    assert "agentsup-init" in own_processes(screen.pid).values()
    assert_comes_to_rest(screen.pid)


@pytest.mark.parametrize("how", ["screen", "start"])
def test_a_run_rests_after_a_question_git_and_a_connection(box, serve, how):
    server = serve("example.test", PUBLIC)
    box.write("draft.txt", "not in git\n")
    run = getattr(box, how)(f"echo more >>README.md; rm draft.txt; curl -sS {server.url};"
                            " echo finished; cat")
    for kind in ("delete", "connect"):
        question = wait_until(lambda: [row for row in box.pending() if row["kind"] == kind], kind)
        box.approve(question[0])
    run.wait_for("finished")
    assert server.requests and not (box.project / "draft.txt").exists()
    assert "agentsup-git" in own_processes(run.pid).values()
    if how == "screen":
        run.type("typed")
        run.wait_for("typed")
    assert_comes_to_rest(run.pid)
