"""A remote that is a folder of this machine is served in a sandbox of its own."""

import os

import pytest

from harness import wait_until
from remote_work import COMMIT, MAIN, rules, served


@served("local")
def test_a_local_remotes_hooks_run_in_a_sandbox(box, origin, serve):
    server, diary = serve(), box.write(box.home / "diary", "hunter2")
    box.write(origin.repository / "hooks/post-receive", f"""#!/bin/sh
        echo hooked; cat {diary}; touch {box.home}/out ../other.git/out hooks/out; echo >>config
        curl -sm5 http://{server.address}:{server.port}; echo "$SSH_AUTH_SOCK$SECRET"\n""", 0o755)
    config = (origin.repository / "config").read_text()
    result = box.run(f"{COMMIT} a; git push", *rules("allow push origin"),
                     env={"SECRET": "hunter2"}).ok()
    assert "hooked" in result.err and "hunter2" not in result.err and server.connections == 0
    assert not list(box.root.rglob("out")) and (origin.repository / "config").read_text() == config


@served("local")
def test_a_push_does_not_wait_unseen_behind_anothers_question(box, origin):
    first = box.start(f"{COMMIT} a; git push")
    box.question()
    second = box.run("git push", *rules("allow push origin"))
    assert second.status != 0 and "another push" in second.err
    box.approve()
    first.wait().ok()


PLANT = f"""plant() {{
    mkdir -p $1/hooks $1/refs $1/objects; echo ref: {MAIN} >$1/HEAD; touch $1/hooks/pre-receive
}}"""


def local_remote(box, origin, bare, script):
    """The remote runs `script` at its top, from a hook that lies outside its hooks folder."""
    top = origin.repository if bare else box.root / "checkout"
    if not bare:
        box.git("clone", "-q", origin.repository, top)
        box.git("remote", "set-url", "origin", top)
    box.write(top / "own/post-receive", f"""#!/bin/sh
        cd {top}\n{PLANT}\n{script}\n""", 0o755)
    box.git("-C", top, "config", "core.hooksPath", top / "own")
    return top


@served("local")
@pytest.mark.parametrize("bare, prepare, script, name", [
    (False, "true", "mv .git old && plant .git", "old"),
    (False, "true", "plant . && rm .git/HEAD", "HEAD"),
    (True, "true", "plant .git", ".git"),
    (True, "true", "plant evil; echo evil >commondir", "commondir"),
    (False, "true", "echo '[alias]' >.git/config.worktree", ".git/config.worktree"),
    (True, "rm -r hooks", "plant .", "hooks/pre-receive"),
    (True, "rm -r hooks; ln -s ../common hooks", "rm hooks; plant .", "hooks/pre-receive"),
    (False, "mkdir -p .git/modules/a", "plant .git/modules/a", ".git/modules/a/hooks"),
    (True, "true", "echo evil >commondir; chmod 0 commondir; kill -9 0", "commondir"),
])
def test_a_local_remotes_hook_leaves_nothing_that_git_obeys(box, origin, bare, prepare, script,
                                                            name):
    top = local_remote(box, origin, bare, f"touch hooked; {script}")
    box.host(prepare, cwd=top).ok()
    box.run("git push origin HEAD:refs/heads/topic", *rules("allow push origin"))
    assert (top / "hooked").exists() and not (top / name).exists()


@served("local")
@pytest.mark.parametrize("bare, script, name", [
    (True, "echo evil >commondir; chmod a-w .", "commondir"),
    (True, "echo evil >commondir; chmod 0 .", "commondir"),
    (False, 'echo evil >.git/commondir; chmod 0 .git "$PWD"', ".git/commondir")])
def test_a_hook_cannot_lock_the_clean_up_out(box, origin, bare, script, name):
    top = local_remote(box, origin, bare, f"touch hooked; {script}")
    if os.geteuid() == 0:  # the harder case, which only root can set up
        box.host(["chgrp", "-R", "4343", top]).ok()
    box.run("git push origin HEAD:refs/heads/topic", *rules("allow push origin"))
    assert (top / "hooked").exists() and not (top / name).exists()


@served("local")
def test_the_person_is_told_of_a_clean_up_that_failed(box, origin):
    top = local_remote(box, origin, False, "touch hooked; until [ -e go ]; do sleep 0.01; done")
    (top / ".git/modules").symlink_to("elsewhere")
    run = box.start("git push origin HEAD:refs/heads/topic 2>/dev/null",
                    *rules("allow push origin"))
    wait_until((top / "hooked").exists, "the hook")
    box.host("mv .git moved; touch go", cwd=top).ok()
    assert "before you run git there" in run.wait().err


@served("local")
@pytest.mark.parametrize("ending", ["git", "agentsup"])
def test_a_push_that_is_cut_short_leaves_nothing_either(box, origin, ending):
    top = local_remote(box, origin, True, "echo evil >commondir; exec tail -f /dev/null")
    run = box.start("setsid git push origin HEAD:refs/heads/topic & read x; kill -9 -$!",
                    *rules("allow push origin"))
    wait_until((top / "commondir").exists, "the hook")
    if ending == "agentsup":
        run.process.kill()
    run.wait()
    wait_until(lambda: not (top / "commondir").exists(), "it to be set aside")


@served("local")
def test_a_push_updates_a_local_remotes_work_tree(box, origin):
    top = local_remote(box, origin, False, "true")
    box.git("-C", top, "config", "receive.denyCurrentBranch", "updateInstead")
    for text in "one", "two":
        box.write("config/app", text)
        box.commit()
        assert "agentsup" not in box.run("git push", *rules("allow push origin")).ok().err
        assert (top / "config/app").read_text() == text
