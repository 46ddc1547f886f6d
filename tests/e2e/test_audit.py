"""The audit guide and the layout lint, against the sources."""

import re
import shutil
import sys
from pathlib import Path

import pytest

TOP = Path(__file__).parents[2]
GUIDE = TOP / "docs/internals/audit.md"


def files_of(promise):
    """The files in a promise's table, with the .c file of each header."""
    section = re.search(rf"^## {promise}\. .*?(?=^## |\Z)", GUIDE.read_text(), re.M | re.S)[0]
    linked = {TOP / path for path in re.findall(r"\]\(\.\./\.\./(\S+?)\)", section)}
    return linked | {file.with_suffix(".c") for file in linked if file.with_suffix(".c").exists()}


def boundary():
    return files_of(1) | files_of(2) | files_of(3)


def test_each_promise_has_files():
    promises = re.findall(r"^(\d+)\. \*\*", (TOP / "SECURITY.md").read_text(), re.M)
    assert len(promises) >= 7
    assert all(files_of(promise) for promise in promises)


def test_each_named_test_exists():
    named = re.findall(r"`(test_\w+\.(?:py|c))::(\w+)`", GUIDE.read_text())
    assert len(named) > 30
    for file, name in named:
        text = (TOP / "tests" / ("unit" if file.endswith(".c") else "e2e") / file).read_text()
        assert f"def {name}(" in text or f"TEST({name})" in text, (file, name)


def test_the_boundary_stays_small():
    assert sum(len(file.read_text().splitlines()) for file in boundary()) <= 6900


def test_the_boundary_lists_every_handler_of_a_file_or_network_call():
    handlers = {file.name for file in (TOP / "supervisor/gate/broker").glob("*.c")
                if "reply_t handle_" in file.read_text() and file not in boundary()}
    assert handlers == {"exec.c", "observe.c"}


def test_the_boundary_includes_only_the_judges_interface():
    included = {header for file in boundary()
                for header in re.findall(r'#include ".*/gate/judge/(.*)"', file.read_text())}
    assert included == {"judge.h"}


@pytest.fixture
def sources(box):
    for name in ("supervisor", "policy", "tui", "db", "util", "contrib"):
        shutil.copytree(TOP / name, box.home / "sources" / name)
    return box.home / "sources"


def lint(box, sources):
    return box.host([sys.executable, sources / "contrib/lint-layout"])


def test_the_layout_lint_passes(box, sources):
    assert lint(box, sources).ok().err == ""


@pytest.mark.parametrize("file, header, complaint", [
    ("util/buf.c", "policy/policy.h", "higher layer"),
    ("supervisor/gate/call/call.c", "supervisor/gate/judge/judge.h", "higher layer"),
    ("supervisor/gate/judge/files.c", "supervisor/gate/broker/reply.h", "higher layer"),
    ("supervisor/gate/broker/open.c", "supervisor/gate/judge/prescan.h", "only judge.h"),
    ("supervisor/gate/gate.c", "supervisor/gate/judge/facts/match.h", "only judge.h"),
    ("supervisor/gate/process/proc.c", "supervisor/gate/process/caller.h", "include each other"),
    ("util/buf.c", "../policy/policy.h", "path from the top"),
])
def test_the_layout_lint_refuses_an_include(box, sources, file, header, complaint):
    with open(sources / file, "a") as source:
        source.write(f'#include "{header}"\n')
    result = lint(box, sources)
    assert result.status == 1 and complaint in result.err


def test_the_layout_lint_refuses_a_crowded_or_unlisted_folder(box, sources):
    for number in range(25):
        box.write(sources / f"db/more/{number}.c", "")
    result = lint(box, sources)
    assert result.status == 1
    assert "db/more: 25 source files" in result.err and "add this folder" in result.err
