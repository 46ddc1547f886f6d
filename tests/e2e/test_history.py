"""Reviewing decisions: the filters of `log`, and the `history` browser."""

import re
import sqlite3
import time
from contextlib import closing

import pytest

from harness import wait_until


def history(box, *args, **terminal):
    return box.terminal([str(box.binary), "history", *args], **terminal)


def selected(terminal, text):
    return terminal.wait_for(re.compile(rf"^>.*{re.escape(text)}(?!\d)", re.M))


def change(box, statement, *values):
    with closing(sqlite3.connect(box.state / "agentsup.db")) as db, db:
        db.execute(statement, values)


def deny_notes(box, command="rm notes.txt"):
    run = box.start(command)
    box.deny(None, "--message", "Keep Thöse")
    run.wait()


def test_every_filter(box):
    box.run("rm README.md", "--rule", "allow delete README.md").ok()
    change(box, "UPDATE decisions SET time_ms = time_ms - 3 * 86400000")
    first = box.log()[0]["session"]
    deny_notes(box, "uname; rm notes.txt")

    def deletes(*options):
        return [row["target"].rsplit("/")[-1] for row in box.log(*options)
                if row["kind"] == "delete"]

    old, new = ["README.md"], ["notes.txt"]
    for options, expected in {
        "": new, "last": new, first: old, first[:8]: old, "--all": old + new,
        "--all --asked": new, "--all --verdict allow": old, "--all --verdict deny": new,
        "--all --verdict withdrawn": [], "--all --kind delete": old + new, "--kind write": [],
        "--all --grep readme": old, "--all --grep keep": new, "--all --grep %": [],
        "--since yesterday": new, "--since 90m": new, "--since 4d": old + new,
        "--since 2001-01-31": old + new, f"{first} --since today": [],
        "--since 1w --kind delete --verdict allow --grep rm": old,
    }.items():
        assert deletes(*options.split()) == expected, options
    assert "exec      uname" not in box.cli("log").ok().out
    assert "exec      uname" in box.cli("log", "--kind", "exec").ok().out
    assert list(box.asked()[0]) == """id session time kind target argv cwd verdict asked by rule
        scope remember message count waited_ms bytes_sent bytes_received duration_ms
        chain shell""".split()


def test_digests_change_no_search(box):
    deny_notes(box, "uname -s -r; rm notes.txt")
    box.run("seq $(seq 1000 4000) 2>/dev/null; true").ok()
    needles = ["NOTES.T", "thöse", "-s -r", "e", "rm", "", "2999 3000", "3000 2999", "nowhere"]
    before = [box.log("--all", "--grep", needle) for needle in needles]
    assert [bool(rows) for rows in before] == [True] * 7 + [False] * 2
    change(box, "UPDATE sessions SET ended_ms = 1")
    assert [box.log("--all", "--grep", needle) for needle in needles] == before
    with closing(sqlite3.connect(box.state / "agentsup.db")) as db:
        assert db.execute("SELECT count(*) FROM digests").fetchone() == (2,)


def test_a_connection_shows_its_traffic(box, serve):
    server = serve()
    box.run(["curl", "-sS", server.url], "--allow-host", server.target).ok()
    assert re.search(r"\d+ B sent, \d+ B received in \d+m?s", box.cli("log").ok().out)
    change(box, "UPDATE decisions SET sent = 999, received = 999999, duration_ms = 61000")
    assert "999 B sent, 1.0 MB received in 1m" in box.cli("log").ok().out


def test_follow_finds_a_message_that_came_later_and_ends_with_its_session(box):
    run = box.start("rm README.md; rm notes.txt")
    box.deny(None, "--message", "mine: first")
    wait_until(lambda: any("notes" in row["target"] for row in box.pending()), lambda: "a question")
    follower = box.spawn([str(box.binary), "log", "last", "--follow", "--grep", "mine:"])
    follower.wait_for("mine: first")
    box.deny(None, "--message", "mine: second")
    run.wait()
    assert re.findall(r"mine: (\w+)", follower.wait().ok().out) == ["first", "second"]


def test_history_needs_a_terminal_and_a_real_session(box):
    result = box.cli("history")
    assert (result.status, result.out) == (2, "") and "needs a terminal" in result.err
    terminal = history(box, "ffff")
    assert terminal.wait() == 1
    terminal.wait_for("no session 'ffff'")


def test_an_empty_history_takes_every_key_and_restores_the_terminal(box):
    terminal = box.terminal('before=$(stty -g); agentsup history && test "$before" = "$(stty -g)"')
    terminal.wait_for("Nothing has run yet")
    terminal.keys("Enter", *"ifcrjkgGb", "Space", "?")
    terminal.wait_for("Ctrl-C")
    terminal.keys("q", "q")
    assert terminal.wait() == 0
    assert terminal.query("#{alternate_on} #{cursor_flag}") == "0 1"


