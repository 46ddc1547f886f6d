"""What an agent can write chooses nothing that comes in or that the host runs, and a credential or
a hidden file does not come in with the settings."""

import json

import pytest

from harness import wait_until

SECRET = "hunter2"


def script(box, path, text=""):
    return box.write(box.home / path, f"#!/bin/sh\n{text}\n", 0o755)


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)


@pytest.mark.parametrize("name, text", [
    (".gitconfig", "[alias]\n a = !{}\n"), (".npmrc", "script-shell={}\n"),
])
def test_settings_in_the_main_checkout_choose_nothing_to_show(box, name, text):
    private = script(box, "private/run.sh")
    link(box.home / name, box.write("settings", text.format(private)))
    assert box.run(["test", "-e", private], "--worktree").status == 1


@pytest.mark.parametrize("folder", ["tools", ".git/tools"])
def test_the_host_runs_nothing_from_the_main_checkout(box, folder):
    program = script(box, box.project / folder / "tell")
    result = box.run("true", "--worktree", "--rule", f"notify {program}")
    assert result.status == 125 and "the agent can change" in result.err


@pytest.mark.parametrize("options", [[], ["--worktree"]])
def test_a_git_in_the_project_does_not_choose_the_system_file(box, options):
    script(box, box.project / "bin/git")
    box.write("etc/gitconfig", "[alias]\n planted = status\n")
    result = box.run("cat /etc/gitconfig", *options,
                     env={"PATH": f"{box.project}/bin:{box.env['PATH']}"})
    assert "planted" not in result.ok().out


@pytest.mark.parametrize("while_asking", [False, True])
def test_a_signer_in_a_granted_tree_is_not_run(box, while_asking):
    signer = script(box, "tools/sign", f"touch {box.root}/ran")
    box.write(box.home / ".gitconfig",
              f"[commit]\n gpgSign = true\n[gpg]\n program = {signer}\n[user]\n signingKey = A\n")
    run = box.start("echo ready; read -r line; git commit --allow-empty -m a",
                    *([] if while_asking else ["--rule", "allow sign *"]))
    run.wait_for("ready")
    if while_asking:
        run.send("\n")
        box.question()
    box.cli("grant", "--rw", signer.parent).ok()
    if while_asking:
        box.approve()
    assert run.wait().status != 0 and not (box.root / "ran").exists()


@pytest.mark.parametrize("key", [
    "//npm.my-workspace-1.example.com/:_authToken", "//hoist.example.com/:_auth",
    "//example.com/hoist/:username", "@hoist:_password", "@hoist:_auth",
])
def test_a_registrys_name_does_not_list_its_login(box, key):
    box.write(box.home / ".npmrc", f"{key}={SECRET}\nshamefully-hoist=true\n")
    result = box.run("cat ~/.npmrc").ok()
    assert result.out == "shamefully-hoist=true\n" and f"credentials ({key})" in result.err


def name_server(box, path):
    box.write(box.home / "a.json", json.dumps({"command": str(path)}))
    return "--rule", "follow ~/a.json"


@pytest.mark.parametrize("name, text", [
    ("run.sh", f"export DB_PASSWORD={SECRET}"), ("run.sh", f"  token='{SECRET}' serve"),
    ("run.js", f'const apiKey = "{SECRET}";'), ("run.py", f'env = {{"A_TOKEN": "{SECRET}"}}'),
    ("run.py", f'os.environ["STRIPE_KEY"] = "{SECRET}"'), ("get-token.sh", f"echo {SECRET}"),
])
def test_a_script_with_a_secret_stays_out_and_is_named(box, name, text):
    path = script(box, f"server/{name}", text)
    result = box.run(["cat", path], *name_server(box, path))
    assert result.out == "" and f"ro ~/server/{name}" in result.err


