"""Three real agents, each in its own worktree, are supervised from one inbox."""

import re
from pathlib import Path

from harness import wait_until
from table import CLAUDE, CODEX, GEMINI
from test_agents import LAST_WORDS, PROMPT, Task

VERDICTS = {GEMINI.name: "allow", CLAUDE.name: "deny", CODEX.name: "allow"}


def test_three_agents_in_three_worktrees(box, serve):
    box.write(".gitignore", "results.csv\n")
    box.commit()
    box.write("results.csv", "a night's work\n")
    inbox = box.terminal([box.binary, "inbox"], size=(120, 50))
    screens, folders = {}, {}
    for agent in (GEMINI, CLAUDE, CODEX):
        options = (f"--worktree={agent.name}", "--rule", "bring results.csv")
        folder = folders[agent.name] = Path(box.run("pwd", *options).ok().out.strip())
        task = Task(agent, box, serve, f"{agent.name}.example.com")
        if agent.asks_for_registry:
            task.settle_first_start()
        task.script.calls[:] = [*agent.edit(folder / "notes.txt", "my notes", agent.name),
                                agent.shell("unlink results.csv")]
        screen = screens[agent.name] = box.screen(task.command(), *options, size=(120, 36))
        screen.wait_for(agent.ready)
        screen.type(PROMPT)
        screen.wait_for(PROMPT)
        screen.keys("Enter")
        inbox.wait_for(re.compile(rf"asking +project:{agent.name} +1 file \+1 -1"))

    for name, verdict in VERDICTS.items():
        shown = inbox.wait_for(re.compile(rf"> asking +project:{name}"))
        assert "Delete results.csv" in shown
        inbox.wait_for(PROMPT)

        def answered():
            """The guard ignores keys that come just after the question has changed."""
            inbox.command("y" if verdict == "allow" else "n")
            return "Ignored" not in wait_until(
                lambda: re.search(rf"Ignored|(idle|working) +project:{name}", inbox.capture()))[0]

        wait_until(answered, "the answer")
        screens[name].wait_for(LAST_WORDS)
        assert (folders[name] / "results.csv").exists() == (verdict == "deny")
    inbox.wait_for(LAST_WORDS)
    asked = box.log("--all", "--asked", "--kind", "delete")
    assert [row["verdict"] for row in asked] == list(VERDICTS.values())
