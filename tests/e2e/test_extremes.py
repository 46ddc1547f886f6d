"""Paths and arguments at the kernel's limits: the native result or a refusal, never a way round."""

import pytest

PATH_MAX, NAME_MAX = 4096, 255
TOO_DEEP = "a path is longer than 4095 bytes from /"

ATTEMPT = """
import errno, os, socket, sys
def attempt(call, *args):
    try: call(*args)
    except OSError as error: return errno.errorcode[error.errno]
    return "ok"
def create(path): os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666))
def run(argv, env={}):
    if (pid := os.fork()) == 0:
        try: os.execve(argv[0], argv, env)
        except OSError as error: os._exit(error.errno)
    return errno.errorcode.get(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), "ok")
def every_call(path):
    create("source")
    return [attempt(create, path), attempt(os.truncate, path, 0), attempt(os.chmod, path, 0o700),
            attempt(os.link, path, "linked"), attempt(os.unlink, "linked"), run([path]),
            attempt(os.rename, "source", path), attempt(os.unlink, path),
            attempt(os.symlink, "x", path), attempt(os.rename, path, "source"),
            attempt(os.unlink, "source"), attempt(os.mkfifo, path), attempt(os.unlink, path),
            attempt(os.mkdir, path), attempt(os.rmdir, path)]
"""

NAMES = """
for length in 254, 255, 256, 4095:
    print(length, every_call("n" * length), every_call("n" * length + "/below"))
for length in 4094, 4095, 4096, 4097, 70000:
    for lead in ".", os.getcwd():
        print(length, every_call(lead + "/" * (length - len(lead) - 1) + "f"))
    print(attempt(os.symlink, "t" * length, "link"), attempt(os.unlink, "link"))
"""

LINKS = """
os.mkdir("folder")
for end in "folder", "file":
    for i in range(1, 43):
        os.symlink(f"{end}{i - 1}" if i > 1 else end, f"{end}{i}")
for count in 39, 40, 41:
    print(count, every_call(f"folder{count}/f"), every_call(f"folder20/../folder{count - 20}/f"))
    print(attempt(create, f"file{count}"), attempt(os.truncate, f"file{count}", 0))
os.symlink("./" * 2040 + "folder", "long1")
os.symlink("./" * 2040 + "long1", "long2")
print(every_call("./" * 2040 + "long2/f"))
"""

ARGUMENTS = """
page, most = os.sysconf("SC_PAGESIZE"), os.sysconf("SC_ARG_MAX")
for length in 32 * page - 1, 32 * page, 3 << 20:
    print(run(["/bin/true", "a" * length]), run(["/bin/true"], {"A": "a" * (length - 2)}))
for total in most - 20000, most + 20000, 7 << 20:
    print(run(["/bin/true"] + ["a" * 9991] * (total // 10000)),
          run(["/bin/true"] + [""] * (total // 9)))
"""


def python(script):
    return ["python3", "-c", ATTEMPT + script]


@pytest.mark.parametrize("script, refusal", [
    (NAMES, "ENAMETOOLONG"), (LINKS, "ELOOP"), (ARGUMENTS, "E2BIG"),
], ids=["names", "links", "argv"])
def test_the_same_as_natively(box, script, refusal):
    native = box.root / "native"
    native.mkdir()
    expected = box.host(python(script), cwd=native).ok().out
    assert "ok" in expected and refusal in expected
    assert box.run(python(script)).ok().out == expected
    assert box.asked() == []


def test_a_file_behind_40_links_is_judged_as_itself(box):
    box.write(".envrc", "mine")
    for i in range(1, 41):
        (box.project / f"src/l{i}").symlink_to(f"l{i - 1}" if i > 1 else "../.envrc")
    assert box.run(python("print(attempt(create, 'src/l40'))")).out == "EPERM\n"
    assert [row["target"] for row in box.asked()] == [str(box.project / ".envrc")]
    assert (box.project / ".envrc").read_text() == "mine"


def test_the_longest_path_is_asked_about_logged_and_undone(box):
    path = box.project
    while len(str(path)) < PATH_MAX - 2 - NAME_MAX:
        path /= "d" * 100
    path /= "f" * (PATH_MAX - 2 - len(str(path)))
    box.write(path, "mine")
    screen = box.screen(["rm", path])
    screen.wait_for("Approval needed")
    screen.command("y")
    assert screen.wait() == 0 and not path.exists()
    assert [row["target"] for row in box.asked()] == [str(path)]
    box.cli("undo", "--yes").ok()
    assert path.read_text() == "mine"


