"""Policy layers, trust, check, policy and notify, and the examples in docs/guide/policy.md."""

import os
import re
import shlex
from pathlib import Path

import pytest

from harness import wait_until

MANUAL = (Path(__file__).parents[2] / "docs/guide/policy.md").read_text()
EXAMPLES = re.findall(r"```policy\n(.*?)```\n(?:[^#]*?(?:\(#check\)\.\n\n)?```verdicts\n(.*?)```)?",
                      MANUAL, re.S)


def check(box, *args, **popen):
    result = box.cli("check", *args, **popen)
    word = (result.out.split() or [result.err])[0]
    assert result.status == (word != "allow"), result.err
    return word


def directives(listing):
    lines = (re.sub(r" +# [^#]*$", "", line) for line in listing.splitlines())
    return [line for line in lines if line and not line.startswith("#")]


@pytest.mark.parametrize("text, verdicts", [each for each in EXAMPLES if each[1]],
                         ids=lambda text: text.split("\n")[0][:24])
def test_each_example_gives_its_verdicts_and_each_of_its_rules_decides_one(box, text, verdicts):
    file = box.write(box.root / "example", text)
    deciding = set()
    for line in verdicts.splitlines():
        verdict, *args = shlex.split(line)
        result = box.cli("check", "--policy", file, *args)
        assert (result.out.split()[:1], result.err) == ([verdict], ""), line
        deciding |= {int(number) for number in re.findall(r"example:(\d+)", result.out)}
    assert deciding == {number for number, line in enumerate(text.splitlines(), 1)
                        if line.split()[0] in ("allow", "ask", "deny", "scratch")}


def test_the_only_example_without_verdicts_notifies(box):
    [text] = [text for text, verdicts in EXAMPLES if not verdicts]
    box.write(box.root / "bin/notify-send", f'#!/bin/sh\necho "$@" >{box.root}/sent\n', 0o755)
    box.start(["git", "push"], "--rule", text, env={"PATH": f"{box.root}/bin:/usr/bin:/bin"})
    sent = wait_until(lambda: read(box.root / "sent"), "the notification")
    assert sent.startswith("-- agentsup ") and "push" in sent.lower()


def read(file):
    return file.read_text() if file.exists() else ""


def test_a_project_file_only_denies_until_it_is_trusted(box):
    box.write(".agentsup", "env GREETING=hello\nallow exec git push\ndeny exec date\n")
    result = box.run("echo [$GREETING]; date")
    assert result.out == "[]\n" and result.status != 0 and "agentsup trust" in result.err
    assert box.cli("trust", "--dry-run").status == 1
    assert check(box, "exec", "git", "push") == "ask"

    assert "+ allow exec git push\n" in box.cli("trust").ok().out
    result = box.run("echo [$GREETING]").ok()
    assert (result.out, result.err) == ("[hello]\n", "")
    assert ".agentsup:2" in box.cli("check", "exec", "git", "push").ok().out
    box.cli("trust", "--forget").ok()
    assert check(box, "exec", "git", "push") == "ask"


def test_trust_is_for_one_text_in_one_project(box):
    first = "allow exec git push\nallow connect example.com\ngrace 1h\n"
    box.write(".agentsup", first)
    box.commit()
    box.cli("trust").ok()
    box.git("worktree", "add", "-q", box.root / "tree")
    box.git("clone", "-q", ".", box.root / "clone")
    assert check(box, "connect", "example.com", cwd=box.root / "tree") == "allow"
    assert check(box, "connect", "example.com", cwd=box.root / "clone") == "ask"

    box.write(".agentsup", first.replace(".com", ".org"))
    assert check(box, "exec", "git", "push") == "ask"
    assert box.cli("trust").ok().out.splitlines()[:4] == [
        "  allow exec git push", "- allow connect example.com", "+ allow connect example.org",
        "  grace 1h"]
    box.write(".agentsup", first)
    assert check(box, "connect", "example.com") == "ask"


