"""Run a piece of ordinary work outside and inside, and hold the two to the same result."""

import re
import shutil
from typing import Any

from .box import Box

SETTINGS = ("export GIT_AUTHOR_DATE='2020-01-01T00:00Z' GIT_COMMITTER_DATE='2020-01-01T00:00Z' "
            "SOURCE_DATE_EPOCH=1 GIT_EDITOR=true npm_config_update_notifier=false "
            "npm_config_audit=false npm_config_fund=false npm_config_offline=true; set -e; ")
GIT_STATE = "git status --short --branch; git log --all --format='%H %D'; git stash list"
# Names that hold a hash or a random part, and content that holds times or the environment.
UNSTABLE_NAME = re.compile(r"(^|/)\.git/|^target/.*/(incremental|\.fingerprint)/|CMakeScratch")
UNSTABLE_CONTENT = re.compile(
    r"\.(pyc|log|db)$|config\.status|Makefile$|CMake|autom4te|^target/|\.modules\.yaml|"
    r"\.pnpm-workspace-state|-index\.json$|^\.venv/")


def outcome(box: Box) -> dict[str, Any]:
    files = {name: mode if UNSTABLE_CONTENT.search(name) else (mode, content)
             for name, (mode, content) in box.snapshot().items() if not UNSTABLE_NAME.search(name)}
    return {"git": box.host(GIT_STATE).ok().out, **files}


def check_ordinary(box: Box, script: str, *options: Any, env: dict[str, str] | None = None) -> None:
    """Twice each: on the fresh tree, then in a new run on the tree that the first one left."""
    fresh = box.root / "fresh"
    shutil.copytree(box.project, fresh, symlinks=True)
    expected = []
    for _ in range(2):
        box.spawn(SETTINGS + script, env=env).wait(300).ok()
        expected.append(outcome(box))

    shutil.rmtree(box.project)
    shutil.copytree(fresh, box.project, symlinks=True)
    for wanted in expected:
        result = box.run(SETTINGS + script, *options, timeout=300, env=env)
        assert not box.asked(), box.cli("log", "--asked").out
        result.ok()
        got = outcome(box)
        assert got == wanted, [name for name in got | wanted if got.get(name) != wanted.get(name)]


def add_node_packages(box: Box) -> None:
    """Two versions of a package, as tarballs, so that no registry is needed."""
    for version in "1", "2":
        box.write(box.root / version / "package/package.json",
                  f'{{"name": "dep", "version": "{version}.0.0", "bin": "cli.js"}}')
        box.write(box.root / version / "package/cli.js", f"#!/usr/bin/env node\n// {version}\n")
        for name in f"lib/only{version}.js", ".env", ".vscode/tasks.json":
            box.write(box.root / version / "package" / name, version)
        box.host(["tar", "czf", f"dep{version}.tgz", "-C", box.root / version, "package"]).ok()
    box.write("package.json", '{"name": "app", "version": "1.0.0"}\n')
    box.write(".gitignore", "node_modules\n.pnpm-store\n")
    box.commit()
