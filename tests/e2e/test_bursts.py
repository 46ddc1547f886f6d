"""During a burst of calls the gate remembers things. Here the tree changes behind each of them."""

import itertools
import os
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from harness import wait_until

# It runs each line that it is sent. A thread keeps a burst going, with calls that do nothing.
AGENT = """
import fcntl, os, subprocess, sys, threading, time
def keep_busy():
    while True:
        os.umask(0o22), time.sleep(0.001)
def make(path, **where):
    fd = os.open(path, os.O_WRONLY | os.O_CREAT, 0o644, **where)
    os.write(fd, b"agent\\n"), os.close(fd)
def sh(command):
    subprocess.run(command, shell=True, check=True)
threading.Thread(target=keep_busy, daemon=True).start()
for number, line in enumerate(sys.stdin):
    [os.umask(0o22) for _ in range(100)]
    try:
        exec(line)
        print(number, "ok", flush=True)
    except OSError as error:
        print(number, error.strerror, flush=True)
"""
NAMINGS = {"relative": "'a/b/{}'", "absolute": "top + '/a/b/{}'", "descriptor": "'{}', dir_fd=b"}
LAG = 0.025  # the longest that the gate may take to notice a change from outside
DENIED = "Operation not permitted"


class Agent:
    def __init__(self, box, *options):
        self.box, self.numbers = box, itertools.count()
        self.run = box.spawn(box.argv(["python3", "-c", AGENT], *options))

    def do(self, line):
        start = f"{next(self.numbers)} "
        self.run.send(f"{line}\n")
        return wait_until(lambda: [reply for reply in self.run.out.split("\n")[:-1]
                                   if reply.startswith(start)],
                          lambda: self.run.err)[0].removeprefix(start)

    def change(self, side, command):
        if side == "inside":
            assert self.do(f"sh({command!r})") == "ok"
        else:
            self.box.host(command).ok()


@pytest.fixture(params=["inside", "outside"])
def side(request):
    return request.param


@pytest.mark.parametrize("naming", NAMINGS)
@pytest.mark.parametrize("change, by_path, by_descriptor", [
    ("mv a old", None, "old/b"),
    ("mv a old; mkdir -p a/b", "a/b", "old/b"),
    ("mv a/b old; mkdir new; ln -s ../new a/b", "new", "old"),
    ("rm -r a/b; mkdir a/b", "a/b", None),
])
def test_a_remembered_folder_is_never_the_wrong_one(box, side, naming, change, by_path,
                                                    by_descriptor):
    agent, named = Agent(box), NAMINGS[naming].format
    agent.do("os.makedirs('a/b'); top = os.getcwd(); b = os.open('a/b', 0)")
    assert agent.do(f"make({named(1)}); make({named(2)})") == "ok"
    agent.change(side, change)
    folder = by_descriptor if naming == "descriptor" else by_path
    assert agent.do(f"make({named(3)})") == ("ok" if folder else "No such file or directory")
    agent.run.wait().ok()
    made = [str(box.project / folder / "3")] if folder else []
    assert [str(file) for file in box.project.rglob("3") if ".git" not in file.parts] == made
    assert [file for step in box.json("steps") for file in step["files"]
            if file.endswith("/3")] == made


@pytest.mark.parametrize("naming", NAMINGS)
def test_a_folder_that_is_moved_under_a_rule_is_judged_by_it(box, side, naming):
    agent, named = Agent(box, "--rule", "deny write shut/b/late"), NAMINGS[naming].format
    agent.do("os.makedirs('a/b'); top = os.getcwd(); b = os.open('a/b', 0)")
    agent.do(f"make({named(1)}); make({named(2)})")
    agent.change(side, "mv a shut; ln -s shut a")
    assert agent.do(f"time.sleep({LAG}); make({named('late')})") == DENIED


