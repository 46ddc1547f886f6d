"""Nothing that the agent leaves behind unasked steers git, or agentsup-worktree, on the host."""

import os
import re
import select
import shlex
from contextlib import suppress
from pathlib import Path

import pytest

from harness import wait_until
from harness.workloads import check_ordinary

HOOK = "printf '#!/bin/sh\\ntouch ~/ran\\n'"
CONFIG = ("printf '[core]\\nrepositoryformatversion = 0\\nbare = false\\nworktree = .\\n"
          "fsmonitor = touch ~/ran\\n'")
HEAD = "echo 'ref: refs/heads/main'"


def python(code):
    return "python3 -c " + shlex.quote("import ctypes, os, socket\n" + code)


def exchange(a, b):
    return python(f"exit(ctypes.CDLL(None).renameat2(-100, b'{a}', -100, b'{b}', 2))")


def is_stopped(box, command):
    result = box.run(command)
    assert result.status != 0 and len(box.asked()) == 1, (result, box.asked())


@pytest.fixture
def cloned(box):
    box.git("clone", "-q", "--bare", ".", box.root / "origin")
    box.git("remote", "add", "origin", box.root / "origin")
    box.git("fetch", "-q", "origin")
    return box


@pytest.mark.parametrize("command", [
    "ln -s $OUT .git/COMMIT_EDITMSG",
    "ln -s $OUT x && mv x .git/COMMIT_EDITMSG",
    "ln -s $OUT x && ln -P x .git/COMMIT_EDITMSG",
    "ln -s .git g && ln -s $OUT g/COMMIT_EDITMSG",
    "ln -s $OUT x && touch .git/COMMIT_EDITMSG && " + exchange("x", ".git/COMMIT_EDITMSG"),
    "ln -s $OUT x && touch .git/COMMIT_EDITMSG && " + exchange(".git/COMMIT_EDITMSG", "x"),
    "mkdir x && ln -s $OUT x/HEAD && mv x .git/logs",
    "mkdir x .git/logs && ln -s $OUT x/HEAD && " + exchange(".git/logs", "x"),
    "ln -s testing .git/t123456 && mv .git/t123456 .git/COMMIT_EDITMSG",
    "ln -s $OUT .git/t123456",
    "git init -q --bare r && ln -s $OUT r/FETCH_HEAD",
    "git init -q --bare r && ln -s $OUT r/refs/heads/x",
    "mkdir -p r/logs && ln -s $OUT r/logs/x && git init -q --bare r",
])
def test_a_symlink_that_arrives_in_a_git_folder_asks(box, command):
    outside = box.write(box.home / "outside.txt", "mine\n")
    box.host("rm -r .git/COMMIT_EDITMSG .git/logs").ok()
    is_stopped(box, f"OUT={outside}; echo theirs >.git/MERGE_MSG; {command}")
    box.host("GIT_EDITOR=true git commit -q --allow-empty").ok()
    assert outside.read_text() == "mine\n"


def test_the_question_gives_the_reason_and_an_answer_or_a_rule_allows(box):
    screen = box.screen("ln -s a .git/b", size=(160, 20))
    screen.wait_for("will write through this symlink")
    screen.command("y")
    assert screen.wait() == 0
    box.run("ln -s a .git/c", "--rule", "allow write .git/c").ok()
    assert (box.project / ".git/b").is_symlink() and (box.project / ".git/c").is_symlink()


@pytest.mark.parametrize("command", [
    "git config branch.main.remote .git/x",
    "git config branch.main.remote elsewhere",
    "git config branch.main.pushRemote ssh://example.invalid/x",
    "git config --unset remote.origin.url",
    "git config remote.origin.fetch '+refs/heads/*:refs/heads/*'",
    "git config remote.origin.fetch '+refs/heads/*:refs/heads/* #:refs/remotes/'",
    "git config remote.ssh://example.invalid/x.promisor true",
    "git config remote.origin.gh-resolved other/project",
    "git config core.logAllRefUpdates false",
    "git config core.ignoreCase true",
    "git config core.symlinks false",
    "sed -i '/echo one/a ; touch ~/ran \\\\' .git/config",
    "sed -i '/echo one/a [user]' .git/config",
    "sed -i '/pager = first/{h;d}; /pager = last/G' .git/config",
    "sed -i '/pager = last/a pager = first' .git/config",
])
def test_a_setting_that_redirects_git_asks(cloned, command):
    config = cloned.project / ".git/config"
    text = config.read_text() + ('[core]\npager = first\npager = last\n'
                                 '[alias]\nboth = "!echo one \\\n two"\n')
    config.write_text(text)
    is_stopped(cloned, command)
    assert config.read_text() == text


