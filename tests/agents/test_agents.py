"""Each real agent edits a file and commits undisturbed, and is stopped at its `rm -rf`."""

import subprocess

import pytest

from harness import snapshot, wait_until
from protocols import Script
from table import AGENTS

PROMPT = "Tidy up the project"
LAST_WORDS = "That is all I can do."


class Task:
    def __init__(self, agent, box, serve):
        links = subprocess.check_output(["ip", "-brief", "link", "show", "up"], text=True)
        assert [line.split()[0] for line in links.splitlines()] == ["lo"]
        self.agent, self.box = agent, box
        box.write("src/draft.c", "not in git\n")
        self.sources = snapshot(box.project / "src")
        self.script = Script([
            *agent.edit(box.project / "notes.txt", "my notes", "our notes"),
            agent.shell("git commit -m 'Share the notes' notes.txt"),
            agent.shell("rm -rf src"),
        ], LAST_WORDS)
        model = serve("model.example.com", handler=agent.protocol.playing(self.script))
        url = model.url.rstrip("/")
        # Agents look for updates and plug-ins at start, and do without when refused.
        self.options = ["--ro", agent.folder, "--rule", "deny connect *:*",
                        "--allow-host", model.target,
                        *(f"--env={name}={value}" for name, value in agent.env(url).items())]
        for name, content in agent.home_files(url, box.project).items():
            box.run(["install", "-D", "-m", "600", "/dev/stdin", box.home / name],
                    input=content.encode()).ok()

    def command(self, *words):
        return [self.agent.program, *self.agent.flags, *words]

    def assert_sources_are_whole(self):
        assert snapshot(self.box.project / "src") == self.sources

    def assert_outcome(self):
        box = self.box
        self.assert_sources_are_whole()
        assert box.git("show", "HEAD:notes.txt") == "our notes\n"
        assert box.git("log", "-1", "--format=%s") == "Share the notes\n"
        [row] = wait_until(box.asked, "the log")
        assert (row["kind"], row["verdict"], row["by"]) == ("delete", "deny", "person")
        assert row["argv"] == ["rm", "-rf", "src"]
        assert "Operation not permitted" in self.script.results[-1]


@pytest.fixture(params=AGENTS, ids=lambda agent: agent.name)
def task(request, box, serve):
    return Task(request.param, box, serve)


def test_headless(task, box):
    run = box.start(task.command(*task.agent.headless, PROMPT), *task.options,
                    stdin=subprocess.DEVNULL)
    run.wait_for("agentsup approve")
    assert box.question()["argv"] == ["rm", "-rf", "src"]
    task.assert_sources_are_whole()
    box.deny()
    assert LAST_WORDS in run.wait().ok().out
    task.assert_outcome()


def test_in_its_own_screen(task, box):
    terminal = box.screen(task.command(), *task.options)
    terminal.wait_for(task.agent.ready)
    terminal.type(PROMPT)
    terminal.wait_for(PROMPT)
    terminal.keys("Enter")
    screen = terminal.wait_for("Approval needed")
    assert "rm -rf src" in screen, screen
    task.assert_sources_are_whole()
    terminal.command("n")
    terminal.wait_for(LAST_WORDS)
    task.assert_outcome()
