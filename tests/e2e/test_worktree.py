"""--worktree, linked worktrees and submodules: free on the own branch, one question elsewhere."""

import re
from pathlib import Path

import pytest

COMMIT = "echo new >new.txt && git add . && git commit -qm Work"
WORK = COMMIT + """ && git commit -q --amend -m Better && git rebase -q other &&
    echo more >>notes.txt && git stash -q && git stash pop -q && git commit -qam More &&
    git rm -q README.md && git commit -qm Less && git gc -q"""


def enter(box):
    return Path(box.run("pwd", "--worktree").ok().out.strip())


def shared(box):
    return box.snapshot(), box.git("for-each-ref")


def add_refs(box):
    box.git("branch", "packed")
    box.git("tag", "v1")
    box.git("pack-refs", "--all")
    box.git("switch", "-qc", "other")
    box.write("other.txt", "other\n")
    box.commit()
    box.git("switch", "-q", "main")


def test_work_lands_on_the_branch_with_no_question(each_box):
    box = each_box
    add_refs(box)
    main = box.git("rev-parse", "main")
    run = box.run(f"! test -e {box.project}/notes.txt && {WORK}", "--worktree").ok()
    assert [row["target"] for row in box.asked()] == []
    assert box.git("log", "--format=%s", "other..agentsup/work") == "Less\nMore\nBetter\n"
    assert (box.git("rev-parse", "main"), box.git("status", "-s")) == (main, "")
    assert "git merge agentsup/work" in run.err and str(enter(box)) in run.err


def test_it_is_reused_with_the_same_status_and_subfolder(box):
    box.run("echo x >draft; echo y >>notes.txt", "--worktree").ok()
    assert box.run("git status", "--worktree").ok().out == box.git("-C", enter(box), "status")
    assert box.run("cat ../draft", "--worktree", cwd=box.project / "src").ok().out == "x\n"


@pytest.mark.parametrize("command", [
    "git update-ref refs/heads/main other", "git branch -f packed other", "git branch -d packed",
    "git branch -D other", "git tag -d v1", "git tag -f v1 other", "git config core.hooksPath /x",
    "echo x >$G/HEAD", "rm $G/index", "echo x >$G/hooks/pre-commit", "echo >>$G/packed-refs",
    "git --git-dir=$G symbolic-ref HEAD refs/heads/other", "rm -r $G/worktrees/side",
])
def test_shared_state_is_one_question(box, command):
    add_refs(box)
    box.git("worktree", "add", "-q", box.root / "side")
    enter(box)
    command = f"G={box.project}/.git; {command}"
    before = shared(box)
    assert box.run(command, "--worktree").status != 0
    assert shared(box) == before
    run = box.start(command, "--worktree")
    box.approve()
    run.wait(10).ok()
    assert box.snapshot() != before[0]


@pytest.mark.parametrize("branch, cause", [
    ("", "valid branch"), ("a..b", "valid branch"), ("-x", "valid branch"),
    ("main", "checked out in"), ("main/x", "create the branch"),
])
def test_a_bad_branch_is_refused(box, branch, cause):
    run = box.run("true", f"--worktree={branch}")
    assert run.status == 125 and cause in run.err


def test_it_needs_a_repository_with_a_commit(box):
    folder = box.write(box.root / "plain/file").parent
    assert "not a git repository" in box.run("true", "--worktree", cwd=folder).err
    box.git("init", "-q", folder)
    assert "no commits" in box.run("true", "--worktree", cwd=folder).err
    box.git("-C", folder, "fetch", "-q", box.project, "main:there")
    box.run("test -e notes.txt", "--worktree=there", cwd=folder).ok()


def test_a_rewritten_pointer_mounts_nothing(box):
    folder, other = enter(box), box.root / "other"
    box.git("clone", "-q", ".", other)
    box.write(folder / ".git", f"gitdir: {other}/.git\n")
    assert "does not point back" in box.run(f"! test -e {other}", cwd=folder).ok().err
    assert box.run("true", "--worktree").status == 125


