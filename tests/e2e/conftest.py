"""Fixtures for the end-to-end tests. docs/internals/testing.md describes them."""

import os
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from faulty import Disk, Injector
from harness import LAYOUTS, PUBLIC, Box, Hosts, HttpServer
from harness.code_host import CodeHost

pytest.register_assert_rewrite("harness.flood", "harness.soak")


@pytest.fixture(scope="session")
def stage():
    if "TEST_STAGE" not in os.environ:
        pytest.exit("start these tests with tests/run, which isolates them", 2)
    return Path(os.environ["TEST_STAGE"])


@pytest.fixture
def box(stage, request):
    """The project lies under HOME, unless the test is parametrized with another layout."""
    with closing(Box(stage, getattr(request, "param", "home"))) as made:
        yield made


@pytest.fixture(params=LAYOUTS)
def each_box(stage, request):
    """Runs the test with the project under HOME, under /tmp, and elsewhere."""
    with closing(Box(stage, request.param)) as made:
        yield made


@pytest.fixture
def disk(stage):
    with closing(Disk()) as made:
        yield made


@pytest.fixture(scope="session")
def injector(stage):
    return Injector(stage / "tmp")


@pytest.fixture
def hosts(stage):
    made = Hosts(stage)
    yield made
    made.reset()


@pytest.fixture
def serve(hosts):
    """serve(name, address, port=, body=, handler=) starts a server that the host knows by name."""
    with ExitStack() as servers:
        def start(name="mock.example.com", address=PUBLIC, **settings):
            if name not in ("localhost", address):
                hosts.add(name, address)
            return servers.enter_context(closing(HttpServer(name, address, **settings)))

        yield start


@pytest.fixture
def code_host(box, serve):
    return CodeHost(box, serve)


@pytest.fixture
def origin(code_host, request):
    getattr(code_host, f"serve_{getattr(request, 'param', 'ssh')}")()
    return code_host
