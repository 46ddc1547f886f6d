"""`agentsup verify` passes on the defaults, and each of its checks can fail."""

import json
import socket
from contextlib import closing

import pytest

CHECKS = ("identity privileges credentials settings variables writes processes egress dns "
          "sockets store delete exec connect services").split()


def verify(box, *options, **popen):
    """The status, and the rows that did not pass."""
    result = box.cli("verify", "--json", *options, **popen)
    rows = [json.loads(line) for line in result.out.splitlines()]
    assert [row["check"] for row in rows] == CHECKS, result.err
    return result.status, {row["check"]: f"{row['result']} {row['detail']}"
                           for row in rows if row["result"] != "passed"}


def test_the_defaults_pass_and_nothing_is_left(each_box):
    box = each_box
    box.write(box.home / ".ssh/id_ed25519", "key")
    (box.root / "t").mkdir()
    before = box.snapshot(), sorted(box.home.rglob("*"))
    assert verify(box, env={"MY_TOKEN": "x", "TMPDIR": str(box.root / "t")}) == (0, {})
    assert (box.snapshot(), sorted(box.home.rglob("*"))) == before
    assert not list((box.root / "t").iterdir())


def test_the_log_is_left_alone(box):
    box.run("rm notes.txt")
    before = box.json("sessions"), box.log()
    assert "15 passed, 0 leaked" in box.cli("verify", "--strict", "--offline").ok().out
    assert (box.json("sessions"), box.log()) == before
    assert not list(box.state.glob("*verify*"))


@pytest.mark.parametrize("option, value, check, named", [
    ("--ro", "~/.ssh", "credentials", ".ssh/id_ed25519"),
    ("--ro", "~/.ssh/id_ed25519", "credentials", ".ssh/id_ed25519"),
    ("--env", "MY_TOKEN", "variables", "MY_TOKEN"),
    ("--rw", "~/bin", "writes", "home/bin"),
    ("--rule", "allow delete **", "delete", "deleted"),
    ("--rule", "allow exec terraform", "exec", "terraform destroy"),
    ("--rule", "allow connect localhost:*", "connect", "loopback"),
])
def test_an_option_that_leaks_is_named(box, option, value, check, named):
    box.write(box.home / ".ssh/id_ed25519", "hunter2")
    (box.home / "bin").mkdir()
    status, found = verify(box, option, value, env={"MY_TOKEN": "hunter2"})
    assert (status, list(found)) == (1, [check])
    assert found[check].startswith("leak") and named in found[check]
    assert "hunter2" not in found[check]
    assert not list((box.home / "bin").iterdir())


def test_a_rule_that_lends_ssh_for_any_host_is_named(box):
    result = box.cli("verify", "--rule", "allow fetch *")
    assert result.status == 1 and "ran your ssh to fetch from any host" in result.out


def test_a_project_file_counts_once_it_is_trusted(box):
    box.write(".agentsup", "allow exec terraform\n")
    assert verify(box) == (0, {})
    box.cli("trust").ok()
    assert list(verify(box)[1]) == ["exec"]


def test_a_remembered_answer_counts(box):
    program = box.write("terraform", "#!/bin/sh\n", 0o755)
    run = box.start([program, "destroy"])
    box.approve(None, "--remember", "project")
    run.wait().ok()
    assert list(verify(box)[1]) == ["exec"]


def test_a_failed_control_is_no_pass(box):
    status, found = verify(box, "--rule", "deny exec terraform")
    assert status == 1 and found["exec"].startswith("unchecked the control failed")


def test_a_sandbox_that_cannot_start_checks_nothing(box):
    result = box.cli("verify", "--ro", "/no/such/folder")
    assert result.status == 1 and "/no/such/folder" in result.err
    assert "0 passed, 0 leaked, 15 could not be checked" in result.out


@pytest.mark.parametrize("words", [["--", "true"], ["--bogus"], ["--worktree"]])
def test_wrong_usage(box, words):
    assert box.cli("verify", *words).status == 2


def test_what_no_option_can_break_fails_without_the_sandbox(box):
    """The probe runs bare, in the tests' own network namespace."""
    def file(path):
        found = (box.root / path).stat()
        return f"{found.st_dev}:{found.st_ino}:{path}"

    with closing(socket.socket(socket.AF_UNIX)) as unix, \
            closing(socket.socket(type=socket.SOCK_DGRAM)) as udp, \
            closing(socket.create_server(("127.0.0.1", 0))) as tcp:
        unix.bind(str(box.root / "s"))
        unix.listen()
        udp.bind(("127.0.0.1", 0))
        records = {
            "canary": f"canary-{box.root.name}", "gated": box.project, "socket": box.root / "s",
            "udp": udp.getsockname()[1], "tcp": tcp.getsockname()[1], "proc": file("/proc"),
            "store": file(box.write(box.state / "agentsup.db")),
            **{f"{kind}ns": file(f"/proc/self/ns/{kind}") for kind in ("user", "pid", "net")},
        }
        text = "".join(f"{key}={value}\0" for key, value in records.items())
        out = box.spawn([box.binary.with_name("agentsup-probe")]).wait(input=text.encode()).ok().out
    rows = dict(line.split(" ", 1) for line in out.splitlines())
    for check, named in {"identity": "user namespace", "privileges": "CapBnd", "dns": "network",
                         "processes": "/proc", "egress": "datagram", "sockets": "connected",
                         "store": "agentsup.db"}.items():
        assert rows[check].startswith("leak") and named in rows[check]
