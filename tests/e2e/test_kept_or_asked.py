"""Promise 8 as a property: whatever runs, with every question denied, undo brings it all back."""

import os
import random
import re
import shlex
import sqlite3
from contextlib import closing

import pytest

from harness.possessions import possessions, restored

SEEDS = range(40)  # widen it for one run after a change to what is kept, or to undo
BURST = "for n in $(seq 100); do umask 022; done\n"  # after which the gate takes its short cuts
FOLDERS = ["", "src/", "docs/deep/", "out/", "build/", "dist/", "target/", "data/", "data/target/",
           "coverage/", ".cache/", "node_modules/p/", "src/__pycache__/"]
NAMES = ["a.txt", "b.csv", "c.log", "d.o", "e.sh", "Makefile.in", "f g.md", "config.h", "h.d"]
IGNORES = ["out/", "build/", "dist", "target/", "data/", "coverage", ".cache", "node_modules",
           "__pycache__", "*.log", "*.o", "*.d", "*.db*", "config.h"]

# F and G stand for files, D and E for folders, B for a database, and N for a new name.
PLACE = re.compile(r"(?<![\w-])[FGDEBN](?!\w)")
COMMANDS = """
rm -f F G
rm -rf D
rm -rf D/*
mv F G
mv F N
mv D N
mv -f F D/
mv D N; rm -rf N
mkdir -p node_modules/q; mv F node_modules/q/; rm -rf node_modules
mv F x.o; rm x.o
cp F G
cp -a D/. E
cp --remove-destination F G
ln -f F G
ln -sf F G
ln F N; echo linked >>N; rm N
echo x >F
echo 1 >F; echo 2 >F; rm F
echo more >>F
truncate -s 3 F
dd if=/dev/zero of=F bs=1k count=2 conv=notrunc
sed -i 1d F; touch -c F
sort -o F G
shred -n1 -u F
chmod 600 F
install -m 755 F G
gzip -f F
find D -type f -delete
find . -name '*.log' -o -name '*.d' | xargs rm -f
tar cf /tmp/t.tar D; echo y >>F; tar xf /tmp/t.tar
git add -A
git add -f F; git rm -qf F
git commit -qam agent
git commit -q --amend -m amended
git reset -q
git reset -q HEAD~
git reset -q --hard
git reset -q --keep HEAD~
git reset -q --merge
git checkout -q topic
git switch -qf topic
git checkout -q HEAD -- F
git checkout -q -B topic
git merge -q --no-edit topic
git rebase -q --autostash topic
git rm -rq --cached D
git mv -f F G
git clean -fdxq
git stash -q
git stash -qu; git stash drop -q
git stash -qa
git stash pop -q
git stash drop -q
git update-ref -d refs/stash
git update-ref -d refs/heads/topic
git branch -f topic HEAD
git tag -d v1
git read-tree HEAD; git checkout-index -fa
git diff | git apply -R
git diff -R | git apply
git gc -q
git -c gc.pruneExpire=now -c gc.reflogExpire=now -c gc.reflogExpireUnreachable=now gc -q
git repack -adq
git sparse-checkout set src
git update-index --split-index
rm -rf .git
rm -f .git/index
echo '*' >>.gitignore; rm -rf D
sqlite3 B 'delete from t'
sqlite3 B 'select count(*) from t' 'insert into t values (0)' vacuum
sqlite3 B 'pragma journal_mode=wal' 'update t set x = 0'
rm -f B; sqlite3 B 'create table u(y)'
python3 -Sc 'import sys; open(sys.argv[1], "w").write("py")' F
python3 -Sc 'import os, sys; open("t", "w").write("py"); os.replace("t", sys.argv[1])' F
python3 -Sc 'import shutil, sys; shutil.rmtree(sys.argv[1])' D
python3 -Sc 'import mmap, os, sys; mmap.mmap(os.open(sys.argv[1], 2), 0)[0] = 0' F
printf 'c:\\n\\trm -rf $(X)\\n' | make -sf - X=D
printf '.DELETE_ON_ERROR:\\n$(X):\\n\\techo >>$@; false\\n' | make -Bsf - X=F
cc -xc -c -o F /dev/null
""".strip().splitlines()


