"""Steps: listing them, their diffs, and going back to one from the command line."""

import json
import random
import re
import shlex

import pytest

from harness import snapshot

SEEDS = range(12)  # widen it for one run after a change to steps, or to what is kept
ALLOW = ("--rule", "allow delete **", "--rule", "allow overwrite **")
NAMES = ["a", "b", "c", "d/a", "d/b", "e/f/a"]

# Runs each command as an agent would, and prints the tree after it.
AGENT = """
import json, os, subprocess, sys
for command in json.loads(sys.argv[1]):
    subprocess.run(["sh", "-c", command], stderr=subprocess.DEVNULL)
    paths = [os.path.join(top, name)[2:] for top, folders, files in os.walk(".")
             for name in folders + files if not os.path.join(top, name).startswith("./.git")]
    print(json.dumps({path: [os.lstat(path).st_mode, os.readlink(path) if os.path.islink(path)
                             else "" if os.path.isdir(path) else open(path).read()]
                      for path in paths}))
"""


def run_as_agent(box, commands, *options):
    result = box.run(["python3", "-c", AGENT, json.dumps(commands)], *ALLOW, *options).ok()
    return [json.loads(line) for line in result.out.splitlines()]


def tree(box):
    return {name: [(box.project / name).lstat().st_mode, content.decode()]
            for name, (_, content) in snapshot(box.project, [".git"]).items()}


def random_command(choose, number):
    one, other = choose.sample(NAMES, 2)
    folder, elsewhere = choose.sample(["d", "e", "g"], 2)
    word = choose.choice(["x", "y", "z"])  # so that versions have the same size
    parts = choose.sample([
        f"echo {word} >{one}", f"echo {word} >{one}; echo {number} >{one}", f"echo {word} >>{one}",
        f"rm {one}", f"mv {one} {other}", f"cp {one} {other}", f"sed -i s/^./{word}/ {one}",
        f"printf {word} | dd of={one} conv=notrunc", f"chmod {choose.choice([600, 755])} {one}",
        f"ln {one} {other}", f"ln -s missing link{number}", f"rm -r {folder}", "mkdir -p d e/f",
        f"mv -T {folder} {elsewhere}", f"truncate -s 1 {one}",
        f"echo {word} >new && mv new {one}",
    ], choose.randint(1, 3))
    return f": {number}; {'; '.join(parts)}; :"


@pytest.mark.parametrize("seed", SEEDS)
def test_going_back_to_any_step_gives_the_tree_of_that_moment(box, seed):
    choose = random.Random(seed)
    is_capped = seed % 4 == 3
    for name in choose.sample(NAMES, 3):
        box.write(name, f"the person's {name}\n" + "more" * 50_000 * is_capped)
    start = tree(box)
    commands = [random_command(choose, number) for number in range(14)]
    trees = run_as_agent(box, commands, *["--rule", "limit undo 1M"] * is_capped)
    moments = {0: start} | {step["step"]: trees[commands.index(step["command"])]
                            for step in box.json("steps")}
    assert len(moments) > 4 and moments[max(moments)] == trees[-1]
    for step in choose.sample(sorted(moments), len(moments)):
        result = box.cli("undo", "--to-step", step, "--yes")
        named = set(re.findall(r"^  skip +(.*?)/?:", result.out, re.M))
        named |= set(re.findall(rf"left {box.project}/(.*?):", result.err))
        now, then = tree(box), moments[step]
        wrong = {name for name in now.keys() | then.keys() if now.get(name) != then.get(name)}
        assert wrong <= named and (is_capped or not named), (step, commands, result.out)
        assert result.status == bool(named)


def test_steps_name_their_commands_and_files(box):
    box.run("echo one >a; echo two >b; sed -i s/one/three/ a; git status; git add a;"
            " git commit -qm a; cat a >c; :").ok()
    steps = box.json("steps")
    assert [(step["step"], step["command"], [path.rsplit("/")[-1] for path in step["files"]])
            for step in steps] == [(1, "edits by sh", ["a", "b"]),
                                   (2, "sed -i s/one/three/ a", ["a"]), (3, "cat a", ["c"])]
    assert re.search(r"^   2  .* sed -i s/one/three/ a\n      a$", box.cli("steps").ok().out, re.M)
    assert box.cli("diff", "--step", 2).ok().out.endswith("@@ -1 +1 @@\n-one\n+three\n")
    assert [row["change"] for row in box.json("diff", "--step", 1)] == ["added", "added"]
    assert box.cli("show", "--step", 1, "--", "a").ok().out == "one\n"
    assert "there was no" in box.cli("show", "--step", 2, "--", "c").err


