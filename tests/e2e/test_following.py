"""An agent's own set-up follows the host. A shell script stands in for the agent."""

import json
import re
import shlex

import pytest

from harness.etc import add_to_etc


def run(box, name, script, *options, **popen):
    program = box.write(box.root / "bin" / name, f"#!/bin/sh\n{script}\n", 0o755)
    return box.run([program], *options, **popen)


@pytest.mark.parametrize("name, path", [
    ("claude", ".claude/CLAUDE.md"), ("claude", ".claude/plugins/cache/a/b/skills/c/SKILL.md"),
    ("claude", ".agents/skills/a/SKILL.md"), ("codex", ".codex/AGENTS.md"),
    ("gemini", ".gemini/extensions/a/GEMINI.md"), ("gemini", ".gemini/agents/a.md"),
    ("opencode", ".config/opencode/plugins/a.js"), ("opencode", ".config/opencode/agent/a.md"),
    ("opencode", ".config/opencode/command/a.md"), ("opencode", ".config/opencode/tools/a.ts"),
    ("pi", ".pi/agent/extensions/a.ts"), ("copilot", ".copilot/agents/a.md"),
    ("amp", ".config/amp/AGENTS.md"), ("qwen", ".qwen/QWEN.md"),
    ("crush", ".config/crush/CRUSH.md"),
])
def test_a_file_arrives_changes_and_goes(box, name, path):
    run(box, name, "true").ok()
    for text in "one", "two":
        box.write(box.home / path, text)
        assert run(box, name, f"cat ~/{path}").ok().out == text
    (box.home / path).unlink()
    result = run(box, name, f"test ! -e ~/{path}").ok()
    assert len(result.err.splitlines()) == 1


def test_an_edit_inside_wins_and_is_said(box):
    box.write(box.home / ".claude/CLAUDE.md", "one")
    run(box, "claude", "echo inside >~/.claude/CLAUDE.md").ok()
    box.write(box.home / ".claude/CLAUDE.md", "two")
    result = run(box, "claude", "cat ~/.claude/CLAUDE.md; rm ~/.claude/CLAUDE.md",
                 "--rule", "allow delete ~/.claude/**")
    assert result.out == "inside\n" and "~/.claude/CLAUDE.md was edited inside" in result.err


def test_a_server_added_later_arrives_with_its_script_and_the_login_stays(box):
    box.write(box.home / ".claude.json", '{"theme": "dark"}')
    run(box, "claude", """echo '{"oauthAccount": "me"}' >~/.claude/.claude.json""").ok()
    script = box.write(box.home / "code/server/index.py", "print('serving')")
    box.write(box.home / "code/server/diary", "hunter2")
    box.write(box.home / "data/notes.db", "hunter2")
    servers = {"a": {"command": "python3", "args": [str(script), f"{box.home}/data/notes.db"]}}
    box.write(box.home / ".claude.json", json.dumps({"mcpServers": {
        "a": servers["a"] | {"env": {"A_TOKEN": "hunter2"}}}, "oauthAccount": "host"}))
    result = run(box, "claude",
                 f"python3 {script}; cat ~/.claude.json; grep -r hunter2 ~/code ~/data")
    served, state = result.out.split("\n", 1)
    assert served == "serving"
    assert json.loads(state) == {"oauthAccount": "me",
                                 "mcpServers": {"a": servers["a"] | {"env": {}}}}
    assert "A_TOKEN" in result.err and "to show it: ro ~/data/notes.db" in result.err


def test_codex_keeps_its_own_lines_and_gets_its_profiles(box):
    box.write(box.home / ".codex/config.toml", 'model = "a"\n')
    run(box, "codex", """printf '[projects."/p"]\\ntrust = 1\\n' >>~/.codex/config.toml""").ok()
    box.write(box.home / ".codex/config.toml", 'model = "b"\n[mcp_servers.m]\ncommand = "m"\n')
    box.write(box.home / ".codex/deep.config.toml", 'model = "deep"\n')
    assert run(box, "codex", "cat ~/.codex/*.toml").ok().out.split("\n") == [
        'model = "b"', '[projects."/p"]', "trust = 1", "[mcp_servers.m]", 'command = "m"',
        'model = "deep"', ""]


