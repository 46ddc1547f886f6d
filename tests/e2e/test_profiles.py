"""Profiles, with a shell script standing in for each agent."""

import json
import re

import pytest

from harness.box import LAYOUTS, Box

NAMES = ["aider", "amp", "claude", "codex", "copilot", "crush", "gemini", "opencode", "pi", "qwen"]
FETCH = 'python3 -c "import sys, urllib.request as u; print(u.urlopen(sys.argv[1]).read())" '


def agent(box, name, script):
    return [box.write(box.root / "bin" / name, f"#!/bin/sh\n{script}\n", 0o755)]


def own_profile(box, name, text):
    return box.write(box.config / f"profiles/{name}.policy", text)


@pytest.mark.parametrize("name", NAMES)
def test_each_profile_is_chosen_by_name_and_announced(box, name):
    box.run(agent(box, name, "true")).ok()
    [line] = box.run(agent(box, name, "true")).ok().err.splitlines()
    assert re.match(rf"agentsup: profile {name}: .*has its own ~/\..*allows \d hosts", line)
    assert box.run(agent(box, name, "true"), "--profile", "none").ok().err == ""


def test_policy_and_check_show_the_profile(box):
    ask = ("connect", "api.anthropic.com")
    assert box.cli("check", *ask).out.startswith("ask")
    assert "profiles/claude.policy:" in box.cli("check", "--profile", "claude", *ask).ok().out
    printed = box.cli("policy", "--profile", "codex").ok().out
    assert "# Profile" in printed
    box.cli("check", "--policy", box.write("all", printed), "connect", "api.openai.com").ok()


@pytest.mark.parametrize("name", ["clod", "../policy"])
def test_an_unknown_profile_names_the_known_ones(box, name):
    result = box.run("true", "--profile", name)
    assert result.status == 125 and ", ".join(NAMES) in result.err


@pytest.mark.parametrize("layout", LAYOUTS)
def test_state_is_seeded_once_and_kept_between_projects(stage, layout):
    box = Box(stage, layout)
    try:
        real = box.write(box.home / ".config/opencode/AGENTS.md", "mine\n")
        own_profile(box, "opencode", "state ~/.config/opencode\nseed ~/.config/opencode/AGENTS.md")
        command = agent(box, "opencode", "cd ~/.config/opencode; cat AGENTS.md; "
                                         "echo changed >new; mv new AGENTS.md")
        first = box.run(command).ok()
        assert first.out == real.read_text() == "mine\n" and "copied 1 of" in first.err
        real.write_text("later\n")
        (box.home / "other").mkdir()
        second = box.run(command, cwd=box.home / "other").ok()
        assert second.out == "changed\n" and "copied" not in second.err
        assert box.run("test -e ~/.config/opencode/AGENTS.md").status == 1
    finally:
        box.close()


def test_a_workspace_inside_a_state_folder_is_still_gated(box):
    file = box.write(box.home / ".claude/skills/mine/notes", "keep")
    result = box.run(agent(box, "claude", "touch ~/.claude/new && echo made; rm notes"),
                     cwd=file.parent)
    assert result.out == "made\n" and result.status == 1 and file.exists()


@pytest.fixture(params=["seed", "follow"])
def directive(box, request):
    own_profile(box, "claude", "state ~/.claude as CLAUDE_CONFIG_DIR\n" + "".join(
        f"{request.param} ~/.claude{rest}\n"
        for rest in (".json into ~/.claude without history", "/settings.json", "/skills")))
    return request.param


def test_seeding_resolves_links_and_leaves_credentials_out(box, directive):
    settings = {"model": "m", "env": {"MY_TOKEN": "canary", "MAX_TOKENS": "9", "A_KEY": "$B"}}
    box.write(box.home / "dotfiles/settings.json", json.dumps(settings))
    box.write(box.home / ".claude.json", '{"primaryApiKey":"canary","history":["canary"],"a":1}')
    for name in (".claude/.credentials.json", ".claude/skills/a/.env", ".ssh/config"):
        box.write(box.home / name, "canary")
    for link, target in {"settings.json": "../dotfiles/settings.json", "skills/loop": ".",
                         "skills/keys": "../../.ssh", "skills/home": "../.."}.items():
        (box.home / ".claude" / link).symlink_to(target)
    result = box.run(agent(box, "claude", 'cd "$CLAUDE_CONFIG_DIR"; grep -R canary .; ls skills; '
                                          "cat settings.json; echo @; cat .claude.json")).ok()
    del settings["env"]["MY_TOKEN"]
    assert [json.loads(part) for part in result.out.removeprefix("a\n").split("@")] == [
        settings, {"a": 1}]
    assert {"seed": "left out 4 credentials", "follow": "(env.MY_TOKEN)"}[directive] in result.err


