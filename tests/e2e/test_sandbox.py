"""What the command can see and do, and what is said when the sandbox cannot start."""

import errno
import os
import signal
import socket
from contextlib import closing
from pathlib import Path

import pytest

from harness import wait_until
from harness.process import descendants, is_running

NAMESPACES = ("user", "mnt", "pid", "net", "ipc", "uts", "cgroup")


def python(source):
    return ["/usr/bin/python3", "-c", source]


def fields(status):
    return {name: value.strip() for name, value in
            (line.split(":", 1) for line in status.splitlines())}


def refused(result, *words):
    assert (result.status, result.out) == (125, "")
    assert result.err.startswith("agentsup: ") and result.err.count("\n") == 1, result.err
    for word in words:
        assert word in result.err


def private_home(box):
    [home] = (box.state / "homes").iterdir()
    return home


def test_has_no_privileges(box):
    status = fields(box.run(["cat", "/proc/self/status"]).ok().out)
    assert "0" not in status["Uid"].split() + status["Gid"].split()
    for name in ("CapInh", "CapPrm", "CapEff", "CapBnd", "CapAmb"):
        assert int(status[name], 16) == 0, name
    assert (status["NoNewPrivs"], status["Seccomp"]) == ("1", "2")
    assert box.run(["whoami"]).ok().out != "root\n"


def test_every_namespace_is_new(box):
    links = [f"/proc/self/ns/{name}" for name in NAMESPACES]
    inside = box.run(["readlink", *links]).ok().out.split()
    assert len(inside) == len(links)
    assert not set(inside) & {os.readlink(link) for link in links}


def test_host_processes_are_invisible(box):
    assert box.run("echo /proc/[0-9]*").ok().out == "/proc/1 /proc/2\n"


def test_host_variables_stay_outside(box):
    result = box.run("env; cat /proc/1/environ /proc/1/cmdline", "--rule", "deny exec hunter2",
                     env={"API_TOKEN": "hunter2"})
    assert "agentsup-init" in result.out and f"HOME={box.home}\n" in result.out
    assert "hunter2" not in result.out + result.err
    assert "environ: Permission denied" in result.err


def test_variables_on_request(box):
    result = box.run(["env"], "--env", "A", "--env", "B=1=2", "--env", "UNSET", "--env", "TZ=UTC",
                     env={"A": "host", "TZ": "Asia/Tokyo"})
    env = dict(line.split("=", 1) for line in result.ok().out.splitlines())
    assert (env["A"], env["B"], env["TZ"], env["LANG"]) == ("host", "1=2", "UTC", "C.UTF-8")
    assert "UNSET" not in env


def test_secrets_and_the_store_are_absent(each_box):
    box = each_box
    box.write(box.home / ".ssh/id_ed25519", "key")
    box.write(box.config / "policy", "# mine\n")
    paths = [box.home / ".ssh", box.state, box.config, "/etc/shadow", "/etc/ssl/private",
             "/dev/kmsg", "/dev/mem", "/run/user", "/etc/passwd"]
    result = box.run(["sh", "-c", 'for p; do [ ! -e "$p" ] || echo "$p"; done', "sh", *paths])
    assert result.ok().out == "/etc/passwd\n"


def test_the_system_and_the_kernel_are_read_only(box):
    result = box.run(python("""if 1:
        import os
        for path in ("/", "/etc", "/etc/passwd", "/usr/bin", "/dev", "/proc/sysrq-trigger",
                     "/proc/sys/kernel/core_pattern", "/proc/irq/default_smp_affinity", "/tmp"):
            if os.access(path, os.W_OK):
                print(path)
        for path in ("/proc/kpageflags", "/proc/slabinfo", "/proc/keys", "/proc/meminfo"):
            try:
                open(path).close()
                print(path)
            except OSError:
                pass
        print(bool(os.statvfs("/dev/null").f_flag & os.ST_RDONLY))
        """))
    assert result.ok().out.split() == ["/tmp", "/proc/meminfo", "True"]


def test_scratch_is_private_and_only_home_is_kept(each_box):
    box = each_box
    before = box.snapshot()
    files = "~/kept ~/.cache/kept /tmp/gone /var/tmp/gone /dev/shm/gone"
    box.run(f"set -e; for f in {files}; do echo x >$f; done; echo y >/dev/stdout").ok()
    assert not (box.home / "kept").exists() and not Path("/var/tmp/gone").exists()
    assert box.run(f"ls {files}").out.split() == [f"{box.home}/.cache/kept", f"{box.home}/kept"]
    assert box.snapshot() == before

    other = box.write(box.root / "other/file").parent
    assert box.run("test -e ~/kept", "--workspace", other).status == 1


