"""The fixtures are those of the end-to-end tests, with an installed agentsup in the box."""

from pathlib import Path

import pytest

from e2e.conftest import box, hosts, serve, stage

__all__ = ["box", "hosts", "serve", "stage"]


def pytest_addoption(parser):
    parser.addoption("--prefix", action="append", type=Path, required=True)


def pytest_generate_tests(metafunc):
    metafunc.parametrize("prefix", metafunc.config.getoption("prefix"), ids=str)


@pytest.fixture(autouse=True)
def installed(box, prefix):
    box.binary = prefix / "bin/agentsup"
    box.env["PATH"] = f"{prefix}/bin:/usr/bin:/bin"
    if prefix.name == ".local":
        box.env["HOME"] = str(prefix.parent)