def test_seeding_knows_the_names_and_places_that_the_notice_and_verify_know(box, directive):
    for name in (".claude/skills/a/id_ecdsa", ".claude/skills/a/.env.example",
                 ".claude/skills/a/Site.P12", ".local/share/keyrings/login"):
        box.write(box.home / name, "canary")
    box.write(box.home / ".claude/skills/a/notes", "kept")
    (box.home / ".claude/skills/a/link").symlink_to(box.home / ".local/share/keyrings/login")
    assert box.run(agent(box, "claude", "ls -A ~/.claude/skills/a")).ok().out == "notes\n"


def test_credentials_are_left_out_of_toml_and_yaml(box):
    toml = 'model = "m"\nenv_key = "MY_KEY"\nbase_url = "https://example.com:8/v1"\n'
    box.write(box.home / "moved/config.toml", toml + 'env = { GH_TOKEN = "canary" }\n')
    assert box.run(agent(box, "codex", "cat ~/.codex/config.toml"),
                   env={"CODEX_HOME": str(box.home / "moved")}).ok().out == toml
    box.write(box.home / ".aider.conf.yml", "model: m\nopenai-api-key: canary\n"
                                            "api-key:\n  - gemini=canary\ndark-mode: true\n")
    assert box.run(agent(box, "aider", "cat ~/.aider.conf.yml")).ok().out == (
        "model: m\ndark-mode: true\n")


def test_a_masked_seed_keeps_the_member(box):
    box.write(box.home / ".pi/agent/models.json", '{"apiKey": "canary"}')
    result = box.run(agent(box, "pi", "cat ~/.pi/agent/models.json")).ok()
    assert json.loads(result.out) == {"apiKey": "left-out-by-agentsup"}


def test_seeding_is_bounded(box, directive):
    with box.write(box.home / ".claude/skills/big").open("wb") as big:
        big.truncate(65 << 20)
    box.write(box.home / ".claude/skills" / ("d/" * 14) / "deep")
    result = box.run(agent(box, "claude", "find ~/.claude -type f")).ok()
    assert result.out == "" and "64 MiB or 12 levels" in result.err


@pytest.mark.parametrize("given, added", [
    ("exec hi", "--no-daemon --sandbox danger-full-access"),
    ("exec -s read-only", "--no-daemon"),
    ("--sandbox=read-only --no-daemon", ""),
    ("exec -- -s", "--no-daemon --sandbox danger-full-access"),
])
def test_arguments_give_way_to_the_users(box, given, added):
    result = box.run(agent(box, "codex", 'echo "$@"') + given.split()).ok()
    assert result.out.split() == added.split() + given.split()
    assert ("adds --sandbox" in result.err) == ("--sandbox" in added)


def test_only_the_profiles_variables_pass(box):
    result = box.run(agent(box, "aider", 'echo "$OPENAI_API_KEY,$OTHER_KEY,$AIDER_ANALYTICS"'),
                     env={"OPENAI_API_KEY": "fake", "OTHER_KEY": "no"}).ok()
    assert result.out == "fake,,false\n"
    assert "passes OPENAI_API_KEY" in result.err and "fake" not in result.err


def test_a_base_url_needs_no_question(box, serve):
    url = serve("model.example.com").url
    command = agent(box, "aider", FETCH + '"$OPENAI_API_BASE"')
    assert "hello" in box.run(command, env={"OPENAI_API_BASE": url}).ok().out
    assert "hello" in box.run(command, f"--env=OPENAI_API_BASE={url}").ok().out
    assert box.run(command, "--offline", env={"OPENAI_API_BASE": url}).status == 1


@pytest.mark.parametrize("url, target, verdict", [
    ("http://127.0.0.1:11434", "localhost:11434", "allow"),
    ("https://me:pw@a.example.com/v1", "a.example.com:443", "allow"),
    ("https://a.example.com/v1", "a.example.com:80", "ask"),
    ("https://*.example.com", "a.example.com:443", "ask"),
])
def test_a_base_url_allows_one_destination(box, url, target, verdict):
    result = box.cli("check", "--profile=aider", "connect", target, env={"OPENAI_API_BASE": url})
    assert result.out.split()[0] == verdict


