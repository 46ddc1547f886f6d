"""The gate pauses a call before it has any effect, and the answer decides what happens."""

import os
import re
import signal

import pytest

from harness import wait_until
from harness.process import descendants, is_running

FLIPPER = r"""
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
static char path[4096], **names;
static void *flip(void *unused) {
    for (unsigned i = 0;; i++) {
        strcpy(path, names[1 + i % 2]);
        for (volatile int spin = 0; spin < 300; spin++) {}
    }
}
int main(int argc, char **argv) {
    pthread_t thread;
    int deleted = 0;
    names = argv;
    pthread_create(&thread, NULL, flip, NULL);
    for (int i = 0; i < 1000 || (!deleted && i < 100000); i++) {
        close(open(argv[1], O_WRONLY | O_CREAT, 0600));
        deleted += unlink(path) == 0;
        close(open(path, O_WRONLY | O_TRUNC));
        truncate(path, 0);
    }
    printf("%d\n", deleted);
}
"""


@pytest.fixture(params=["delete", "exec", "connect"])
def action(request, box, serve):
    """A command of each kind, and whether it has had its effect."""
    notes = box.write("notes.txt", "not committed\n")
    server = serve()
    command, happened = {
        "delete": (["rm", "notes.txt"], lambda: not notes.exists()),
        "exec": (["git", "reset", "--hard"], lambda: notes.read_text() == "my notes\n"),
        "connect": (["curl", "-sS", server.url], lambda: bool(server.connections)),
    }[request.param]
    return request.param, command, happened


def test_denied_it_leaves_everything_as_it_was(box, action):
    kind, command, happened = action
    before = box.snapshot()
    run = box.start(command)
    question = box.question()
    assert question["kind"] == kind and not happened()
    box.deny(question, "--message", "keep it")
    result = run.wait()
    assert result.status != 0 and "was denied by the user: keep it" in result.err
    assert not happened() and box.snapshot() == before
    assert [(row["verdict"], row["by"]) for row in box.asked()] == [("deny", "person")]


@pytest.mark.parametrize("redirect, told", [("2>>", True), ("2<>", False)])
def test_a_denial_reaches_a_file_only_by_appending(box, redirect, told):
    result = box.run(f"rm notes.txt {redirect}/tmp/errors; cat /tmp/errors").ok()
    assert "Operation not permitted" in result.out
    assert ("was denied by" in result.out) == told


def test_allowed_it_completes(box, action):
    _, command, happened = action
    run = box.start(command)
    box.approve()
    run.wait().ok()
    assert happened()
    assert [row["verdict"] for row in box.asked()] == ["allow"]


def test_always_outlives_the_run_and_can_be_forgotten(box, action):
    _, command, happened = action
    screen = box.screen(command)
    screen.wait_for("Approval needed")
    screen.command("a")
    screen.wait_for("Always allow in this project")
    screen.keys("Enter")
    assert screen.wait() == 0 and happened()

    box.write("notes.txt", "not committed\n")
    box.run(command).ok()
    assert happened() and not box.asked()
    assert "remembered" in [row["by"] for row in box.log()]

    (rule,) = box.json("rules")
    box.cli("rules", "forget", rule["id"]).ok()
    box.write("notes.txt", "not committed\n")
    assert box.run(command).status != 0 and len(box.asked()) == 1


@pytest.mark.parametrize("scratch", ["/tmp/x", "$HOME/x", "$HOME/.cache/x", "/dev/shm/x"])
def test_flipping_the_path_mid_call_gains_nothing(each_box, scratch):
    flipper = each_box.compile("flipper", FLIPPER)
    before = each_box.snapshot()
    result = each_box.run(f"{flipper} {scratch} $PWD/notes.txt", "--rule", "deny write notes.txt")
    assert int(result.ok().out) > 0
    assert each_box.snapshot() == before


def test_the_folders_above_the_workspace_cannot_be_moved(box):
    deep = box.home / "a/b/project"
    box.write(deep / "file", "mine")
    result = box.run("mv ~/a ~/.cache/a || mv ~/a/b ~/c || mv $PWD ~/d || rmdir $PWD", cwd=deep)
    assert result.status != 0 and result.err.count("busy") == 4


def test_a_mount_point_cannot_be_removed_from_under_its_mount(box):
    result = box.run("rm notes.txt || mv src x || mv README.md notes.txt || echo >notes.txt",
                     "--ro", "notes.txt", "--ro", "src/main.c", "--rule", "scratch **")
    assert result.status != 0
    assert box.git("status", "--short") == ""


def test_killing_agentsup_ends_everything_and_the_call_never_happens(box):
    before = box.snapshot()
    run = box.start("setsid sleep 1000 & rm notes.txt; rm README.md")
    box.question()
    inside = descendants(run.pid)
    assert len(inside) >= 4
    os.kill(run.pid, signal.SIGKILL)
    wait_until(lambda: not any(map(is_running, inside)), "the sandbox to end")
    assert box.snapshot() == before
    assert [row["verdict"] for row in box.asked()] == ["withdrawn"]


def test_an_answer_applies_to_the_file_that_was_shown(box):
    run = box.start(["rm", "notes.txt"])
    first = box.question()
    box.write("other", "another file").rename(box.project / "notes.txt")
    box.approve(first)
    second = wait_until(lambda: [q for q in box.pending() if q["id"] != first["id"]], "another")
    box.deny(second[0])
    assert run.wait().status == 1
    assert (box.project / "notes.txt").read_text() == "another file"


