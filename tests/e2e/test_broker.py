"""The broker does nothing for the agent that the kernel or the policy would have stopped."""

import os
import resource
import socket
import stat

import pytest

from harness import wait_until

PRELUDE = """
import ctypes, errno, fcntl, mmap, os, signal, socket, struct, sys, threading
libc = ctypes.CDLL(None, use_errno=True)
def attempt(action, *args, **options):
    try:
        action(*args, **options)
        print("done", flush=True)
    except OSError as error:
        print(errno.errorcode[error.errno], flush=True)
def openat2(at, path, flags, mode=0, resolve=0):
    return libc.syscall(437, at, path, struct.pack("3Q", flags, mode, resolve), ctypes.c_long(24))
"""


def python(code):
    return ["python3", "-c", PRELUDE + code]


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_ioctls_that_change_files_through_a_reader_are_refused(box):
    def program(requests):
        return box.compile("requests", """
            #include <errno.h>
            #include <fcntl.h>
            #include <linux/btrfs.h>
            #include <linux/fs.h>
            #include <linux/fsverity.h>
            #include <stdio.h>
            #include <sys/ioctl.h>
            int main(void) {
                unsigned long requests[] = {%s};
                int fd = open("/dev/null", O_RDONLY);
                for (size_t i = 0; i < sizeof requests / sizeof *requests; i++)
                    putchar(ioctl(fd, requests[i], NULL) < 0 && errno == EPERM ? 'R' : '-');
            }""" % ", ".join(requests))

    refused = [*(f"BTRFS_IOC_{name}" for name in (
        "SNAP_CREATE", "SNAP_CREATE_V2", "SUBVOL_CREATE", "SUBVOL_CREATE_V2", "SNAP_DESTROY",
        "SNAP_DESTROY_V2", "SUBVOL_SETFLAGS", "SET_RECEIVED_SUBVOL", "SNAP_DESTROY | 1UL << 32")),
        "FS_IOC_SET_ENCRYPTION_POLICY", "FS_IOC_REMOVE_ENCRYPTION_KEY", "FS_IOC_ENABLE_VERITY",
        "_IO(0xbc, 17)", "_IO(0xf5, 1)"]
    passed = ["FICLONE", "FICLONERANGE", "FIDEDUPERANGE", "FS_IOC_GETFSLABEL", "FS_IOC_GETFLAGS",
              "FS_IOC_GET_ENCRYPTION_POLICY", "TCGETS", "TIOCGWINSZ", "FIONREAD"]
    command = [program(refused + passed)]
    assert "R" not in box.host(command).ok().out
    assert box.run(command).ok().out == "R" * len(refused) + "-" * len(passed)


def test_no_setuid_or_setgid_file_is_left_for_the_host(box):
    result = box.run(python("""
os.close(os.open("open", os.O_CREAT | os.O_WRONLY, 0o6755))
openat2(-100, b"openat2", os.O_CREAT | os.O_WRONLY, 0o6755)
os.mknod("mknod", 0o106755)
os.fchmod(os.open("fchmod", os.O_CREAT), 0o4755)
os.system("cp /bin/true chmod; chmod 2755 chmod")
unnamed = os.open(".", os.O_TMPFILE | os.O_WRONLY, 0o6755)
os.link(f"/proc/self/fd/{unnamed}", "unnamed", src_dir_fd=unnamed, follow_symlinks=True)""")).ok()
    for name in "open", "openat2", "mknod", "fchmod", "chmod", "unnamed":
        assert mode_of(box.project / name) == 0o755, name
    assert result.err.count("setuid and setgid bits are dropped") == 1


def test_a_setuid_file_that_is_written_through_a_mapping_loses_the_bit_until_undo(box):
    program = box.write("su", "the person's", 0o4755)
    box.run(python('mmap.mmap(os.open("su", os.O_RDWR), 0)[:3] = b"THE"')).ok()
    assert (program.read_text(), mode_of(program)) == ("THE person's", 0o755)
    box.cli("undo", "--yes").ok()
    assert (program.read_text(), mode_of(program)) == ("the person's", 0o4755)


def test_folders_and_scratch_keep_those_bits(box):
    result = box.run("chmod g+s src && touch /tmp/f && chmod 6755 /tmp/f && stat -c %a /tmp/f").ok()
    assert (result.out, result.err) == ("6755\n", "")
    assert mode_of(box.project / "src") & stat.S_ISGID


def test_ones_own_links_work_from_a_folder_of_proc(box):
    box.run(["python3", "-c", "import os; fds = os.open('/proc/self/fd', 0);"
             "fd = os.open('.', os.O_TMPFILE | os.O_WRONLY); os.write(fd, b'new');"
             "os.link(str(fd), 'named', src_dir_fd=fds, follow_symlinks=True)"]).ok()
    box.run("exec 3<named; cd /proc/self/fd; echo er >>3").ok()
    assert (box.project / "named").read_text() == "newer\n"


