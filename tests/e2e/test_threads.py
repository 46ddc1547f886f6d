"""Every thread of a run at work at once. `make check-threads` runs this under ThreadSanitizer."""

import os
import signal

import pytest

from harness import wait_until

# The main thread, gate, writer, relay, recorder, stderr's pump, and the gate's four workers.
THREADS = 10

BUSY = """
round() {
    curl -s "$URL" | head -c 100; seq 200; echo >&2
    mkdir -p own/a; echo x >own/a/f; mv own own2; rm -r own2
    echo more >>big$1; mv tree1 tree3; mv tree3 tree1
}
(i=0; until [ -e stop ]; do round $((i % 10)); i=$((i + 1)); echo $i >rounds; done) &
rm -r tree2 &
git reset --hard 2>/dev/null &
curl -s "$OTHER" >/dev/null &
rm notes.txt &
wait; echo finished; read end
"""


@pytest.mark.parametrize("ending", ["exit", "terminate"])
def test_every_thread_at_once(box, serve, ending):
    listed, other = serve(body=b"x" * 200_000), serve("other.example.com")
    for number in range(200):
        box.write(f"tree{number % 2 + 1}/{number % 7}/{number}", "mine")
    box.commit()
    for number in range(10):
        box.write(f"big{number}", bytes(1 << 20))
    box.write("README.md", "unsaved")
    argv = box.argv(BUSY, "--allow-host", listed.target, "--rule", "allow overwrite rounds",
                    "--env", f"URL={listed.url}", "--env", f"OTHER={other.url}")
    screen = box.terminal(["sh", "-c", 'exec "$@" 2>"$0"', box.root / "stderr", *argv])

    questions = {row["argv"][-1]: row for row in box.questions(4)}
    screen.wait_for(" of 4,")
    rounds = box.project / "rounds"
    wait_until(lambda: rounds.exists() and int(rounds.read_text() or 0) >= 3, "three rounds")
    assert len(os.listdir(f"/proc/{screen.pid}/task")) >= THREADS
    screen.resize(90, 25)
    screen.command("h")
    box.approve(questions[other.url], "--remember", "project")
    box.approve(questions["tree2"], "--remember", "session")
    wait_until(lambda: other.requests and not (box.project / "tree2").exists(), "both to go on")
    screen.keys("q")
    if ending == "terminate":
        os.kill(screen.pid, signal.SIGTERM)
        assert screen.wait() == 128 + signal.SIGTERM
    else:
        box.deny(questions["--hard"])
        box.deny(questions["notes.txt"])
        box.write("stop")
        screen.wait_for("finished")
        screen.keys("Enter")
        assert screen.wait() == 0

    last = "withdrawn" if ending == "terminate" else "deny"
    assert sorted(row["verdict"] for row in box.asked()) == ["allow", "allow", last, last]
    assert (box.project / "README.md").read_text() == "unsaved"
    assert (box.project / "notes.txt").exists()