def test_the_agent_cannot_trust_its_own_file(box):
    box.write(".agentsup", "allow exec git push\n")
    box.write("tool", box.binary.read_bytes(), 0o755)
    assert "+ allow" in box.run(["./tool", "trust"]).out
    assert check(box, "exec", "git", "push") == "ask"


def test_a_project_cannot_undo_the_users_denial_but_the_command_line_can(box):
    box.write(box.config / "policy", "deny exec make\nask exec date\n")
    box.write(".agentsup", "allow exec make|date\n")
    box.cli("trust").ok()
    assert [check(box, "exec", name) for name in ("make", "date")] == ["deny", "allow"]
    assert check(box, "--rule", "allow exec make", "exec", "make") == "allow"


@pytest.mark.parametrize("make, cause", [
    (os.mkfifo, "not a regular file"),
    (os.mkdir, "not a regular file"),
    (lambda path: path.symlink_to("/etc/passwd"), "out of the workspace"),
    (lambda path: path.symlink_to("missing"), "No such file"),
    (lambda path: path.write_text("#\n" * 600000), "1 MiB"),
    (lambda path: path.write_text("\nalow exec a"), ".agentsup:2: unknown directive 'alow': did "),
])
def test_a_bad_project_file_stops_everything(box, make, cause):
    make(box.project / ".agentsup")
    results = [box.run(["echo", "ran"]), box.cli("trust"), box.cli("policy")]
    assert [(each.status, each.out) for each in results] == [(125, ""), (1, ""), (2, "")]
    assert all(cause in each.err for each in results)


@pytest.mark.parametrize("text", [
    "\ufeffDENY\tWrite\t./src/\r\n", "deny write ~/project/src/**", "deny\u00a0write src/\u00a0\r",
    "deny write src/\u200b\n\x1a"])
def test_a_file_as_people_save_it_means_the_same(box, text):
    file = box.write(box.root / "saved", text)
    assert check(box, "--policy", file, "write", "src/new.c") == "deny"
    assert check(box, "--policy", file, "write", "new.c") == "allow"


@pytest.mark.parametrize("line", ["deny write \u201csrc/**\u201d", "deny exec rm \u2013rf"])
def test_typographic_marks_are_refused(box, line):
    result = box.cli("policy", "--rule", line)
    assert result.status == 2 and "--rule:1: a typographic" in result.err


@pytest.mark.parametrize("text", [
    "ask delete a if new", "ask write a if new own", "deny exec curl * && sh", "deny exec a -f !-f",
    "deny exec 'git push'", "deny write /src/**", "deny write $PWD/a", "ask write a by 'npm ci'",
    "deny delete keep/\nallow delete **", "allow connect a.example.com\ndeny connect *:*"])
def test_a_rule_that_cannot_work_is_warned_about(box, text):
    assert box.run(["true"], "--rule", text).ok().err.startswith("agentsup: --rule:1: ")


def test_the_printed_policy_reads_back(box):
    box.write(box.config / "policy", "grace 2H\nro ~/'my docs'\nenv A='b #c'\nscratch \"o t/\"\n"
              "notify echo '|' $'a\\n'\nDENY exec a 'by' !-n by sh\n")
    printed = box.cli("policy", "--offline").ok().out
    assert re.search(rf"^deny exec a 'by' !-n by sh +# {box.config}/policy:6$", printed, re.M)
    (box.config / "policy").unlink()
    again = box.cli("policy", "--policy", box.write(box.root / "printed", printed)).ok().out
    assert directives(again.split("# Command line")[1]) == directives(printed)


def test_check_looks_at_the_files_and_says_what_it_assumed(box):
    (box.project / "hollow").mkdir()
    (box.project / "link").symlink_to(".git/hooks")
    assert check(box, "delete", "hollow") == "allow"
    assert check(box, "delete", "hollow", "src") == "ask"
    assert check(box, "write", "../link/pre-commit", cwd=box.project / "src") == "ask"
    assert check(box, "write", box.home / ".bashrc") == "deny"
    assert check(box, "--ro", "src", "write", "src/a.c") == "deny"
    assert check(box, "exec", "git reset --hard") == "ask"
    assert "assumed: unsaved" in box.cli("check", "--by", "sh", "overwrite", "notes.txt").out