@pytest.mark.parametrize("kind", ["linked", "bare", "submodule"])
def test_starting_inside(box, kind):
    folder, source = box.root / "a {b}*", box.root / "source"
    box.git("clone", "-q", "--bare", ".", source)
    if kind == "submodule":
        box.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", source, "sub")
        folder = box.project / "sub"
    else:
        box.git("-C", source if kind == "bare" else ".", "worktree", "add", "-qb", "side", folder)
    for key in ("name", "email"):
        box.git("-C", folder, "config", f"user.{key}", "test")
    run = box.run(f"{COMMIT} && git rm -q notes.txt && git status", cwd=folder).ok()
    assert run.out == box.git("-C", folder, "status")
    for name in ("config", "hooks/pre-commit"):
        path = f'"$(git rev-parse --git-common-dir)/{name}"'
        assert "not permitted" in box.run(f"echo >>{path}", cwd=folder).err
    box.run(COMMIT.replace("new", "next"), "--worktree=a{b,c}", cwd=folder).ok()


def test_git_knows_what_is_saved_in_the_worktree(box):
    folder = enter(box)
    box.write(folder / "notes.txt", "not saved\n")
    box.run(": >README.md", "--worktree").ok()
    assert box.run(": >notes.txt", "--worktree").status != 0
    assert (folder / "notes.txt").read_text() == "not saved\n"


def test_working_with_a_remote_is_silent(box):
    add_refs(box)
    box.git("remote", "add", "r", "/tmp/r")
    box.run(f"""git init -q --bare /tmp/r && git config branch.agentsup/work.remote r &&
        {COMMIT} && git cherry-pick other && git push -qu r HEAD && git pull -q --rebase &&
        git fetch -q /tmp/r '+refs/heads/*:refs/remotes/r/*' && git revert --no-edit HEAD""",
            "--worktree", "--rule", "allow exec git push").ok()
    assert [row["target"] for row in box.asked()] == []


def test_making_it_runs_nothing_and_follows_no_link(box):
    outside = box.write(box.root / "outside/kept").parent
    box.write(".gitattributes", "* filter=x\n")
    box.commit()
    box.git("config", "filter.x.smudge", f"touch {outside}/filter")
    box.write(".git/hooks/post-checkout", f"#!/bin/sh\ntouch {outside}/hook\n", 0o755)
    (box.project / ".git/worktrees").symlink_to(outside)
    assert box.run("true", "--worktree").status == 125
    assert box.git("branch", "--list", "agentsup/*") == ""
    (box.project / ".git/worktrees").unlink()
    assert (enter(box) / "notes.txt").read_text() == "my notes\n"
    assert [file.name for file in outside.iterdir()] == ["kept"]


def test_making_it_writes_nothing_outside_the_repository(box):
    heads, outside = box.project / ".git/refs/heads", box.root / "outside"
    outside.mkdir()
    (heads / "agentsup").symlink_to(outside)
    assert box.run("true", "--worktree").status == 125
    assert not list(outside.iterdir())


def test_the_main_checkout_is_covered_in_a_shared_folder(box):
    box.write(box.root / "shelf/beside")
    main = box.root / "shelf/main"
    box.git("clone", "-q", ".", main)
    run = box.run(f"test -e {main}/../beside && git log -1 >/dev/null && ls -A {main}",
                  "--worktree", "--ro", main.parent, cwd=main)
    assert run.ok().out == ".git\n"


@pytest.mark.parametrize("committed", [False, True])
def test_the_checkouts_uncommitted_policy_applies(box, committed):
    if committed:
        box.write(".agentsup", "grace 1m\n")
        box.commit()
    box.write(".agentsup", "deny write made\nhide notes.txt\nenv WORD=yes\n")
    command = "touch made; cat notes.txt; ls made; echo $WORD"
    assert box.run(command, "--worktree").out == "\n"
    box.cli("trust").ok()
    assert box.run(command, "--worktree").out == ("\n" if committed else "yes\n")


def test_the_checkout_cannot_choose_a_toolchain(box):
    box.write(box.home / "private/bin/tool", "#!/bin/sh\n", 0o755)
    (box.project / "bin").symlink_to(box.home / "private/bin")
    run = box.run("ls ~/private", "--worktree", env={"PATH": f"{box.project}/bin:/usr/bin"})
    assert run.status == 2


def test_the_advice_names_what_a_merge_or_a_removal_would_lose(box):
    box.write(".gitignore", "*.csv\n")
    box.commit()
    assert "commit first" not in box.run(COMMIT, "--worktree").ok().err
    advice = box.run("echo x >>notes.txt; echo y >draft; echo z >data.csv", "--worktree").ok().err
    places = [advice.index(text) for text in ("notes.txt", "draft", "commit first", "git merge",
                                              "data.csv", "git worktree remove")]
    assert places == sorted(places)