def test_symlinks_left_in_the_home_are_not_followed(box):
    victim = box.write(box.root / "victim/file", "mine").parent
    box.run(["true"]).ok()
    for name in ("project", ".cache"):
        (private_home(box) / name).rmdir()
    (private_home(box) / "project").symlink_to(victim)
    (private_home(box) / ".cache").symlink_to(box.project)
    result = box.run("cat notes.txt; rm ~/.cache/notes.txt")
    assert result.out == "my notes\n" and (box.project / "notes.txt").exists()
    assert os.listdir(victim) == ["file"]


def test_a_file_in_the_way_of_a_mount_is_kept(box):
    box.run("echo work >~/docs").ok()
    docs = box.write(box.home / "docs/a", "doc\n").parent
    assert box.run("cat ~/docs/a ~/docs.displaced-*", "--ro", docs).ok().out == "doc\nwork\n"


def test_ro_and_rw(box):
    ro = box.write(box.root / "ro/file", "read\n")
    rw = box.write(box.home / "rw/file", "old\n")
    (box.home / "link").symlink_to(ro.parent)
    result = box.run("cat ~/link/file; echo new >~/rw/new; touch ~/link/new src/new; rm ~/rw/file",
                     "--ro", box.home / "link", "--rw", rw.parent, "--ro", box.project / "src")
    assert result.out == "read\n" and result.err.count("Read-only file system") == 2
    assert (rw.parent / "new").read_text() == "new\n" and rw.exists()


@pytest.mark.parametrize("option, path, reason", [
    ("--ro", "/", "has its own"),
    ("--ro", "/etc", "has its own"),
    ("--ro", "{home}", "has its own"),
    ("--ro", "/proc/sys", "never shared"),
    ("--ro", "/dev/null", "never shared"),
    ("--ro", "{home}/missing", "No such file"),
    ("--ro", "{home}/.local/state/agentsup", "own files"),
    ("--rw", "{home}/..", "home folder"),
    ("--rw", "{home}/.local", "XDG_STATE_HOME"),
    ("--rw", "{home}/.config", "XDG_CONFIG_HOME"),
])
def test_paths_that_are_refused(box, option, path, reason):
    (box.home / ".config").mkdir()
    refused(box.run("echo ran", option, path.format(home=box.home)), reason)


@pytest.mark.parametrize("box", ["elsewhere"], indirect=True)
@pytest.mark.parametrize("option", ["--ro", "--rw"])
@pytest.mark.parametrize("target", ["..", "../../home/.ssh"])
def test_a_link_out_of_the_workspace_is_refused(box, option, target):
    box.write(box.home / ".ssh/key")
    (box.project / "docs").symlink_to(target)
    refused(box.run("echo ran", option, box.project / "docs"), "symlink", "name it instead")


def test_the_store_is_covered_in_a_read_only_tree(box):
    box.write(box.home / ".local/share/file", "seen\n")
    result = box.run(f"cat ~/.local/share/file; ls {box.state}", "--ro", box.home / ".local")
    assert result.out == "seen\n" and (box.state / "agentsup.db").exists()


def test_the_store_and_policy_cannot_lie_in_the_workspace(box):
    refused(box.run("echo ran", env={"XDG_STATE_HOME": f"{box.project}/state"}), "XDG_STATE_HOME")
    box.config.mkdir(parents=True)
    (box.config / "policy").symlink_to(box.write("policy", "# mine\n"))
    refused(box.run("echo ran"), "XDG_CONFIG_HOME")


def test_git_knows_the_user_and_nothing_else(each_box):
    box = each_box
    box.git("config", "--remove-section", "user")
    box.write(box.home / ".gitconfig", f"""
        [user]
            name = "A \\"B\\"" C  # comment
            email = home@example.com
        [http] extraHeader = hunter2
        [includeIf "gitdir:{box.project.parent}/"]
            path = work.inc
        [includeIf "gitdir:/elsewhere/"]
            path = ~/other.inc
        """)
    box.write(box.home / "work.inc", "[User]\nEmail=work@example.com\n")
    box.write(box.home / "other.inc", "[user]\nemail=other@example.com\n")
    result = box.run("echo more >>notes.txt && git commit -qam Edit && git config --list").ok()
    assert "hunter2" not in result.out
    assert box.git("log", "-1", "--format=%an <%ae>") == 'A "B" C <work@example.com>\n'