def test_a_script_that_only_handles_a_secret_is_shown(box):
    path = script(box, "server/run.sh", """A_TOKEN=$(pass a) B_TOKEN="${B:-}" C_TOKEN= D_KEY=~/d.key
        token = read_token(); connect(host,
            password=password_given
        ); if token == "expired": ACCESS_TOKEN = "access_token"; MAX_TOKENS=100000
        cache_key="lint-results"; ISSUE_KEY="[A-Z]+-[0-9]+"; JIRA_KEY=PROJECT
        SECRET_PATTERN='[a-z]{40}'; api_key: string; token = os.environ["A_TOKEN"]""")
    box.write(box.home / "server/package.json", '{"dependencies": {"jsonwebtoken": "^9.0.0"}}')
    box.run(["cat", path, path.with_name("package.json")], *name_server(box, path)).ok()


def test_a_servers_package_comes_without_its_secrets(box):
    path = script(box, "server/run.py")
    box.write(box.home / "server/requirements.txt")
    box.write(box.home / "server/.venv/lib/a.py", "shown\n")
    files = {"config.py": f'PASSWORD = "{SECRET}"', "secrets.py": SECRET, ".venv/pip.conf": SECRET}
    for name, text in files.items():
        box.write(box.home / "server" / name, text)
    result = box.run(f"grep -rh -e shown -e {SECRET} ~/server", *name_server(box, path))
    assert result.out == "shown\n"
    for name in files:
        assert f"ro ~/server/{name}" in result.err


def test_a_hook_with_a_secret_stops_the_start_and_is_named(box):
    box.write(box.home / ".gitconfig", "[core]\n hooksPath = ~/hooks\n")
    hook = script(box, "hooks/pre-push", f"SLACK_TOKEN={SECRET}")
    result = box.run("true")
    assert result.status == 125 and f"{hook} may hold a credential" in result.err


def test_a_file_with_a_secret_among_the_hooks_is_emptied_and_named(box):
    box.write(box.home / ".gitconfig", "[core]\n hooksPath = ~/hooks\n")
    box.write(box.home / "hooks/common.sh", f"SLACK_TOKEN={SECRET}\n")
    link(box.home / "hooks/check-secrets", "/usr/bin/true")
    result = box.run("cat ~/hooks/common.sh && ~/hooks/check-secrets").ok()
    assert result.out == "" and "ro ~/hooks/common.sh" in result.err


@pytest.mark.parametrize("name", ["pre-commit", "pre-commit.d/lint"])
def test_a_global_hook_that_leads_into_the_workspace_is_protected(box, name):
    box.write(box.home / ".gitconfig", "[core]\n hooksPath = ~/hooks\n")
    hook = script(box, box.project / "tools/lint")
    link(box.project / "current", "tools")
    link(box.home / "hooks" / name, box.project / "current/lint")
    box.commit()
    before = box.snapshot()
    box.run("echo x >>tools/lint; ln -sfn src current")
    assert box.snapshot() == before and str(hook) in [row["target"] for row in box.asked()]


@pytest.mark.parametrize("options", [[], ["--worktree"]])
def test_a_hook_in_the_project_chooses_nothing_to_show(box, options):
    private = script(box, "private/run.sh")
    box.write(box.home / ".gitconfig", "[core]\n hooksPath = ~/hooks\n")
    link(box.home / "hooks/pre-commit", script(box, box.project / "lint", private))
    assert box.run(["test", "-e", private], *options).status == 1


@pytest.mark.parametrize("directive", ["follow", "seed"])
@pytest.mark.parametrize("way", ["workspace", "rw", "grant"])
def test_a_link_that_an_agent_left_in_another_tree_is_not_followed(box, way, directive):
    diary = box.write(box.home / "diary", SECRET)
    dotfiles = box.write(box.home / "dotfiles/skills/mine", "mine\n").parent.parent
    link(box.home / ".tool/skills", dotfiles / "skills")
    link(dotfiles / "skills/same", "mine")
    run = box.start(f"echo ready; read -r line; ln -s {diary} {dotfiles}/skills/planted",
                    *{"workspace": ["--workspace", dotfiles], "rw": ["--rw", dotfiles],
                      "grant": []}[way])
    run.wait_for("ready")
    if way == "grant":
        box.cli("grant", "--rw", dotfiles).ok()
    run.wait().ok()
    result = box.run("cat ~/.tool/skills/*", "--rule", f"state ~/.tool\n{directive} ~/.tool/skills")
    assert result.out == "mine\nmine\n"
    assert {"follow": "skills/planted", "seed": "skipped"}[directive] in result.err


