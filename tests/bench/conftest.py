"""The benchmark uses the fixtures of the end-to-end tests, and adds its table."""

import pytest

from bench.measure import Table
from e2e.conftest import box, code_host, hosts, serve, stage

__all__ = ["box", "code_host", "hosts", "serve", "stage"]

TABLE = Table()


@pytest.fixture
def table():
    return TABLE


def pytest_terminal_summary(terminalreporter):
    for line in TABLE.lines():
        terminalreporter.write_line(line)