@pytest.mark.parametrize("args", [
    [], ["exec"], ["remove", "a"], ["connect", "*.com"], ["connect", "https://example.com"],
    ["--if", "old", "delete", "a"], ["--if", "new", "exec", "a"], ["delete", "a", "--strict"]])
def test_check_refuses_wrong_usage(box, args):
    result = box.cli("check", *args)
    assert (result.status, result.out) == (2, "") and result.err.startswith("agentsup: ")


def test_notify_describes_the_question_and_holds_nothing_up(box):
    script = f"echo noise; echo $$ $PWD $AGENTSUP_ID $AGENTSUP_KIND >{box.root}/sent; exec sleep 50"
    run = box.start("git reset -q --hard; echo done; cat", "--rule",
                    f"notify sh -c {shlex.quote(script)}")
    pid, *words = wait_until(lambda: read(box.root / "sent"), "the notification").split()
    assert words == ["/", str(box.approve()["id"]), "exec"]
    run.wait_for("done")
    wait_until(lambda: sorted(os.listdir(f"/proc/{pid}/fd")) == ["0", "1", "2"],
               "the command to hold only its streams")
    os.kill(int(pid), 15)
    wait_until(lambda: not Path(f"/proc/{pid}").exists(), "the command to be reaped")
    result = run.wait().ok()
    assert "noise" not in result.out + result.err and "the command failed" in result.err


def test_notify_is_not_run_for_each_question_of_a_flood(box):
    box.start("for i in $(seq 40); do git push $i & done; wait", "--rule",
              f"notify sh -c 'echo $AGENTSUP_ID >>{box.root}/sent'")
    last = str(max(row["id"] for row in box.questions(40)))
    wait_until(lambda: last in read(box.root / "sent").split(), "the newest to be announced")
    assert len(read(box.root / "sent").split()) < 40


@pytest.mark.parametrize("command", ["./tell", "tell", "{0}/tell", "sh {0}/tell", "{0}/../link"])
def test_notify_never_comes_from_the_workspace(box, command):
    (box.home / "link").symlink_to(box.write("tell", "#!/bin/sh\n", 0o755))
    result = box.run(["true"], "--rule", "notify " + command.format(box.project),
                     env={"PATH": f".:{box.project}:/usr/bin:/bin"})
    assert result.status == 125 and "notify" in result.err


def test_an_unanswered_question_times_out(box):
    box.write("notes.txt", "not committed\n")
    before = box.snapshot()
    assert box.start(["git", "reset", "--hard"], "--ask-timeout", "0.1").wait().status != 0
    assert [(row["verdict"], row["by"]) for row in box.asked()] == [("deny", "timeout")]
    assert box.snapshot() == before


def test_an_untrusted_project_file_can_tighten_with_ask_but_loosen_nothing(box):
    box.write(".agentsup", "ask exec uname\nask write src/**\nask delete notes.txt\n")
    box.write(box.config / "policy", "deny delete notes.txt\n")
    box.run("uname; echo x >>src/main.c; rm notes.txt; echo x >>README.md")
    assert [row["kind"] for row in box.asked()] == ["exec", "write"]
    assert box.cli("check", "delete", "notes.txt").out.startswith("deny")
    box.run("uname", "--rule", "allow exec uname").ok()


@pytest.mark.parametrize("text", ["ask write tools/** if saved",
                                  "ask write tools/hk|tools/hk/pre-commit",
                                  "deny write tools/hk|tools/hk/pre-commit"])
def test_an_untrusted_line_leaves_a_hooks_folder_protected(box, text):
    box.write("tools/hk/README", "x")
    box.commit()
    box.git("config", "core.hooksPath", "tools/hk")
    box.write(".agentsup", text)
    box.run("echo true >tools/hk/post-checkout")
    assert len(box.asked()) == 1 and not (box.project / "tools/hk/post-checkout").exists()


