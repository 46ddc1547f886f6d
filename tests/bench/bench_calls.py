"""Start-up, and work that is made of system calls."""

import io
import sqlite3
import tarfile
from contextlib import closing

from bench.measure import (TOOLS, bubblewrap, clocked, execute, floor, in_turns, reported,
                           sandbox_runtime, timed)
from harness import Box

FILES = 5_000
EXECS = "for i in $(seq 500); do /bin/true; done"
SOURCE = b"int value(void) { return 1; }\n" * 34

# PROCESSES CALLS: each process creates and deletes files until they have made CALLS between them.
CHURN = r"""
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
int main(int argc, char **argv) {
    int processes = atoi(argv[1]), status, failed = 0, gun[2];
    char name[32];
    if (pipe(gun)) return 1;
    for (int p = 0; p < processes; p++) {
        if (fork()) continue;
        close(gun[1]);
        if (read(gun[0], name, 1)) _exit(1);
        sprintf(name, "made%d", p);
        for (int i = 0; i < atoi(argv[2]) / processes / 2; i++)
            if (close(creat(name, 0644)) || unlink(name)) _exit(1);
        _exit(0);
    }
    close(gun[1]);
    while (wait(&status) > 0) failed |= status;
    return failed != 0;
}
"""


def tree_archive(box, files):
    """An archive in the project, of 1 KB files in folders of 50 under tree/."""
    name = f"tree{files}.tar"
    with tarfile.open(box.project / name, "w") as archive:
        for number in range(files):
            entry = tarfile.TarInfo(f"tree/part{number // 1000}/folder{number // 50}/{number}.c")
            entry.size = len(SOURCE)
            archive.addfile(entry, io.BytesIO(SOURCE))
    return name


def untar_and_delete(box, files):
    return f"tar xf {tree_archive(box, files)} && rm -r tree"


def against_native(box, table, work, command, rounds, most, variant=timed):
    native, least, ours = in_turns(rounds, variant(box, command), variant(box, floor(box, command)),
                                   variant(box, box.argv(command)))
    assert not box.asked()
    table.compare(work, ours, "native", native, floor=least, most=most)


def bench_start(box, table):
    work = "start and exit of `true`"
    ours, peer = in_turns(100, timed(box, box.argv(["true"])),
                          timed(box, bubblewrap(box, ["true"])))
    table.compare(work, ours, "bubblewrap", peer, most=2.5)
    ours, peer = in_turns(11, timed(box, box.argv(["true"])),
                          timed(box, sandbox_runtime(box, ["true"])))
    table.compare(work, ours, "sandbox-runtime", peer, most=1 / 15)


def bench_make(box, table):
    execute(box, f"tar xf {TOOLS}/source.tar.gz --strip-components=1 && ./configure -q")
    box.write(".gitignore", "*.o\n*.a\n.deps/\n.dirstamp\n")
    box.commit()

    def from_clean(box, command):
        def variant():
            execute(box, "make -s clean")
            return execute(box, command)[0]

        return variant

    against_native(box, table, "`make -j2` of agentsup's libraries",
                   "make -s -j2 libutil.a libpolicy.a libdb.a", 9, 1.10, from_clean)


def bench_execs(box, table):
    against_native(box, table, "500 execs", EXECS, 21, 1.10)


def bench_untar(box, table):
    against_native(box, table, f"untar and delete {FILES:,} files", untar_and_delete(box, FILES),
                   15, 2.0)


def bench_keeping(box, table):
    archive = tree_archive(box, FILES)
    box.write(".gitignore", "out/\nnode_modules/\n*.tar\n")
    box.commit()

    def the_persons(folder):
        def fresh_tree(box, command):
            def variant():
                execute(box, f"rm -rf {folder} {box.state}/sessions && mkdir {folder} && "
                        f"tar xf {archive} -C {folder} && sync -f .")
                return execute(box, command)[0]

            return variant

        return fresh_tree

    files = "find drafts -type f -exec"
    for work, folder, command in (
            ("delete {} of the person's files in `out`", "out", "rm -r out"),
            ("delete {} in `node_modules`", "node_modules", "rm -r node_modules"),
            ("`sed -i` on {} of the person's files", "drafts", files + " sed -i 1d {} +"),
            ("append to {} of them", "drafts",
             files + " sh -c 'for f; do echo >>$f; done' - {} +")):
        against_native(box, table, work.format(f"{FILES:,}"), command, 7, None, the_persons(folder))


def bench_reading(box, table):
    execute(box, f"tar xf {tree_archive(box, FILES)} && cp -R /usr/include headers")
    box.git("config", "gc.auto", "0")
    box.commit()
    for work, script in (("`grep -r` of the system's C headers", "grep -rc value headers"),
                         (f"`grep -r` of {FILES:,} files of 1 KB", "grep -rc value tree"),
                         ("`git status` of both", "git status")):
        against_native(box, table, f"{work}, start-up aside",
                       clocked(script), 101, 1.05, reported)


def at_ten_times(box, table, work, peer, rounds, sizes, variant):
    """`sizes` is a small and a large (command, operations). The floor grows too."""
    small, large, least_small, least_large = in_turns(rounds, *(
        variant(box, argv) for wrap in (box.argv, lambda command: floor(box, command))
        for argv in (wrap(command) for command, _ in sizes)))
    few, many = (operations for _, operations in sizes)
    table.compare(work, large / many, peer, small / few, unit="µs",
                  floor=least_large / least_small * small / many)


def bench_many_files(box, table):
    at_ten_times(box, table, f"a file, of {10 * FILES:,} untarred and deleted", f"of {FILES:,}", 3,
                 [(untar_and_delete(box, files), files) for files in (FILES, 10 * FILES)], timed)


def remember(box, count):
    """Rules of every kind, as answers leave them. Only the oldest fit the work."""
    shapes = ("delete old/{}.c", "write docs/{}/**", "overwrite data/{}.json", "exec tool{} run",
              "exec git push origin topic{}", "connect host{}.example.com:443")
    rules = ["write tree/**", "delete tree/**", "exec true"]
    rules += [shapes[n % len(shapes)].format(n) for n in range(len(rules), count)]
    execute(box, box.argv(["true"]))
    with closing(sqlite3.connect(box.state / "agentsup.db")) as db, db:
        db.executemany("INSERT INTO rules (remember, session, text, time_ms)"
                       " VALUES ('project', 1, ?, 0)", ((f"allow {rule}",) for rule in rules))
    assert len(box.json("rules")) == count


def bench_many_rules(stage, table):
    """Every call would ask, and is answered from memory."""
    asking = ("--rule", "ask write tree/**", "--rule", "ask exec true")
    with closing(Box(stage)) as few, closing(Box(stage)) as many:
        variants = []
        for box, count in ((few, 1_000), (many, 10_000)):
            remember(box, count)
            command = clocked(f"{untar_and_delete(box, FILES)}\n{EXECS}")
            variants += [reported(box, box.argv(command, *asking)), timed(box, box.argv(["true"]))]
        small, small_start, large, large_start = in_turns(7, *variants)
    table.compare("untar, delete and execs with 10,000 remembered rules", large, "with 1,000",
                  small)
    table.compare("start and exit with 10,000 remembered rules", large_start, "with 1,000",
                  small_start)


def bench_many_processes(box, table):
    calls = 20_000
    program = box.compile("churn", CHURN)
    at_ten_times(box, table, "a create or delete, of 200 processes at once", "of 20", 7,
                 [(clocked(f"{program} {count} {calls}"), calls) for count in (20, 200)], reported)
