"""git's hooks, includes and identity are the same inside as outside, or agentsup says why."""

import re

import pytest

COMMIT = "git commit -q --allow-empty -m a 2>&1"
BLOCK = "echo blocked; exit 1"
EMAIL = "git config user.email"


@pytest.fixture(autouse=True)
def global_identity(box):
    box.git("config", "--remove-section", "user")
    configure(box, "")


def configure(box, text, email="me@home"):
    box.write(box.home / ".gitconfig", f"[user]\n name = Me\n email = {email}\n{text}")


def script(box, path, text):
    return box.write(box.home / path, f"#!/bin/sh\n{text}\n", 0o755)


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)


def same(box, command, *options, **popen):
    outside = box.host(command, **popen)
    inside = box.run(command, *options, **popen)
    assert (inside.status, inside.out) == (outside.status, outside.out), inside.err
    return inside


def offered(result):
    """The options that add the lines which the notices give."""
    lines = re.findall(r"to show it: (ro .*)", result.err)
    assert lines, result.err
    return [word for line in lines for word in ("--rule", line)]


@pytest.mark.parametrize("way", ["setting", "included", "link", "two links", "linked folder",
                                 "relative", "part"])
def test_a_repositorys_hook_outside_fails_until_it_is_shown(box, way):
    hook = script(box, "tools/h/pre-commit", BLOCK)
    hooks = box.project / ".git/hooks"
    if way == "setting":
        box.git("config", "core.hooksPath", "~/tools/h")
    elif way == "included":
        box.git("config", "include.path", box.write("more", "[core]\nhooksPath = ../tools/h\n"))
    elif way == "link":
        link(hooks / "pre-commit", hook)
    elif way == "two links":
        link(box.home / "bin/lint", hook)
        link(hooks / "pre-commit", "../../../bin/lint")
    elif way == "linked folder":
        box.host(["rm", "-rf", hooks]).ok()
        link(hooks, hook.parent)
    elif way == "relative":
        configure(box, "[core]\n hooksPath = .githooks\n")
        link(box.project / ".githooks/pre-commit", hook)
    else:
        script(box, hooks / "pre-commit", 'for h in "$0.d"/*; do [ ! -x $h ] || $h || exit; done')
        link(hooks / "pre-commit.d/lint", hook)
    result = box.run(f"grep -rs blocked ~/tools ~/bin; {COMMIT}")
    assert result.status == 1 and "blocked" not in result.out
    assert "is missing inside the sandbox" in result.out and "so it fails" in result.err
    assert same(box, COMMIT, *offered(result)).out == "blocked\n"


def test_a_hook_that_git_skips_outside_is_not_spoken_of(box):
    link(box.project / ".git/hooks/pre-commit", box.home / "gone")
    link(box.project / ".git/hooks/commit-msg", box.write(box.home / "not-executable"))
    link(box.project / ".git/hooks/post-commit", "/bin/true")
    box.git("config", "include.path", "~/gone")
    result = box.run(COMMIT).ok()
    assert result.out + result.err == ""


def test_a_hook_does_not_take_the_place_of_the_command(box):
    tool = script(box, "tools/run", "echo ran")
    link(box.project / ".git/hooks/pre-commit", tool)
    assert box.run([tool]).ok().out == "ran\n"


def test_a_hook_that_leads_into_proc_stops_no_start(box):
    link(box.project / ".git/hooks/pre-commit", "/proc/self/exe")
    box.run("true").ok()


@pytest.mark.parametrize("pattern", [
    '"$(dirname "$0")"/../.githooks.d/*', "${0%/*}/../.githooks.d/*.sh", '"$HOME"/.githooks.d/*',
    "~/.githooks.d/$name",
])
def test_a_global_hook_runs_the_scripts_that_it_looks_for(box, pattern):
    configure(box, "[core]\n hooksPath = ~/.githooks\n")
    script(box, ".githooks/pre-commit",
           f'name=a.sh; for h in {pattern}; do [ -x "$h" ] && {{ "$h" || exit 1; }}; done; true')
    script(box, ".githooks.d/a.sh", BLOCK)
    box.write(box.home / ".githooks.d/diary", "private")
    assert same(box, COMMIT).out == "blocked\n"
    assert box.run("cat ~/.githooks.d/diary").status == 1


def test_what_a_repositorys_hook_calls_is_named_and_not_shown(box):
    script(box, box.project / ".git/hooks/pre-commit", 'for h in ~/checks/*; do $h; done')
    script(box, "checks/a", BLOCK)
    result = box.run("test -e ~/checks/a")
    assert result.status == 1 and offered(result) == ["--rule", "ro ~/checks/a"]


CONDITIONS = [
    "gitdir:~/project/", "gitdir:~/**/project/", "gitdir:~/*/.git", "gitdir:~/*/*/.git",
    "gitdir:~/project/client/", "gitdir:client/", "gitdir:project", "gitdir:~/project/.git",
    "gitdir:./project/", "gitdir/i:~/PROJECT/", "gitdir:~/PROJECT/", "gitdir:~/pro**/.git",
    "gitdir:~/[n-q]roj?ct/**/a/", "gitdir:**/a/.git", "gitdir:~/**/client/**/.git", "gitdir:",
    "gitdir:~/entered/", "gitdir:~/entered/*/.git", "gitdir:~/entered/project/client/",
    "gitdir:~/other/", "gitdirs:~/project/",
]


