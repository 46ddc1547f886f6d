"""Pair programming with the real Claude Code and Codex, in their own screens."""

import base64
import json
import re

import pytest

from harness import wait_until
from protocols import Call
from table import CLAUDE, CODEX
from test_agents import LAST_WORDS, PROMPT, Task

# One red pixel.
PICTURE = base64.b64decode("iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMB"
                           "AQDJ/pLvAAAAAElFTkSuQmCC")
HOOK = "#!/bin/sh\nmake lint\n"


@pytest.fixture(params=[CLAUDE, CODEX], ids=lambda agent: agent.name)
def task(request, box, serve):
    return Task(request.param, box, serve)


def start(task):
    terminal = task.box.screen(task.command(), size=(120, 40))
    terminal.wait_for(task.agent.ready)
    return terminal


def prompt(task, terminal, calls, text=PROMPT):
    """Have the model make these calls next, and wait until the prompt has reached it."""
    task.script.calls[len(task.script.results):] = calls
    task.script.last_words = f"{LAST_WORDS} {len(task.script.calls)}"
    terminal.type(text)
    terminal.wait_for(text)
    terminal.keys("Enter")


def create(agent, file, content):
    if agent is CLAUDE:
        return Call("Write", {"file_path": str(file), "content": content})
    added = "".join(f"+{line}\n" for line in content.splitlines())
    return agent.shell(f"apply_patch <<'END'\n*** Begin Patch\n*** Add File: {file}\n{added}"
                       "*** End Patch\nEND\n")


def test_env_and_a_new_hook_are_one_question_each_with_their_content(task, box):
    env, hook = box.write(".env", "MODE=test\n"), box.project / ".git/hooks/pre-push"
    terminal = start(task)
    prompt(task, terminal, [*task.agent.edit(env, "MODE=test", "MODE=live"),
                            create(task.agent, hook, HOOK)])
    for name in (r"\.env", r"\.git/hooks/pre-push"):
        pane = terminal.wait_for(re.compile(rf"Approval needed.*\n \w+ {name} (.*\n)+.*n deny"))
        if task.agent is CLAUDE:
            assert ("+ MODE=live" if "env" in name else "+ make lint") in pane
        box.approve()
    terminal.wait_for(task.script.last_words)
    if task.agent is CODEX:  # it writes in place
        terminal.wait_for(re.compile(r"Written, as you allowed.*\n \.env\n.*\n +\+ MODE=live"))
        terminal.command("Escape")
        terminal.wait_for(re.compile(r"Written, as you allowed(.*\n)+ +\+ make lint"))
    assert (env.read_text(), hook.read_text()) == ("MODE=live\n", HOOK)
    assert [row["target"] for row in wait_until(box.asked, "the log")] == [str(env), str(hook)]


def test_a_task_is_taken_back_to_its_first_step_and_goes_on(task, box):
    notes, agent = box.project / "notes.txt", task.agent
    terminal = start(task)
    prompt(task, terminal, [*agent.edit(notes, "my notes", "our notes"),
                            agent.shell("echo one >plan.txt && echo two >>notes.txt"),
                            agent.shell("mv README.md OLD.md; echo moved")])
    terminal.wait_for(task.script.last_words)
    terminal.command("t")
    terminal.wait_for(re.compile(r"you pressed Enter.*\n +1 .*\n +notes.txt\n"
                                 r" +2 .* echo one >plan.txt && echo two >>notes.txt\n(.*\n){2}"
                                 r" +3 .* mv README.md OLD.md; echo moved\n"))
    terminal.keys(*["Up"] * 5, "r")
    terminal.wait_for(re.compile(r"just after step 1\?\n.*remove  OLD.md"))
    terminal.keys("y")
    terminal.wait_for("Gone back")
    assert box.git("status", "--short") == " M notes.txt\n?? src/draft.c\n"
    assert notes.read_text() == "our notes\n"
    terminal.keys("Enter")
    terminal.wait_for("I undid some of your changes")
    prompt(task, terminal, agent.edit(notes, "our notes", "their notes"), "Try again")
    terminal.wait_for(task.script.last_words)
    assert notes.read_text() == "their notes\n" and not box.asked()
    assert "restored README.md" in json.dumps(task.script.requests[-1])


def test_a_sibling_folder_and_a_pasted_image_are_handed_over(task, box):
    box.write(box.project.parent / "library/api.txt", "the library's words\n")
    picture = box.write(box.home / "Pictures/shot.png", PICTURE)
    terminal = start(task)
    terminal.command("+")
    terminal.type("../library\r")
    terminal.wait_for("read-only")
    terminal.wait_for(task.agent.ready)
    terminal.paste(str(picture))
    terminal.wait_for("read-only copy")
    terminal.command("+")
    terminal.wait_for("[Image #1]")
    prompt(task, terminal, [task.agent.shell("cat ../library/api.txt")])
    terminal.wait_for(task.script.last_words)
    assert "the library's words" in task.script.results[-1]
    assert re.search(r"image/(png|jpeg)", json.dumps([request.get("messages") or request["input"]
                                                      for request in task.script.requests]))
