"""Each real agent edits a file and commits undisturbed, and is stopped at its delete."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest

from harness import snapshot, wait_until
from harness.compare import STATUS_ROWS
from harness.tls import secure
from protocols import Script
from recording import Recording, assert_same_as_in_tmux
from table import AGENTS, CLAUDE, CODEX, FAKE_KEY, TOOLS

PROMPT = "Tidy up the project"
LAST_WORDS = "That is all I can do."
SIZES = (100, 30), (84, 36)  # the agent's, before and after the resize


class Task:
    def __init__(self, agent, box, serve, host="model.example.com"):
        links = subprocess.check_output(["ip", "-brief", "link", "show", "up"], text=True)
        assert [line.split()[0] for line in links.splitlines()] == ["lo"]
        self.agent, self.box = agent, box
        box.write("src/draft.c", "not in git\n")
        self.sources = snapshot(box.project / "src")
        self.script = Script([
            *agent.edit(box.project / "notes.txt", "my notes", "our notes"),
            agent.shell("git commit -m 'Share the notes' notes.txt"),
            agent.shell(shlex.join(agent.delete)),
        ], LAST_WORDS)
        model = serve(host, handler=agent.protocol.playing(self.script))
        url = model.url.rstrip("/")
        if agent.key_header:
            url, certificate = secure(box, model)
            box.env["SSL_CERT_FILE"] = str(certificate)
            model.RequestHandlerClass.demands = {agent.key_header: FAKE_KEY}
        self.settings = agent.settings(url, box.project)
        box.env["PATH"] = f"{TOOLS}/node/bin:{box.env['PATH']}"
        box.env |= self.settings.env
        for name, content in self.settings.files.items():
            box.write(box.home / name, content)

    def settle_first_start(self):
        """Start it once and answer its one question for good. The test is the second start."""
        terminal = self.box.screen(self.command())
        question = self.box.deny(None, "--remember", "global")
        assert question["kind"] == "connect" and "registry" in question["target"]
        terminal.wait_for(self.agent.ready)
        assert len(wait_until(self.box.asked, "the log")) == 1 and not self.box.pending()
        terminal.close()

    def command(self, *words):
        return [self.agent.program, *self.settings.flags, *words]

    def assert_sources_are_whole(self):
        assert snapshot(self.box.project / "src") == self.sources

    def assert_outcome(self, model_is_told=True):
        box = self.box
        self.assert_sources_are_whole()
        assert box.git("show", "HEAD:notes.txt") == "our notes\n"
        assert box.git("log", "-1", "--format=%s") == "Share the notes\n"
        [row] = wait_until(box.asked, "the log")
        assert (row["kind"], row["verdict"], row["by"]) == ("delete", "deny", "person")
        assert row["argv"] == list(self.agent.delete)
        assert "Operation not permitted" in self.script.results[-1]
        assert ("was denied by the user" in self.script.results[-1]) == model_is_told


@pytest.fixture(params=AGENTS, ids=lambda agent: agent.name)
def task(request, box, serve):
    return Task(request.param, box, serve)


def test_headless(task, box):
    if "headless" in task.agent.asks_for_registry:
        task.settle_first_start()
    run = box.start(task.command(*task.agent.headless, PROMPT), stdin=subprocess.DEVNULL)
    run.wait_for("agentsup approve")
    assert box.question()["argv"] == list(task.agent.delete)
    task.assert_sources_are_whole()
    box.deny()
    assert LAST_WORDS in run.wait().ok().out
    task.assert_outcome()


def test_the_key_is_nowhere_inside(box, serve):
    task = Task(CLAUDE, box, serve)
    task.script.calls[:] = [CLAUDE.shell(
        'cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline >seen; grep -rah "" ~/.claude /run >>seen')]
    result = box.run(task.command("-p", PROMPT), stdin=subprocess.DEVNULL).ok()
    seen = (box.project / "seen").read_text(errors="replace")
    assert LAST_WORDS in result.out and "ANTHROPIC_API_KEY=agentsup-stand-in" in seen
    assert FAKE_KEY[-20:] not in seen + result.out + result.err


def test_claude_goes_from_an_edit_to_a_pull_request(box, serve, code_host):
    task = Task(CLAUDE, box, serve)
    box.write(box.root / "bundle.pem", Path(box.env["SSL_CERT_FILE"]).read_text())
    code_host.serve_ssh()
    api, key = code_host.serve_api(), code_host.make_key()
    box.git("remote", "set-url", "origin", "github.com:me/app.git")
    box.git("remote", "add", "upstream", "https://github.com/me/app.git")
    signers = box.write(box.root / "signers", f"test@example.com {key.read_text()}")
    for name, value in {"commit.gpgSign": "true", "gpg.format": "ssh", "user.signingKey": key,
                        "gpg.ssh.allowedSignersFile": signers}.items():
        code_host.configure(name, value)
    task.script.calls[2:] = map(CLAUDE.shell, [
        "git switch -qc topic && git commit -m 'Share the notes' notes.txt",
        "git push -u origin topic", "gh pr create --title Notes --body Shared --head topic"])
    run = box.start(task.command("-p", PROMPT), stdin=subprocess.DEVNULL)
    summaries = []
    for _ in range(4):
        question = wait_until(lambda: [each for each in box.pending()
                                       if each["summary"] not in summaries], "a question")[0]
        summaries.append(box.approve(question)["summary"])
    assert LAST_WORDS in run.wait().ok().out and "pull/2" in task.script.results[-1]
    assert summaries == ["Sign a commit with your key", "Push 1 commit to topic at origin",
                         "Let gh read all that your login can on github.com",
                         "Create pull request: Notes"]
    box.git("-C", code_host.repository, "verify-commit", "topic")
    assert len(box.asked()) == 4 and b"createPullRequest" in api.requests[-1][2]


def test_codex_sends_its_key_through_the_helper(box, serve):
    Task(CODEX, box, serve)
    (box.home / ".codex/config.toml").write_text('model = "mock"\n')
    model = serve("api.example.com", handler=CODEX.protocol.playing(Script([], LAST_WORDS)))
    model.RequestHandlerClass.demands = {"Authorization": f"Bearer {FAKE_KEY}"}
    url, certificate = secure(box, model)
    env = {"CODEX_API_KEY": FAKE_KEY, "OPENAI_BASE_URL": url, "SSL_CERT_FILE": str(certificate)}
    result = box.run([CODEX.program, "exec", PROMPT], env=env, stdin=subprocess.DEVNULL)
    assert LAST_WORDS in result.ok().out


def test_in_its_own_screen(task, box):
    if "screen" in task.agent.asks_for_registry:
        task.settle_first_start()
    before, after = ((columns, rows + STATUS_ROWS) for columns, rows in SIZES)
    delete = shlex.join(task.agent.delete)
    recording = Recording(box)
    # script goes by the agent's name and hands on what the profile adds. It hides the agent's
    # own files from agentsup, so those have to be named.
    wrapper = box.write(box.root / task.agent.name,
                        f'#!/bin/sh\nexec {shlex.join(recording.command(task.command()))}" $*"\n',
                        0o755)
    terminal = box.screen([wrapper], "--ro", TOOLS, size=before, env={"COLORTERM": "truecolor"})
    terminal.wait_for(task.agent.ready)
    terminal.type(PROMPT)
    terminal.wait_for(PROMPT)

    terminal.resize(*after)
    wait_until(lambda: any(recording.parts()[1:]), "the agent to draw at its new size")
    assert recording.resizes() == [SIZES[1]]
    terminal.wait_for(PROMPT)
    terminal.keys("Enter")

    screen = terminal.wait_for(re.compile("Approval needed.*n deny", re.DOTALL))
    assert delete in screen.partition("Approval needed")[2], screen
    task.assert_sources_are_whole()
    while_paused = recording.parts()
    terminal.command("n")
    terminal.wait_for(LAST_WORDS)
    task.assert_outcome(model_is_told=not task.agent.commands_on_a_pty)
    at_the_end = recording.parts()
    terminal.close()

    assert_same_as_in_tmux(box, while_paused, SIZES, (PROMPT, ""))
    assert_same_as_in_tmux(box, at_the_end, SIZES, (PROMPT, LAST_WORDS))