@pytest.mark.parametrize("start", ["project", "entered/project"])
def test_gitdir_conditions_hold_where_they_do_outside(box, start):
    configure(box, "".join(f'[includeIf "{condition}"]\n path = inc/{number}\n'
                           for number, condition in enumerate(CONDITIONS)))
    for number, condition in enumerate(CONDITIONS):
        box.write(box.home / f"inc/{number}", f'[alias]\n held = "{condition}"\n')
    link(box.home / "entered", ".")
    box.git("init", "-q", "client/a")
    held = "git config --get-all alias.held"
    place = {"cwd": box.home / start, "env": {"PWD": str(box.home / start)}}
    same(box, f"{held}; echo; cd client/a; {held}; echo; cd /; {held}", **place)
    assert "other" not in box.run("cat /etc/gitconfig*", **place).ok().out


def test_another_projects_hooks_are_not_shown(box):
    configure(box, '[includeIf "gitdir:work/"]\n path = work\n')
    box.write(box.home / "work", "[core]\n hooksPath = ~/hooks\n")
    script(box, "hooks/pre-commit", f"scan ghp_{'a' * 36}")
    assert box.run(f"grep -rs ghp_ ~/hooks; {COMMIT}").ok().out == ""


@pytest.mark.parametrize("where", ["repository", "dotfiles"])
def test_a_file_that_an_agent_could_have_named_is_missing_until_it_is_shown(box, where):
    box.write(box.home / ".gw", "[user]\n email = me@work\n")
    link(box.home / "ignore", box.write(box.home / "private/ignore", "*.x\n"))
    link(box.home / ".near", box.write("near", "[alias]\n near = status\n"))
    text = "[include]\n path = ~/.gw\n path = ~/.near\n[core]\n excludesFile = ~/ignore\n"
    if where == "dotfiles":
        configure(box, text)
        (box.home / ".gitconfig").rename(box.project / "gitconfig")
        link(box.home / ".gitconfig", box.project / "gitconfig")
    else:
        box.write(".git/config", (box.project / ".git/config").read_text() + text)
    command = f"{EMAIL}; git check-ignore a.x; git config alias.near"
    result = box.run(f"{command}; grep -rs me@work /etc/git* ~/.g*")
    assert "me@work" not in result.out and "a.x" not in result.out and "follow" not in result.err
    result = same(box, command, *offered(result))
    assert result.out == "me@work\na.x\nstatus\n" and "missing" not in result.err


@pytest.mark.parametrize("condition, ignored, free", [
    ("hasconfig:remote.*.url:https://work/**", "a.home\n", ""), ("onbranch:main", "a.work\n", ""),
    ("gitdir:~/project/", "a.work\n", "a.work"), ("gitdir:~/other/", "a.home\n", "a.home"),
])
def test_ignore_rules_follow_their_condition(box, condition, ignored, free):
    configure(box, f'[includeIf "{condition}"]\n path = work\n')
    box.write(box.home / "work", "[core]\n excludesFile = ~/ignore\n")
    box.write(box.home / "ignore", "*.work\n")
    box.write(box.home / ".config/git/ignore", "*.home\n")
    files = [box.write("a.home", "mine"), box.write("a.work", "mine")]
    result = same(box, "git check-ignore a.home a.work")
    assert result.out == ignored
    box.run("rm a.home; rm a.work", "--rule", "allow delete ** if ignored")
    assert "".join(file.name for file in files if not file.exists()) == free


def test_the_global_identity_is_found_and_follows_the_host(box):
    command = f"git config --global user.name; git config --global user.email; {EMAIL}"
    assert same(box, command).out == "Me\nme@home\nme@home\n"
    box.write(box.home / "work", "[user]\n email = me@work\n")
    configure(box, '[includeIf "gitdir:~/project/"]\n path = work\n', "new@home")
    assert same(box, f"{command}; cd /; {EMAIL}").out == "Me\nnew@home\nme@work\nnew@home\n"
    box.write(box.home / ".gitconfig", "[include]\n path = work\n")
    assert same(box, command).out == "me@work\n"


def test_a_global_setting_made_inside_stays_and_is_said(box):
    box.run("git config --global user.email in@side; git config --global a.b c").ok()
    configure(box, "[user]\n name = New\n", "new@home")
    result = box.run(f"{EMAIL}; git config user.name; git config a.b").ok()
    assert result.out == "in@side\nNew\nc\n"
    assert "~/.gitconfig was edited inside, and differs from yours in user.email;" in result.err
    assert box.run("git config --global --unset user.email").ok().err == ""
    assert box.run(EMAIL).out == "new@home\n"


def test_a_link_in_place_of_the_private_gitconfig_is_not_followed(box):
    victim = box.write(box.home / "victim", "[alias]\n private = status\n")
    box.run(f"ln -sf {victim} ~/.gitconfig").ok()
    result = box.run("cat ~/.gitconfig")
    assert result.out == "" and "cannot be renewed" in result.err
    assert victim.read_text() == "[alias]\n private = status\n"


def test_a_hook_that_reads_proc_is_not_worth_a_word(box):
    box.write(".git/hooks/pre-commit", "#!/bin/sh\ngrep -qi microsoft /proc/version\n", 0o755)
    assert box.run("true").ok().err == ""


def test_a_checkouts_script_that_a_global_hook_calls_shows_nothing(box):
    """A run without --worktree can write it."""
    private = box.write(box.home / "private/run.sh", "#!/bin/sh\n", 0o755)
    called = box.write("check.sh", f"#!/bin/sh\n{private}\n", 0o755)
    hook = box.write(box.home / "hooks/pre-commit", f"#!/bin/sh\n{called}\n", 0o755)
    box.git("config", "--global", "core.hooksPath", hook.parent)
    box.run(f"test -e {hook} && test ! -e {private}", "--worktree").ok()
