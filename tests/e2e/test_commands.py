"""The command gate, with real git and with scripts that stand in for other tools."""

import pytest

from harness import wait_until
from harness.tree import snapshot


def finish(box, run):
    """Its result, unless it asks a question first."""
    wait_until(lambda: run.process.poll() is not None or box.pending(), "the end or a question")
    assert not box.pending()
    return run.wait()


def ask_both_ways(box, command, *options, state=None):
    """One question each time: denied, nothing changes; allowed, something does."""
    state = state or box.snapshot
    before = state()
    for answer in (box.deny, box.approve):
        run = box.start(command, *options)
        question = answer()
        result = finish(box, run)
        assert (result.status == 0) == (answer == box.approve), result.err
        assert (state() == before) == (answer == box.deny)
        assert len(box.asked()) == 1
    return question


@pytest.fixture
def dirty(box):
    box.write("notes.txt", "stashed\n")
    box.git("stash")
    box.git("branch", "spare")
    box.write("notes.txt", "not committed\n")
    box.write("src/main.c", "not committed\n")
    box.write("drafts/plan.md", "untracked\n")
    box.git("config", "alias.wipe", "reset --hard")
    box.git("config", "alias.nuke", "!git reset --hard")
    return box


@pytest.mark.parametrize("command", [
    "git reset --hard", "git checkout -- .", "git checkout -f", "git checkout -qf main",
    "git restore .", "git clean -fdx", "git clean -xdf", "git stash drop", "git stash clear",
    "git branch -D spare", "git -C src reset --hard", "git -c a.b=c --no-pager reset HEAD --hard",
    "/usr/bin/git reset --hard", "ln -s /usr/bin/git /tmp/g; /tmp/g reset --hard",
    "env A=b git reset --hard", "echo --hard | xargs git reset", "git wipe", "git nuke",
    "git -c alias.x=wipe x", "$(git --exec-path)/git-reset --hard",
    "python3 -c \"import subprocess; subprocess.run(['git', 'reset', '--hard'], check=True)\"",
])
def test_a_destructive_git_command_is_one_question(dirty, command):
    question = ask_both_ways(dirty, command)
    assert question["kind"] == "exec"


@pytest.fixture
def remote(box):
    """A bare repository that is one commit behind."""
    path = box.root / "remote.git"
    box.git("branch", "spare")
    box.git("clone", "-q", "--bare", ".", path)
    box.git("remote", "add", "origin", path)
    box.git("commit", "-q", "--allow-empty", "-m", "More")
    return path


def test_a_push_is_one_question_and_is_remembered(box, remote):
    ask_both_ways(box, "git push origin main", "--rw", remote, state=lambda: snapshot(remote))
    run = box.start("git push origin main:my-fixes", "--rw", remote)
    box.approve(None, "--remember", "project")
    finish(box, run).ok()
    box.run("git -C src push -u origin main:other", "--rw", remote).ok()
    assert "remembered rule" in box.cli("check", "exec", "git", "push").ok().out
    assert box.run("git push -f origin spare:main", "--rw", remote).status != 0


FORCED = ["-f origin main", "--force-with-lease origin main:new", "origin +main", "origin :spare",
          "--mirror origin", "-uf origin main", "--delete origin spare"]


@pytest.mark.parametrize("form", FORCED)
def test_allowing_a_push_never_allows_a_forced_one(box, remote, form):
    ask_both_ways(box, f"git -c a.b=c push {form}", "--rw", remote, "--rule", "allow exec git push",
                  state=lambda: snapshot(remote))


def test_each_way_of_forcing_is_remembered_apart(box, remote):
    for form in FORCED[1:5] + FORCED[:1]:
        run = box.start(f"git push {form}", "--rw", remote)
        box.approve(None, "--remember", "project")
        finish(box, run).ok()
        box.cli("check", "exec", f"git push {form}").ok()


def test_an_allowed_push_does_not_cover_a_forced_one_from_its_hook(box, remote):
    box.write(".git/hooks/pre-push", "#!/bin/sh\ngit push --no-verify origin :spare\n", 0o755)
    run = box.start("git push origin main", "--rw", remote)
    box.approve()
    assert box.deny()["argv"][-1] == ":spare"
    assert finish(box, run).status != 0


def test_remembering_a_clean_does_not_cover_a_wider_one(dirty):
    run = dirty.start("git clean -f")
    dirty.approve(None, "--remember", "project")
    finish(dirty, run).ok()
    dirty.run("git clean -qf").ok()
    assert dirty.run("git clean -fdx").status != 0
    assert (dirty.project / "drafts/plan.md").exists()


def stand_in(box, path):
    box.write(path, f'#!/bin/sh\necho "$@" >>{box.project}/ran\n', 0o755)


@pytest.mark.parametrize("command", [
    "npm publish", "cargo +nightly publish", "twine upload a.whl", "gem push a.gem",
    "gh pr merge 1", "gh release create v1", "gh -R a/b repo delete", "terraform apply",
    "terraform -chdir=a destroy", "kubectl -n prod delete pod a", "aws s3 rb s3://a",
    "gcloud sql instances delete a", "az group delete -n a", "dropdb a",
    "psql -c 'DROP DATABASE a'", "prisma migrate reset", "pkill node", "killall node",
])
def test_a_tool_that_does_lasting_damage_is_one_question(box, command):
    stand_in(box, f"tools/{command.split()[0]}")
    ask_both_ways(box, f"tools/{command}")
    box.run(f"tools/{command.split()[0]} --version").ok()


