"""The command line: mistakes, options, policy layers and exit statuses."""

import pytest

TOUCH = ["touch", "ran"]


def assert_refused(box, result, status, *phrases):
    """One line that names the cause, and nothing ran."""
    assert (result.status, result.out) == (status, ""), result.err
    [line] = result.err.splitlines()
    assert line.startswith("agentsup: ")
    for phrase in phrases:
        assert phrase in line
    assert not list(box.root.rglob("ran"))


@pytest.mark.parametrize("options, phrase", [
    (["--frobnicate"], "unknown option --frobnicate"),
    (["--off"], "unknown option --off"),
    (["-x"], "unknown option -x"),
    (["--\x1b[2J"], "unknown option --\\x1b[2J"),
    (["--strict=yes"], "--strict takes no value"),
    (["--rule"], "--rule needs a value"),
    (["--ro", "--strict"], "--ro needs a value"),
    (["--rw="], "--rw needs a value"),
    (["--on-ask", "allow"], "deny or wait"),
    *((["--ask-timeout", bad], "seconds") for bad in ["0", "-1", "5m", "nan", "1e3", "9" * 30]),
    (["--workspace", "nowhere"], "nowhere: No such file"),
    (["--workspace", "notes.txt"], "notes.txt: Not a directory"),
    (["--workspace", "src", "--workspace", "src"], "twice"),
    (["--rule", "permit delete x"], "--rule"),
    (["--rule", "allow teleport x"], "teleport"),
    (["--allow-host", "example.com:http:x"], "--allow-host"),
    (["--allow-host", "example.com\nallow delete **"], "--allow-host"),
    (["--policy", "missing"], "missing: No such file"),
    (["--policy", "src"], "src: Is a directory"),
    (["--policy", "/dev/zero"], "limit of 1 MiB"),
    (["--ro", "/no/such/folder"], "/no/such/folder"),
])
def test_a_bad_option(box, options, phrase):
    assert_refused(box, box.run(TOUCH, *options), 125, phrase)


@pytest.mark.parametrize("args, status, phrase", [
    ([], 2, "agentsup -- "),
    (TOUCH, 2, "agentsup -- touch"),
    (["--"], 125, "no command"),
    (["--strict"], 125, "no command"),
    (["--strict", *TOUCH], 125, "put -- before"),
    (["--", "no-such-program"], 127, "no-such-program"),
    (["--", "./notes.txt"], 126, "notes.txt"),
])
def test_a_bad_command(box, args, status, phrase):
    assert_refused(box, box.cli(*args), status, phrase)


def test_a_missing_command_on_a_terminal(box):
    terminal = box.screen(["no-such-program"])
    assert terminal.wait() == 127
    assert terminal.wait_for("no-such-program").count("agentsup: ") == 1


def test_a_bad_policy_line_is_named_by_file_and_line(box):
    file = box.write(box.config / "policy", "# mine\nallow delete a\nallow nonsense b\n")
    assert_refused(box, box.run(TOUCH), 125, f"{file}:3", "nonsense")


def test_a_dangling_user_policy_is_not_taken_for_none(box):
    box.config.mkdir(parents=True)
    (box.config / "policy").symlink_to("moved")
    assert_refused(box, box.run(TOUCH), 125, "policy: No such file")


def test_too_wide_a_workspace(box):
    (box.root / "link").symlink_to(box.home)
    for folder in (box.home, box.root, box.root / "link", "/"):
        assert_refused(box, box.run(TOUCH, cwd=folder), 125, "--workspace DIR")
        assert_refused(box, box.run(TOUCH, "--workspace", folder), 125, "--workspace DIR")


def test_a_store_that_cannot_be_opened(box):
    (box.state / "agentsup.db").mkdir(parents=True)
    assert_refused(box, box.run(TOUCH), 125, "agentsup.db")


def test_help_and_version(box):
    text = box.cli("--help").ok().out
    assert "--allow-host HOST[:PORT]" in text and "approve ID" in text
    assert max(map(len, text.splitlines())) <= 80
    assert box.cli("--version").ok().out.startswith("agentsup 0.")
    assert box.run(["printf", "%s", "--help"]).ok().out == "--help"


def test_the_workspace_is_the_work_tree_around_here(box):
    result = box.run("pwd; cat ../notes.txt", cwd=box.project / "src").ok()
    assert result.out == f"{box.project}/src\nmy notes\n"


def test_a_repository_at_home_is_not_the_workspace(box):
    box.git("init", "-q", box.home)
    folder = box.write(box.home / "plain/file").parent
    assert box.run("ls ..", cwd=folder).ok().out == "plain\n"


def test_another_workspace(box):
    result = box.run("pwd", "--workspace", "project/src", cwd=box.home).ok()
    assert result.out == f"{box.project}/src\n"


def test_relative_paths_in_flags_start_at_the_current_folder(box):
    box.write(box.home / "it's #1/page", "text")
    (box.home / "out").mkdir()
    box.run('cp "$HOME/it\'s #1/page" ~/out', "--ro", "../../it's #1", "--rw=../../out",
            cwd=box.project / "src").ok()
    assert (box.home / "out/page").read_text() == "text"


@pytest.mark.parametrize("value", ["a b", "it's", '"#$x\\', "one\ntwo", "\x1b\u202eé", ""])
def test_a_variable_arrives_unchanged(box, value):
    assert box.run(["printenv", "A"], "--env", f"A={value}").ok().out == value + "\n"


