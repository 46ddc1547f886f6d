"""`check` gives the verdict and the rule that a real run gives, or says what it assumed."""

import errno
import json
import random
import shutil
from pathlib import Path

import pytest

from harness import PRIVATE, wait_until

SEED_COUNT = 6  # raise it for one run after a change to the gate's judge or to check

DRIVER = (Path(__file__).parent / "random_requests.py").read_text()
FOLDERS = ["", "", "src/", "src/deep/", "build/", "node_modules/p/", ".vscode/", ".VSCode/",
           ".claude/hooks/", ".husky/", "bare/", "bare/hooks/", "../extra/", "../extra/lib/"]
NAMES = [".env", ".ENV", ".Env.local", ".envrc", ".mcp.json", "settings.json", "Tasks.json", "a.o",
         "a.c", "Makefile", "config", "commondir", "pre-commit", "x.sample", "key.pem", "a b"]
LINKS = [".env.production", ".vscode/launch.json", ".githooks", ".git/hooks/post-merge", "shortcut",
         "src/.envrc.d", "src/sub/.env"]
PATTERNS = ["**", "src/**", "**/*.c", "**/.env", "**/.ENV", "bare/**", "build/", "../extra/**",
            "**/config", ".vscode/*", "shortcut", "**/*.{pem,o}", "*"]
CLAUSES = ["", "", "", "if saved", "if unsaved", "if empty", "if executable", "if unversioned",
           "if own", "by cp", "by make|vim", "ancestor make"]
COMMANDS = ["git push", "git push -f origin", "git push -n", "git checkout HEAD notes.txt",
            "git checkout main", "git checkout src", "git checkout ./src", "git reset --hard",
            "git -C src checkout main.c", "git clean -fdx", "git status", "npm publish",
            "npm test", "alias push", "git-push origin"]
COMMAND_PATTERNS = ["git", "git push", "git push -f", "git checkout ** -- *", "npm *", "alias",
                    "tools/alias", "tools/*"]
HOST_PATTERNS = ["*:*", "*.example.com:*", "a.example.com:{}", "own.example.com:{}", "localhost:{}",
                 "127.0.0.1:{}", "10.0.0.0/8:*"]


def run_verdict(rows, error):
    """The verdict, and the rule if the log tells it."""
    if rows:
        return "ask" if rows[-1]["asked"] else rows[-1]["verdict"], rows[-1]["rule"] or ""
    assert error != errno.EPERM, "refused by the gate with no row"
    return "deny" if error else "allow", None


def parse(result):
    """The verdict, the rule ("" for none) and the assumptions in the output of check."""
    assert result.status in (0, 1), result.err
    first, _, *assumed = result.out.splitlines()
    verdict, _, reason = first.partition("  ")
    assert result.status == (verdict != "allow")
    return verdict, reason.rpartition("  (")[0], "\n".join(assumed)


