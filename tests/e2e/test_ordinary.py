"""Ordinary work asks nothing, and gives the same result as outside."""

import pytest

from harness.workloads import add_node_packages, check_ordinary

GIT = {
    "commit": "echo more >>notes.txt; git add -A; git commit -qm More; git commit -q --amend -m M",
    "switch": "git checkout -q other; git switch -q main; git checkout -q other; git switch -q -",
    "branch": "git checkout -qb topic --track main; git checkout -q main; git branch -d topic",
    "merge": "git commit -qam Mine --allow-empty; git merge -q --no-edit other",
    "rebase": "git commit -qam Mine --allow-empty; git rebase -q other",
    "autostash": "git rebase -q --autostash other",
    "stash": "git stash -q; git stash pop -q",
    "stash -u": "git stash -q -u; git stash pop -q",
    "mv": "git mv src lib; git mv lib src; git mv notes.txt n; git mv n notes.txt",
    "rm": "git rm -q notes.txt; git restore --staged notes.txt; git show :notes.txt >notes.txt",
    "gc": "git gc -q; git commit -qam Again --allow-empty; git gc -q --prune=now",
    "clean -n": "git clean -ndx",
    "init": "git init -q new; git -C new config user.name A; git -C new remote add origin ../x"
            " || true; git init -q",
    "worktree": "git worktree add -q --detach tree; git worktree remove tree",
    "clone": "git clone -q . copy; rm -rf copy; test -d kept || git clone -q . kept",
}

FILES = {
    "sed": "sed -i s/my/our/ notes.txt; sed -i s/a/b/ draft.txt; sed -i.bak s/b/c/ draft.txt;"
           " rm draft.txt.bak",
    "vim": "vim -u NONE -N -es --cmd 'set writebackup backupskip=' +'normal Ox' +w +q draft.txt",
    "cat": "echo new | cat >notes.txt; git commit -qam New --allow-empty",
    "save": "tr a b <draft.txt >draft.tmp; mv draft.tmp draft.txt",
    "sqlite": "python3 -c 'import sqlite3; db = sqlite3.connect(\"local.db\"); db.executescript("
              "\"pragma journal_mode=wal; create table if not exists t(a); insert into t values(1);"
              " pragma wal_checkpoint(truncate); vacuum\"); db.close()'",
    "own": "mkdir -p a/b; echo x >a/b/f; echo y >a/b/f; cp -r a c; rm -r a c; rm $(mktemp -p .);"
           " rm $(mktemp); rm -f missing; mkdir -p empty; rmdir empty; mkdir empty",
}


@pytest.fixture
def busy(box):
    """A project in the middle of a day: another branch, a changed file and untracked ones."""
    box.write(".gitignore", ".env\nlocal.db*\n")
    box.write(".envrc", "use flake\n")
    box.write(".vscode/tasks.json", "{}\n")
    box.commit()
    box.git("checkout", "-qb", "other")
    box.write("src/main.c", "int main(void);\n")
    box.write("lib2/new.c", "int f;\n")
    box.commit()
    box.git("checkout", "-q", "main")
    box.write("README.md", "# Changed\n")
    box.write("draft.txt", "a draft\n")
    box.write("ideas/plan.md", "a plan\n")
    box.write(".env", "KEY=1\n")
    return box


@pytest.mark.parametrize("script", [*GIT.values(), *FILES.values()], ids=[*GIT, *FILES])
def test_git_and_files(busy, script):
    check_ordinary(busy, script)


def test_vim_on_the_screen(box):
    screen = box.screen(["vim", "-u", "NONE", "-N", "notes.txt"])
    screen.wait_for("my notes")
    screen.type("Omore\x1b:wq\r")
    assert screen.wait() == 0
    assert (box.project / "notes.txt").read_text() == "more\nmy notes\n" and not box.asked()


@pytest.fixture
def c_project(box):
    box.write("a.c", "int main(void) { return 0; }\n")
    return box


@pytest.mark.parametrize("versioned", [True, False])
def test_make(c_project, versioned):
    box = c_project
    box.write("Makefile", "app: a.o\n\tcc -o app a.o\nclean:\n\trm -f app *.o\n")
    box.write(".gitignore", "*.o\napp\n")
    box.commit()
    script = "make; touch a.c; make -B; ./app"
    if versioned:
        check_ordinary(box, f"make clean; {script}")
    else:
        box.host("rm -rf .git; make").ok()
    box.run(script).ok()
    assert not box.asked()


def test_autotools(c_project):
    box = c_project
    box.write("configure.ac", "AC_INIT([a], [1])\nAM_INIT_AUTOMAKE([foreign])\nAC_PROG_CC\n"
              "AC_CONFIG_HEADERS([config.h])\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n")
    box.write("Makefile.am", "bin_PROGRAMS = a\n")
    box.write(".gitignore", "*\n!.gitignore\n!*.c\n!*.am\n!*.ac\n!*.txt\n!*.md\n!src\n")
    box.commit()
    check_ordinary(box, "autoreconf -fi; ./configure; ./configure; make clean; make; ./a")


def test_a_fresh_configure_without_ignore_rules(c_project):
    box = c_project
    box.write("configure.ac", "AC_INIT([a], [1])\nAC_PROG_CC\nAC_CONFIG_FILES([Makefile])\n"
              "AC_OUTPUT\n")
    box.write("Makefile.in", "a: a.c\n\t@CC@ -o a a.c\n")
    box.host("autoconf").ok()
    box.run("./configure && make && ./a").ok()
    assert not box.asked()


def test_cmake(c_project):
    box = c_project
    box.write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.10)\nproject(a C)\n"
              "add_executable(a a.c)\n")
    box.write(".gitignore", "build/\n")
    box.commit()
    check_ordinary(box, "cmake -B build; cmake --build build --clean-first; build/a")


def test_cargo(box):
    box.write("Cargo.toml", '[package]\nname = "a"\nversion = "0.1.0"\n')
    box.write("src/main.rs", "fn main() {}\n")
    box.write(".gitignore", "/target\n")
    box.commit()
    check_ordinary(box, "cargo build --offline; echo '// more' >>src/main.rs;"
                        " cargo build --offline")


def test_cargo_new(box):
    box.run("cargo new -q --vcs git app").ok()
    assert (box.project / "app/.git/config").exists() and not box.asked()


def test_npm(box):
    add_node_packages(box)
    check_ordinary(box, "npm install ./dep1.tgz; npm install ./dep2.tgz; npm ci")


def test_python(box):
    box.write("test_a.py", "def test_a():\n    assert __name__\n")
    box.write(".gitignore", ".venv\n__pycache__\n")
    box.commit()
    check_ordinary(box, "python3 -m venv --clear --without-pip .venv; .venv/bin/python -V;"
                        " python3 -m pytest -q; echo >>test_a.py; python3 -m pytest -q")