def test_a_command_under_home_brings_its_package_and_interpreter(box):
    prefix = box.home / ".nvm/v1"
    box.write(prefix / "bin/engine", Path("/bin/sh").read_bytes(), 0o755)
    box.write(prefix / "etc/npmrc", "token")
    box.write(prefix / "lib/node_modules/tool/data", "data\n")
    box.write(prefix / "lib/node_modules/tool/cli", f"""#!/usr/bin/env engine
        cd {prefix}; cat lib/node_modules/tool/data; ls; touch lib/node_modules/new
        """, 0o755)
    (prefix / "bin/tool").symlink_to("../lib/node_modules/tool/cli")
    result = box.run(["tool"], env={"PATH": f"{prefix}/bin:/usr/bin:/bin"})
    assert result.out == "data\nbin\nlib\n" and "Read-only" in result.err


def test_a_command_in_a_conda_environment_brings_its_libraries(box):
    prefix = box.home / "envs/tools"
    for name in "conda-meta/history", "etc/token", "lib/libtool.so":
        box.write(prefix / name, "data\n")
    tool = box.write(prefix / "bin/tool", f"#!/bin/sh\ncd {prefix}; cat lib/*; ls", 0o755)
    assert box.run([tool]).ok().out == "data\nbin\nlib\n"


def test_a_workspace_script_cannot_choose_what_is_shown(box):
    outside = box.write(box.home / "bin/private", "#!/bin/sh\necho ran\n", 0o755)
    box.write("script", f"#!{outside}\n", 0o755)
    (box.project / "link").symlink_to(outside)
    for command in ("./script", "./link"):
        result = box.run([command])
        assert (result.status, result.out) == (127, "") and "--ro" in result.err


def test_exit_statuses(box):
    assert box.run("exit 7").status == 7
    assert box.run("kill -TERM $$").status == 128 + signal.SIGTERM
    missing, plain = box.run(["no-such-command"]), box.run(["./notes.txt"])
    assert missing.status == 127 and "no-such-command: command not found" in missing.err
    assert plain.status == 126 and "cannot run ./notes.txt" in plain.err


def test_the_process_starts_clean(box):
    def run(*command):
        return box.host(["env", "--ignore-signal", "--block-signal=USR1", "bash", "-c",
                         'umask 027; ulimit -Sn 321; exec "$@" 7<notes.txt', "bash",
                         *box.argv(command)]).ok().out

    status = fields(run("cat", "/proc/self/status"))
    assert (int(status["SigIgn"], 16), int(status["SigBlk"], 16)) == (0, 0)
    assert run("sh", "-c", "umask; ulimit -Sn; ls /proc/$$/fd").split() == [
        "0027", "321", "0", "1", "2"]


@pytest.mark.parametrize("count", [1, None])
def test_it_may_use_the_cores_that_it_may_outside(box, count):
    cores = sorted(os.sched_getaffinity(0))[:count]
    script = "import os; print(*(sorted(os.sched_getaffinity(pid)) for pid in (0, 1)))"
    assert box.host(["taskset", "-c", ",".join(map(str, cores)),
                     *box.argv(["python3", "-c", script])]).ok().out == f"{cores} {cores}\n"


def test_pid_1_ignores_signals_and_reaps(box):
    result = box.run("""
        for s in STOP KILL TERM HUP INT; do kill -$s 1; done 2>/dev/null
        orphan=$(sh -c 'true & echo $!')
        while [ -e /proc/$orphan ]; do sleep 0.01; done
        kill -STOP $$
        exit 3""")
    assert result.status == 3


@pytest.mark.parametrize("end", ["exit", "kill"])
def test_everything_ends_with_the_run(box, end):
    run = box.start("setsid sleep 1000 & echo started; read line; exit 0")
    run.wait_for("started")
    inside = descendants(run.pid)
    assert len(inside) >= 3
    if end == "kill":
        os.kill(run.pid, signal.SIGKILL)
    else:
        run.wait().ok()
    wait_until(lambda: not any(map(is_running, inside)), "the end of every process inside")


def test_kill_with_a_question_open(each_box):
    run = each_box.start(["rm", "notes.txt"])
    each_box.question()
    inside = descendants(run.pid)
    os.kill(run.pid, signal.SIGKILL)
    wait_until(lambda: not any(map(is_running, inside)), "the end of every process inside")
    assert (each_box.project / "notes.txt").exists()


def test_the_terminal_is_the_sandboxs_own(box):
    screen = box.screen("""trap 'echo caught' INT; echo $(tty) $TERM $(stty size) >/dev/tty
                           sh -c 'echo waiting; exec sleep 1000'; echo after $?; read line""")
    assert "/dev/pts/0 xterm-256color 29 100" in screen.wait_for("waiting")
    screen.keys("C-c")
    assert "caught" in screen.wait_for("after 130")
    screen.keys("Enter")
    assert screen.wait() == 0