def test_the_caller_can_change_what_its_names_mean(box):
    agent = Agent(box)
    agent.do("[os.makedirs(name) for name in ('a/b', 'c/a/b')]; b = os.open('a/b', 0)")
    agent.do("make('a/b/1'); make('2', dir_fd=b); make('3'); os.dup2(os.open('c', 0), b)")
    agent.do("os.chdir('c'); make('a/b/4'); make('5', dir_fd=b); make('6')")
    assert [name for name in sorted(box.snapshot([".git"])) if name[-1].isdigit()] == [
        "3", "a/b/1", "a/b/2", "c/5", "c/6", "c/a/b/4"]


def test_no_lock_or_pin_outlasts_its_call(box):
    assert Agent(box).do(
        "cores = os.sched_getaffinity(0); fd = os.open('src', 0); fcntl.flock(fd, fcntl.LOCK_EX);"
        "make('1', dir_fd=fd); make('2', dir_fd=fd); os.close(fd);"
        "fcntl.flock(os.open('src', 0), fcntl.LOCK_EX | fcntl.LOCK_NB);"
        "assert os.sched_getaffinity(0) == cores") == "ok"


@pytest.fixture
def packages(box):
    box.write(".gitignore", "node_modules\n")
    box.commit()
    for name in ("1", "2", "3", "p/2", "p/mine"):
        box.write(f"node_modules/{name}", f"{name}, in no commit\n")


@pytest.mark.parametrize("side, change", [
    ("inside", "git add -f node_modules/p/mine"), ("outside", "git add -f node_modules/p/mine"),
    ("inside", "git init -q node_modules/p"), ("outside", "git init -q node_modules/p"),
    ("outside", ": >.gitignore")])
def test_a_folder_stops_being_wholly_ignored(box, packages, side, change):
    agent = Agent(box)
    assert agent.do("os.unlink('node_modules/1'); os.unlink('node_modules/p/2')") == "ok"
    agent.change(side, change)
    assert agent.do(f"time.sleep({LAG * (side == 'outside')}); os.unlink('node_modules/3')") == (
        "ok" if "git " in change else DENIED)
    assert agent.do("os.unlink('node_modules/p/mine')") == DENIED


@pytest.mark.parametrize("prepare", ["git init -q node_modules/p", "git add -f node_modules/p",
                                     "mv node_modules/p/mine src"])
def test_what_is_known_of_a_folder_does_not_cover_the_persons_work_in_it(box, packages, prepare):
    box.host(prepare).ok()
    move = "os.rename('src/mine', 'node_modules/p/mine');" * prepare.startswith("mv")
    assert Agent(box).do(f"{move}[os.unlink('node_modules/' + name) for name in"
                         " ('1', '2', '3', 'p/mine')]") == DENIED
    assert [file.name for file in box.project.glob("node_modules/*")] == ["p"]


def test_a_rule_that_needs_more_still_has_git_asked(box, packages):
    box.write("node_modules/saved", "my notes\n")
    agent = Agent(box, "--rule", "deny delete ** if saved")
    assert agent.do("[os.unlink('node_modules/' + name) for name in ('1', '2', 'saved')]") == DENIED


@pytest.mark.parametrize("between", [
    "", "os.rename('new', 'moved'); os.mkdir('new'); make('moved/open2'); make('new/open')",
    "os.unlink('new/open'); old = fd; fd = os.open('new/open', 65); os.close(old)",
    "os.close(os.open('new/open', os.O_WRONLY))", "sh('touch other')",
    "os.rename('new/open', 'new/other'); make('new/open')", "time.sleep(0.6)",
    "old = fd; os.rename('new/open', 'new/old'); fd = os.open('new/open', 65); os.close(old)",
    "[(os.mkdir(f'd{n}'), make(f'd{n}/open')) for n in range(600)]",
    "[os.open(f'new/{n}', 65) for n in range(100)]",
    f"os.link('new/open', 'final'); os.unlink('new/open'); time.sleep({LAG})"])
