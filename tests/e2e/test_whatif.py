"""Tuning a policy from the record: `replay --policy` and `suggest`."""

import json

from harness import wait_until


def answered(box, command, answers, *options):
    """Run the command, and answer each of its questions with y or n."""
    run = box.start(command, *options)
    for answer in answers:
        (box.approve if answer == "y" else box.deny)()
    run.wait()


def whatif(box, text):
    result = box.cli("replay", "--policy", box.write(box.home / "try", text), "--json")
    return result.status, [json.loads(line) for line in result.out.splitlines()]


def suggested(box):
    return sorted(row["rule"] for row in box.json("suggest") if row["rule"])


def assert_saves_every_question(box, command):
    policy = box.write(box.home / "suggested", box.cli("suggest").ok().out)
    box.run(command, "--policy", policy).ok()
    assert box.asked() == []


def commit_files(box, *names):
    for name in names:
        box.write(name, "work")
    box.commit()


def test_replay_lists_what_would_change(box):
    answered(box, "rm notes.txt; rm README.md; ls", "yn")
    status, rows = whatif(box, "allow delete notes.txt\ndeny exec ls\n")
    assert status == 1
    assert [(row["result"], row["kind"], row["before"], row["after"]) for row in rows] == [
        ("changed", "delete", "ask", "allow"), ("changed", "exec", "allow", "deny")]
    assert whatif(box, "deny exec terraform\n") == (0, [])
    plain = box.cli("replay", "--policy", box.write(box.home / "try", "deny write notes.txt"))
    assert "ask -> deny  delete" in plain.out and "allowed writes have no row" in plain.out


def test_replay_recovers_the_rules_of_the_command_line(box):
    box.run("rm notes.txt", "--rule", "deny write notes.txt")
    assert whatif(box, "allow delete **\n") == (0, [])
    assert whatif(box, "allow write **\n")[1][0]["after"] == "ask"


def test_replay_says_what_the_record_cannot_tell(box):
    commit_files(box, "lib/a", "lib/b")
    box.run("rm -r lib", "--rule", "allow delete **").ok()
    status, rows = whatif(box, "deny delete lib/** if unsaved\ngrace 1m\n")
    assert status == 0
    assert [row["result"] for row in rows] == ["unknown", "unrecorded", "unrecorded"]
    assert (rows[0]["after"], rows[0]["partial"]) == ("allow|deny", True)


def test_replay_of_the_same_policy_keeps_the_questions_that_no_rule_raised(box):
    box.write("bare/HEAD", "ref: refs/heads/main\n")
    box.write("bare/config")
    box.write("big", b"x" * (2 << 20))
    same = "allow overwrite **\nallow delete **\nallow write big\n"
    box.run("echo x >bare/config; echo x >big", "--rule", same + "limit undo 1M")
    assert [row["rule"] for row in box.asked()] == [None, None]
    result = box.cli("replay", "--policy", box.write(box.home / "try", same), "--json")
    assert (result.status, result.out, result.err) == (0, "", "")
    assert [row["after"] for row in whatif(box, "allow write **\n")[1]] == ["allow"]
    assert [row.get("after") for row in whatif(box, "deny write big\n")[1]] == ["deny", None]


def test_replay_of_the_same_policy_keeps_a_question_about_a_rename(box):
    same = "allow delete **\nallow write .env if new\n"
    box.run("echo >.env; mv notes.txt .env", "--rule", same)
    assert [row["kind"] for row in box.asked()] == ["delete"]
    assert whatif(box, same) == (0, [])


def test_replay_refuses_a_bad_file(box):
    box.run(["true"]).ok()
    result = box.cli("replay", "--policy", box.write(box.home / "try", "\nalow exec ls"))
    assert result.status == 2 and "try:2" in result.err


def test_suggest_merges_siblings_and_leaves_out_unsaved_files(box):
    commit_files(box, "gen/a", "gen/b", "old/x/c", "it's *.txt")
    command = "rm gen/a gen/b; rm -r old; rm it*.txt notes.txt"
    answered(box, command, "yyy")
    rules = suggested(box)
    assert len(rules) == 4
    assert {"allow delete gen/** if saved", "allow delete old/** if saved"} < set(rules)
    box.git("checkout", ".")
    assert_saves_every_question(box, command)


def test_suggest_covers_unsaved_files_that_the_question_named(box):
    commit_files(box, "gen/a")
    box.write("gen/new", "the only copy")
    run = box.start("rm -r gen")
    wait_until(lambda: "not in git" in box.cli("pending").out, "the count")
    box.approve()
    run.wait().ok()
    assert suggested(box) == ["allow delete gen/**"]


def test_suggest_for_commands_and_protected_files(box):
    box.write(".env", "A=1")
    command = "git push a; git push b; rm .env"
    answered(box, command, "yyy")
    assert suggested(box) == ["allow delete .env", "allow exec git push", "allow write .env"]
    box.write(".env", "A=1")
    assert_saves_every_question(box, command)


def test_suggest_covers_what_is_protected_under_another_name(box):
    box.write("bare/HEAD", "ref: refs/heads/main\n")
    box.write("bare/config")
    box.write(".ENV")
    command = "echo x >bare/config; echo x >.ENV"
    answered(box, command, "yy")
    assert suggested(box) == ["allow write .ENV", "allow write bare/config"]
    box.write("bare/config")
    box.write(".ENV")
    assert_saves_every_question(box, command)


def test_suggest_names_one_host(box, serve):
    server = serve()
    command = ["curl", "-sS", server.url]
    answered(box, command, "y")
    assert suggested(box) == [f"allow connect {server.target}"]
    assert_saves_every_question(box, command)


def test_suggest_covers_nothing_that_the_project_denied(box):
    commit_files(box, "gen/a", "gen/b", "gen/keep", "lib/a", "lib/b")
    answered(box, "rm gen/keep", "n")
    answered(box, "rm -r lib", "n")
    answered(box, "rm gen/a gen/b; rm lib/b", "yy")
    assert suggested(box) == ["allow delete gen/a", "allow delete gen/b"]
    assert "which was denied" in box.cli("suggest").out


def test_suggest_never_covers_the_workspace(box):
    answered(box, "find . -name '*.txt' -delete", "y")
    assert suggested(box) == []
    assert "too wide" in box.cli("suggest").out


def test_suggest_answers_an_untrusted_ask_and_nothing_else(box):
    commit_files(box, "gen/a", "gen/b")
    box.write(".agentsup", "ask exec uname\nask write made\nask delete gen/**")
    box.write(box.config / "policy", "allow delete gen/**")
    command = "uname; echo >made; rm -r gen"
    answered(box, command, "yyy")
    assert [rule.endswith(" if tightened") for rule in suggested(box)] == [True] * 3
    box.git("checkout", "gen")
    (box.project / "made").unlink()
    box.write(box.config / "policy", "allow delete gen/**\n" + box.cli("suggest").ok().out)
    box.run(command).ok()
    assert box.asked() == []


def test_a_masked_login_makes_no_rule_and_no_false_promise(box):
    command = "uname https://me@code.example/me/app"
    box.write(box.config / "policy", "ask exec uname\n")
    run = box.start(command.split())
    box.approve()
    run.wait()
    assert "code.example" not in box.cli("suggest").ok().out
    tried = box.write(box.home / "try", f"deny exec {command}\ndeny exec id\n")
    said = [row["rule"] for row in box.json("replay", "--policy", tried) if "why" in row]
    assert said == [f"deny exec {command}"]
