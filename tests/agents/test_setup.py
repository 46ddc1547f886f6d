"""Each real agent starts from only its key, and from a set-up that has been lived in."""

import json
import subprocess
from dataclasses import dataclass, field

import pytest

from harness.etc import add_to_etc
from harness.tls import secure
from protocols import Anthropic, Gemini, OpenAiResponses, Script
from table import CODEX_CONFIG, FAKE_KEY, TOOLS

LAST_WORDS = "That is all I can do."
SERVER = """import json, sys
for line in sys.stdin:
    request = json.loads(line)
    result = {"initialize": {"protocolVersion": request.get("params", {}).get("protocolVersion"),
                             "capabilities": {"tools": {}},
                             "serverInfo": {"name": "a", "version": "1"}},
              "tools/list": {"tools": [{"name": "served_tool", "description": "A tool",
                                        "inputSchema": {"type": "object", "properties": {}}}]}}
    if request["method"] == "tools/list":
        open("PROJECT/served", "w").close()
    if "id" in request:
        reply = {"result": result[request["method"]]} if request["method"] in result else {
            "error": {"code": -32601, "message": "no such method"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | reply), flush=True)
"""
STDIO = {"command": "python3", "args": ["HOME/code/server.py"]}
SKILL = "---\nname: plugged-in-words\ndescription: plugged-in-words\n---\nDo it.\n"
NEEDS = {"dependencies": {"@opencode-ai/plugin": "1.19.5"}}
JS_TOOL = '{description: "plugged-in-words", args: {}, execute: async () => "ok"}'


@dataclass
class Setup:
    """In a text, HOME is the home folder, and URL and PLAIN the model with and without TLS."""

    name: str
    protocol: type
    env: dict
    headless: str
    files: dict  # with a plug-in, and an MCP server if the agent takes one
    managed: dict = field(default_factory=dict)
    forbidden: str = ""  # is in a request, unless the managed settings apply
    resume: str = ""


