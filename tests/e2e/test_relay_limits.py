"""The relay when agentsup has too few descriptors."""

import itertools
import os
import resource
import socket
import socketserver
from contextlib import contextmanager

from harness import TIMEOUT, process, wait_until

PYTHON = "/usr/bin/python3"

# Runs each line of its input, and prints the line's number and its value or errno.
CLIENT = """
import errno, socket, sys
def dial(host=socket.gethostbyname(sys.argv[1])):
    sock = socket.socket()
    sock.connect((host, int(sys.argv[2])))
    return sock
def echo(sock, size=5):
    data = bytes(range(256)) * (size // 256) + b"x" * (size % 256)
    sock.sendall(data)
    return sock.recv(size, socket.MSG_WAITALL) == data
for number, line in enumerate(sys.stdin):
    try:
        value = eval(line)
    except OSError as error:
        value = errno.errorcode[error.errno]
    print(f"{number}: {value}.", flush=True)
"""


class Echo(socketserver.BaseRequestHandler):
    def handle(self):
        try:
            while data := self.request.recv(1 << 20):
                self.request.sendall(data)
        except ConnectionError:
            pass


class Client:
    def __init__(self, box, server, *options, **popen):
        self.run = box.start([PYTHON, "-c", CLIENT, server.name, server.port], "--allow-host",
                             server.target, *options, **popen)
        self._numbers = itertools.count()

    def __call__(self, line):
        label = f"{next(self._numbers)}: "
        self.run.send(line + "\n")
        wait_until(lambda: self.run.out.endswith(".\n") and label in self.run.out, line)
        return self.run.out.splitlines()[-1][len(label):-1]


def descriptors(pid):
    return {int(name) for name in os.listdir(f"/proc/{pid}/fd")}


@contextmanager
def no_room(pid):
    """Lower the limit of `pid` until it can open nothing more."""
    before = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    taken = descriptors(pid)
    limit = next(number for number in itertools.count() if number not in taken)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (limit, before[1]))
    yield
    resource.prlimit(pid, resource.RLIMIT_NOFILE, before)


def test_open_connections_go_on_without_descriptors(box, serve):
    client = Client(box, serve(handler=Echo))
    assert client("echo(kept := dial())") == "True"
    with no_room(client.run.pid):
        assert client("dial()") == "ENFILE"
        assert client("echo(kept, 1 << 20)") == "True"
    assert client("echo(dial())") == "True"
    assert "out of file descriptors" in client.run.wait().ok().err


def test_those_who_wait_are_served_once_there_is_room(box, serve):
    with socket.create_server(("", 0)) as probe:
        port = probe.getsockname()[1]
    client = Client(box, serve(handler=Echo), "--publish", port)
    client(f"(own := socket.create_server(('', {port})))")
    client("(resolver := socket.socket(), stranger := socket.socket())")
    with no_room(client.run.pid):
        visitor = socket.create_connection(("127.0.0.1", port), TIMEOUT)
        # A fast open is no connect, so these two need no descriptor in the gate.
        client("resolver.sendto(b'\\xff\\xff', socket.MSG_FASTOPEN, ('127.0.0.53', 53))")
        client("stranger.sendto(b'x', socket.MSG_FASTOPEN, ('127.0.0.1', 4))")
        wait_until(lambda: process.is_idle(client.run.pid), "agentsup to rest")
    with visitor:
        client("own.accept()[0].sendall(b'hello')")
        assert visitor.recv(5) == b"hello"
    assert client("resolver.recv(1)") == "b''"
    assert client("echo(dial())") == "True"
    assert client("stranger.recv(1)") == "ECONNRESET"
    client.run.wait().ok()


def test_past_the_limit_on_connections_the_rest_still_works(box, serve):
    def few_descriptors():
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))

    client = Client(box, serve(handler=Echo), preexec_fn=few_descriptors)
    client("(socks := [])")
    assert client("[socks.append(dial()) for _ in range(100)]") == "ENOBUFS"
    assert client("all(echo(sock, 1 << 18) for sock in socks) and len(socks)") == "42"
    assert client("open('new.txt', 'w').write('fine')") == "4"
    client("socks.clear()")
    wait_until(lambda: client("echo(dial())") == "True", "room for a connection")
    assert "42 connections are open, which is the limit" in client.run.wait().ok().err
