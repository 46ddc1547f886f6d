"""curl, through the relay, against a server on loopback."""

import hashlib
import os
import socket
import threading

import pytest

from bench.measure import clocked, execute, in_turns, reported, sandbox_runtime
from harness import PUBLIC

NAME = "bench.example.com"
BLOCK = os.urandom(4 << 20)
REQUESTS = 1_000


class Server:
    """Answers GET /SIZE/CROWD with SIZE bytes, once CROWD clients have asked, and hangs up.

    It sends from the page cache and copies nothing, so that the client sets the pace.
    """

    def __init__(self):
        self._body = os.memfd_create("body")
        os.write(self._body, BLOCK)
        self._listener = socket.create_server((PUBLIC, 0), backlog=1024)
        self.target = f"{NAME}:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._serve, daemon=True).start()

    def url(self, size, crowd=1):
        return f"http://{self.target}/{size}/{crowd}"

    def _serve(self):
        waiting = []
        while True:
            try:
                sock = self._listener.accept()[0]
            except OSError:
                return
            request = sock.recv(4096)
            if not request:  # sandbox-runtime first tries the address with an empty connection
                sock.close()
                continue
            waiting.append(sock)
            path = request.split()[1].partition(b"?")[0]
            size, crowd = map(int, path.split(b"/")[1:])
            if len(waiting) == crowd:
                while waiting:
                    self._answer(waiting.pop(0), size)

    def _answer(self, sock, size):
        with sock:
            sock.send(b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: %d\r\n\r\n" % size,
                      socket.MSG_MORE)
            sent = 0
            while sent < size:
                sent += os.sendfile(sock.fileno(), self._body, sent % len(BLOCK), size - sent)

    def close(self):
        self._listener.shutdown(socket.SHUT_RD)
        self._listener.close()
        os.close(self._body)


@pytest.fixture
def server(hosts):
    hosts.add(NAME)
    started = Server()
    yield started
    started.close()


def relayed(box, server, command):
    return box.argv(command, "--allow-host", server.target)


def download(box, server, mebibytes, wrap):
    """A variant that gives bytes a second, by curl's own clock."""
    command = wrap(["curl", "-fsS", "-m", "120", "-o", "/dev/null",
                    "-w", "%{size_download} %{time_total}", server.url(mebibytes << 20)])

    def variant():
        size, seconds = execute(box, command)[1].split()
        assert int(size) == mebibytes << 20
        return int(size) / float(seconds)

    return variant


def bench_download(box, server, table):
    check = relayed(box, server, f"curl -fsS -m 120 {server.url(16 * len(BLOCK))} | sha256sum")
    assert execute(box, check)[1].split()[0] == hashlib.sha256(16 * BLOCK).hexdigest()

    for mebibytes, rounds, peer, wrap, least in (
        (512, 11, "direct", lambda curl: curl, 0.45),
        (64, 3, "sandbox-runtime", lambda curl: sandbox_runtime(box, curl, [NAME]), 1),
    ):
        ours, theirs = in_turns(
            rounds, download(box, server, mebibytes, lambda curl: relayed(box, server, curl)),
            download(box, server, mebibytes, wrap))
        table.compare(f"download of {mebibytes} MiB through the relay", ours, peer, theirs,
                      unit="MB/s", least=least)


def requests(server, crowd):
    """One curl makes them all, each on a new connection, with `crowd` open at once."""
    together = f"--parallel --parallel-immediate --parallel-max {crowd}" if crowd > 1 else ""
    return clocked(f"test $(curl -f -m 120 --fail-early --no-progress-meter {together}"
                   f" '{server.url(100, crowd)}?[1-{REQUESTS}]' | wc -c) = {100 * REQUESTS}")


def bench_connections(box, server, table):
    direct, ours, few, many = (seconds / REQUESTS for seconds in in_turns(
        5, reported(box, requests(server, 1)),
        *(reported(box, relayed(box, server, requests(server, crowd))) for crowd in (1, 20, 200))))
    table.compare("a short request on a new connection", ours, "direct", direct, unit="µs")
    table.compare("a short request, of 200 at once", many, "of 20", few, unit="µs")