DESCEND = "for _ in range(depth): os.chdir('d' * 200)\n"


@pytest.fixture
def deep(box):
    """A file of the person's, 5,000 bytes down. Gives a function that reads it."""
    box.host(python("for _ in range(25): os.mkdir('d' * 200); os.chdir('d' * 200)\n"
                    "open('mine', 'w').write('mine')")).ok()
    return lambda: box.host(python(f"depth = 25\n{DESCEND}print(open('mine').read())")).out.strip()


def test_below_path_max_files_can_be_read_but_not_changed(box, deep):
    result = box.run(python(f"""depth = 25\n{DESCEND}
print(open("mine").read(), run(["/bin/true"]))
print(*{{attempt(create, "mine"), attempt(create, "new"), attempt(os.unlink, "mine"),
        attempt(os.truncate, "mine", 0), attempt(os.chmod, "mine", 0), attempt(os.mkdir, "new"),
        attempt(os.rename, "mine", "{box.project}/up"),
        attempt(os.link, "mine", "{box.project}/up"),
        attempt(create, "/proc/self/fd/%d" % os.open("mine", os.O_RDONLY))}})
print(run(["/usr/bin/git", "push", "--force"]))"""))
    assert result.out.split() == ["mine", "ok", "ENAMETOOLONG", "EPERM"]
    assert result.err.count(TOO_DEEP) == 1
    assert deep() == "mine"


def test_a_sweep_that_reaches_below_path_max_is_refused(box, deep):
    result = box.run("rm -rf d*", "--rule", "allow delete **")
    assert result.status == 1 and TOO_DEEP in result.err and deep() == "mine"


def test_the_agent_can_remove_all_that_it_can_make(box):
    before = box.snapshot()
    result = box.run(python("""
while attempt(os.mkdir, "d" * 200) == "ok": os.chdir("d" * 200)
print(attempt(create, "f" * 200))"""))
    assert result.ok().out == "ENAMETOOLONG\n"
    box.cli("undo", "--yes").ok()
    assert box.snapshot() == before


def test_a_file_that_is_moved_below_path_max_cannot_be_emptied_unjudged(box):
    box.write("top/mine", "mine")
    result = box.run(python("""
fd, top = os.open("top/mine", os.O_WRONLY), os.path.abspath("top")
while len(os.getcwd()) < 3900: os.mkdir("d" * 100); os.chdir("d" * 100)
os.rename(top, "t" * (4093 - len(os.getcwd())))
print(attempt(os.ftruncate, fd, 0), os.fstat(fd).st_size)"""), "--rule", "deny overwrite **")
    assert result.ok().out == "ENAMETOOLONG 4\n"


HIDDEN = {
    "long word": '["git", "-c", "a.b=" + "x" * 131000, "push", "--force"]',
    "many options": '["git", *["-c", "a.b=c"] * 60000, "push", "--force"]',
    "many operands": '["git", "push", "origin", *["x"] * 150000, "--force"]',
    "many flags": '["git", "push", *["-v"] * 150000, "--force"]',
    "long cluster": '["git", "push", "-" + "v" * 131000 + "f"]',
    "wrapper": '["env", *["A=b"] * 100000, "git", "push", "--force"]',
}


@pytest.mark.parametrize("argv", HIDDEN.values(), ids=HIDDEN)
def test_huge_arguments_hide_no_flagged_command(box, argv):
    box.run(python(f"argv = {argv}\nos.execv('/usr/bin/' + argv[0], argv)"),
            "--rule", "allow exec git push !--force|-f")
    [row] = box.asked()
    assert row["verdict"] == "deny" and "--force" in row["rule"]
    assert sum(map(len, row["argv"])) > 131000 or argv.startswith('["env"')


def test_a_huge_command_line_can_be_shown_and_allowed_for_the_session(box):
    screen = box.screen("/bin/echo $(seq 100000) >/dev/null; echo status $?; read end",
                        "--rule", "ask exec echo")
    screen.wait_for("Approval needed")
    screen.command("i")
    screen.wait_for("Details")
    screen.command("s")
    screen.wait_for("status 0")
    assert len(box.asked()[0]["argv"]) == 100001


def test_one_question_covers_as_many_operands_as_fit(box):
    names = [f"{number:0200}" for number in range(2000)]
    for name in names:
        box.write(name, "mine")
    before = box.snapshot()
    assert box.run(["rm", *names]).status == 1
    assert len(box.asked()) == 1 and box.snapshot() == before