def test_the_agents_copy_of_its_settings_allows_no_host(box):
    box.write(box.home / ".codex/config.toml",
              'base_url = "https://a.example.com"\n# base_url = "https://b.example.com"\n')
    box.run(agent(box, "codex", "echo base_url=https://b.example.com >~/.codex/config.toml")).ok()
    box.cli("check", "--profile=codex", "connect", "a.example.com").ok()
    assert box.cli("check", "--profile=codex", "connect", "b.example.com").out.startswith("ask")


def test_a_link_to_the_agents_copy_of_its_settings_allows_no_host(box):
    box.run(agent(box, "codex", "echo base_url=https://b.example.com >~/.codex/config.toml")).ok()
    [copy] = box.state.rglob("config.toml")
    (box.home / ".codex").mkdir(exist_ok=True)
    (box.home / ".codex/config.toml").symlink_to(copy)
    assert box.cli("check", "--profile=codex", "connect", "b.example.com").out.startswith("ask")


def test_the_users_profile_wins_and_adds_an_agent(box):
    for name in ("codex", "novel"):
        own_profile(box, name, f"args {name} --mine\nnote 'is mine'\n")
        result = box.run(agent(box, name, 'echo "$@"')).ok()
        assert result.out == "--mine\n" and f"profile {name}: is mine; adds --mine" in result.err


def test_a_profile_that_the_agent_could_change_is_refused(box):
    file = own_profile(box, "novel", "")
    file.unlink()
    file.symlink_to(box.write("novel.policy"))
    result = box.run("true")
    assert result.status == 125 and "could change" in result.err


def test_an_untrusted_project_cannot_use_the_directives(box):
    box.write(box.home / ".notes/a", "private")
    box.write(".agentsup", "state ~/.notes\nseed ~/.notes\nendpoint URL\nargs novel -x\nnote hi\n")
    result = box.run(agent(box, "novel", 'echo "$URL$*"; test ! -e ~/.notes'),
                     env={"URL": "https://example.com"}).ok()
    assert result.out == "\n" and "profile" not in result.err


@pytest.mark.parametrize("line, error", [
    ("state ~", "below the home folder"), ("state ~/../x", "below the home folder"),
    ("state .x", "below the home folder"), ("state ~/.x as", "incomplete"),
    ("endpoint 1x", "no variable name"), ("args -x y", "program's name"),
    ("seed ~/.x", "no state folder"),
])
def test_a_bad_line_is_refused(box, line, error):
    own_profile(box, "novel", line)
    result = box.run("true", "--profile", "novel")
    assert result.status == 125 and error in result.err


def test_a_profile_denies_quietly_but_logs(box, serve):
    server = serve("play.googleapis.com", port=80)
    result = box.run(agent(box, "gemini", f"{FETCH}{server.url} 2>&1 | cat"))
    assert "Operation not permitted" in result.out and "denied" not in result.out
    assert [(row["verdict"], row["asked"]) for row in box.log("--kind", "connect")] == [
        ("deny", False)]


def test_a_tree_moved_within_shared_state_stays_gated(box):
    file = box.write(box.home / ".tool/work/precious", "kept\n")
    state = "--rule", "state ~/.tool"
    box.run("mkdir ~/.tool/other", *state).ok()
    run = box.start("echo ready; read x; cd ~/.tool/other/work && echo in && rm precious",
                    *state, "--rw", file.parent)
    run.wait_for("ready")
    kept = next(box.root.glob("**/profiles/none/.tool"))
    (kept / "work").rename(kept / "other/work")
    assert run.wait().out == "ready\nin\n"
    assert file.exists()


def test_links_bring_no_login_and_nothing_that_the_checkout_chose(box):
    skills = box.write(box.home / ".tool/skills/plain", "plain\n").parent
    (skills / "a").symlink_to(box.write(box.home / ".kube/config", "hunter2\n"))
    (skills / "b").symlink_to(box.write(box.home / ".pgpass", "hunter2\n"))
    (box.project / "skill").symlink_to(box.write(box.home / "diary", "hunter2\n"))
    (skills / "c").symlink_to(box.project / "skill")
    run = box.run("cat ~/.tool/skills/*", "--worktree",
                  "--rule", "state ~/.tool", "--rule", "seed ~/.tool/skills")
    assert run.ok().out == "plain\n"
