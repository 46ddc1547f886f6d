"""`agentsup doctor` names what a host withholds, in the words of a failed start."""

import errno
import json
import shutil

import pytest

from test_sandbox import WITHHOLD


def failures(result):
    rows = [json.loads(line) for line in result.out.splitlines()]
    assert result.status == 1, result.out
    return {row["check"]: row["detail"] for row in rows if row["result"] == "failed"}


def test_a_working_host(box):
    rows = {row["check"]: row for row in box.json("doctor")}
    assert {row["result"] for row in rows.values()} <= {"ok", "limited"}
    assert "unix sockets" in rows["landlock-abi"]["detail"]
    assert "can run agentsup" in box.cli("doctor").ok().out
    assert not box.state.exists()


@pytest.mark.parametrize("call, code, check, fix", [
    ("clone", errno.EPERM, "user-namespace", "--security-opt"),
    ("clone", errno.ENOSPC, "user-namespace", "user.max_user_namespaces"),
    ("fsopen", errno.ENOSYS, "namespaces", "Linux 5.19"),
    ("landlock_create_ruleset", errno.ENOSYS, "landlock", "Linux 5.19"),
    ("landlock_create_ruleset", errno.EOPNOTSUPP, "landlock", "lsm="),
    ("landlock_restrict_self", errno.EPERM, "landlock", "container"),
    ("seccomp", errno.EINVAL, "listener", "too old"),
    ("listener", 0, "listener", "networkingMode"),
])
def test_doctor_and_a_failed_start_agree(box, call, code, check, fix):
    withhold = box.compile("withhold", WITHHOLD, f"-DCALL=SYS_{call}")
    env = {"ASAN_OPTIONS": box.env["ASAN_OPTIONS"] + ":detect_leaks=0"}  # it needs clone
    advice = failures(box.host([withhold, code, box.binary, "doctor", "--json"], env=env))[check]
    start = box.host([withhold, code, *box.argv("true")], env=env)
    assert fix in advice and advice in start.err and start.status == 125


def test_descriptors_that_cannot_be_borrowed(box):
    withhold = box.compile("withhold", WITHHOLD, "-DCALL=SYS_pidfd_getfd")
    found = failures(box.host([withhold, errno.EPERM, box.binary, "doctor", "--json"]))
    assert list(found) == ["inspection"] and "pidfd_getfd" in found["inspection"]


def test_a_masked_proc(box):
    mask = "for p in $(findmnt -lnt proc -o TARGET); do mount --bind /dev/null $p/uptime; done"
    found = failures(box.host(["unshare", "--user", "--map-root-user", "--mount", "sh", "-c",
                               f'{mask}; exec "$0" doctor --json', box.binary]))
    assert "systempaths=unconfined" in found["proc"]


def test_ubuntus_restriction_is_answered_with_the_profile(box):
    """As there, the setting is on and a new user namespace may not mount."""
    withhold = box.compile("withhold", WITHHOLD, "-DCALL=SYS_mount")
    pretend = """mount -t tmpfs none /proc/sys/kernel &&
                 echo 1 >/proc/sys/kernel/apparmor_restrict_unprivileged_userns && exec "$@" """
    host = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c", pretend, "sh",
            withhold, errno.EACCES]
    advice = failures(box.host([*host, box.binary, "doctor", "--json"]))["namespaces"]
    assert "contrib/apparmor/agentsup" in advice
    assert advice in box.host([*host, *box.argv("true")]).err
    assert "userns," in (box.binary.parents[1] / "contrib/apparmor/agentsup").read_text()


def test_a_broken_installation(box):
    alone = shutil.copy(box.binary, box.root)
    for helper in box.binary.parent.glob("agentsup-*"):
        box.write(box.root / helper.name)
    found = failures(box.host([alone, "doctor", "--json"],
                              env={"XDG_STATE_HOME": str(box.project / "notes.txt")}))
    assert "make install" in found["helpers"] and "XDG_STATE_HOME" in found["state"]