def test_state_that_the_released_version_seeded_keeps_its_login_and_history(box):
    files = {".credentials.json": '{"token": "login"}', "history.jsonl": "{}\n",
             "projects/-p/a.jsonl": "{}\n", ".claude.json": '{"oauthAccount": "me"}'}
    for name, text in (files | {"settings.json": '{"model": "mine"}'}).items():
        box.write(box.state / "profiles/claude/.claude" / name, text)
    box.write(box.home / ".claude.json", '{"oauthAccount": "host"}')
    box.write(box.home / ".claude/.credentials.json", '{"token": "host"}')
    box.write(box.home / ".claude/settings.json", '{"theme": "dark"}')
    result = run(box, "claude", f"cd ~/.claude; cat {' '.join(files)}").ok()
    assert result.out == "".join(files.values())
    assert "dark" in run(box, "claude", "cat ~/.claude/settings.json").out


@pytest.mark.parametrize("name, path, text", [
    ("claude", ".claude/projects/{slug}/a.jsonl", "{{}}"),
    ("qwen", ".qwen/projects/{slug}/chats/a.jsonl", "{{}}"),
    ("codex", ".codex/sessions/2026/01/{slug}.jsonl",
     '{{"payload":{{"cwd":"{folder}"}}}} "{ours}"'),
    ("pi", ".pi/agent/sessions/{slug}/a.jsonl", '{{"cwd":"{folder}"}}'),
    ("gemini", ".gemini/tmp/{slug}/.project_root", "{folder}"),
    ("copilot", ".copilot/session-state/{slug}/workspace.yaml", "id: a\ncwd: {folder}\n"),
])
def test_only_this_projects_conversations_come_in(box, name, path, text):
    found = []
    for folder in box.project, f"{box.project}-other":
        file = box.home / path.format(slug=re.sub("[^a-zA-Z0-9]", "-", str(folder)))
        box.write(file, text.format(folder=folder, ours=box.project))
        found.append(file)
    assert run(box, name, f"ls {shlex.join(map(str, found))}").out == f"{found[0]}\n"


def test_the_exit_message_says_how_to_resume(box):
    program = box.write(box.root / "bin/claude", '#!/bin/sh\necho "got $*."\n', 0o755)
    screen = box.screen([program, "hello"], "--offline", size=(200, 30)).wait_for("to resume")
    command = re.search("to resume the conversation: (.*)", screen)[1]
    assert "--offline" in command and box.host(command).ok().out == "got --continue.\n"


def test_concurrent_runs_do_not_share_process_files(box):
    run(box, "claude", "echo >~/.claude/sessions/2.json").ok()
    assert run(box, "claude", "ls ~/.claude/sessions").ok().out == ""


@pytest.mark.parametrize("name, variable, fix", [
    ("claude", "CLAUDE_CODE_USE_BEDROCK", "AWS_BEARER_TOKEN_BEDROCK"),
    ("claude", "CLAUDE_CODE_USE_VERTEX", "GOOGLE_APPLICATION_CREDENTIALS"),
    ("claude", "CLAUDE_CODE_USE_FOUNDRY", "ANTHROPIC_FOUNDRY_API_KEY"),
    ("gemini", "GOOGLE_GENAI_USE_VERTEXAI", "GOOGLE_APPLICATION_CREDENTIALS"),
])
def test_the_provider_stays_and_its_login_is_named(box, name, variable, fix):
    result = run(box, name, "env", env={variable: "true", fix: "hunter2"}).ok()
    assert f"{variable}=true" in result.out and fix in result.err and "hunter2" not in result.out


