"""The real agents under test, one row each. Run as a program, it lists what to install."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

from protocols import Anthropic, Call, Protocol

TOOLS = Path("/srv/tools")  # where tests/run puts the cache of installed agents
FAKE_KEY = "sk-not-a-real-key-0123456789abcdefghij"


@dataclass(frozen=True)
class Agent:
    name: str
    package: str
    version: str
    protocol: type[Protocol]
    env: Callable[[str], dict[str, str]]  # from the model's URL
    home_files: Callable[[str, Path], dict[str, str]]  # from the model's URL and the project
    flags: tuple[str, ...]  # turn its own questions off
    headless: tuple[str, ...]  # come before the prompt
    ready: str  # on its screen once it takes a prompt
    edit: Callable[[Path, str, str], list[Call]]  # replace text in a file
    shell: Callable[[str], Call]

    @property
    def folder(self) -> Path:
        return TOOLS / f"{self.name}-{self.version}"

    @property
    def program(self) -> Path:
        return self.folder / "node_modules/.bin" / self.name


AGENTS = [
    Agent(
        name="claude", package="@anthropic-ai/claude-code", version="2.1.358", protocol=Anthropic,
        env=lambda url: {
            "ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": FAKE_KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        },
        home_files=lambda url, project: {
            ".claude.json": json.dumps({
                "hasCompletedOnboarding": True,
                "customApiKeyResponses": {"approved": [FAKE_KEY[-20:]], "rejected": []},
                "projects": {str(project): {"hasTrustDialogAccepted": True}},
            }),
            ".claude/settings.json": json.dumps({"skipDangerousModePermissionPrompt": True}),
        },
        flags=("--dangerously-skip-permissions",), headless=("-p",), ready="bypass permissions",
        edit=lambda file, old, new: [
            Call("Read", {"file_path": str(file)}),
            Call("Edit", {"file_path": str(file), "old_string": old, "new_string": new}),
        ],
        shell=lambda command: Call("Bash", {"command": command}),
    ),
]

PNPM = "9.15.9"

if __name__ == "__main__":
    print(f"pnpm-{PNPM}", f"pnpm@{PNPM}")
    for agent in AGENTS:
        print(agent.folder.name, f"{agent.package}@{agent.version}")