def test_going_back_can_be_undone_and_can_take_one_file_or_git_along(box):
    run_as_agent(box, ["echo 1 >a; echo 1 >b", "echo 2 >a; echo 2 >b; git add a; git commit -qm a"])
    box.cli("undo", "--to-step", 1, "--yes", "--", "a").ok()
    assert [(box.project / name).read_text() for name in "ab"] == ["1\n", "2\n"]
    box.cli("undo", "--yes").ok()
    assert (box.project / "a").read_text() == "2\n"
    box.cli("undo", "--to-step", 1, "--git", "--yes").ok()
    assert box.git("log", "--format=%s") == "Save\n"
    assert box.git("status", "--short") == "?? a\n?? b\n"


def test_a_name_that_became_a_hard_link_does_not_go_back_with_the_other(box):
    run_as_agent(box, ["echo old >a; echo new >b", "echo new >a; ln -f a b"])
    box.cli("undo", "--to-step", 1, "--yes").ok()
    assert [(box.project / name).read_text() for name in "ab"] == ["old\n", "new\n"]


def test_what_the_person_changed_since_is_left_and_named(box):
    run_as_agent(box, ["echo 1 >a", "echo 2 >a"])
    box.write("a", "the person's\n")
    result = box.cli("undo", "--to-step", 1, "--yes")
    assert result.status == 1 and "--to-step 1 --force" in result.out
    assert (box.project / "a").read_text() == "the person's\n"


@pytest.mark.parametrize("size, is_kept", [(10, True), (5 << 20, False)])
def test_a_file_that_stays_open_across_steps(box, size, is_kept):
    box.run(["python3", "-c", f"""
import subprocess
with open("log", "wb", 0) as log:
    log.write(b"x" * {size})
    subprocess.run(["touch", "a"])
    log.write(b"later")
"""]).ok()
    result = box.cli("undo", "--to-step", 1, "--yes")
    assert ("skip     log: no copy was kept" in result.out) != is_kept
    assert (box.project / "log").stat().st_size == size + 5 * (not is_kept)
    assert not (box.project / "a").exists()


@pytest.mark.parametrize("words, status, complaint", [
    ("diff --step 2", 1, "there is no step 2: the session has 1"), ("diff --step 0", 2, "steps"),
    ("undo --to-step x", 2, "steps"), ("undo --to-step 99999999999 --yes", 1, "no step"),
    ("undo --to-step 1 --since 1h", 2, "choose one"), ("diff --all --hide-build", 2, "choose one"),
])
def test_a_wrong_step_is_refused(box, words, status, complaint):
    box.run("echo 1 >a").ok()
    result = box.cli(*words.split())
    assert result.status == status and complaint in result.err and (box.project / "a").exists()


BUILD = ("mkdir -p build/deep; seq 500 >build/deep/out.s; echo x >main.o; echo new >>notes.txt;"
         " echo 2 >>data/local.csv; echo A=1 >.env")


def build(box):
    box.write(".gitignore", "build/\n*.o\ndata/\n.env\n")
    box.commit()
    box.write("data/local.csv", "1\n")
    run = box.start(BUILD)
    box.approve()
    run.wait().ok()


def test_build_output_is_one_line_and_other_ignored_files_are_not(box):
    build(box)
    short, whole = box.cli("diff", "--hide-build").ok().out, box.cli("diff").ok().out
    assert "  build    2 added: build/ main.o" in short and "+500" not in short
    assert all(name in short for name in ("b/notes.txt", "b/data/local.csv", "b/.env"))
    assert "+500" in whole and "\033" not in whole


def test_on_a_terminal_the_diff_has_colour_and_goes_to_the_pager(box):
    build(box)
    paged = box.root / "paged"
    box.write("tee", "#!/bin/sh\necho the workspace chose the pager\n", 0o755)
    env = {"PAGER": f"tee {shlex.quote(str(paged))}", "PATH": f"{box.project}:{box.env['PATH']}"}
    assert box.terminal([box.binary, "diff"], env=env).wait() == 0
    assert "\033[32m+new\033[m" in paged.read_text() and "+500" not in paged.read_text()
    assert box.terminal([box.binary, "diff", "--all"], env=env | {"NO_COLOR": "1"}).wait() == 0
    assert "\033" not in paged.read_text() and "+500" in paged.read_text()
    paged.unlink()
    direct = box.terminal([box.binary, "diff", "--no-pager"], env=env)
    assert direct.wait() == 0 and "+new" in direct.capture() and not paged.exists()


def test_history_shows_steps_beside_the_questions(box):
    run = box.start("echo one >a; rm notes.txt; :")
    box.approve()
    run.wait().ok()
    terminal = box.terminal([box.binary, "history"])
    terminal.wait_for("Sessions")
    terminal.keys("t")
    terminal.wait_for(re.compile(r"1 .* edits by sh\n +a\n +2 .* rm notes.txt\n +allowed +Delete"))
    terminal.keys("Enter")
    terminal.wait_for("- my notes")
    terminal.keys("q", "q")
    terminal.wait_for("Sessions")
