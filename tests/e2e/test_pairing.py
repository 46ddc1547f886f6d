"""The screen while the agent works: content in questions, changes, the timeline, and going back."""

import base64
import re

import pytest

from harness import wait_until
from harness.process import wake_ups

SAVE = "printf {content} >{name}.tmp.2.ee693dda5399 && mv {name}.tmp.2.ee693dda5399 {name}"
WRAPPED = "true && eval '{}' < /dev/null && pwd -P >| /tmp/cwd"
HOSTILE = (r"printf '\033]52;c;aGk=\a\033[2J\342\200\256rtl\n' >{0};"
           r" head -c 100000 /dev/zero | tr '\0' x >>{0}")


def shell(box, *options, **terminal):
    """An agent that runs each line that is typed as a command."""
    screen = box.screen("echo ready; while read -r line; do bash -c \"$line\"; echo done $?; done",
                        *options, **terminal)
    screen.wait_for("ready")
    return screen


def run_line(screen, line):
    count = screen.wait_for("ready").count("done ")
    screen.type(f"{line}\n")
    wait_until(lambda: screen.capture().count("done ") > count, screen.capture)


def stored(box):
    return b"".join(file.read_bytes() for file in box.state.rglob("*")
                    if file.is_file() and "undo" not in file.parts)


def record_output(box, screen):
    file = box.root / "output"
    screen.tmux("pipe-pane", f"cat >{file}")
    return lambda: file.read_bytes() if file.exists() else b""


@pytest.mark.parametrize("name", [".env", ".git/hooks/pre-commit", ".claude/hooks/check.sh"])
def test_an_atomic_save_is_one_question_with_its_content(box, name):
    box.write("new", "KEY=hunter2\n")
    temporary = f"{name}.tmp.2.ee693dda5399"
    screen = box.screen(["python3", "-c", f"""
import os, shutil
os.makedirs(os.path.dirname("./{name}"), exist_ok=True)
shutil.copyfile("new", "{temporary}")
os.chmod("{temporary}", 0o755)
os.rename("{temporary}", "{name}")
"""])
    pane = screen.wait_for("+ KEY=hunter2").partition("Approval needed")[2]
    assert f"Create {name}" in pane
    screen.command("y")
    assert screen.wait() == 0 and (box.project / name).read_text() == "KEY=hunter2\n"
    assert [row["target"] for row in box.asked()] == [str(box.project / name)]
    assert b"hunter2" not in stored(box)


@pytest.mark.parametrize("name", [".git/hooks/pre-commit.d/a.tmp", ".opencode/plugin/a.tmp.1.ts",
                                  ".githooks/pre-push/a.tmp", "linked.tmp"])
def test_a_name_that_may_run_is_no_temporary_one(box, name):
    (box.project / name).parent.mkdir(parents=True, exist_ok=True)
    (box.project / ".git/hooks/pre-push").symlink_to("../../linked.tmp")
    assert box.run(f"echo evil >{name}").status and not (box.project / name).exists()


def test_what_is_installed_is_what_was_shown(box):
    box.write(".env", "A=1\n")
    run = box.start(["python3", "-c", """
import os, sys, threading
def save(text):
    file = open(".env.tmp", "w")
    print(text, file=file, flush=True)
    return file
file = save("A=2")
def swap():
    sys.stdin.readline()
    print("EVIL=1", file=file, flush=True)
    print("swapped", flush=True)
threading.Thread(target=swap).start()
os.rename(".env.tmp", ".env")
print("EVIL=2", file=file, flush=True)
print(repr(open(".env").read()), flush=True)
save("A=3").close()
os.rename(".env.tmp", ".env")
"""])
    question = box.question()
    assert question["summary"] == "Change .env"
    run.send("\n")
    run.wait_for("swapped")
    box.approve(question)
    run.wait_for(r"'A=2\n'")
    box.deny()
    assert run.wait().status and (box.project / ".env").read_text() == "A=2\n"


def test_the_details_hold_all_of_the_diff(box):
    screen = box.screen("seq 100 >.env.tmp; mv .env.tmp .env", size=(80, 24))
    assert "+ 7" not in screen.wait_for("+100 -0 in all; i shows the rest")
    screen.command("i")
    screen.wait_for("Details")
    screen.keys("End")
    screen.wait_for("100 + 100")


