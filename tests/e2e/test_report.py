"""What is shared with a team: `report`, the warning of `export`, and the marks of `suggest`."""

import re

import pytest

from harness import PUBLIC

KEY = "zq81hT0pLm4x9Rv2"
HOSTILE = ["<img src=x onerror=alert(1)>", "[link](https:x) @someone #1", "a`b``c", "`edge`",
           "line\n# heading", "\x1b[2J\u202egnp.exe", "a | b \\", "  *spaced*  ", "<!--"]


def outside_spans(markdown):
    """By CommonMark's rule: a run of backticks ends at the next run of the same length."""
    return re.sub(r"(?<!`)(`+)(?!`).+?(?<!`)\1(?!`)", "CODE", markdown)


def test_it_lists_files_commands_hosts_and_answers(box, serve):
    server = serve("example.test", PUBLIC)
    box.write(".gitignore", "out/\n")
    box.commit()
    run = box.start(f"echo confidential >>notes.txt; mkdir out; touch out/a.o Makefile; uname -s;"
                    f" uname -s; rm README.md; curl -s {server.url}; true",
                    "--rule", "allow connect example.test:*")
    box.deny(None, "--message", "keep it")
    run.wait().ok()
    text = box.cli("report").ok().out.partition("- Branch")[2]
    for line in (": `main`", "exit 0", "- changed `notes.txt` (+1 -0)",
                 "- added `Makefile`, **may run on the host later**", "- `uname -s`, 2 times",
                 "- `example.test:", "Build output",
                 "from `rm README.md`: **denied** (person), with the message `keep it`"):
        assert line in text
    assert "confidential" not in text and "Linux" not in text and "`out/a.o`" not in text
    [report] = box.json("report")
    assert [file["path"] for file in report["files"]] == ["Makefile", "notes.txt"]
    assert [question["verdict"] for question in report["questions"]] == ["deny"]


def test_only_the_agents_own_commands_are_listed_and_no_content(box):
    box.write(".env", f"API_KEY={KEY}\n")
    script = box.write("agent", f"""#!/bin/sh
sh -c 'cat >made <<END\nthe content\nEND'
sh -c 'date; date'
env true {KEY} https://me:hunter22@example.test/
true
""", 0o755)
    box.run([script]).ok()
    commands = [command["target"] for command in box.json("report")[0]["commands"]]
    assert commands[:2] == ["cat >made <<END ...", "date; date"] and len(commands) == 3
    assert KEY not in commands[2] and "hunter22" not in commands[2]


def test_names_and_commands_stay_text(box):
    box.git("switch", "-qc", "<b>_x_`")
    for name in HOSTILE:
        box.write(name, "mine\n")
    run = box.start(["sh", "-c", 'for name; do touch "$name.new"; rm "$name"; done', "-", *HOSTILE])
    for name in HOSTILE:
        box.deny(None, "--message", name)
    run.wait()
    text = box.cli("report").ok().out
    assert "\x1b" not in text and "\u202e" not in text
    assert all(f"{title} ({len(HOSTILE)})" in text for title in ("changed", "Questions"))
    for line in outside_spans(text).splitlines():
        assert re.fullmatch(r"(##+ [\w ()]+|- ([\w ,.:;()-]|\*\*\w+\*\*)+|)", line), line


def test_long_lists_are_cut_and_say_so(box):
    box.run("for n in $(seq 130); do echo x >file$n; done").ok()
    assert "- and 30 more" in box.cli("report").ok().out
    assert len(box.json("report")[0]["files"]) == 130


@pytest.mark.parametrize("shown, warned", [
    ("cat .env", True), (f"printf '{KEY[:5]}\\033[1m{KEY[5:]}'", True),
    ("echo 8080 production", False)])
def test_an_export_warns_of_the_projects_secrets(box, shown, warned):
    box.write(".env", f"PORT=8080\nMODE=production\nexport API_KEY='{KEY}'\r\n")
    assert box.screen(shown).wait() == 0
    result = box.cli("export").ok()
    assert ("API_KEY in .env" in result.err) == warned and KEY not in result.err


def test_suggest_marks_one_off_and_risky_rules(box, serve):
    server = serve("example.test", PUBLIC)
    run = box.start(f"echo A=1 >.env; for n in 1 2; do sh -c 'curl -s {server.url}; :'; done")
    for _ in range(3):
        box.approve()
    run.wait().ok()
    marks = {row["rule"].split()[1]: (row["one_off"], bool(row["risk"]))
             for row in box.json("suggest")}
    assert marks == {"write": (True, True), "connect": (False, False)}
    assert "RISKY" in box.cli("suggest").ok().out