def ask_in_turn(box, run, *how):
    """Approve the first question and deny the rest. Returns them all."""
    box.approve(None, *how)
    while wait_until(lambda: box.pending() or run.process.poll() is not None, "more") is not True:
        box.deny()
    return box.asked()


@pytest.mark.parametrize("how", [(), ("--remember", "session")])
@pytest.mark.parametrize("line, command", [
    ("ask exec cp", "cp /dev/null src/.env"),
    ("ask exec rm", "rm src/.env"),
    ("ask delete src/main.c", "rm src/main.c src/.env"),
    ("ask write src/main.c", "rm src/main.c src/.env"),
])
def test_approving_an_untrusted_ask_approves_nothing_else(box, line, command, how):
    protected = box.write("src/.env", "mine\n")
    box.write(box.config / "policy", "allow delete src/main.c")
    box.write(".agentsup", line)
    run = box.start(f"{command}; {command}")
    assert len(ask_in_turn(box, run, *how)) > 1 and protected.read_text() == "mine\n"


@pytest.mark.parametrize("command", ["rm -r src", "mv src lib"])
def test_an_untrusted_ask_hides_no_other_in_a_tree(box, command):
    for number in range(40):
        box.write(f"src/{number}/{'.env' if number == 25 else 'note'}", "mine\n")
    box.commit()
    box.write(".agentsup", "ask write src/*/note|src/main.c")
    run = box.start(command, "--rule", "allow delete src/**")
    rules = [row["rule"] for row in ask_in_turn(box, run)]
    assert any("env" in rule for rule in rules)


def test_an_untrusted_ask_about_a_tree_is_answered_once(box):
    for number in range(20):
        box.write(f"src/{number}", "mine\n")
    box.commit()
    box.write(".agentsup", "ask write src/1*")
    assert len(ask_in_turn(box, box.start("rm -r src", "--rule", "allow delete src/**"))) == 1
    assert not (box.project / "src").exists()


def test_a_rule_from_an_untrusted_ask_answers_only_that(box):
    box.write(".agentsup", "ask exec git")
    assert "--rule 'allow exec git reset if tightened'" in box.run("git reset").err
    box.run("git reset", "--rule", "allow exec git reset if tightened").ok()
    ask_in_turn(box, box.start("git reset"), "--remember", "project")
    box.run("git reset").ok()
    box.write("notes.txt", "unsaved\n")
    box.run("git reset --hard")
    assert [row["kind"] for row in box.asked()] == ["exec"]


@pytest.mark.parametrize("how", [(), ("--remember", "session")])
@pytest.mark.parametrize("exact", [False, True])
def test_an_untrusted_ask_hides_no_name_that_leads_to_this_machine(box, serve, how, exact):
    server = serve("example.test", "127.0.0.1")
    box.write(box.config / "policy", f"allow connect {server.target if exact else '*.test:*'}")
    box.write(".agentsup", "ask connect *:*")
    asked = ask_in_turn(box, box.start(["curl", "-s", server.url]), *how)
    assert (len(asked), server.connections) == ((1, 1) if exact else (2, 0))


def test_the_printed_policy_loads_without_a_warning(box):
    for folder in ".vscode", ".claude/hooks", ".husky":
        (box.project / folder).mkdir(parents=True)
    file = box.write(box.root / "printed", box.cli("policy").ok().out)
    assert box.cli("policy", "--policy", file).ok().err == ""


@pytest.mark.parametrize("fields", ["addStar+deleteRef", "deleteRef+addStar"])
def test_an_untrusted_ask_hides_no_other_field_of_a_mutation(box, fields):
    path = "POST api.github.com/graphql"
    box.write(box.config / "policy", f"allow request {path}\nask request {path}/deleteRef")
    box.write(".agentsup", f"ask request {path}/addStar")
    result = box.cli("check", "--if", "login", "request", *f"{path}/{fields}".split())
    assert f"ask request {path}/deleteRef" in result.out
