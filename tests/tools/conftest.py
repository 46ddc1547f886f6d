"""Fixtures for the tests that need what tests/tools/run installs."""

import os
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from harness import Box

TOOLS = Path("/srv/tools")


@pytest.fixture
def box():
    """A box whose PATH begins with a current Node, git and jj, which the sandbox shows."""
    with closing(Box(Path(os.environ["TEST_STAGE"]))) as made:
        made.env |= {"PATH": f"{TOOLS}/node/bin:{TOOLS}/vcs/bin:{made.env['PATH']}",
                     "npm_config_update_notifier": "false", "npm_config_offline": "true"}
        made.write(made.config / "policy",
                   f"ro {TOOLS}\nenv npm_config_update_notifier\nenv npm_config_offline\n")
        yield made


@pytest.fixture
def depend_on(box):
    """depend_on(NAME) puts an npm package in the project's node_modules, as an install would."""
    def install(name):
        shutil.copytree(TOOLS / name / "node_modules", box.project / "node_modules",
                        symlinks=True, dirs_exist_ok=True)

    return install