def test_files_moved_into_an_open_questions_folder_are_not_covered(box):
    run = box.start("rm -rf src & read go; mv notes.txt src/; echo moved; wait")
    first = box.question()
    run.send("\n")
    run.wait_for("moved")
    box.approve(first)
    box.deny(wait_until(lambda: [q for q in box.pending() if q["id"] != first["id"]], "another")[0])
    run.wait()
    assert (box.project / "src/notes.txt").exists()


def test_a_file_that_the_person_creates_mid_run_is_theirs(box):
    run = box.start("echo a >own; rm own; echo ready; read go; rm own")
    run.wait_for("ready")
    box.write("own", "same name, and perhaps the same inode")
    run.send("\n")
    assert box.deny()["target"] == str(box.project / "own")


@pytest.mark.parametrize("options, asked", [
    ((), 0), (("--rule", "grace 0"), 1), (("--strict",), 1),
    (("--strict", "--rule", "scratch out/"), 0),
])
def test_the_agents_own_file_is_scratch_while_young(box, options, asked):
    box.run("mkdir out; echo a >out/f; rm out/f; echo >/tmp/f; echo >~/f; rm /tmp/f ~/f", *options)
    assert len(box.asked()) == asked


def test_a_deny_rule_refuses_without_a_question(box):
    before = box.snapshot()
    result = box.run("echo >>notes.txt; chmod +x notes.txt; ln notes.txt l; mv notes.txt m; "
                     "rm -f notes.txt; mv README.md notes.txt", "--rule", "deny write notes.txt")
    assert "denied by the user's rule `deny write notes.txt`" in result.err
    assert box.snapshot() == before and not box.asked()
    assert {row["by"] for row in box.log("--verdict", "deny")} == {"rule"}


def test_a_program_that_only_calls_itself_git_is_not_trusted_with_the_repository(box):
    box.run("cp /bin/rm /tmp/git; /tmp/git .git/HEAD; bash -c 'exec -a git rm .git/HEAD'")
    assert (box.project / ".git/HEAD").exists() and len(box.asked()) == 2


def test_at_the_descriptor_limit_nothing_is_emptied_or_created(box):
    before = box.snapshot()
    result = box.run(["python3", "-c", """if True:
        import os, resource
        resource.setrlimit(resource.RLIMIT_NOFILE, (3, 3))
        for name in "notes.txt", "new":
            try: os.open(name, os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
            except OSError as error: print(error.strerror)
    """])
    assert result.ok().out == "Too many open files\n" * 2
    assert box.snapshot() == before


def test_descriptor_links_fifos_and_sockets_work(each_box):
    result = each_box.run(["bash", "-ec", """
        echo a >/dev/stdout; (echo b >/dev/stdout) >out; cat out; cat <(echo c)
        exec 7<src; echo d >/proc/self/fd/7/new; mv /dev/fd/7/new /dev/fd/7/newer; cat src/newer
        mkfifo pipe; echo e >pipe & cat pipe; rm pipe
        python3 -c 'if True:
            import socket
            server = socket.socket(socket.AF_UNIX); server.bind("sock"); server.listen()
            socket.socket(socket.AF_UNIX).connect("sock")'
        rm sock
    """])
    assert result.ok().out == "a\nb\nc\nd\ne\n" and not each_box.asked()


def test_a_delete_through_a_descriptor_link_asks(box):
    box.run(["bash", "-c", "exec 7<src; unlink /proc/self/fd/7/../notes.txt"])
    assert [row["target"] for row in box.asked()] == [str(box.project / "notes.txt")]


def test_refused_calls_fail_as_documented(box, stage):
    page = (stage / "docs/internals/gate.md").read_text()
    rows = re.findall(r"^\| (`.*`) \| `(E\w+)` \|", page, re.M)
    calls = [(name, error) for names, error in rows for name in re.findall(r"`(\w+)`", names)]
    assert len(calls) > 20
    checks = "".join(f'if (syscall(SYS_{name}, CLONE_NEWUSER, 0, 0, 0, 0) != -1'
                     f' || errno != {error}) puts("{name}");' for name, error in calls)
    program = box.compile("refused", """
        #include <errno.h>
        #include <sched.h>
        #include <stdio.h>
        #include <sys/ioctl.h>
        #include <sys/socket.h>
        #include <sys/syscall.h>
        #include <unistd.h>
        int main(void) { %s
            if (syscall(463) != -1 || errno != ENOSYS) puts("newer");
            if (syscall(0x40000000 | SYS_getpid) != -1 || errno != ENOSYS) puts("x32");
            if (syscall(SYS_ioctl, 0, TIOCSTI | 1UL << 32, "y") != -1 || errno != EPERM)
                puts("TIOCSTI");
            if (socket(AF_VSOCK, SOCK_STREAM, 0) != -1 || errno != EAFNOSUPPORT) puts("vsock");
            if (socket(AF_NETLINK, SOCK_RAW, 4) != -1 || errno != EAFNOSUPPORT) puts("netlink");
            if (socket(AF_NETLINK, SOCK_RAW, 0) < 0) puts("route");
        }""" % checks)
    assert box.run([program]).ok().out == ""