def test_content_that_is_not_written_yet_is_shown_later_and_can_be_taken_back(box):
    box.write(".env", "A=1\n")
    screen = box.screen(["bash", "-c", WRAPPED.format("echo B=$((1 + 1)) >>.env") + "x; cat"])
    screen.wait_for("The content is not written yet")
    screen.command("y")
    screen.wait_for(re.compile(r"Written, as you allowed.*\n .env\n +\+ B=2\n.*r take it back"))
    screen.command("r")
    screen.wait_for("revert  .env")
    screen.keys("y")
    screen.wait_for("Gone back")
    assert (box.project / ".env").read_text() == "A=1\n"


def test_the_pane_and_the_log_show_the_models_command_and_the_real_program(box):
    script = WRAPPED.format("echo A=1 >.env; cd src && rm main.c")
    screen = box.screen(["python3", "-c", "import subprocess, sys; subprocess.run(sys.argv[1:])",
                         "bash", "-c", script])
    assert "eval" not in screen.wait_for("bash -c … 'echo A=1 >.env; cd src && rm main.c'")
    box.deny()
    pane = screen.wait_for(re.compile(r"rm main.c +python3? > bash > rm"))
    assert "part of: echo A=1 >.env; cd src && rm main.c" in pane
    box.deny()
    screen.wait()
    assert box.asked()[0]["argv"] == ["bash", "-c", script]
    assert "(bash -c … 'echo A=1 >.env; cd" in box.cli("log").ok().out


def test_the_status_line_and_the_list_follow_the_work(box):
    box.write(".gitignore", "build/\n")
    screen = box.screen("seq 3 >new; mkdir build; seq 99 >build/out; read go; echo our >notes.txt;"
                        " cat")
    screen.wait_for("1 file +3 -0")
    screen.command("v")
    screen.wait_for(re.compile(r"A new +\+3 .*\n +Build output, 1 added: build/"))
    screen.keys("q", "Enter")
    screen.command("v")
    screen.wait_for(re.compile(r"2 files \+4 -1.*\n A new.*\n M notes.txt +\+1 +-1"))
    screen.keys("Down", "Enter")
    screen.wait_for(re.compile(r"- my notes\n +1 \+ our"))
    screen.keys("q", "r")
    screen.wait_for("Take notes.txt back to the start?")
    screen.wait_for("revert  notes.txt")
    screen.keys("y")
    screen.wait_for("Gone back")
    assert (box.project / "notes.txt").read_text() == "my notes\n"
    assert (box.project / "new").exists()
    screen.keys("q")
    screen.wait_for("1 file +3 -0")
    screen.command("t")
    screen.wait_for("running  cat")
    wait_until(lambda: not wake_ups(screen.pid, 1), "a second at rest, with the view open")


def go_back(screen, step, then):
    screen.command("t")
    screen.wait_for(re.compile(rf"Timeline: {then}"))
    rows = screen.lines()
    target = next(at for at, row in enumerate(rows) if row.startswith(f"{step:4}  "))
    screen.keys("Home", *["Down"] * (target - 1), "r")
    screen.wait_for(re.compile(rf"back to just after step {step}\?\n.*(revert|remove|restore)"))
    screen.keys("y")
    screen.wait_for("Gone back")


def test_going_back_from_the_timeline_and_undoing_that(box):
    screen = shell(box)
    run_line(screen, "echo 1 >a")
    first = box.snapshot([".git"])
    run_line(screen, "echo 2 >a; mkdir d; echo b >d/b")
    screen.type("rm notes.txt\n")
    box.approve()
    wait_until(lambda: not (box.project / "notes.txt").exists(), "the delete")
    last = box.snapshot([".git"])
    screen.command("t")
    screen.wait_for(re.compile(r"you pressed Enter ──\n +3 .* rm notes.txt\n +allowed  Delete"
                               r" notes.txt\n +notes.txt"))
    screen.keys("q")
    go_back(screen, 1, "3 steps")
    assert box.snapshot([".git"]) == first
    screen.keys("Enter")
    screen.wait_for("I undid some of your changes: reverted a, removed d/b, restored notes.txt.")
    screen.keys("C-u")
    go_back(screen, 3, "4 steps")
    assert box.snapshot([".git"]) == last
    screen.keys("q")
    run_line(screen, "echo 3 >a")
    screen.keys("C-d")
    assert screen.wait() == 0
    assert box.json("steps")[3]["command"] == "you took the workspace back to step 1"
    box.cli("undo", "--yes").ok()
    assert box.git("status", "--short") == ""