def test_a_new_file_is_the_agents_until_its_last_close(box, between):
    before, agent = box.snapshot([".git"]), Agent(box)
    assert agent.do("os.mkdir('new'); fd = os.open('new/open', 65); make('new/closed');"
                    + between) == "ok"
    agent.do("os.write(fd, b'later'); os.close(fd)")
    agent.run.wait().ok()
    box.cli("undo", "--yes").ok()
    assert box.snapshot([".git"]) == before


@pytest.mark.parametrize("closed", ["new", "new/deep"])
def test_an_open_file_stays_the_agents_in_a_folder_that_cannot_be_entered(box, closed):
    agent = Agent(box)
    assert agent.do("os.makedirs('new/deep'); fd = os.open('new/deep/open', 65);"
                    f"os.chmod('{closed}', 0); time.sleep(0.6); os.write(fd, b'later');"
                    "os.fchmod(fd, 0); os.ftruncate(fd, 1)") == "ok"


def assert_undo_leaves_an_edit(box, agent, name):
    file = box.write(name, "the person's edit\n")
    agent.run.wait().ok()
    assert box.cli("undo", "--yes").status == 1 and file.read_text() == "the person's edit\n"


@pytest.mark.parametrize("swap", ["true", "mv new old; mkdir new", "rm -r new; mkdir new"])
def test_an_edit_after_that_close_is_the_persons(box, side, swap):
    agent = Agent(box)
    agent.do("os.mkdir('new'); make('new/first')")
    agent.change(side, swap)
    agent.do(f"make('new/file'); time.sleep({LAG}); os.umask(0o22); os.umask(0o22)")
    assert_undo_leaves_an_edit(box, agent, "new/file")


def test_so_is_an_edit_after_the_close_of_a_file_that_was_made_without_a_name(box):
    agent = Agent(box)
    assert agent.do("fd = os.open('.', os.O_TMPFILE | os.O_WRONLY);"
                    "os.link(f'/proc/self/fd/{fd}', 'file', src_dir_fd=fd); os.close(fd);"
                    f"time.sleep({LAG}); os.umask(0o22); os.umask(0o22)") == "ok"
    assert_undo_leaves_an_edit(box, agent, "file")


@pytest.mark.parametrize("away, back, wait", [
    ("mv new/file away", "mv away new/file", 0.6), ("mv new away", "mv away new", LAG)])
def test_a_close_while_the_file_is_moved_away_is_noticed(box, side, away, back, wait):
    agent = Agent(box)
    agent.do("os.mkdir('new'); fd = os.open('new/file', 65)")
    agent.change(side, away)
    agent.do("os.write(fd, b'agent'); os.close(fd)")
    agent.change(side, back)
    agent.do(f"time.sleep({wait}); os.umask(0o22); os.umask(0o22)")
    assert_undo_leaves_an_edit(box, agent, "new/file")


@pytest.mark.parametrize("count", [200, 333, 1000])
def test_undo_is_whole_after_a_kill_in_the_middle(box, count):
    before, agent = box.snapshot([".git"]), Agent(box)
    agent.run.send("os.mkdir('new'); [make(f'new/{n}') for n in range(10 ** 6)]\n")
    wait_until((box.project / f"new/{count}").exists, "the files")
    agent.run.process.kill()
    wait_until(lambda: not box.json("sessions")[0]["running"], "its end")
    box.cli("undo", "--yes").ok()
    assert box.snapshot([".git"]) == before


def test_no_file_lands_in_a_folder_after_it_was_moved_away_from_outside(box):
    agent, late = Agent(box), []
    (box.project / "new").mkdir()

    def swap():
        for number in range(50):
            wait_until(lambda: os.listdir(box.project / "new"), "a file")
            (box.project / "new").rename(box.project / f"old{number}")
            late.append(set(os.listdir(box.project / f"old{number}")))
            (box.project / "new").mkdir()
        box.write("done")

    thread = threading.Thread(target=swap)
    thread.start()
    agent.do("n = 0" + ";exec('''while not os.path.exists('done'):\\n"
             " try: make(f'new/{(n := n + 1)}')\\n except FileNotFoundError: pass''')")
    thread.join()
    # One call may have been past its check.
    assert max(len(set(os.listdir(box.project / f"old{number}")) - seen)
               for number, seen in enumerate(late)) <= 1