def test_nor_is_such_a_link_to_gits_files(box):
    diary = box.write(box.home / "diary", SECRET)
    ignore = box.home / "dotfiles/ignore"
    link(ignore, diary)
    link(box.home / ".config/git/ignore", ignore)
    assert box.run("cat /etc/gitignore").out == SECRET
    wait_until(lambda: box.write("now").stat().st_ctime_ns > ignore.lstat().st_ctime_ns, "a tick")
    box.run("true", "--workspace", ignore.parent).ok()
    assert box.run("cat /etc/gitignore").out == SECRET  # that link is the person's
    box.run(f"ln -s {diary} new; mv new ignore", "--workspace", ignore.parent,
            "--rule", "allow overwrite **").ok()
    result = box.run("cat /etc/gitignore")
    assert result.out == "" and "~/dotfiles/ignore" in result.err


def test_a_hidden_file_does_not_come_in_as_gits_excludes(box):
    box.write(box.home / "diary", SECRET)
    box.write(box.home / ".gitconfig", "[core]\n excludesFile = ~/diary\n")
    assert box.run("cat /etc/gitignore; echo ran", "--rule", "hide ~/diary").out == "ran\n"


def test_an_old_link_is_not_trusted_once_an_agent_has_moved_its_folder(box):
    tree = box.home / "dotfiles"
    box.write(box.home / "diary", SECRET)
    link(tree / "a/b/ignore", "../../diary")
    link(box.home / ".config/git/ignore", tree / "git/ignore")
    born = (tree / "a/b/ignore").lstat().st_ctime_ns
    wait_until(lambda: box.write("now").stat().st_ctime_ns > born, "a tick")
    box.run("mv a/b git", "--workspace", tree, cwd=tree).ok()
    result = box.run("cat /etc/gitignore")
    assert result.out == "" and "~/dotfiles/git/ignore" in result.err


def test_a_hidden_file_is_not_seeded(box):
    box.write(box.home / ".tool/notes/private", SECRET)
    box.write(box.home / ".tool/notes/public", "public\n")
    rules = "state ~/.tool\nseed ~/.tool/notes\nhide ~/.tool/notes/private"
    assert box.run("cat ~/.tool/notes/*", "--rule", rules).out == "public\n"


@pytest.mark.parametrize("directive", ["follow", "seed"])
def test_a_link_in_a_hidden_folder_brings_nothing_in(box, directive):
    link(box.home / ".tool/notes", box.write(box.home / "dotfiles/notes", SECRET))
    link(box.home / ".config/git/ignore", box.home / "dotfiles/notes")
    rules = f"state ~/.tool\n{directive} ~/.tool/notes\nhide ~/.tool ~/.config/git"
    assert box.run("cat ~/.tool/notes /etc/gitignore; echo ran", "--rule", rules).out == "ran\n"


@pytest.mark.parametrize("granted", [False, True])
def test_dotfiles_in_an_rw_tree_are_protected(box, granted):
    dotfiles = box.home / "dotfiles"
    link(box.home / ".bashrc", box.write(dotfiles / "bashrc"))
    link(box.home / ".ssh", box.write(dotfiles / "ssh/config").parent)
    box.write(box.home / ".gitconfig", "[include]\n path = ~/dotfiles/git\n")
    box.write(dotfiles / "git", f"[credential]\n helper = {script(box, 'dotfiles/login')}\n")
    names = ["bashrc", "ssh/config", "git", "login"]
    assert asked_about(box, granted, names) == set(names)
    assert box.cli("check", "--rw", dotfiles, "write", dotfiles / "bashrc").out.startswith("ask")


@pytest.mark.parametrize("path, hidden", [
    (".inputrc", ".inputrc"), (".agents/skills/a/notes", ".agents/skills/a/notes"),
    (".agents/skills/a/notes", ".agents"),
])
def test_a_later_hide_line_takes_the_copy_away(box, path, hidden):
    box.write(box.home / path, SECRET)
    assert box.run(f"cat ~/{path}").out == SECRET
    assert box.run(f"test -e ~/{path}", "--rule", f"hide ~/{hidden}").status == 1
    assert box.run(f"cat ~/{path}").out == SECRET