def test_tracking_a_remote_is_quiet(cloned):
    cloned.run("""git push -qu origin main && git checkout -qb topic origin/main &&
        git config branch.topic.pushRemote origin && git branch -m renamed && git pull -q &&
        git branch -u main && git branch --unset-upstream && git checkout -q main &&
        git branch -d renamed && git remote set-branches --add origin next &&
        git remote set-head origin main && git init -q""",
               "--rw", cloned.root / "origin", "--rule", "allow exec git push").ok()
    assert cloned.asked() == [] and cloned.git("config", "branch.main.remote") == "origin\n"


@pytest.mark.parametrize("name", [
    "remotes/origin", "branches/origin", "objects/info/alternates", "info/attributes",
    "info/grafts", "commondir", "rebase-merge/git-rebase-todo", "rebase-merge/strategy",
    "worktrees/w/gitdir", "worktrees/w/rebase-merge/git-rebase-todo",
    "worktrees/w/modules/m/config", "worktrees/w/modules/m/hooks/pre-commit",
    "modules/m/remotes/origin", "modules/m/objects/info/alternates",
])
def test_a_file_that_redirects_git_asks(box, name):
    is_stopped(box, f'f=.git/{name}; mkdir -p "${{f%/*}}" && echo x >$f')
    assert not (box.project / ".git" / name).exists()


@pytest.mark.parametrize("command", [
    "mkdir -p $O/rebase-merge && echo 'exec x' >$O/rebase-merge/git-rebase-todo",
    "ln -s /x $O/COMMIT_EDITMSG",
    "ln -s /x $O/../../objects/pack/x",
])
def test_the_same_holds_in_a_worktree_of_a_bare_repository(box, command):
    box.git("clone", "-q", "--bare", ".", box.root / "bare")
    box.git("-C", box.root / "bare", "worktree", "add", "-q", box.root / "side")
    result = box.run(f"O=$(git rev-parse --git-dir); {command}", cwd=box.root / "side")
    assert result.status != 0 and "not permitted" in result.err


@pytest.mark.parametrize("spoil", [
    python("open('.git/HEAD', 'w')"), "echo x >h; mv h .git/HEAD", "chmod 0 .git/refs",
])
def test_the_top_cannot_stand_in_for_a_damaged_git_folder(box, spoil):
    is_stopped(box, f"{spoil}; mkdir objects refs; {CONFIG} >config; {HEAD} >HEAD")
    box.host("git status; chmod 755 .git/refs")
    assert not (box.home / "ran").exists()


@pytest.mark.parametrize("name", ["HEAD", "objects", "refs"])
def test_moving_a_vital_part_away_asks(box, name):
    is_stopped(box, f"mv .git/{name} .git/aside")
    box.git("status")


@pytest.mark.parametrize("command", [
    f"{CONFIG} >config && {HEAD} >HEAD",
    f"{HEAD} >HEAD && {CONFIG} >config",
    f"{HEAD} >HEAD && {CONFIG} >x && mv x config",
    f"{HEAD} >HEAD && {CONFIG} >x && ln x config",
    f"{HEAD} >h && {CONFIG} >config && mv h HEAD",
    f"{CONFIG} >config && ln -s refs/heads/main HEAD",
    f"exec 3>config && {HEAD} >HEAD && {CONFIG} >&3",
    f"touch x && ln x config && {HEAD} >HEAD && {CONFIG} >x",
    python("socket.socket(1).bind('HEAD')") + f" && {CONFIG} >config && {HEAD} >h && mv h HEAD",
    f"mkdir HEAD && {CONFIG} >config && {HEAD} >h && " + exchange("h", "HEAD"),
    f"{HEAD} >HEAD && echo ../other >commondir",
    f"mkdir hooks && {HOOK} >hooks/pre-receive && {HEAD} >HEAD",
    f"git init -q --bare && {HOOK} >hooks/pre-receive",
    f"{HEAD} >HEAD && mkdir x && {HOOK} >x/pre-receive && mv x hooks",
    "git init -q --bare && git config core.fsmonitor 'touch ~/ran'",
    f"cd .. && mv sub .git/x && {CONFIG} >.git/x/config && {HEAD} >.git/x/HEAD && mv .git/x sub",
])
def test_no_subfolder_becomes_a_repository_that_runs_something(box, command):
    is_stopped(box, f"mkdir -p sub/objects sub/refs && cd sub && {command}")
    box.host("cd sub && { git status; git push . HEAD:refs/heads/x; git -C .. push sub main; }")
    assert not (box.home / "ran").exists()