@pytest.mark.parametrize("start, link", [(".", "/proc/$$/cwd"), ("/proc/$$", "cwd")])
def test_a_mode_is_not_changed_through_another_processs_links(box, start, link):
    hook = box.write(".git/hooks/pre-commit", "#!/bin/sh\n", 0o644)
    result = box.run(f"(cd {start}; chmod +x {link}/.git/hooks/pre-commit); true")
    assert "Permission denied" in result.err and mode_of(hook) == 0o644


def test_nor_by_swapping_a_descriptor_mid_call(box):
    hook = box.write(".git/hooks/pre-commit", "#!/bin/sh\n", 0o644)
    program = box.compile("swapper", """
        #include <fcntl.h>
        #include <pthread.h>
        #include <sys/stat.h>
        #include <unistd.h>
        static int fds[2];
        static void *swap(void *unused) {
            for (unsigned i = 0;; i++) {
                dup2(fds[i % 2], 99);
                usleep(1);
            }
        }
        int main(void) {
            pthread_t thread;
            fds[0] = open("/tmp/f", O_CREAT, 0600);
            fds[1] = open(".git/hooks/pre-commit", O_RDONLY);
            pthread_create(&thread, NULL, swap, NULL);
            for (int changed = 0; changed < 3000;)
                changed += fchmod(99, 04755) == 0;
        }""")
    box.run([program], "--rule", "deny write .git/hooks/*").ok()
    assert mode_of(hook) == 0o644


def test_a_deleted_files_copy_for_undo_cannot_be_reached(box):
    file = box.write("big", b"x" * 600_000, 0o644)
    run = box.start(python("""
held = f"/proc/self/fd/{os.open('big', os.O_PATH)}"
os.unlink("big")
attempt(lambda: open(held, "r+").write("changed"))
attempt(os.open, held, os.O_RDONLY | os.O_TRUNC)
attempt(os.truncate, held, 1)
attempt(os.chmod, held, 0)
attempt(os.link, held, "again", src_dir_fd=0, follow_symlinks=True)"""))
    box.approve()
    assert run.wait().ok().out.split() == ["EACCES"] * 5
    box.cli("undo", "--yes").ok()
    assert (file.read_bytes(), mode_of(file)) == (b"x" * 600_000, 0o644)


def test_a_file_that_was_linked_or_only_looks_deleted_can_still_be_changed(box):
    box.write("f (deleted)", "a")
    box.run(python("""
fd = os.open(".", os.O_TMPFILE | os.O_WRONLY)
os.link(f"/proc/self/fd/{fd}", "new", src_dir_fd=fd, follow_symlinks=True)
os.fchmod(fd, 0o600)
os.fchmod(os.open("f (deleted)", os.O_RDONLY), 0o600)""")).ok()
    assert mode_of(box.project / "new") == mode_of(box.project / "f (deleted)") == 0o600


def test_an_ftruncate_that_cannot_be_judged_fails(box):
    file = box.write("notes.txt", "not committed\n")
    run = box.start(python("""
fd = os.open("notes.txt", os.O_WRONLY)
print("ready", flush=True)
while input():
    attempt(os.ftruncate, fd, 0)"""), "--rule", "deny overwrite notes.txt")
    run.wait_for("ready")
    limits = resource.prlimit(run.pid, resource.RLIMIT_NOFILE)
    used = {int(name) for name in os.listdir(f"/proc/{run.pid}/fd")}
    free = [fd for fd in range(max(used) + 5) if fd not in used]
    for step, limit in enumerate(free[:4]):
        resource.prlimit(run.pid, resource.RLIMIT_NOFILE, (limit, limits[1]))
        run.send("again\n")
        wait_until(lambda: len(run.out.split()) == step + 2, "the call's result")
    resource.prlimit(run.pid, resource.RLIMIT_NOFILE, limits)
    run.send("\n")
    assert "ENFILE" in run.wait().ok().out
    assert file.read_text() == "not committed\n"


def test_before_landlock_guards_sockets_a_path_that_cannot_be_judged_is_refused(box):
    older = ["strace", "-o", "/dev/null", "-e", "trace=landlock_create_ruleset",
             "-e", "inject=landlock_create_ruleset:retval=3:when=1"]
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(box.project / "host.sock"))
        server.listen()
        result = box.host(older + box.argv(python("""
inside = socket.socket(socket.AF_UNIX)
inside.bind("inside.sock")
inside.listen()
if os.fork() == 0:
    for path in "inside.sock", "no/such", "host.sock", f"/proc/{os.getppid()}/cwd/host.sock":
        attempt(socket.socket(socket.AF_UNIX).connect, path)
else:
    os.wait()""")), env={"ASAN_OPTIONS": box.env["ASAN_OPTIONS"] + ":detect_leaks=0"})
    assert result.ok().out.split() == ["done", "ENOENT", "EACCES", "EACCES"]