def test_search_and_details(box):
    deny_notes(box, "uname; rm notes.txt")
    box.run(["true"]).ok()
    terminal = history(box)
    selected(terminal, "project: true")
    terminal.type("/thöé\x7fse\r")
    assert "project: true" not in selected(terminal, "1 asked   1 denied")
    terminal.keys("Enter")
    selected(terminal, "delete    notes.txt")
    terminal.keys("i")
    screen = terminal.wait_for("Keep Thöse")
    assert "deny (person)" in screen and f"{box.project}/notes.txt" in screen
    terminal.type("q/nowhere\r")
    terminal.wait_for("Nothing matches")
    terminal.type("/\r")
    assert not re.search("exec +uname", selected(terminal, "delete    notes.txt"))
    terminal.keys("c")
    terminal.wait_for(re.compile("exec +uname"))


def test_long_lists_are_paged_without_gaps(box):
    box.run(["true"]).ok()
    numbers = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 500) "
    change(box, numbers + "INSERT INTO sessions SELECT i + 1, printf('%010x', i), '/p', '/p' || i,"
           " '/', NULL, 1, 2, 0 FROM n")
    change(box, numbers + "INSERT INTO decisions (session, time_ms, kind, asked, flagged, count,"
           " verdict, target) SELECT 501, 1, 'delete', 0, 1, 1, 'allow', 'p' || i FROM n")
    terminal = history(box, size=(40, 10))
    for _ in ("sessions", "decisions"):
        selected(terminal, "p500")
        terminal.type("j" * 70 + " " * 10)
        shown = [int(n) for n in re.findall(r" p(\d+)", selected(terminal, "p350"))]
        assert shown[-8:] == list(range(357, 349, -1))
        terminal.type("b" * 10 + "k" * 5)
        selected(terminal, "p435")
        terminal.keys("End")
        terminal.wait_for(re.compile(r" p1:? *$", re.M))
        terminal.keys("Home")
        selected(terminal, "p500")
        terminal.keys("Enter")
        terminal.wait_for("Decisions")
    terminal.resize(100, 50)
    terminal.wait_for("p460")


def test_a_running_session_hears_that_a_rule_is_forgotten(box):
    run = box.start("uname; uname; echo ready; read go; uname", "--rule", "ask exec uname")
    box.approve(None, "--remember", "project")
    run.wait_for("ready")
    wait_until(lambda: any(row["by"] == "remembered" for row in box.log()), lambda: "the row")
    terminal = history(box, "last")
    screen = selected(terminal, "remembered")
    assert re.search(r"(?m)^>\*", screen) and re.search(r"(?m)^ \*.*person", screen)
    terminal.keys("f")
    terminal.wait_for("allow exec")
    terminal.keys("n")
    selected(terminal, "remembered")
    assert len(box.json("rules")) == 1
    terminal.keys("f", "y")
    assert not re.search(r"(?m)^.\*", terminal.wait_for("Forgotten"))
    assert box.json("rules") == []
    run.send("\n")
    assert box.deny()["kind"] == "exec"
    run.wait()
    terminal.keys("r")
    terminal.wait_for(re.compile("deny +person"))


@pytest.mark.parametrize("env, coloured", [({}, True), ({"NO_COLOR": "1"}, False)])
def test_names_are_inert_and_colour_is_optional(box, env, coloured):
    name = "a\x1b[2J\u202eb\nc"
    box.write(name, "mine")
    assert box.run(["rm", name]).status == 1
    terminal = history(box, "last", env=env)
    selected(terminal, r"a\x1b[2J\u202eb\nc")
    terminal.keys("c", "G")
    selected(terminal, "exec")
    assert bool(re.search(r"\x1b\[(\d+;)*3[0-8][;m]", terminal.capture(colours=True))) == coloured
    terminal.keys("g", "i")
    terminal.wait_for(re.compile(r"Target .*a\\x1b\[2J\\u202eb\\nc"))


def test_enter_shows_the_screen_at_the_question(box):
    session = box.screen(r"echo $((6 * 7)) before; rm notes.txt; printf '\033[2J\033[Hlater'")
    session.wait_for("42 before")
    session.wait_for("Approval needed")
    box.deny()
    session.wait()
    terminal = history(box, "last")
    selected(terminal, "notes.txt")
    terminal.keys("Enter")
    terminal.wait_for("42 before")
    terminal.keys("q")
    selected(terminal, "notes.txt")


def test_enter_says_why_there_is_no_screen(box):
    deny_notes(box)
    terminal = history(box, "last")
    selected(terminal, "notes.txt")
    terminal.keys("Enter")
    selected(terminal, "notes.txt")
    terminal.wait_for("record")


def test_since_as_people_type_it(box):
    box.run("rm README.md", "--rule", "allow delete README.md").ok()
    change(box, "UPDATE decisions SET time_ms = time_ms - 80 * 60000")

    def clock(minutes_ago):
        return time.strftime("%H:%M", time.gmtime(time.time() - 60 * minutes_ago))

    for text, is_listed in {
        "1h30m": True, "1h 10m": False, "10 min": False, "2 Hours ago": True, "Yesterday": True,
        clock(90): True, clock(60): False, clock(-5): True, "yesterday 00:01": True,
    }.items():
        rows = box.json("log", "--kind", "delete", "--since", text, env={"TZ": "UTC"})
        assert bool(rows) == is_listed, text
    for text in ("", "1", "1M", "1h30", "ago", "25:00", "todayish", "10 parsecs"):
        assert box.cli("log", "--since", text).status == 2, text