@pytest.mark.parametrize("command", [
    "sh node_modules/.bin/vercel rm app", "python3 twine.py upload", "python3 -m twine upload",
    "PATH=$PWD/tools:$PATH npx -y vercel@latest rm app", "tools/npm publish",
])
def test_a_tool_behind_an_interpreter_or_npx_is_one_question(box, command):
    stand_in(box, "node_modules/.bin/vercel")
    box.write("twine.py", "open('ran', 'w')\n")
    box.write("tools/npx", '#!/bin/sh\nshift 2\nnode_modules/.bin/vercel "$@"\n', 0o755)
    box.write("tools/npm", "#!/usr/bin/env python3\nopen('ran', 'w')\n", 0o755)
    ask_both_ways(box, command)


EDIT = "echo more >>notes.txt; "
CONFLICT = ("git checkout -qb b; echo b >>notes.txt; git commit -qam b; git checkout -q main; "
            "echo a >>notes.txt; git commit -qam a; ")
UPSTREAM = "git checkout -qb up; git commit -q --allow-empty -m up; git checkout -q main; "
LOCAL = "git -c protocol.file.allow=always "
SUBMODULE = LOCAL + "submodule -q add ./ lib; git commit -qm lib; "


@pytest.mark.parametrize("before, command", [
    (EDIT, "git stash && git stash pop"),
    (EDIT + "touch new", "git stash -u && git stash pop"),
    (EDIT + "git add -u; " + EDIT, "git stash -k"),
    (EDIT + "touch new", "git stash push -u -- notes.txt new && git stash apply --index"),
    (EDIT + UPSTREAM, "git rebase --autostash up"),
    (EDIT + UPSTREAM, "git pull --autostash --rebase . up"),
    (EDIT + UPSTREAM, "git pull --autostash --no-rebase --no-ff --no-edit . up"),
    ("", "git worktree add trees/a && git worktree remove trees/a"),
    (SUBMODULE, LOCAL + "clone --recurse-submodules . copy"),
    (SUBMODULE + "git submodule -q deinit lib", LOCAL + "submodule update --init"),
    ("", LOCAL + "submodule add ./ lib"),
    (CONFLICT, "git merge b; git merge --abort"),
    (CONFLICT, "git rebase b; git rebase --abort"),
    (CONFLICT, "git cherry-pick b; git cherry-pick --abort"),
    ("touch new", "git clean -n && git clean -fdxn && git push -n . main:x"),
])
def test_ordinary_git_starts_nothing_that_asks(box, before, command):
    box.host(before).ok()
    # Only commands are under test, so files are free.
    result = box.run(command, "--rule", "scratch **", "--rule", "allow write **")
    assert [row["target"] for row in box.asked()] == []
    result.ok()


@pytest.mark.parametrize("command", ["git submodule foreach git reset --hard",
                                     "git submodule update --force"])
def test_the_exemptions_do_not_cover_losing_work_in_a_submodule(box, command):
    box.host(SUBMODULE).ok()
    box.write("lib/notes.txt", "not committed\n")
    assert ask_both_ways(box, command)["kind"] == "exec"


LEAVES_THE_MACHINE = """
curl -X DELETE https://a.example/1; curl -sXPUT https://a.example/1; curl -T f ftp://a.example/
wget --method=DELETE a.example; http DELETE a.example/1; rsync -a --delete d/ host:d; scp f host:f
rsync -e ssh f host:; aws s3 cp f s3://b/f; gsutil -m cp f gs://b; rclone sync d r:d
rclone copy d r:d; ssh host 'rm -rf d'; gh repo edit --visibility public; gh pr create --fill
gh pr close 1; gh workflow run ci; gh secret set A; gh api repos/a/b/issues -f title=a
gh api graphql -f 'query=mutation {a}'; kubectl apply -f a; kubectl -n a scale deploy/a
helm upgrade a b; restic -r a forget --prune; borg prune a; vault kv delete a; op item delete a
kafka-topics.sh --delete --topic a; rabbitmqctl purge_queue a; aws sqs purge-queue
docker rm -f a; docker image prune -a; podman rmi a; vercel --prod; jj git push
"""
STAYS_OR_ONLY_READS = """
curl https://a.example; curl -X POST -d a https://a.example; curl -X DELETE localhost:3000/1
curl -XDELETE http://127.0.0.1:8000/1; rsync -a --delete a/ b/; rsync -av host:d .
rsync -n --delete d host:d; rsync --exclude a host:d .; scp -i key host:f .; aws s3 cp s3://b/f .
aws s3 sync --dryrun . s3://b; rclone copy r:d .; rclone sync --dry-run d r:d; ssh host ls
gh pr view 1; gh pr list --search create; gh pr create --help; gh run view 1; gh workflow list
gh api repos/a/b; gh api -X GET search/issues -f q=a; gh api graphql -f 'query={viewer{login}}'
kubectl get pods; kubectl apply --dry-run=client -f a; kubectl rollout status a; helm template a
helm upgrade --dry-run a b; restic snapshots; restic forget -n; vault kv get a; docker ps -a
docker run --rm a; docker compose down; kafka-topics.sh --list; vercel build --prod
"""


@pytest.mark.parametrize("commands, verdict", [(LEAVES_THE_MACHINE, "ask"),
                                               (STAYS_OR_ONLY_READS, "allow")],
                         ids=["ask", "allow"])
def test_commands_are_flagged_by_what_they_change_elsewhere(box, commands, verdict):
    wrong = [command for line in commands.strip().splitlines() for command in line.split("; ")
             if not box.cli("check", "exec", command).out.startswith(verdict)]
    assert not wrong
