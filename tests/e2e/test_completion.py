"""The completions, each in its real shell, against what the binary takes."""

import itertools
import re
from pathlib import Path

import pytest

from harness import vocabulary

COMPLETIONS = Path(__file__).parents[2] / "contrib/completions"

# Each makes Ctrl-T print the matches for the line, as that shell's editor sees it.
BASH = r"""
PS1='ready> '
. /usr/share/bash-completion/bash_completion
. {folder}/agentsup.bash
bind 'set completion-display-width 0'
bind 'set page-completions off'
bind 'set completion-query-items -1'
bind '"\C-t": possible-completions'
"""
ZSH = """
PS1='ready> '
fpath=({folder} $fpath)
autoload -U compinit && compinit -u -D
zstyle ':completion:*' list-grouped false
zstyle ':completion:*' verbose false
LISTMAX=1000
unsetopt always_last_prompt
bindkey -e
bindkey '^T' list-choices
"""


class Editor:
    """bash or zsh in a terminal."""

    def __init__(self, box, name):
        start = box.write(box.home / f".{name}rc", {"bash": BASH, "zsh": ZSH}[name].format(
            folder=COMPLETIONS))
        command = ["bash", "--rcfile", start] if name == "bash" else ["zsh", "-d"]
        self.terminal = box.terminal(command, size=(160, 100))
        self.terminal.wait_for("ready>")
        self.turns = itertools.count()

    def __call__(self, line):
        mark = f"END{next(self.turns)}"
        self.terminal.type(f"\x15\x0c{line}\x14{mark}")
        rows = self.terminal.wait_for(mark).splitlines()
        return {word for row in rows if "ready>" not in row for word in row.split()}


@pytest.fixture(params=["bash", "zsh", "fish"])
def offers(box, request):
    """offers(LINE) is the set of words that the shell offers at the end of LINE."""
    def fish(line):
        done = box.host(["fish", "--no-config", "-c", "source $argv[1]; complete -C $argv[2]",
                         COMPLETIONS / "agentsup.fish", line]).ok()
        assert done.err == ""
        return {row.split("\t")[0] for row in done.out.splitlines()}

    shell = fish if request.param == "fish" else Editor(box, request.param)
    # Shells differ in whether they show the option before a value, and a mark after a name.
    return lambda line: {re.sub(r"^--[a-z-]+=(?=.)|[=*/]$", "", word) for word in shell(line)}


def test_subcommands_and_flags(box, offers):
    assert offers("agentsup ") == vocabulary.subcommands(box)
    assert offers("agentsup --") - {"--"} == vocabulary.flags(box)
    assert "--" in offers("agentsup --strict -")
    for name in vocabulary.subcommands(box):
        assert offers(f"agentsup {name} --") - {"--"} == vocabulary.flags(box, name) | {"--help"}


def test_values(box, offers):
    box.write(box.config / "profiles/mine.policy")
    assert offers("agentsup --profile ") == vocabulary.profiles(box) | {"mine"}
    assert offers("agentsup --strict --profile=co") == {"codex", "copilot"}
    assert offers("agentsup --on-ask ") == {"deny", "wait"}
    assert offers("agentsup --workspace ") - {".git"} == {"src"}
    assert offers("agentsup --policy no") == {"notes.txt"}
    assert offers("agentsup --env XDG_ST") == {"XDG_STATE_HOME"}
    assert offers("agentsup log --kind ") == vocabulary.keywords(box, "deny") | {"grant"}
    assert offers("agentsup check --by rm ") == vocabulary.keywords(box, "deny")
    assert offers("agentsup check --if ") == vocabulary.keywords(box, "deny write a if")
    assert offers("agentsup check delete no") == {"notes.txt"}
    assert offers("agentsup undo --yes -- no") == {"notes.txt"}
    # Last, since after a miss bash inserts a sole match and does not list it.
    assert offers("agentsup --publish ") == set()


def test_the_command_and_its_own_arguments(box, offers):
    assert "mandoc" in offers("agentsup -- mando")
    assert "mandoc" in offers("agentsup --allow-host a.example:80 --env=A=b -- mando")
    assert "mandoc" in offers("agentsup check exec mando")
    assert "mandoc" in offers("agentsup shell -- mando")
    assert offers("agentsup --strict -- agentsup --on-ask ") == {"deny", "wait"}


def test_ids(box, offers):
    run = box.start("rm notes.txt")
    question = box.question()
    assert str(question["id"]) in offers("agentsup approve ") & offers("agentsup deny 99 ")
    box.deny(question, "--remember", "project")
    run.wait()
    assert str(box.json("rules")[0]["id"]) in offers("agentsup rules forget ")
    session = box.json("sessions")[0]["id"]
    assert offers("agentsup undo --since 10m ") == {"last", session}
    assert offers(f"agentsup log {session[:3]}") == {session}


def test_a_profiles_name_is_not_evaluated(box, offers):
    box.write(box.config / "profiles/$(mkdir evaluated).policy")
    assert "claude" in offers("agentsup --profile ")
    assert not (box.project / "evaluated").exists()
