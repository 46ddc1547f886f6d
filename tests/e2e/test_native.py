"""A brokered call gives what the kernel would have given: result, errno, flags, mode and tree."""

import json
import os
import re
import shutil
from itertools import zip_longest
from pathlib import Path

import pytest

import random_calls

FIRST_SEED, SEED_COUNT = 0, 50
ALLOW_ALL = [word for kind in ("write", "overwrite", "delete")
             for word in ("--rule", f"allow {kind} **")]
# The agent has no capabilities, so root is compared with a root that has none.
POWERLESS = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.getuid() == 0 else []


def call_numbers(box):
    macros = box.host("echo '#include <sys/syscall.h>' | cc -E -dM -").ok().out
    numbers = {"fchmodat2": 452} | dict(re.findall(r"#define __NR_(\w+) (\d+)", macros))
    return {name: int(numbers[name]) for name in random_calls.CALLS if name in numbers}


def first_difference(seed, native, inside):
    for step, (expected, got) in enumerate(zip_longest(json.loads(native), json.loads(inside))):
        if got == "left out" != expected:  # a deleted file lives on as its copy for undo
            return None
        if expected != got:
            text = f"seed {seed}, step {step}\n  native: {expected}\n  inside: {got}"
            return re.sub(r"(n|\./)\1{99,}", lambda run: f"<{len(run[0])} bytes of {run[1]}>", text)


@pytest.mark.parametrize("where", ["workspace", "home"])
def test_random_calls_give_the_same_results_and_trees(box, where):
    program = shutil.copy(Path(random_calls.__file__), box.project)
    first = FIRST_SEED + SEED_COUNT * (where == "home")
    numbers = json.dumps(call_numbers(box))

    def command(action, folder):
        return ["python3", program, action, folder, first, SEED_COUNT, numbers]

    folder = (box.project if where == "workspace" else box.home) / "calls"
    if where == "workspace":  # these files are the person's
        box.host(command("prepare", folder)).ok()
    native = box.host(POWERLESS + command("run", box.root / "native")).ok().out.splitlines()
    inside = box.run(command("run", folder), *ALLOW_ALL).ok().out.splitlines()

    assert len(native) == len(inside) == SEED_COUNT
    differences = filter(None, map(first_difference, range(first, first + SEED_COUNT),
                                   native, inside))
    if report := "\n".join(differences):
        pytest.fail(report, pytrace=False)
    assert not box.asked()


def test_every_trapped_call_is_among_the_random_ones(stage):
    trapped = (stage / "docs/internals/gate.md").read_text().partition("## ")[0]
    cells = re.findall(r"^\| (`.*?) \|", trapped, re.M)
    names = {name for cell in cells for name in re.findall(r"`(\w+)`", cell)}
    assert len(names) > 20
    assert names - set(random_calls.CALLS) == {"listen", "landlock_restrict_self"}