def test_an_edited_copy_of_a_hidden_file_stays_and_is_said(box):
    box.write(box.home / ".inputrc", "one\n")
    box.run("echo two >>~/.inputrc").ok()
    result = box.run("cat ~/.inputrc", "--rule", "hide ~/.inputrc")
    assert result.out == "one\ntwo\n" and "~/.inputrc is hidden, but" in result.err


@pytest.mark.parametrize("inside", [True, False])
def test_a_huge_settings_file_does_not_hold_up_the_start(box, inside):
    path = "~/.config/pip/pip.conf"
    box.write(box.home / path[2:], "[global]\ntimeout = 1\n")
    grow = f"(echo a = 1; yes '' | head -n 500000; echo ' b'; seq -f 'k%g = 1' 50000) >>{path}"
    (box.run if inside else box.host)(grow).ok()
    assert "timeout = 1" in box.run(f"head -n 2 {path}").ok().out


def test_a_script_that_only_deals_with_secrets_comes_in(box):
    box.write(box.home / ".gitconfig", "[core]\n hooksPath = ~/hooks\n")
    script(box, "hooks/detect-secrets", "echo hook")
    box.write(box.home / "hooks/slack-token", SECRET)
    box.write(box.home / "server/requirements.txt")
    box.write(box.home / "server/tokenizer.py", "code\n")
    box.write(box.home / "server/Token.py", SECRET)
    result = box.run("~/hooks/detect-secrets; cat ~/server/*[rn].py ~/hooks/slack-token",
                     *name_server(box, script(box, "server/serve.py")))
    assert result.out == "hook\ncode\n"


@pytest.mark.parametrize("name, text", [
    (".ssh/allowed", f"{SECRET} ssh-ed25519 AAAA\n"),
    (".config/gh/config.yml", f"editor: {SECRET}\n"),
    (".config/gh/hosts.yml", f"github.com:\n    user: {SECRET}\n"),
])
def test_a_hidden_file_does_not_come_in_for_a_service(box, name, text):
    box.write(box.home / ".gitconfig", '[gpg "ssh"]\n allowedSignersFile = ~/.ssh/allowed\n')
    box.write(box.home / ".config/gh/hosts.yml", "github.com:\n    user: me\n")
    box.write(box.home / name, text)
    search = ["grep", "-rqs", SECRET, "/run"]
    assert box.run(search).status == 0 != box.run(search, "--rule", f"hide ~/{name}").status


@pytest.mark.parametrize("other_project", [False, True])
def test_an_agents_link_chooses_no_file_for_a_service(box, other_project):
    tree = box.home / "dotfiles" if other_project else box.project
    diary = box.write(box.home / "diary", SECRET)
    box.write(box.home / ".gitconfig", '[gpg "ssh"]\n allowedSignersFile = ~/.ssh/allowed\n')
    tree.mkdir(exist_ok=True)
    link(box.home / ".ssh/allowed", tree / "allowed")
    box.run(f"ln -s {diary} allowed", "--workspace", tree, cwd=tree).ok()
    assert box.run(["grep", "-rqs", SECRET, "/run"]).status != 0


def test_the_host_runs_nothing_by_way_of_an_agents_link(box):
    link(box.project / "tell", "/usr/bin/true")
    link(box.home / "tell", box.project / "tell")
    result = box.run("true", "--rule", f"notify {box.home}/tell")
    assert result.status == 125 and "the agent can change" in result.err


def asked_about(box, granted, names):
    """Append to the files in ~/dotfiles, and return those that were a question."""
    dotfiles = box.home / "dotfiles"
    run = box.spawn(box.argv(f"echo ready; read -r line; cd {dotfiles}; "
                             f"for name in {' '.join(names)} notes; do echo x >>$name; done",
                             *([] if granted else ["--rw", dotfiles])))
    run.wait_for("ready")
    if granted:
        box.cli("grant", "--rw", dotfiles).ok()
    run.wait().ok()
    return {row["target"].removeprefix(f"{dotfiles}/") for row in box.asked()}