def test_after_a_kill_an_older_file_at_the_last_name_stays(box):
    agent = Agent(box)
    agent.run.send("os.mkdir('new'); [make(f'new/{n}') for n in range(10 ** 6)]\n")
    wait_until((box.project / "new/300").exists, "the files")
    agent.run.process.kill()
    wait_until(lambda: not box.json("sessions")[0]["running"], "its end")
    last = box.project / f"new/{max(map(int, os.listdir(box.project / 'new')))}"
    (box.project / "notes.txt").rename(last)
    assert box.cli("undo", "--yes").status == 1 and last.read_text() == "my notes\n"


@pytest.mark.parametrize("make, kept", [
    ("echo x >node_modules/own", False), ("echo x >own; mv own node_modules", True),
    ("echo x >node_modules/own; git add -f node_modules/own", True)])
def test_only_the_agents_plain_output_goes_without_a_version(box, packages, make, kept):
    box.run(f"sh -c '{make}'; sh -c 'rm node_modules/own'; true").ok()
    assert box.cli("undo", "--to-step", "1", "--yes").status == (not kept)
    assert (box.project / "node_modules/own").exists() == kept


def test_a_redirection_belongs_to_its_commands_step(box):
    box.run("for n in $(seq 100); do umask 022; done; touch made >out; true").ok()
    assert [(step["command"], len(step["files"])) for step in box.json("steps")] == [
        ("touch made", 2)]


@pytest.mark.parametrize("make", ["touch", "mkdir"])
def test_no_deleted_file_stays_open(box, packages, make):
    box.host(f"cd node_modules; seq 1000 2000 | xargs {make}").ok()
    run = box.spawn(box.argv(["sh", "-c", "find node_modules -delete; echo gone; read line"]))
    wait_until(lambda: "gone" in run.out, "the deletes")
    task = Path(f"/proc/{run.process.pid}")

    def deleted():
        with suppress(FileNotFoundError):
            return [fd for fd in (task / "fd").iterdir() if "node_modules" in os.readlink(fd)]

    wait_until(lambda: deleted() == [], "the last close")
    assert "close worker\n" in [name.read_text() for name in task.glob("task/*/comm")]
    assert not (box.project / "node_modules").exists()


@pytest.mark.parametrize("place, size, then", [
    ("project", 2 << 20, "pass"), ("ramfs", 1, "pass"), ("project", 1, "os.umask(0o22)"),
    ("project", 1, "while not freed(): libc.unlink(b'missing')")])
def test_a_deleted_file_is_freed_in_time(box, packages, place, size, then):
    box.host(f"cd node_modules; seq 300 | xargs touch; head -c{size} /dev/urandom >last").ok()
    if place == "ramfs":
        box.host(["cp", "-a", box.project, f"/srv/ramfs/{box.root.name}"]).ok()
        box.project = box.root.parent / "ramfs" / box.root.name
    box.run(["python3", "-c", f"""if True:
        import ctypes, os, select
        os.chdir('node_modules'); libc = ctypes.CDLL(None); events = libc.inotify_init()
        libc.inotify_add_watch(events, b'last', 0x400)  # IN_DELETE_SELF
        freed = lambda: select.select([events], [], [], 0)[0]
        for name in *range(1, 301), 'last': os.unlink(str(name))
        {then}
        assert freed()"""]).ok()


def test_a_removed_folder_tells_its_watchers_at_once(box):
    assert Agent(box).do(
        "import ctypes; libc = ctypes.CDLL(None); os.mkdir('d');"
        "events = libc.inotify_init1(os.O_NONBLOCK); libc.inotify_add_watch(events, b'd', 0x400);"
        "make('d/1'); os.unlink('d/1'); os.rmdir('d'); os.read(events, 99)") == "ok"