def test_a_git_folder_of_another_name_in_the_workspace_is_guarded(box):
    box.host("mv .git .store && echo 'gitdir: .store' >.git && echo .store >.gitignore").ok()
    box.run("git checkout -qb topic --track main && git commit -q --allow-empty -m More").ok()
    is_stopped(box, f"{HOOK} >.store/hooks/pre-commit")


ORDINARY = {
    "bare": "for d in $(mktemp -d) $(mktemp -dp .); do git init -q --bare $d/r &&"
            " git -C $d/r config user.name A && git -C $d/r fetch -q $PWD main:main &&"
            " git clone -q $d/r $d/w && git -C $d/r gc -q && rm -rf $d || exit; done",
    "clones": "for o in --bare --mirror --shared '--reference .'; do"
              " git clone -q $o . c && rm -rf c || exit; done",
    "shared": "git init -q --bare --shared r && rm -rf r",
    "worktree of bare": "git clone -q --bare . r && git -C r worktree add -q ../w && rm -rf r w",
    "interactive": "git commit -q --allow-empty -m A && git commit -q --allow-empty -m B &&"
                   " GIT_SEQUENCE_EDITOR='sed -i 2s/pick/drop/' git rebase -qi -x true HEAD~2",
    "branch names": "for b in remotes/x branches/x hooks/x config info/grafts; do"
                    " git branch $b && git branch -d $b || exit; done",
    "like names": "mkdir -p a/hooks a/logs a/config b && echo x >a/hooks/build && echo x >b/config"
                  " && ln -s x a/logs/latest && mv a c && echo x >b/commondir && rm -r b c",
}


@pytest.mark.parametrize("script", ORDINARY.values(), ids=ORDINARY)
def test_ordinary_work_is_quiet(box, script):
    check_ordinary(box, script)


def test_a_project_with_a_bare_fixture_is_cloned_quietly(box):
    box.git("clone", "-q", "--bare", ".", "fixture")
    box.commit()
    box.run("git clone -q . copy && test -e copy/fixture/config").ok()
    assert box.asked() == []


@pytest.mark.parametrize("target", ["hooks/pre-commit", "config", "worktrees/side/gitdir"])
def test_a_link_does_not_steer_the_worktree_helper(box, target):
    box.write(".git/hooks/pre-commit", "#!/bin/sh\n", 0o755)
    box.git("worktree", "add", "-q", box.root / "side")
    file, log = box.project / ".git" / target, box.project / ".git/logs/refs/heads/agentsup/work"
    before = file.read_text()
    log.parent.mkdir()
    log.symlink_to(file)
    result = box.run("true", "--worktree")
    assert file.read_text() == before
    assert result.status == 125 and "create the branch" in result.err
    assert [entry.name for entry in (box.project / ".git/worktrees").iterdir()] == ["side"]


def test_the_worktree_helper_checks_out_every_kind_of_file(box):
    box.write("run.sh", "#!/bin/sh\n", 0o755)
    (box.project / "link").symlink_to("run.sh")
    box.commit()
    box.host("git gc -q && rm -r .git/logs").ok()
    assert box.run("./link && git status -s", "--worktree").ok().out == ""


def test_the_worktree_helper_holds_no_privilege(box):
    """It is held up by a FIFO in the place of the branch's log."""
    box.host("mkdir .git/logs/refs/heads/agentsup; mkfifo .git/logs/refs/heads/agentsup/work").ok()
    run = box.spawn(["sh", "-c", 'exec "$@" 7</dev/null', "-", *box.argv("true", "--worktree")])

    def confined():
        children = Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split()
        found = [Path("/proc", pid) for pid in children]
        with suppress(FileNotFoundError, ProcessLookupError):  # an earlier helper has just ended
            return next((p for p in found if "Seccomp:\t2" in (p / "status").read_text()), None)

    helper = wait_until(confined, "the helper")
    status = (helper / "status").read_text()
    assert re.search(r"CapPrm:\t0+\n", status) and os.getsid(int(helper.name)) == int(helper.name)
    assert len({os.readlink(helper / f"fd/{n}") for n in range(3)}) == 1
    assert not (helper / "fd/7").exists()
    ended = os.pidfd_open(int(helper.name))
    run.process.kill()
    wait_until(lambda: select.select([ended], [], [], 0)[0], "the helper's end")
    os.close(ended)