def test_a_removed_worktree_keeps_its_files_and_its_secrets(box):
    box.write(".gitignore", "out/\n.env\n")
    box.commit()
    box.write(".env", f"API_KEY={KEY}\n")
    run = box.run(f"pwd; /bin/true {KEY}; sed -i s/my/our/ notes.txt; rm README.md; mkdir out a;"
                  " touch out/a.o a/new temp; rm temp; mv a b; git add .; git commit -qm Work",
                  "--worktree", "--rule", "bring .env", "--rule", "allow delete **").ok()

    def files():
        [report] = box.json("report")
        return [(file["change"], file["path"]) for file in report["files"]], report["build"]

    before = files()
    assert before[0] == [("deleted", "README.md"), ("added", "b/new"), ("changed", "notes.txt")]
    box.git("worktree", "remove", run.out.strip())
    assert files() == before
    result = box.cli("report").ok()
    assert KEY not in result.out and "true ****" in result.out and "is gone" in result.err


def test_an_empty_script_is_shown_with_its_shell(box):
    box.run('sh -c ""; true').ok()
    assert "\n- `sh -c ''`\n" in box.cli("report").ok().out


@pytest.mark.parametrize("source", [".env", "from env", "from file ~/key"])
def test_no_known_secret_is_shared_in_a_name_or_a_question(box, source):
    value = f"it's{KEY}"
    box.write(".env" if source == ".env" else box.home / "key",
              f'API_KEY="{value}"\n' if source == ".env" else value)
    box.write(box.config / "policy", "" if source == ".env" else f"secret A {source}")
    box.env |= {"A": value, "B": value}
    box.write(f"old-{value}")
    screen = box.screen('exec 2>/dev/null; touch "new-$B"; rm "old-$B"; uname "$B";'
                        f' uname {"x" * 178}"$B"', "--env", "B", "--rule", "ask exec uname",
                        "--rule", "ask delete old-*")
    for _ in range(3):
        box.deny()
    screen.wait()
    for words in (["report"], ["report", "--json"], ["export"]):
        text = box.cli(*words).ok().out
        assert "old-****" in text and KEY[:6] not in text


def test_an_export_masks_a_secret_that_only_the_run_knew(box):
    screen = box.screen(f'exec 2>/dev/null; A=$(cat /run/secrets/A); uname "$A";'
                        f' uname {"x" * 178}"$A"', "--rule", "secret A from env",
                        "--rule", "ask exec uname", env={"A": f"it's{KEY}"})
    box.deny()
    box.deny()
    screen.wait()
    assert KEY[:6] not in box.cli("export").ok().out


def listed(rows):
    return [(row["change"], row["path"].rpartition("/")[2]) for row in rows]


def test_a_run_that_was_undone_lists_what_it_had_changed(box):
    box.write(".gitignore", "out/\n")
    box.commit()
    box.run("echo more >>notes.txt; mkdir out; touch new out/a.o").ok()
    [before] = box.json("report")
    box.cli("undo", "--yes").ok()
    [after] = box.json("report")
    assert listed(after["files"]) == [("added", "new"), ("changed", "notes.txt")]
    assert after["build"] == before["build"] and "undone" in after["files_note"]
    box.cli("undo", "--yes").ok()
    assert box.json("report")[0]["files"] == before["files"]


@pytest.mark.parametrize("undone, names, note", [
    (None, "README.md new notes.txt", ""), ([], "README.md new notes.txt", "has been undone"),
    (["--", "new"], "README.md notes.txt", "not listed")])
def test_the_persons_later_edit_is_not_put_down_to_the_run(box, undone, names, note):
    box.run("echo more >>notes.txt; echo x >new; echo y >>README.md").ok()
    if undone is not None:
        box.cli("undo", "--yes", *undone).ok()
    box.write("notes.txt", "1\n2\n3\n")
    [report] = box.json("report")
    assert [(file["path"], file["changed_since"]) for file in report["files"]] == [
        (name, name == "notes.txt") for name in names.split()]
    assert note in (report["files_note"] or "")
    assert box.cli("report").ok().out.count("with later changes from outside") == 1


def test_the_diff_of_a_removed_worktree_tells_added_from_changed(box):
    box.write(".gitignore", "out/\n")
    box.commit()
    shared = box.write(box.root / "shared/file", "one\n")
    run = box.run(f"pwd; cp notes.txt new; sed -i s/my/our/ notes.txt new; rm README.md; mkdir out;"
                  f" touch out/a.o; echo two >>{shared}", "--worktree", "--rw", shared.parent,
                  "--rule", "allow delete **").ok()
    choices = [["--hide-build", *more] for more in ([], ["--step", 1], ["--step", 2])]
    before = [listed(box.json("diff", *choice)) for choice in choices]
    assert {("added", "new"), ("changed", "notes.txt"), ("deleted", "README.md")} < set(before[0])
    box.git("worktree", "remove", "--force", run.out.strip())
    assert [listed(box.json("diff", *choice)) for choice in choices] == before
    assert "-# Project" in (text := box.cli("diff").ok().out) and "+two" in text
    text = box.cli("diff", "--", "new").ok().out
    assert "added    new" in text and "notes.txt" not in text.partition("\n")[2]
