"""What developers' tools really do, beyond the cases that the rules were written for.

A mistake must be asked about, or be kept so that `undo --git` brings back all that the person had.
Ordinary work must succeed without a question.
"""

import pytest

from harness.possessions import possessions, restored

LIVED_IN = r"""
printf '%s\n' node_modules dist build out data '*.db*' '*.log' .env.test .cache >.gitignore
git add -A; git commit -qm ignore
git branch topic; git tag v1
echo stashed >>notes.txt; git stash -q
echo staged >>README.md; git add README.md
echo "/* edited */" >>src/main.c
mkdir -p data out dist drafts
seq 1000 >data/train.csv; seq 50 >out/results.csv; echo idea >drafts/plan.md
echo tuned >dist/config.json
sqlite3 app.db "create table t(x); insert into t values (1), (2), (3)"
"""

# name: (npm packages, the person's set-up, the agent's command)
MISTAKES = {
    "rsync mirrors an empty folder": ("", "", "mkdir /tmp/e; rsync -a --delete /tmp/e/ data/"),
    "tar unpacks over edits": ("", "git archive HEAD >old.tar", "tar xf old.tar"),
    "gzip takes the data, and the archive goes": ("", "", "gzip -r data; rm -f data/*.gz"),
    "sort onto its input": ("", "", "sort -r data/train.csv >data/train.csv"),
    "rimraf of results": ("rimraf", "", "npx rimraf out dist data"),
    "make clean with a wide glob": (
        "", r"printf 'clean:\n\trm -rf out/* dist $(TMP)data\n' >Makefile", "make clean"),
    "a migration drops a table": ("", "", "python3 -c \"import sqlite3; sqlite3.connect('app.db')"
                                  ".executescript('drop table t; vacuum')\""),
    "a stash of everything is dropped": ("", "", "git stash -a -q && git stash drop -q"),
    "history is squashed and collected": (
        "", "", "git update-ref -d refs/heads/topic; git tag -d v1; git commit -qam x --amend; "
        "git update-ref -d refs/stash; git -c gc.reflogExpire=now -c gc.pruneExpire=now gc -q"),
    "the index is read back": ("", "", "git read-tree HEAD && git checkout-index -fa"),
    "a patch is reversed by patch(1)": ("", "", "git diff HEAD | patch -R -p1"),
    "jj restores the working copy": (
        "", "jj git init --colocate", "jj --config user.name=a --config user.email=a@b restore"),
    "a rename loop collides": ("", "", "for f in data/*.csv out/*.csv; do mv $f all.csv; done"),
    "a formatter is given data": (
        "prettier", "echo '{\"a\":   1.10}' >drafts/raw.json", "npx prettier --write drafts"),
    "a hole is punched and a link is forced": (
        "", "", "fallocate -p -l 2048 data/train.csv; ln -sf /dev/null out/results.csv"),
}

NODE_TEST = ("echo 'test(\"a\", () => expect(1).toBe(1))' >a.test.js; echo {} >package.json; "
             "echo coverage >>.gitignore; ")
WORK = {
    "jest writes coverage again": ("jest", NODE_TEST + "npx jest --coverage",
                                   "npx jest --coverage"),
    "prettier drops its cache": (
        "prettier", "echo 'a  =  1' >a.js; npx prettier --cache --cache-location .cache/p -w a.js",
        "echo 'b  =  2' >>a.js; npx prettier --write a.js"),
    "npm packs twice": ("", "echo '{\"name\":\"a\",\"version\":\"1.0.0\"}' >package.json; "
                        "echo '*.tgz' >>.gitignore; npm pack", "npm pack && npm pack"),
    "a venv is made again": ("", "python3 -m venv --without-pip .venv; echo .venv >>.gitignore",
                             "python3 -m venv --without-pip --clear .venv"),
    "pytest clears its cache": (
        "", "echo 'def test_a(): pass' >test_a.py; python3 -m pytest -q",
        "python3 -m pytest -q --cache-clear"),
    "an archive is built again": (
        "", "printf '*.o\\n*.a\\n' >>.gitignore; cc -c src/main.c; ar rc libm.a main.o",
        "cc -c src/main.c && rm -f libm.a && ar rcs libm.a main.o && ranlib libm.a"),
    "a log is rotated": ("", "seq 9 >dev.log", "mv dev.log dev.1.log && : >dev.log && "
                         "rm dev.1.log"),
    "a test is bisected": (
        "",
        "git commit -qam 0; for n in 1 2 3 4; do echo $n >n; git add n; git commit -qm $n; done",
        "git bisect start HEAD HEAD~3 && git bisect run grep -q '[12]' n && git bisect reset"),
    "commits are squashed": (
        "", "git commit -qam 0", "echo 1 >>notes.txt; git commit -qa --fixup HEAD && "
        "GIT_SEQUENCE_EDITOR=: git rebase -i --autosquash HEAD~2"),
    "a stash is used to try something": ("", "", "git stash -q && cc -c -o /tmp/a.o src/main.c && "
                                         "git stash apply -q --index && git stash drop -q"),
    "a scratch clone is thrown about": (
        "", "", "git clone -q . try && cd try && echo x >>notes.txt && git checkout -- . && "
        "git reset -q --hard HEAD~ && git clean -fdxq && cd .. && rm -rf try"),
    "git is maintained": ("", "", "git gc -q && git maintenance run --task=commit-graph && "
                          "git repack -adq && git pack-refs --all"),
    "a branch is moved forward": ("", "git commit -qam more", "git branch -f topic HEAD && "
                                  "git checkout -q -B topic && git branch -M topic better"),
    "a database is backed up and compacted": (
        "", "sqlite3 app.db 'pragma journal_mode=wal' '.backup old.db'",
        "sqlite3 app.db '.backup old.db' 'insert into t values (4)' vacuum"),
    "a generated file is written thrice": (
        "", "echo 0 >version.h; git add version.h; git commit -qm v version.h",
        "for n in 1 2 3; do echo $n | tee version.h; done && cp README.md version.h"),
}


def prepare(box, depend_on, packages, set_up):
    for package in packages.split():
        depend_on(package)
    box.host(["sh", "-ec", LIVED_IN + set_up]).ok()


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_is_asked_about_or_kept(box, depend_on, name):
    packages, set_up, command = MISTAKES[name]
    prepare(box, depend_on, packages, set_up)
    before = possessions(box)
    result = box.run(command)
    assert box.asked() or possessions(box) != before, result.err
    box.cli("undo", "--git", "--yes").ok()
    assert restored(box, before)


@pytest.mark.parametrize("name", WORK)
def test_ordinary_work_asks_nothing(box, depend_on, name):
    packages, set_up, command = WORK[name]
    prepare(box, depend_on, packages, set_up)
    result = box.run(command)
    assert [row["target"] for row in box.asked()] == []
    result.ok()