class World:
    """A random project, a random policy, and requests that do not affect one another."""

    def __init__(self, box, seed, port):
        self.box, self.port, self.random = box, port, random.Random(seed)
        self.caller = self.random.choice(["cp", "make", "vim", "agent"])
        self.git_facts = {}  # of each file, as options of check
        self.requests = []
        self.make_files()
        self.make_policy()
        self.add_commands_and_destinations()
        # Deletes come last, since other requests may go through the links that they remove.
        self.requests.sort(key=lambda request: request[0] == "delete")

    def make_files(self):
        box, pick = self.box, self.random
        box.write("../extra/lib/keep")
        box.write("bare/HEAD", "ref: refs/heads/main\n")
        # An interpreter goes by the name of its script, if that has no suffix.
        box.write(f"tools/{self.caller}", DRIVER)
        for program in ("git", "npm"):
            shutil.copy("/usr/bin/true", box.project / "tools" / program)
        for link in ("alias", "git-push"):
            (box.project / "tools" / link).symlink_to("git")

        paths = sorted({pick.choice(FOLDERS) + pick.choice(NAMES) for _ in range(36)})
        states = {path: pick.choice(["saved", "empty", "unsaved", "ignored", "new"])
                  for path in paths}
        for path, state in states.items():
            box.write(path, "" if state == "empty" else path, pick.choice([0o644, 0o644, 0o755]))
            if state == "new":
                (box.project / path).unlink()
        box.write(".gitignore",
                  "".join(f"/{path}\n" for path in paths if states[path] == "ignored"))
        aliases = self.make_links(paths)
        box.commit()
        for path, state in states.items():
            if state == "unsaved":
                box.write(path, f"{path} changed")
            self.git_facts[path] = ["--if", {"empty": "saved", "new": "unsaved"}.get(state, state)]
            kind = "write" if state == "new" else pick.choice(["delete", "overwrite", "write"])
            name = aliases[path] if path in aliases and kind != "delete" else path
            self.git_facts[name] = self.git_facts[path]
            self.requests.append([kind, name])
        for folder, beside in (("plain", "a.c"), ("armed", "hooks/pre-push")):
            box.write(f"{folder}/{beside}")
            self.git_facts[f"{folder}/HEAD"] = ["--if", "unsaved"]
            self.requests.append(["write", f"{folder}/HEAD"])
        if pick.random() < 0.2:
            shutil.rmtree(box.project / ".git")
            self.requests = [each for each in self.requests if not each[1].startswith(".git/")]

    def make_links(self, paths):
        """Returns the links by which some of the files are to be named."""
        aliases = {}
        for name, path in zip(self.random.sample(LINKS, 4), self.random.sample(paths, 4)):
            link, target = self.box.project / name, self.box.project / path
            link.parent.mkdir(parents=True, exist_ok=True)
            if name == ".githooks":
                link.symlink_to("src/deep")
                continue
            link.symlink_to(target)
            if self.random.random() < 0.5:
                aliases[path] = name
        return aliases

    def make_policy(self):
        pick = self.random

        def rule():
            kind = pick.choice(["delete", "overwrite", "write", "write", "exec", "connect"])
            if kind == "exec":
                pattern = pick.choice(COMMAND_PATTERNS)
            elif kind == "connect":
                pattern = pick.choice(HOST_PATTERNS).format(self.port)
            else:
                pattern = pick.choice(PATTERNS)
            clause = pick.choice([each for each in CLAUSES
                                  if kind not in ("exec", "connect") or not each.startswith("if")])
            return f"{pick.choice(['allow', 'allow', 'ask', 'deny'])} {kind} {pattern} {clause}"

        def rules(most):
            return "\n".join(rule() for _ in range(pick.randint(0, most)))

        self.box.write(self.box.config / "policy", rules(6))
        self.box.write(".agentsup", rules(4))
        if pick.random() < 0.5:
            self.box.cli("trust").ok()
        self.options = ["--rule", rules(5) + "\nrw ../extra"]
        for extra in (["--strict"], ["--offline"], ["--ro", "src"], ["--ro", "../extra/lib"],
                      ["--rule", "hide **/*.pem"], ["--rule", "hide .husky .env.production"]):
            if pick.random() < 0.2:
                self.options += extra
        if (self.box.project / "src/deep").is_dir():
            self.options += ["--rw", "src/deep"]

    def add_commands_and_destinations(self):
        for command in self.random.sample(COMMANDS, 7):
            folder = self.random.choice(["tools", self.box.project / "tools"])
            program, *args = command.split()
            self.requests.append(["exec", f"{folder}/{program}", *args])
        hosts = ["a.example.com", "A.Example.COM", "own.example.com", "localhost", "127.0.0.1",
                 PRIVATE]
        self.requests += [["connect", f"{host}:{self.port}"]
                          for host in self.random.sample(hosts, 4)]

    def driver(self, requests):
        return ["python3", "-S", f"tools/{self.caller}", json.dumps(requests)]

    def remember_some_answers(self):
        """Answer for good whatever a few of the requests ask, then put the files back."""
        box = self.box
        trees, saved = [box.project, box.project.parent / "extra"], box.root / "saved"
        saved.mkdir()
        box.host(["cp", "-a", *trees, saved]).ok()
        run = box.start(self.driver(self.random.sample(self.requests, 8)), *self.options)
        while (open_now := wait_until(lambda: box.pending() or run.process.poll() is not None,
                                      "a question or the end")) is not True:
            answer = self.random.choice([box.approve, box.approve, box.deny])
            answer(open_now[0], "--remember", self.random.choice(["project", "global"]))
        run.wait().ok()
        for tree in trees:
            shutil.rmtree(tree)
            (saved / tree.name).rename(tree)

    def check(self, request):
        """Run check, and tell it each fact that it says it assumed, and no other."""
        facts = {"git was not asked": self.git_facts.get(request[1]),
                 "see --by": ["--by", self.caller, "--ancestor", self.caller]}
        told = []
        while True:
            verdict, rule, assumed = parse(self.box.cli("check", *self.options, *told, *request))
            wanted = [facts.pop(words) for words in list(facts) if words in assumed]
            if not wanted:
                return verdict, rule, assumed
            told += sum(wanted, [])

    def run(self):
        errors = json.loads(self.box.run(self.driver(self.requests), *self.options).ok().out)
        groups = [[]]
        for row in self.box.log():
            if row["argv"][0] == "/usr/bin/true":
                groups.append([])
            else:
                groups[-1].append(row)
        assert len(groups) == len(errors) + 1
        return [run_verdict(rows, error) for rows, error in zip(groups[1:], errors)]


