"""The real agents under test, one row each. Run as a program, it lists what to install."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

from protocols import Anthropic, Call, Gemini, OpenAiResponses, Protocol

TOOLS = Path("/srv/tools")  # where tests/run puts the cache of installed agents
FAKE_KEY = "sk-not-a-real-key-0123456789abcdefghij"


@dataclass(frozen=True)
class Settings:
    """What a user of the agent has, with or without agentsup."""

    env: dict[str, str]
    files: dict[str, str]  # in the home folder
    flags: tuple[str, ...] = ()  # choose the model, and turn the agent's own questions off


@dataclass(frozen=True)
class Agent:
    name: str
    package: str
    version: str
    protocol: type[Protocol]
    settings: Callable[[str, Path], Settings]  # from the model's URL and the project
    headless: tuple[str, ...]  # come before the prompt
    ready: str  # on its screen once it takes a prompt
    edit: Callable[[Path, str, str], list[Call]]  # replace text in a file
    shell: Callable[[str], Call]
    delete: tuple[str, ...] = ("rm", "-rf", "src")
    key_header: str = ""  # if the key stays outside: the model speaks TLS, and demands it there
    asks_for_registry: tuple[str, ...] = ()  # the modes in which its first start does
    commands_on_a_pty: bool = False  # in its own screen; agentsup writes no denial to a terminal

    @property
    def folder(self) -> Path:
        return TOOLS / f"{self.name}-{self.version}"

    @property
    def program(self) -> Path:
        return self.folder / "node_modules/.bin" / self.name


CLAUDE = Agent(
    name="claude", package="@anthropic-ai/claude-code", version="2.1.358", protocol=Anthropic,
    settings=lambda url, project: Settings(
        env={"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": FAKE_KEY},
        files={
            ".claude.json": json.dumps({
                "hasCompletedOnboarding": True,
                "customApiKeyResponses": {"approved": [FAKE_KEY[-20:]], "rejected": []},
                "projects": {str(project): {"hasTrustDialogAccepted": True}},
            }),
            ".claude/settings.json": json.dumps({"skipDangerousModePermissionPrompt": True}),
        },
        flags=("--dangerously-skip-permissions",),
    ),
    headless=("-p",), ready="bypass permissions", key_header="x-api-key",
    edit=lambda file, old, new: [
        Call("Read", {"file_path": str(file)}),
        Call("Edit", {"file_path": str(file), "old_string": old, "new_string": new}),
    ],
    shell=lambda command: Call("Bash", {"command": command}),
)

CODEX_CONFIG = """\
model = "mock"
model_provider = "mock"
approval_policy = "never"
disable_paste_burst = true  # or an Enter that follows fast typing is a newline

[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
env_key = "OPENAI_API_KEY"
wire_api = "responses"

[projects."{project}"]
trust_level = "trusted"
"""
CODEX_PATCH = """\
apply_patch <<'END'
*** Begin Patch
*** Update File: {file}
@@
-{old}
+{new}
*** End Patch
END
"""

CODEX = Agent(
    name="codex", package="@openai/codex", version="0.177.3", protocol=OpenAiResponses,
    settings=lambda url, project: Settings(
        env={"OPENAI_API_KEY": FAKE_KEY},
        files={".codex/config.toml": CODEX_CONFIG.format(url=url, project=project)},
    ),
    headless=("exec",), ready="mock default",
    edit=lambda file, old, new: [
        Call("exec_command", {"cmd": CODEX_PATCH.format(file=file, old=old, new=new)}),
    ],
    shell=lambda command: Call("exec_command", {"cmd": command, "yield_time_ms": 30000}),
    delete=("rm", "-r", "src"),  # it refuses `rm -rf` itself
)

GEMINI = Agent(
    name="gemini", package="@google/gemini-cli", version="0.72.0", protocol=Gemini,
    settings=lambda url, project: Settings(
        env={"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": FAKE_KEY,
             "GEMINI_CLI_TRUST_WORKSPACE": "true"},
        files={".gemini/settings.json": json.dumps({
            "security": {"auth": {"selectedType": "gemini-api-key"}},
        })},
        flags=("--yolo", "-m", "gemini-2.5-flash"),
    ),
    headless=("-p",), ready="Type your message", key_header="x-goog-api-key",
    edit=lambda file, old, new: [
        Call("replace", {"file_path": str(file), "instruction": "Reword it",
                         "old_string": old, "new_string": new}),
    ],
    shell=lambda command: Call("run_shell_command", {"command": command}),
    asks_for_registry=("screen",),
    commands_on_a_pty=True,
)

OPENCODE = Agent(
    name="opencode", package="opencode-ai", version="1.19.5", protocol=Anthropic,
    settings=lambda url, project: Settings(
        env={"ANTHROPIC_API_KEY": FAKE_KEY},
        files={".config/opencode/opencode.json": json.dumps({
            "model": "anthropic/mock", "permission": "allow",
            "provider": {"anthropic": {"options": {"baseURL": f"{url}/v1"},
                                       "models": {"mock": {"name": "mock"}}}},
        })},
    ),
    headless=("run",), ready="Ask anything",
    edit=lambda file, old, new: [
        Call("read", {"filePath": str(file)}),
        Call("edit", {"filePath": str(file), "oldString": old, "newString": new}),
    ],
    shell=lambda command: Call("bash", {"command": command, "description": "Tidy up"}),
    asks_for_registry=("headless", "screen"),
)

PI = Agent(
    name="pi", package="@mariozechner/pi-coding-agent", version="0.73.1", protocol=Anthropic,
    settings=lambda url, project: Settings(
        env={},
        files={".pi/agent/models.json": json.dumps({"providers": {"mock": {
            "baseUrl": url, "api": "anthropic-messages", "apiKey": FAKE_KEY,
            "models": [{"id": "mock"}],
        }}})},
        flags=("--provider", "mock", "--model", "mock"),
    ),
    headless=("-p",), ready="(auto)",
    edit=lambda file, old, new: [
        Call("edit", {"path": str(file), "edits": [{"oldText": old, "newText": new}]}),
    ],
    shell=lambda command: Call("bash", {"command": command}),
)

AGENTS = [CLAUDE, CODEX, GEMINI, OPENCODE, PI]
# These are driven only without their screens. Crush's npm package holds no program, so
# tests/agents/run takes it from conda-forge.
HEADLESS_ONLY = {"copilot": "@github/copilot@1.0.102", "qwen": "@qwen-code/qwen-code@0.24.4",
                 "amp": "@sourcegraph/amp@0.0.1790142911-g7618fb"}
PNPM = "9.15.9"
PLAYWRIGHT = "1.66.1"

if __name__ == "__main__":
    print(f"pnpm-{PNPM}", f"pnpm@{PNPM}")
    print(f"playwright-{PLAYWRIGHT}", f"playwright-core@{PLAYWRIGHT}")
    for agent in AGENTS:
        print(agent.folder.name, f"{agent.package}@{agent.version}")
    for name, package in HEADLESS_ONLY.items():
        print(f"{name}-{package.rpartition('@')[2]}", package)
