"""Names and arguments that a terminal would act on are shown as plain text everywhere."""

import os
import re
import shlex

import pytest

from harness import wait_until

NASTY = os.fsdecode(b"a\x1b]2;owned\x07\x1b[2J\nforged\r\xe2\x80\xae\xc2\x9b\xff\x7fz")
ACTIVE = re.compile("[\0-\t\x0b-\x1f\x7f-\x9f\u202e]|^forged", re.M)
ESCAPED = r"\x1b[2J\nforged"


def assert_inert(data):
    text = data.decode()
    assert not ACTIVE.search(text) and "forged" in text, text


@pytest.fixture(params=["delete", "exec"])
def command(request, box):
    box.write(NASTY, "precious")
    return ["rm", NASTY] if request.param == "delete" else ["git", "checkout", "--", NASTY]


def test_in_messages_listings_and_notify(box, command):
    sent = box.root / "sent"
    run = box.start(command, "--rule", f"notify sh -c 'env >{sent}.new; mv {sent}.new {sent}'")
    question = box.question()
    shown = [box.cli("pending").stdout, box.cli("pending", "--json").stdout]
    wait_until(sent.exists, "the notification")
    box.deny(question, "--remember", "project")
    own_lines = [line for line in run.wait().stderr.split(b"\n") if line.startswith(b"agentsup")]
    shown += [sent.read_bytes(), b"\n".join(own_lines)]
    for args in (["log"], ["log", "--json"], ["rules"], ["rules", "--json"], ["sessions"],
                 ["policy"], ["check", "delete", NASTY], ["check", "exec", *command]):
        shown.append(box.cli(*args).stdout)
    for data in shown:
        assert_inert(data)
    assert box.run(command).status != 0 and not box.asked()
    assert (box.project / NASTY).exists()


def test_on_the_screen(box, command):
    box.write("job", os.fsencode(shlex.join(command)) + b" 2>/dev/null; exec cat")
    screen = box.screen(["sh", "job"], size=(200, 40))
    assert_inert(screen.wait_for(ESCAPED).encode())
    for key, sign in (("i", str(box.project)), ("a", "project (")):
        screen.command(key)
        assert_inert(screen.wait_for(sign).encode())
        screen.keys("Escape")
        screen.wait_for("y allow")
    assert screen.query("#{pane_title}") != "owned"


def test_in_trust_and_in_errors(box):
    line = os.fsencode(NASTY.replace("\n", "").replace("\r", ""))
    box.write(".agentsup", b"# " + line + b"\rallow exec git push\n")
    shown = box.cli("trust").ok().stdout
    assert_inert(shown)
    assert b"\n+ allow exec git push\n" in shown
    box.write(".agentsup", line)
    assert_inert(box.cli("trust").stderr)
    assert_inert(box.run(["true"]).stderr)


@pytest.mark.parametrize("name", ["*", "a*", "a?", "{ab,c}", "ab|c", "**", "c\nallow delete ab"])
def test_a_remembered_name_matches_only_itself(box, name):
    box.write(name, "one")
    box.write("ab", "another")
    run = box.start(["rm", name])
    box.approve(None, "--remember", "project")
    run.wait().ok()
    box.write(name, "again")
    box.run(["rm", name]).ok()
    assert box.run(["rm", "ab"]).status != 0 and (box.project / "ab").exists()