def test_later_layers_win(box):
    command = ["/bin/echo", "hi"]
    box.write(box.config / "policy", "deny exec echo\n")
    allow = box.write(box.root / "allow", "allow exec echo\n")
    assert box.run(command).status == 126
    assert box.run(command, "--policy", allow).ok().out == "hi\n"
    assert box.run(command, "--policy", allow, "--rule", "deny exec echo").status == 126
    assert box.run(command, "--rule", "deny exec echo", "--policy", allow).ok().out == "hi\n"


def test_offline_wins_over_every_rule(box, serve):
    server = serve()
    curl = ["curl", "-sS", server.url]
    assert box.run(curl, "--offline", "--allow-host", server.target).status != 0
    assert (server.connections, box.asked()) == (0, [])
    assert box.run(curl, "--allow-host", server.target).ok().out == "hello\n"


def test_strict_asks_about_the_agents_own_file(box):
    box.run("echo x >own && rm own").ok()
    assert box.run("echo x >own && rm own", "--strict").status == 1
    assert (box.project / "own").exists()


def test_with_no_terminal_a_denial_names_a_rule_that_works(box):
    result = box.run(["rm", "notes.txt"])
    assert result.status == 1
    [rule] = [line.split(" or --rule ")[1] for line in result.err.splitlines() if "--rule" in line]
    box.host(f"agentsup --rule {rule} -- rm notes.txt").ok()
    assert not (box.project / "notes.txt").exists()


def test_a_waiting_question_says_how_to_answer(box):
    run = box.start(["rm", "notes.txt"])
    run.wait_for(f"agentsup approve {box.question()['id']}")
    box.approve()
    assert run.wait().ok().out == ""


def test_a_question_times_out(box):
    assert box.start(["rm", "notes.txt"], "--ask-timeout", "0.1").wait().status == 1
    assert [row["by"] for row in box.asked()] == ["timeout"]


@pytest.mark.parametrize("script, status", [
    ("exit 0", 0), ("exit 42", 42), ("exit 255", 255), ("kill -TERM $$", 143), ("kill -9 $$", 137),
])
def test_the_status_is_the_commands(box, script, status):
    result = box.run(script)
    assert (result.status, result.err) == (status, "")
    assert box.screen(script).wait() == status


def test_a_screen_session_ends_with_a_summary(box):
    terminal = box.screen("rm notes.txt; echo done")
    terminal.wait_for("Approval needed")
    box.deny()
    assert terminal.wait() == 0
    terminal.wait_for("agentsup: 1 question (0 allowed, 1 denied)")
    terminal.wait_for(f"agentsup log {box.asked()[0]['session']}")


def test_worktrees_share_what_is_remembered_but_a_forged_one_does_not(box):
    box.git("worktree", "add", "-q", "../second")
    second, forged = box.home / "second", box.home / "forged"
    box.write(forged / ".git", (second / ".git").read_text())
    ask = ("--rule", "ask exec uname")
    run = box.start(["uname"], *ask)
    box.approve(None, "--remember", "project")
    run.wait().ok()
    box.run(["uname"], *ask, cwd=second).ok()
    assert box.run(["uname"], *ask, cwd=forged).status == 126


@pytest.mark.parametrize("words, message", [
    (["sessions", "--js"], "--js is not an option"),
    (["sessions", "--"], "-- is not an option"),
    (["sessions", "--json=1"], "--json=1 takes no value"),
    (["log", "last", "--since"], "--since needs a value"),
    (["policy", "--off"], "unknown option --off;"),
    (["policy", "--by=rm"], "unknown option --by;"),
    (["policy", "--ro", "--strict"], "--ro needs a value"),
])
def test_a_flag_is_spelt_in_full_and_has_its_value(box, words, message):
    result = box.cli(*words)
    assert result.status == 2 and message in result.err


@pytest.mark.parametrize("subcommand", ["undo", "check", "verify", "grant"])
def test_help_for_a_subcommand(box, subcommand):
    assert box.cli("help", subcommand).ok().out == box.cli(subcommand, "--help").ok().out


@pytest.mark.parametrize("typed, guess", [("udno", "undo"), ("Diff", "diff"), ("claude", None),
                                          ("help sesions", "sessions"), ("pi", None)])
def test_a_typo_gets_the_nearest_subcommand(box, typed, guess):
    result = box.cli(*typed.split())
    assert result.status == 2 and f"`agentsup -- {typed.split()[-1]}`" in result.err
    assert f"did you mean `agentsup {guess}`" in result.err if guess else "mean" not in result.err


def test_an_empty_command_is_named(box):
    result = box.run([""])
    assert result.status == 125 and "the command is empty" in result.err


@pytest.mark.parametrize("subcommand", ["log", "diff"])
def test_since_takes_agentsups_own_times(box, subcommand):
    box.run("/bin/true; touch old").ok()
    box.run("/bin/true; touch new").ok()
    old, new = box.json("sessions")
    assert box.json(subcommand, new["id"], "--since", new["started"])
    assert not box.json(subcommand, old["id"], "--since", new["started"])
    assert "18:00" in box.cli(subcommand, "--help").out
    assert "18:00" in box.cli(subcommand, "--since", "2030-01-31.5").err


def test_a_branch_after_a_space_gets_a_hint(box):
    assert_refused(box, box.cli("--worktree", "fix", "--", *TOUCH), 125, "--worktree=fix")
    assert_refused(box, box.cli("--worktree", *TOUCH), 125, "-- touch")


@pytest.mark.parametrize("subcommand", ["diff", "undo"])
def test_a_path_in_a_sessions_place_gets_a_hint(box, subcommand):
    assert_refused(box, box.cli(subcommand, "notes.txt"), 1, "`-- notes.txt`")
    assert "path" not in box.cli(subcommand, "abc123").err


def test_verify_does_not_offer_a_worktree(box):
    assert "--worktree" not in box.cli("verify", "--help").ok().out