def test_the_person_is_told_once_that_an_inner_landlock_domain_does_not_hold(box):
    result = box.run(python("""
for _ in range(2):
    ruleset = libc.syscall(444, struct.pack("Q", 0x1ff2), ctypes.c_long(8), 0)  # no write right
    assert libc.syscall(446, ruleset, 0) == 0
attempt(open, "/tmp/f", "w")
attempt(open, "new", "w")""")).ok()
    assert result.out.split() == ["EACCES", "done"]
    assert result.err.count("has confined itself with Landlock") == 1


@pytest.mark.parametrize("threads", [1, 2])
def test_a_handled_signal_ends_the_wait_for_a_fifos_reader(box, threads):
    code = python(f"""
for _ in range({threads} - 1):
    threading.Thread(target=threading.Event().wait, daemon=True).start()
os.path.exists("fifo") or os.mkfifo("fifo")
signal.signal(signal.SIGALRM, lambda *_: None)
signal.setitimer(signal.ITIMER_REAL, .1, .1)
print(libc.open(b"fifo", os.O_WRONLY), errno.errorcode[ctypes.get_errno()])
signal.setitimer(signal.ITIMER_REAL, 0)""")
    assert box.run(code).ok().out == box.host(code).ok().out == "-1 EINTR\n"


def test_the_wait_goes_on_after_a_handler_that_restarts_and_past_a_blocked_signal(box):
    code = python("""
os.path.exists("fifo") or os.mkfifo("fifo")
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
os.kill(os.getpid(), signal.SIGUSR1)
handled, note = os.pipe2(0)
if os.fork() == 0:
    os.read(handled, 1), os.read(handled, 1)
    os._exit(os.open("fifo", os.O_RDONLY) < 0)
os.set_blocking(note, False)
signal.set_wakeup_fd(note)
signal.signal(signal.SIGALRM, lambda *_: None)
signal.siginterrupt(signal.SIGALRM, False)
signal.setitimer(signal.ITIMER_REAL, .1, .1)
print(libc.open(b"fifo", os.O_WRONLY) > 0)
signal.setitimer(signal.ITIMER_REAL, 0)""")
    assert box.run(code).ok().out == box.host(code).ok().out == "True\n"


@pytest.mark.parametrize("name", [".ENV", ".vscode/Tasks.json", ".git/Hooks/pre-commit"])
def test_a_protected_name_asks_in_any_case(box, name):
    (box.project / name).parent.mkdir(exist_ok=True)
    box.run(f"echo x >{name}; echo x >Makefile")
    assert not (box.project / name).exists() and len(box.asked()) == 1
    box.run(f"echo x >{name}", "--rule", f"allow write {name}").ok()


def test_truncate_reaches_a_memory_file_but_no_read_only_one(box):
    kept = box.write(box.root / "shown/kept", "mine")
    result = box.run(python(f"""
attempt(os.truncate, f"/proc/self/fd/{{os.memfd_create('m')}}", 9)
attempt(os.truncate, "{kept}", 0)
if os.fork() == 0:
    attempt(os.truncate, f"/proc/{{os.getppid()}}/cwd/notes.txt", 0)
else:
    os.wait()"""), "--ro", kept.parent)
    assert result.ok().out.split() == ["done", "EROFS", "EACCES"]


def test_in_a_sticky_folder_only_another_users_link_or_file_is_refused(box):
    planted = box.write(box.root / "drop/file", mode=0o666)
    planted.parent.chmod(0o1777)
    (link := planted.with_name("link")).symlink_to(box.project / "notes.txt")
    command = python(f'attempt(open, "{link}", "a"); attempt(open, "{planted}", "a")')
    assert box.run(command, "--rw", link.parent).ok().out.split() == ["done"] * 2
    if os.getuid() == 0:  # nobody else can give a file away
        for path in link, planted:
            os.lchown(path, 4321, 4321)
        assert box.run(command, "--rw", link.parent).ok().out.split() == ["EACCES"] * 2


def test_dots_do_not_leave_openat2s_scope_when_a_folder_is_moved_out(box):
    (box.project / "scope/a").mkdir(parents=True)
    box.spawn(python("""
while True:
    os.rename("scope/a", "a"), os.rename("a", "scope/a")"""))
    box.run(python("""
scope = os.open("scope", os.O_PATH)
for _ in range(3000):
    libc.close(openat2(scope, b"a/" + b"./" * 20 + b"../new", os.O_CREAT | os.O_WRONLY, 0o600, 8))
""")).ok()
    assert not (box.project / "new").exists()


def test_the_broker_has_no_more_rights_than_the_agent(box):
    """Started as root, the supervisor could write to these whatever their modes."""
    box.write(box.project / "locked/file", "mine", mode=0o444)
    (box.project / "locked").chmod(0o555)
    result = box.run(python("""
attempt(open, "locked/file", "a")
attempt(open, "locked/new", "w")
"""))
    (box.project / "locked").chmod(0o755)
    assert result.ok().out.split() == ["EACCES", "EACCES"]