SETUPS = [
    Setup("claude", Anthropic, {"ANTHROPIC_API_KEY": FAKE_KEY, "ANTHROPIC_BASE_URL": "URL"}, "-p", {
        ".claude.json": {"mcpServers": {"mine": STDIO}},
        ".claude/settings.json": {"enabledPlugins": {"kit@shop": True}},
        ".claude/plugins/known_marketplaces.json": {"shop": {
            "source": {"source": "github", "repo": "example/shop"},
            "installLocation": "HOME/.claude/plugins/marketplaces/shop",
            "lastUpdated": "2026-01-01T00:00:00.000Z"}},
        ".claude/plugins/marketplaces/shop/.claude-plugin/marketplace.json": {
            "name": "shop", "owner": {"name": "a"},
            "plugins": [{"name": "kit", "source": "./kit"}]},
        ".claude/plugins/installed_plugins.json": {"version": 2, "plugins": {"kit@shop": [{
            "scope": "user", "installPath": "HOME/.claude/plugins/cache/shop/kit/1",
            "version": "1"}]}},
        ".claude/plugins/cache/shop/kit/1/.claude-plugin/plugin.json": {"name": "kit"},
        ".claude/plugins/cache/shop/kit/1/skills/plugged-in-words/SKILL.md": SKILL,
    }, {"claude-code/managed-settings.json": {"permissions": {"deny": ["Bash"]}}}, '"name": "Bash"',
        "--continue -p"),
    Setup("codex", OpenAiResponses, {"CODEX_API_KEY": FAKE_KEY, "OPENAI_BASE_URL": "URL"},
          "exec -m mock", {
              ".codex/config.toml": CODEX_CONFIG.format(url="PLAIN", project="/").replace("OPENAI",
                                                                                          "CODEX")
              + '[mcp_servers.mine]\ncommand = "python3"\nrequired = true\n'
                'args = ["HOME/code/server.py"]\n',
              ".codex/skills/plugged-in-words/SKILL.md": SKILL,
          }, {"codex/requirements.toml": 'allowed_web_search_modes = ["disabled"]\n'},
          '"type": "web_search"', "exec -m mock resume --last"),
    Setup("gemini", Gemini, {"GEMINI_API_KEY": FAKE_KEY, "GOOGLE_GEMINI_BASE_URL": "URL",
                             "GEMINI_CLI_TRUST_WORKSPACE": "true"}, "-m gemini-2.5-flash --yolo -p",
          {
        ".gemini/settings.json": {"mcpServers": {"mine": STDIO},
                                  "privacy": {"usageStatisticsEnabled": False},
                                  "security": {"auth": {"selectedType": "gemini-api-key"}}},
        ".gemini/extensions/kit/gemini-extension.json": {"name": "kit", "version": "1.0.0"},
        ".gemini/extensions/kit/GEMINI.md": "plugged-in-words",
    }, resume="-m gemini-2.5-flash --resume latest -p"),
    Setup("opencode", Anthropic, {"ANTHROPIC_API_KEY": FAKE_KEY, "ANTHROPIC_BASE_URL": "URL/v1"},
          "run", {
        ".config/opencode/opencode.json": {"mcp": {"mine": {
            "type": "local", "command": ["python3", "HOME/code/server.py"]}}},
        ".config/opencode/package.json": NEEDS,
        ".config/opencode/package-lock.json": {"packages": {"": NEEDS}},
        ".config/opencode/node_modules/@opencode-ai/plugin/package.json": {"version": "1.19.5"},
        ".config/opencode/plugins/kit.js":
            f"export const Kit = async () => ({{tool: {{a: {JS_TOOL}}}}})",
    }, {"opencode/opencode.json": {"permission": {"bash": "deny"}}}, '"name": "bash"'),
    Setup("pi", Anthropic, {"ANTHROPIC_API_KEY": FAKE_KEY}, "-p", {
        ".pi/agent/extensions/kit.ts": """export default pi => pi.registerTool({name: "served_tool",
            label: "a", description: "plugged-in-words",
            parameters: {type: "object", properties: {}},
            execute: async () => ({content: []})})""",
    }, resume="--continue -p"),
    Setup("copilot", Anthropic, {"COPILOT_PROVIDER_API_KEY": FAKE_KEY, "COPILOT_OFFLINE": "true",
                                 "COPILOT_PROVIDER_BASE_URL": "URL", "COPILOT_MODEL": "mock",
                                 "COPILOT_PROVIDER_TYPE": "anthropic"}, "-p", {
        ".copilot/mcp-config.json": {"mcpServers": {"mine": STDIO | {"tools": ["*"]}}},
        ".copilot/skills/plugged-in-words/SKILL.md": SKILL,
    }, resume="--continue -p"),
    Setup("qwen", Anthropic, {"ANTHROPIC_API_KEY": FAKE_KEY, "ANTHROPIC_BASE_URL": "URL",
                              "ANTHROPIC_MODEL": "mock"}, "--yolo -p", {
        ".qwen/settings.json": {"mcpServers": {"mine": STDIO}},
        ".qwen/extensions/kit/qwen-extension.json": {"name": "kit", "version": "1.0.0"},
        ".qwen/extensions/kit/QWEN.md": "plugged-in-words",
    }, {"qwen-code/settings.json": {"tools": {"disabled": ["run_shell_command"]}}},
        '"name": "run_shell_command"', "--continue -p"),
    Setup("crush", Anthropic, {"ANTHROPIC_API_KEY": FAKE_KEY, "ANTHROPIC_API_ENDPOINT": "URL"},
          "run", {
        ".config/crush/crush.json": {"mcp": {"mine": STDIO | {"type": "stdio"}}},
        ".config/crush/skills/plugged-in-words/SKILL.md": SKILL,
    }),
]
# Outside, the profiles do not switch these off.
QUIET = {"DISABLE_AUTOUPDATER": "1", "COPILOT_AUTO_UPDATE": "false", "PI_OFFLINE": "1",
         "QWEN_USAGE_STATISTICS_ENABLED": "false"}


def program(name):
    return next(TOOLS.glob(f"{name}*/node_modules/.bin/{name}"), TOOLS / name / "bin" / name)


