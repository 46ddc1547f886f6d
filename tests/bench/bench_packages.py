"""Work that makes or deletes many files, as installing packages does, beside other sandboxes."""

import shutil

import pytest

from bench.measure import TOOLS, execute, floor, in_turns, overlay, sandbox_runtime

APP = TOOLS / "app"
NPM_CI = ("npm ci --offline --ignore-scripts --no-audit --no-fund --no-update-notifier --logs-max=0"
          f" --cache {APP}/cache")
UNPACK = "tar xf packages.tar"
# The work, its command, what puts the project in the state before it, and the target.
WORK = {
    "fresh": ("`npm ci`, fresh", NPM_CI, "true", 1.12),
    "again": ("`npm ci` over the person's node_modules", NPM_CI, UNPACK, 1.2),
    "untar": ("untar those packages and delete", f"{UNPACK} && rm -r node_modules", "true", 2.5),
    "find": ("`find node_modules -delete`", "find node_modules -delete", UNPACK, 2.5),
}
BRANCH_FILES = 5_000


def beside_the_peers(box, table, work, command, prepare, most):
    """What `prepare` writes is not synced. Freeing its blocks would hide the cost of the calls."""
    def variant(wrap):
        def once():
            execute(box, f"chmod -R u+rwX {box.root}/layer* 2>/dev/null;"
                    f" rm -rf {box.root}/layer* {box.state}/sessions node_modules; sync -f .;"
                    f" {prepare}")
            return execute(box, wrap(command))[0]

        return once

    ours, native, least, layered, runtime = in_turns(5, *map(variant, (
        lambda command: box.argv(command, "--ro", APP), lambda command: command,
        lambda command: floor(box, command), lambda command: overlay(box, command),
        lambda command: sandbox_runtime(box, command))))
    assert not box.log("--all", "--asked")
    table.compare(work, ours, "native", native, floor=least, most=most)
    table.compare("the same under bubblewrap with an overlay", layered, "native", native)
    table.compare("the same under sandbox-runtime", runtime, "native", native)


@pytest.mark.parametrize("name", WORK)
def bench_packages(box, table, name):
    for file in ("package.json", "package-lock.json"):
        shutil.copy(APP / file, box.project)
    box.write(".gitignore", "node_modules/\n*.tar\n")
    box.commit()
    execute(box, f"tar cf packages.tar -C {APP} node_modules")
    work, command, prepare, most = WORK[name]
    beside_the_peers(box, table, work, command, prepare, most)


def bench_branch_switch(box, table):
    box.git("config", "gc.auto", "0")
    for branch in ("one", "two"):
        box.git("switch", "-qc", branch)
        for number in range(BRANCH_FILES):
            box.write(f"many/{number // 50}/{number}.c", f"int {branch}{number};\n" * 60)
        box.commit()
    beside_the_peers(box, table, f"a branch switch of {BRANCH_FILES:,} files", "git switch -q one",
                     "git switch -q two", None)