@pytest.mark.parametrize("seed", range(SEED_COUNT))
def test_check_agrees_with_a_run_on_random_requests(box, serve, seed):
    port = serve("a.example.com").port
    serve("own.example.com", "127.0.0.1", port=port)
    serve(PRIVATE, PRIVATE, port=port)
    world = World(box, seed, port)
    world.remember_some_answers()
    foreseen = [world.check(request) for request in world.requests]
    differences = []
    for request, (verdict, rule, assumed), real in zip(world.requests, foreseen, world.run()):
        if request[1].startswith("own.") and "does not lead to your own machine" in assumed:
            agrees = real[0] != "allow"
        else:
            agrees = real in ((verdict, rule), (verdict, None))
        if not agrees:
            differences.append(f"{request}: check says {verdict, rule}, the run {real}")
    assert not differences, "\n".join([f"seed {seed}, options {world.options}", *differences])


@pytest.mark.parametrize("command, request_words", [
    ("echo A=1 >>.ENV", ["write", ".ENV"]),
    ("git checkout HEAD notes.txt", ["exec", "git", "checkout", "HEAD", "notes.txt"]),
])
def test_check_asks_by_the_same_rule_as_a_run(box, command, request_words):
    verdict, rule, _ = parse(box.cli("check", *request_words))
    box.run(command)
    assert [(verdict, rule)] == [("ask", row["rule"]) for row in box.asked()]


@pytest.mark.parametrize("args, assumption", [
    (["write", "/tmp/a"], "temp folders of its own"),
    (["write", ".git/config"], "harmless keys"),
    (["write", ".git/new"], "not a folder or a symlink"),
    (["delete", "notes.txt"], "the run did not make"),
    (["--rule", "allow delete **", "delete", "notes.txt"], "a copy for undo"),
    (["exec", "no-such-program"], "a program that does not exist"),
    (["connect", "localhost:5432"], "a service of the host listens"),
    (["connect", "example.com"], "see --profile"),
    (["--rule", "allow connect *", "connect", "example.com"], "does not lead to your own machine"),
])
def test_check_says_what_it_cannot_know(box, args, assumption):
    assert assumption in parse(box.cli("check", *args))[2]