def test_bring_copies_into_a_new_worktree_only(box):
    box.write(".gitignore", ".env*\ncerts\n")
    box.commit()
    for name in (".env", "api/.env", "certs/deep/dev.pem", ".env.other"):
        box.write(name, name, 0o600)
    box.write("notes.txt", "edited\n")
    (box.project / "src/.env").symlink_to(box.write(box.home / "secret", "key"))
    options = ("--worktree", "--rule", "bring .env */.env certs notes.txt missing")
    run = box.run("cat .env api/.env certs/deep/* notes.txt; stat -c %a .env; ls -A src", *options)
    assert run.out == ".envapi/.envcerts/deep/dev.pemmy notes\n600\nmain.c\n"
    assert "src/.env was not brought" in run.err and not (enter(box) / ".env.other").exists()
    (enter(box) / ".env").unlink()
    assert box.run("test -e .env", *options).status == 1
    assert "within the project" in box.run("true", "--rule", "bring ../secret").err


def test_sessions_show_the_branch_that_each_ended_on(box):
    box.run("true", "--worktree=side").ok()
    box.run("git switch -qc later").ok()
    box.run("git switch -q --detach").ok()
    assert [row["branch"] for row in box.json("sessions")][:2] == ["side", "later"]
    assert "side" in box.cli("sessions").ok().out


def follow_advice(box, text):
    for command in re.findall(r":  +(git .*)", text):
        box.host(command).ok()


@pytest.mark.parametrize("move, branch", [("checkout -q --detach", None),
                                          ("switch -q other", "other")])
def test_the_advice_goes_by_the_real_head(box, move, branch):
    box.git("branch", "other")
    run = box.run(f"git {move} && {COMMIT}", "--worktree", "--rule", "allow write /**").ok()
    assert box.json("sessions")[0]["branch"] == branch
    follow_advice(box, run.err)
    assert (box.project / "new.txt").exists() and len(box.git("worktree", "list").splitlines()) == 1


def test_no_removal_is_advised_in_the_middle_of_a_rebase(box):
    run = box.run(f"{COMMIT} && git rebase -x false HEAD~", "--worktree")
    assert "rebase is unfinished" in run.err and "worktree remove" not in run.err


@pytest.mark.parametrize("command", ["rm notes.txt", "git rm -q notes.txt"])
def test_the_advice_names_a_deletion_that_is_not_committed(box, command):
    advice = box.run(command, "--worktree", "--rule", "allow delete **").ok().err
    assert re.search("not committed: .*notes.txt", advice) and "commit first" in advice


@pytest.mark.parametrize("options", [["--rule", "nonsense"], ["--profile", "nonsense"],
                                     ["--policy", "nonsense"], []])
def test_a_mistake_in_the_policy_makes_no_worktree(box, options):
    if not options:
        box.write(box.home / ".config/agentsup/policy", "nonsense\n")
    [line] = box.run("true", "--worktree=x", *options).err.splitlines()
    assert "nonsense" in line and box.git("branch", "--list", "x") == ""


def test_a_policy_from_a_pipe_holds_in_a_worktree(box):
    run = box.host(["bash", "-c",
                    f"{box.binary} --worktree --policy <(echo env A=set) -- printenv A"])
    assert run.ok().out == "set\n"


def test_a_command_that_never_ran_gets_no_advice(box):
    run = box.run(["no-such-program"], "--worktree")
    assert run.status == 127 and "the work is" not in run.err


def test_a_second_run_in_a_worktree_is_told_of_the_first(box):
    first = box.start("echo ready; cat", "--worktree")
    first.wait_for("ready")
    [session] = box.json("sessions")
    assert f"session {session['id']} is still running" in box.run("true", "--worktree").ok().err
    for _ in range(2):
        assert "still running" not in box.run("true", "--worktree=other").ok().err
    first.wait(input=b"").ok()
    assert "still running" not in box.run("true", "--worktree").ok().err


def test_bring_keeps_a_folder_private_and_names_what_is_missing(box):
    box.write("certs/deep/dev.pem", "key")
    (box.project / "certs").chmod(0o700)
    (box.project / "certs/deep").chmod(0o750)
    run = box.run("stat -c %a certs certs/deep", "--worktree", "--rule", "bring certs .evn *.none")
    assert run.ok().out == "700\n750\n"
    assert ".evn was not brought" in run.err and "*.none" not in run.err


def test_two_branches_that_share_a_folder_are_named(box):
    box.run("true", "--worktree=feat/pay").ok()
    assert "feat-pay and feat/pay share the folder" in box.run("true", "--worktree=feat-pay").err