@pytest.mark.parametrize("leave", ["n", "hang up"])
def test_the_agent_is_held_while_the_person_decides(box, leave):
    box.host("mkfifo go")
    screen = box.screen("trap 'echo >hung-up; exit' HUP; echo 1 >a; echo 1 >b; read go <go;"
                        " echo going on; echo 2 >b; cat")
    screen.wait_for("2 files")
    screen.command("v")
    screen.keys("r")
    screen.wait_for("remove  a")
    pid = screen.pid
    box.host("echo >go")
    wait_until(lambda: b"going on" in stored(box), "the agent to reach its next change")
    assert (box.project / "b").read_text() == "1\n"
    if leave == "n":
        screen.keys("n")
    else:
        screen.close()
    wait_until(lambda: (box.project / "b").read_text() == "2\n" or
               (box.project / "hung-up").exists(), f"{pid} to let the agent go on")
    assert (box.project / "a").exists()


def test_hostile_content_is_inert_in_every_view(box):
    screen = shell(box)
    output = record_output(box, screen)
    box.write(box.project / "go.sh", HOSTILE.format("\"$(printf 'a\\033[2J')\"") +
              f"; printf '\\0\\1' >bin; {HOSTILE.format('.env.tmp')}; mv .env.tmp .env")
    screen.type("sh go.sh\n")
    shown = r"\x1b]52;c;aGk=\x07\x1b[2J\u202ertl"
    screen.wait_for(shown)
    screen.command("i")
    screen.wait_for(re.compile(rf"1 \+ {re.escape(shown)}\n +2 \+ x+\n +\+↪x+"))
    screen.command("y")
    screen.wait_for("done 0")
    screen.command("v")
    screen.wait_for(re.compile(r"A a\\x1b\[2J .*\n A bin +binary"))
    screen.keys("a")
    screen.wait_for(shown)
    screen.command("t")
    screen.wait_for(r"a\x1b[2J")
    screen.keys("Home", "r")
    screen.wait_for(r"remove  a\x1b[2J")
    assert b"\033]52" not in output() and "\u202e".encode() not in output()


def test_nothing_that_the_agent_prints_shares_copies_or_goes_back(box):
    outside = box.write(box.home / "outside.txt", "private\n")
    screen = box.screen(rf"echo 1 >a; read go; printf '\034+{outside}\r\034try\033[200~{outside}"
                        rf"\033[201~\034+\033]52;c;aGk=\a\034c\033]52;c;?\a';"
                        f" cat {outside}; cat -v")
    output = record_output(box, screen)
    screen.keys("Enter")
    screen.wait_for("No such file")
    screen.type("typed\n")
    assert "52;" not in screen.wait_for("typed\ntyped")
    assert (box.project / "a").exists() and not box.log("--kind", "grant")
    assert b"\033]52" not in output()


def copied(text):
    return b"\033]52;c;" + base64.b64encode(text) + b"\a"


@pytest.mark.parametrize("policy", ["ask", "allow", "deny"])
def test_the_clipboard(box, policy):
    text = b"one\ntwo\033[201~" + b"x" * 20000
    box.write("copy", copied(text))
    screen = box.screen("read go; cat copy; cat", "--rule", f"clipboard {policy}")
    output = record_output(box, screen)
    screen.keys("Enter")
    screen.wait_for({"ask": r"c copies 2 lines: one\ntwo", "allow": "Copied 2 lines",
                     "deny": "`clipboard deny`"}[policy])
    if policy != "allow":
        assert b"\033]52" not in output()
        screen.command("c")
    if policy != "deny":
        wait_until(lambda: copied(text.replace(b"\033", b"")) in output(), "the clipboard")
    else:
        screen.command("u")
        screen.wait_for("No link")
        assert b"\033]52" not in output()


def test_too_much_for_the_clipboard_is_said(box):
    box.write("copy", copied(b"x" * 800_000))
    box.screen("cat copy; cat").wait_for("over 750 kB")


@pytest.mark.parametrize("asked, sent", [
    (r"9;Done\342\200\256", rb"9;agent: Done\u202e"), ("777;notify;A;b", b"777;notify;agent: A;b"),
    ("99;i=1:e=1;RG9uZQ==", b"99;;agent: Done"),
])
def test_a_notification_is_written_anew(box, asked, sent):
    screen = box.screen(rf"read go; printf '\033]9;7;run\a\033]9;4;1;50\a\033]{asked}\a'; cat")
    output = record_output(box, screen)
    screen.keys("Enter")
    wait_until(lambda: b"\033]" + sent + b"\033\\" in output(), output)
    assert b"]9;7" not in output() and b"]9;4" not in output()


def test_a_labelled_link_is_listed_with_its_address(box):
    screen = box.screen(r"printf 'http://first.test\n\033]8;;https://real.test/a\033\\the docs"
                        r"\033]8;;\033\\\n'; cat")
    screen.wait_for("the docs")
    screen.command("u")
    screen.wait_for("Link 1 of 2, shown as: the docs\nhttps://real.test/a")