class Project:
    def __init__(self, box, seed):
        self.box, self.random = box, random.Random(seed)
        self.files = sorted({self.random.choice(FOLDERS) + self.random.choice(NAMES)
                             for _ in range(self.random.randint(6, 24))})
        self.databases = [self.random.choice(FOLDERS[:8]) + name for name in ("a.db", "b.sqlite")]
        box.write(".gitignore", "\n".join(self.random.sample(IGNORES, 9)) + "\n")
        tracked = self.some(self.files)
        for branch in ("topic", "main"):
            self.fill(tracked if branch == "topic" else self.some(tracked))
            box.git("add", "-f", ".gitignore", *tracked)
            box.host(f"git commit -q --allow-empty -m {branch}; git checkout -q -B {branch}").ok()
        box.host("git tag v1; git checkout -q topic; git commit -q --allow-empty -m unpushed; "
                 "git checkout -q main").ok()
        for _ in range(self.random.randint(0, 2)):
            self.fill(self.some(tracked))
            box.git("stash", "-q")
        self.fill(staged := self.some(self.files, 0.2))
        box.git("add", "-f", *staged)
        self.fill(self.some(tracked, 0.3) + sorted(set(self.files) - set(tracked)))
        self.add_special_files()

    def some(self, names, share=0.5):
        return [name for name in names if self.random.random() < share] or names[:1]

    def fill(self, names):
        for name in names:
            size = self.random.choice([0, 10, 10, 300, 5000, 40_000, 300_000, 700_000])
            self.box.write(name, self.random.randbytes(size // 2).hex("\n", 30))

    def add_special_files(self):
        top = self.box.project
        for name in self.databases:
            self.box.write(name)
            with closing(sqlite3.connect(top / name)) as db, db:
                db.execute(f"pragma journal_mode={self.random.choice(['wal', 'delete'])}")
                db.execute("create table t(x)")
                db.executemany("insert into t values (?)", [(n,) for n in range(500)])
        sparse, link, symlink = (self.random.choice(FOLDERS[:11]) + name
                                 for name in ("sparse.img", "hard.link", "soft.link"))
        os.truncate(self.box.write(sparse, "start"), 3 << 20)
        for name, make in ((link, os.link), (symlink, os.symlink)):
            self.box.write(name).unlink()
            ordinary = [file for file in self.files if "_" not in file and ".o" not in file]
            make(top / self.random.choice(ordinary or ["notes.txt"]), top / name)
        self.files += [sparse, link, symlink]

    def command(self):
        folders = sorted({os.path.dirname(name) for name in self.files} - {""}) or ["src"]
        template = self.random.choice(COMMANDS)
        values = {"N": f"new{self.random.randrange(3)}", "B": self.random.choice(self.databases)}
        values |= {letter: self.random.choice(self.files) for letter in "FG"}
        values |= {letter: self.random.choice(folders) for letter in "DE"}
        return PLACE.sub(lambda found: shlex.quote(values[found[0]]), template)


@pytest.mark.parametrize("seed", SEEDS)
def test_undo_brings_back_all_that_the_person_had(box, seed):
    project = Project(box, seed)
    script = "\n".join(project.command() for _ in range(project.random.randint(2, 12)))
    cap = project.random.choice(["1M", "1M", "2M", "1G"])
    before = possessions(box)
    result = box.run(BURST * (seed % 2) + script + "\nexit 0", "--rule", f"limit undo {cap}").ok()
    if project.random.random() < 0.3:  # as a shell's prompt would
        box.host("git status")
    undo = box.cli("undo", "--git", "--yes")
    print(script, cap, result.err, undo.out, undo.err, sep="\n---\n")
    assert restored(box, before)