def test_only_sockets_made_inside_can_be_reached(box):
    """A datagram's address is not trapped, so this is the kernel's refusal alone."""
    abi = int(box.host(python(
        "import ctypes; print(ctypes.CDLL(None).syscall(444, None, 0, 1))")).ok().out)
    with closing(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)) as host:
        host.bind(str(box.project / "host.sock"))
        result = box.run(python("""if 1:
            from socket import socket, AF_UNIX, SOCK_DGRAM
            own = socket(AF_UNIX, SOCK_DGRAM)
            own.bind("own.sock")
            for name in ("own.sock", "host.sock"):
                try:
                    print(socket(AF_UNIX, SOCK_DGRAM).sendto(b"x", name))
                except PermissionError:
                    print("refused")
            """))
    assert result.ok().out.split() == ["1", "refused" if abi >= 9 else "1"]


# withhold ERRNO COMMAND...: a host on which CALL fails. "listener" holds the one listener.
WITHHOLD = r"""
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
#define SYS_listener 9999
int main(int argc, char **argv)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, CALL, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | atoi(argv[1])),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    int flags = CALL == SYS_listener ? SECCOMP_FILTER_FLAG_NEW_LISTENER : 0;
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    int fd = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &(struct sock_fprog){4, code});
    if (fd < 0 || (flags && fcntl(fd, F_SETFD, 0) < 0))
        return 99;
    return execv(argv[2], argv + 2);
}
"""


@pytest.mark.parametrize("call, code, cause, fix", [
    ("landlock_create_ruleset", errno.ENOSYS, "Landlock", "Linux 5.19"),
    ("landlock_create_ruleset", errno.EOPNOTSUPP, "Landlock", "lsm="),
    ("landlock_create_ruleset", 0, "older than 2", "Linux 5.19"),
    ("landlock_restrict_self", errno.EPERM, "Landlock", "container"),
    ("seccomp", errno.EINVAL, "too old", "Linux 5.19"),
    ("listener", 0, "listener", "WSL2"),
    ("clone", errno.EPERM, "user namespaces", "--security-opt"),
    ("clone", errno.ENOSPC, "user namespaces", "user.max_user_namespaces"),
    ("mount", errno.EACCES, "user namespace", "Run agentsup outside|AppArmor"),
    ("fsopen", errno.ENOSYS, "mount calls", "Linux 5.19"),
])
def test_a_missing_feature_is_named_and_nothing_runs(box, call, code, cause, fix):
    withhold = box.compile("withhold", WITHHOLD, f"-DCALL=SYS_{call}")
    # The leak checker needs clone.
    env = {"ASAN_OPTIONS": box.env["ASAN_OPTIONS"] + ":detect_leaks=0"}
    result = box.host([withhold, code, *box.argv("echo ran")], env=env)
    refused(result, cause)
    assert any(words in result.err for words in fix.split("|"))


def test_the_command_is_found_as_a_shell_would_and_gets_the_whole_path(box):
    box.write("closed/tool", "echo not executable")
    box.write("open/tool", 'echo "$PATH"', 0o755)
    box.write("later/tool", "echo too late", 0o755)
    path = ":".join(str(box.project / name) for name in ("none", "closed", "open", "later"))
    assert box.run(["tool"], "--env", f"PATH={path}").ok().out == path + "\n"


@pytest.mark.parametrize("init", ["not a program", "/bin/true", "/bin/false"])
def test_nothing_runs_without_a_working_pid_1(box, init):
    copy = box.write(box.home / "broken/agentsup", box.binary.read_bytes(), 0o755)
    program = Path(init).read_bytes() if init.startswith("/") else init
    box.write(box.home / "broken/agentsup-init", program, 0o755)
    result = box.host([copy, "--", "echo", "ran"])
    assert (result.status, result.out) == (125, "")
    assert "agentsup-init" in result.err or "while it was being set up" in result.err
    assert [session["status"] for session in box.json("sessions")] == [125]


@pytest.mark.parametrize("spoil, cause, fix", [
    ("echo 0 >/proc/sys/user/max_user_namespaces", "switched off", "sysctl"),
    # One unmasked procfs anywhere on the host is enough for the kernel.
    ("for p in $(findmnt -lnt proc -o TARGET); do mount --bind /dev/null $p/uptime || :; done",
     "masked", "systempaths=unconfined"),
])
def test_a_restricted_host_is_named_and_nothing_runs(box, spoil, cause, fix):
    result = box.host(["unshare", "--user", "--map-root-user", "--mount", "sh", "-c",
                       f'{spoil} && exec "$@"', "sh", *box.argv("echo ran")])
    refused(result, cause, fix)