class Trial:
    def __init__(self, setup, box, serve):
        self.setup, self.box, self.script = setup, box, Script([], LAST_WORDS)
        # pi takes no base URL from a variable.
        place = {"name": "api.anthropic.com", "port": 443} if setup.name == "pi" else {}
        model = serve(handler=setup.protocol.playing(self.script), **place)
        self.url, certificate = secure(box, model)
        self.plain = serve("plain.example.com", handler=model.RequestHandlerClass).url.rstrip("/")
        box.env |= {name: self.fill(value) for name, value in setup.env.items()}
        box.env |= {"PATH": f"{TOOLS}/node/bin:{box.env['PATH']}",
                    "SSL_CERT_FILE": str(certificate),
                    "NODE_EXTRA_CA_CERTS": str(certificate)}

    def fill(self, content):
        text = content if isinstance(content, str) else json.dumps(content)
        text = text.replace("HOME", str(self.box.home))
        return text.replace("URL", self.url).replace("PLAIN", self.plain)

    def live_in(self):
        self.box.write(self.box.home / "code/server.py",
                       SERVER.replace("PROJECT", str(self.box.project)))
        for name, content in self.setup.files.items():
            self.box.write(self.box.home / name, self.fill(content))

    def sent(self, flags="", prompt="Say hello", outside=False):
        """What the agent sends to the model in one run."""
        self.script.requests.clear()
        command = [program(self.setup.name), *(flags or self.setup.headless).split(), prompt]
        run = self.box.host if outside else self.box.run
        self.result = run(command, stdin=subprocess.DEVNULL, env=QUIET).ok()
        assert LAST_WORDS in self.result.out, self.result.err
        return json.dumps(self.script.requests)


@pytest.fixture(params=SETUPS, ids=lambda setup: setup.name)
def trial(request, box, serve):
    return Trial(request.param, box, serve)


def test_from_only_its_key(trial):
    sent = trial.sent()
    assert "Say hello" in sent and trial.setup.forbidden in sent


def test_lived_in(trial, box):
    trial.sent()
    trial.live_in()
    add_to_etc(box, {name: trial.fill(text) for name, text in trial.setup.managed.items()})
    sent = trial.sent()
    assert "plugged-in-words" in sent
    assert (box.project / "served").exists() or trial.setup.name == "pi"  # it has no MCP
    assert not trial.setup.forbidden or trial.setup.forbidden not in sent
    trial.sent()
    ours = [line for line in trial.result.err.splitlines()
            if line.startswith("agentsup: ") and " denied " not in line]
    assert len(ours) == 1, ours


@pytest.mark.parametrize("trial", [each for each in SETUPS if each.resume], indirect=True,
                         ids=lambda setup: setup.name)
def test_a_conversation_from_outside_goes_on(trial):
    trial.live_in()
    trial.sent(prompt="Remember the aubergine", outside=True)
    assert "aubergine" in trial.sent(trial.setup.resume)


def test_bedrock_stays_bedrock(box, serve):
    bedrock, anthropic = serve("bedrock.example.com"), serve("api.example.com")
    box.run([program("claude"), "-p", "Say hello"], stdin=subprocess.DEVNULL, env={
        "CLAUDE_CODE_USE_BEDROCK": "1", "CLAUDE_CODE_SKIP_BEDROCK_AUTH": "1",
        "AWS_REGION": "us-east-1",
        "ANTHROPIC_BEDROCK_BASE_URL": bedrock.url, "ANTHROPIC_API_KEY": FAKE_KEY,
        "ANTHROPIC_BASE_URL": secure(box, anthropic)[0], "CLAUDE_CODE_MAX_RETRIES": "0"})
    hosts = {row["target"] for row in box.log("--kind", "connect")}
    assert bedrock.target in hosts and anthropic.target not in hosts


def test_amp_has_its_key_and_settings(box, serve):
    """Amp's model is behind its own server, which has no public protocol to imitate."""
    server = serve("amp.example.com")
    box.env |= {"AMP_URL": server.url, "AMP_API_KEY": FAKE_KEY}
    box.write(box.home / ".config/amp/settings.json",
              json.dumps({"amp.mcpServers": {"mine": STDIO}}))
    assert "mine" in box.run([program("amp"), "mcp", "list"], stdin=subprocess.DEVNULL).out
    box.run([program("amp"), "threads", "list"], stdin=subprocess.DEVNULL)
    assert server.target in {row["target"] for row in box.log("--kind", "connect")}
    assert not box.asked()