@pytest.mark.parametrize("granted", [False, True])
def test_what_sshs_config_includes_or_runs_is_protected(box, granted):
    box.write(box.home / ".ssh/config", "Include ../dotfiles/ssh\n  include = ~/dotfiles/ssh.d/*\n")
    box.write(box.home / "dotfiles/ssh", 'Include "~/dotfiles/inner" config\n'
              'Match host far exec "%d/dotfiles/%h/check"\n')
    script(box, "dotfiles/far/check")
    box.write(box.home / "dotfiles/ssh.d/a", f"ProxyCommand {script(box, 'dotfiles/proxy')} %h\n")
    names = {"ssh", "inner", "ssh.d/a", "ssh.d/new", "proxy", "far/check"}
    assert asked_about(box, granted, names) == names


@pytest.mark.parametrize("where", ["--local", "--global", "variable"])
def test_so_is_a_config_that_git_gives_ssh_with_a_flag(box, where):
    proxy = script(box, "project/to")
    box.write("deploy/ssh", f"Include {box.project}/inner\nProxyCommand {proxy}\n")
    command = "ssh -F deploy/ssh"
    if where == "variable":
        box.env["GIT_SSH_COMMAND"] = command
    else:
        box.git("config", where, "core.sshCommand", command)
    box.run("for name in deploy/ssh inner to deploy/other; do echo x >>$name; done")
    assert [row["target"] for row in box.asked()] == [
        f"{box.project}/{name}" for name in ("deploy/ssh", "inner", "to")]


def test_a_script_is_protected_however_its_path_is_spelled(box):
    starts = {"a": "${HOME}", "b": '"$HOME"', "c": "$(echo ~)", "d": "`echo ~`"}
    for name, start in starts.items():
        script(box, f"dotfiles/{name}")
        box.git("config", "--global", f"alias.{name}", f"!{start}/dotfiles/{name}")
    assert asked_about(box, False, starts) == set(starts)


def test_a_link_in_a_start_up_folder_is_protected(box):
    link(box.home / ".config/fish/conf.d/a.fish", box.write(box.home / "dotfiles/a.fish"))
    assert asked_about(box, False, ["a.fish"]) == {"a.fish"}


SEEDS = "state ~/.tool\nseed ~/.tool/notes\nseed ~/.toolrc into ~/.tool\n"


@pytest.mark.parametrize("later, hidden, left", [
    (SEEDS, ".tool/notes/a/private", "public rc"), (SEEDS, "dotfiles", "public rc"),
    (SEEDS, ".tool", "rc"), (SEEDS, ".toolrc", "private public"),
    ("state ~/.tool\nfollow ~/.tool/notes\n", ".tool/notes/a", "public rc"),
])
def test_a_later_hide_line_takes_a_seeded_copy_away(box, later, hidden, left):
    link(box.home / ".tool/notes/a", box.write(box.home / "dotfiles/private", "private\n").parent)
    box.write(box.home / ".tool/notes/public", "public\n")
    box.write(box.home / ".toolrc", "rc\n")
    read = "find ~/.tool/ -type f -exec cat {} + | sort | xargs"
    assert box.run(read, "--rule", SEEDS).out == "private public rc\n"
    result = box.run(read, "--rule", f"{later}hide ~/{hidden}")
    assert result.out == f"{left}\n" and "removed the agent's copy of ~/.tool" in result.err


def test_a_seeded_copy_that_was_edited_stays_and_is_said(box):
    box.write(box.home / ".tool/notes/a", "one\n")
    box.run("cd ~/.tool/notes; echo two >>a; echo three >b", "--rule", SEEDS).ok()
    result = box.run("cat ~/.tool/notes/*", "--rule", f"{SEEDS}hide ~/.tool/notes")
    assert result.out == "one\ntwo\nthree\n" and "~/.tool/notes/a is hidden, but" in result.err


def test_taking_a_seeded_copy_away_follows_no_link(box):
    mine = box.write(box.home / ".tool/notes/a/private", "mine\n")
    box.run(f"cd ~/.tool/notes; rm -r a; ln -s {mine.parent} a", "--rule", SEEDS).ok()
    box.run("true", "--rule", f"{SEEDS}hide ~/.tool/notes").ok()
    assert mine.exists()