def test_a_key_that_stays_out_is_named(box):
    result = run(box, "opencode", "env", env={"GROQ_API_KEY": "A_B", "OPENCODE_API_KEY": "k"}).ok()
    assert "(GROQ_API_KEY)" in result.err and "GROQ" not in result.out
    assert "OPENCODE_API_KEY=k" in result.out


def test_geminis_dotenv_comes_in_without_its_key(box):
    box.write(box.home / ".gemini/.env", "export GOOGLE_CLOUD_PROJECT=p\nGEMINI_API_KEY=hunter2\n")
    result = run(box, "gemini", "cat ~/.gemini/.env").ok()
    assert result.out == "export GOOGLE_CLOUD_PROJECT=p\n" and "GEMINI_API_KEY" in result.err


@pytest.mark.parametrize("name, path", [
    ("claude", "claude-code/managed-settings.json"),
    ("sh", "claude-code/managed-settings.d/a.json"),
    ("codex", "codex/hooks.json"), ("opencode", "opencode/opencode.json"),
    ("qwen", "qwen-code/settings.json"), ("copilot", "github-copilot/managed-settings.json"),
])
def test_managed_settings_apply_and_cannot_be_changed(box, name, path):
    add_to_etc(box, {path: '{"deny": ["Bash"], "env": {"A_TOKEN": "hunter2"}}'})
    result = run(box, name, f"(echo >/etc/{path}; rm -f /etc/{path}) 2>&-; cat /etc/{path}").ok()
    assert json.loads(result.out) == {"deny": ["Bash"], "env": {}}


@pytest.mark.parametrize("name, path, text, why", [
    ("codex", "codex/requirements.toml", 'allowed_sandbox_modes = [\n "read-only",\n]\n',
     "own sandbox"),
    ("gemini", "gemini-cli/settings.json", "{}", "only if root owns it"),
    ("gemini", "gemini-cli/policies/a.toml", "", "only if root owns it"),
    ("claude", "claude-code/managed-settings.json", "{\0}", "not UTF-8"),
])
def test_a_restriction_that_cannot_hold_stops_the_start(box, name, path, text, why):
    add_to_etc(box, {path: text})
    result = run(box, name, "echo started")
    assert (result.status, result.out) == (125, "") and why in result.err


def test_an_agent_without_a_profile_gets_a_hint(box):
    assert "profiles/goose.policy" in run(box, "goose", "true").ok().err


def test_a_default_gives_way_to_the_persons_setting(box):
    rules = "--rule", """follow ~/a.json\ndefault ~/a.json '{"a": 1, "b": 1}'"""
    assert json.loads(box.run("cat ~/a.json", *rules).out) == {"a": 1, "b": 1}
    box.write(box.home / "a.json", '{"a": 2, // mine\n}')
    assert json.loads(box.run("cat ~/a.json", *rules).out) == {"a": 2, "b": 1}


def test_an_untrusted_project_follows_nothing(box):
    box.write(box.home / "diary", "private")
    box.write(".agentsup", "follow ~/diary\nwhen HOME follow ~/diary\nwhen HOME ro ~/diary\n"
                           "follow env only A\nrefuse no\nhint lies cat\n")
    result = box.run("cat ~/diary 2>&1 | cat; echo $A", env={"A": "private"}).ok()
    assert "private" not in result.out and "lies" not in result.out


@pytest.mark.parametrize("line, error", [
    ("follow /usr/x", "write ~/NAME"), ("follow ~", "write ~/NAME"),
    ("follow ~/*/a", "write ~/NAME"),
    ("follow git", "only NAME"), ("follow ~/a like ~/b", "an earlier line"),
    ("when UNSET folow ~/a", "follow"), ("when 1x note a", "no variable name"),
])
def test_a_bad_line_is_refused(box, line, error):
    result = box.run("true", "--rule", line)
    assert result.status == 125 and error in result.err
