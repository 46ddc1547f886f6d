"""The harness keeps the tests away from the machine, and notices what it must."""

import os
import pwd
import socket

import pytest

from harness import Box


def test_the_only_interface_is_loopback(stage):
    with open("/proc/net/route") as routes:
        assert {line.split()[0] for line in routes} <= {"Iface", "lo"}
    assert pwd.getpwuid(os.getuid())


def test_a_server_is_known_by_name(box, serve):
    server = serve("one.example.com")
    assert socket.gethostbyname("one.example.com") == server.address
    assert box.host(["curl", "-sS", server.url]).ok().out == "hello\n"
    assert server.requests == [("GET", "/", b"")]


def test_a_snapshot_sees_content_and_modes(each_box):
    before = each_box.snapshot()
    each_box.write("notes.txt", "my notes\n", 0o600)
    assert each_box.snapshot() != before
    each_box.write("notes.txt", "my notes\n", 0o644)
    assert each_box.snapshot() == before


def test_the_terminal_takes_keys_and_a_new_size(box):
    terminal = box.terminal("read a; stty size; read b; echo got $a $b; exit 3")
    terminal.resize(60, 20)
    terminal.type("one\r")
    terminal.wait_for("20 60")
    terminal.paste("two\n")
    terminal.wait_for("got one two")
    assert terminal.wait() == 3


def test_a_sanitizer_report_fails_the_test(stage):
    box = Box(stage)
    box.host("echo '==1==ERROR: AddressSanitizer: heap-use-after-free' >&2")
    with pytest.raises(AssertionError, match="heap-use-after-free"):
        box.close()


def test_a_command_that_hangs_fails_the_test(box):
    with pytest.raises(AssertionError, match="still running"):
        box.spawn(["sleep", "600"]).wait(0.01)
