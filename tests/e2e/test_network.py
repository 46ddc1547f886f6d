"""Connections out of the sandbox, to servers that the tests start."""

import hashlib
import os
import socket
import socketserver
import threading
from contextlib import closing

import pytest

from harness import IPV6, LINK_LOCAL, PUBLIC, wait_until

CURL = ["curl", "-sS"]
PYTHON = "/usr/bin/python3"

CLIENTS = {
    "curl": "",
    "urllib": """
import sys, urllib.request
print(urllib.request.urlopen(sys.argv[1]).read().decode(), end="")
""",
    "asyncio": """
import asyncio, sys, urllib.parse
async def main(url):
    reader, writer = await asyncio.open_connection(url.hostname, url.port)
    writer.write(b"GET / HTTP/1.0\\r\\n\\r\\n")
    print((await reader.read()).decode().split("\\r\\n\\r\\n")[1], end="")
asyncio.run(main(urllib.parse.urlparse(sys.argv[1])))
""",
    "dual-stack": """
import socket, sys, urllib.parse
url = urllib.parse.urlparse(sys.argv[1])
address = ("::ffff:" + socket.gethostbyname(url.hostname), url.port)
sock = socket.socket(socket.AF_INET6)
sock.connect(address)
assert sock.getpeername()[0] == address[0], sock.getpeername()
sock.sendall(b"GET / HTTP/1.0\\r\\n\\r\\n")
print(sock.makefile().read().split("\\n\\n")[1], end="")
""",
}

CONNECT = """
import errno, socket, sys
code = socket.socket().connect_ex((sys.argv[1], int(sys.argv[2])))
print(errno.errorcode.get(code, "connected"))
"""


def python(script, *args):
    return [PYTHON, "-c", script, *args]


def fetch(client, url):
    return python(CLIENTS[client], url) if CLIENTS[client] else [*CURL, url]


def connect(box, host, port, *options):
    return box.run(python(CONNECT, host, port), *options).ok().out.strip()


class Digest(socketserver.StreamRequestHandler):
    """Reads to the end of the stream, then answers with its SHA-256."""

    def handle(self):
        digest = hashlib.sha256()
        while chunk := self.rfile.read(1 << 16):
            digest.update(chunk)
        self.server.requests.append(digest.hexdigest())
        self.wfile.write(digest.hexdigest().encode())


@pytest.fixture
def upstream_dns():
    """The host's resolver. It takes queries and never answers."""
    with closing(socket.socket(type=socket.SOCK_DGRAM)) as sock:
        sock.bind(("127.0.0.1", 53))
        sock.settimeout(60)
        yield sock


@pytest.mark.parametrize("client", CLIENTS)
def test_listed_host_works_by_name(box, serve, client):
    server = serve()
    assert box.run(fetch(client, server.url), "--allow-host", server.target).ok().out == "hello\n"
    assert box.asked() == []


@pytest.mark.parametrize("client", ["curl", "urllib"])
def test_unlisted_host_asks_once_before_any_effect(box, serve, client):
    server = serve()
    run = box.start(fetch(client, server.url))
    question = box.question()
    assert (question["kind"], question["target"]) == ("connect", server.target)
    assert server.connections == 0
    box.approve(question)
    assert run.wait().ok().out == "hello\n"
    assert len(box.asked()) == 1


def test_denied_connect_reaches_nothing(box, serve):
    server = serve()
    assert connect(box, "MOCK.Example.com.", server.port) == "EPERM"
    assert server.connections == 0
    assert [row["target"] for row in box.asked()] == [server.target]


def test_allowed_name_does_not_allow_its_address(box, serve):
    server = serve()
    assert connect(box, PUBLIC, server.port, "--allow-host", server.target) == "EPERM"
    literal = f"{PUBLIC}:{server.port}"
    assert box.run([*CURL, f"http://{literal}/"], "--allow-host", literal).ok().out == "hello\n"


def test_ipv6_upstream_by_name_and_by_address(box, serve):
    server = serve(address=IPV6)
    for target in (server.target, f"[{IPV6}]:{server.port}"):
        assert box.run([*CURL, f"http://{target}/"], "--allow-host", target).ok().out == "hello\n"


def test_blocking_connect_gets_the_true_error(box, hosts):
    hosts.add("closed.example.com")
    rule = ("--allow-host", "*.example.com")
    assert connect(box, "closed.example.com", 80, *rule) == "ECONNREFUSED"
    assert connect(box, "missing.example.com", 80, *rule) == "EHOSTUNREACH"


@pytest.mark.parametrize("address", ["127.0.0.1", LINK_LOCAL])
def test_local_name_needs_an_exact_rule(box, serve, address):
    server = serve(address=address)
    wildcard = f"*.example.com:{server.port}"
    assert connect(box, server.name, server.port, "--allow-host", wildcard) == "EPERM"
    assert server.connections == 0
    assert box.run([*CURL, server.url], "--allow-host", server.target).ok().out == "hello\n"


def test_service_on_the_hosts_localhost_asks(box, serve):
    server = serve("localhost", "127.0.0.1")
    run = box.start([*CURL, server.url])
    question = box.question()
    assert (question["target"], server.connections) == (server.target, 0)
    box.approve(question)
    assert run.wait().ok().out == "hello\n"


@pytest.mark.parametrize("verdict", ["allow", "deny"])
@pytest.mark.parametrize("address", ["127.0.0.1", "[::1]", "127.0.0.0/8"])
def test_a_rule_can_name_localhost_by_its_address(box, serve, address, verdict):
    server = serve("localhost", "127.0.0.1")
    port = server.target.rpartition(":")[2]
    box.run(["curl", "-s", server.url], "--rule", f"{verdict} connect {address}:{port}")
    assert [(row["verdict"], row["by"]) for row in box.log("--kind", "connect")] == [
        (verdict, "rule")]


def test_localhost_inside_wins_and_a_closed_port_never_asks(box, serve):
    server = serve("localhost", "127.0.0.1")
    box.run(python("""
import socket, sys
own = socket.create_server(("127.0.0.1", int(sys.argv[1])))
socket.create_connection(("localhost", int(sys.argv[1]))).sendall(b"mine")
assert own.accept()[0].recv(4) == b"mine"
assert socket.socket().connect_ex(("127.0.0.1", 9)) == 111
""", server.port)).ok()
    assert (server.connections, box.asked()) == (0, [])


def test_lookups_and_denied_names_stay_inside(box, upstream_dns):
    assert connect(box, "denied.example.com", 443) == "EPERM"
    for options in ("", "use-vc"):
        found = box.run(["getent", "ahosts", "secret.example.com"],
                        "--env", f"RES_OPTIONS={options}")
        assert found.ok().out.startswith("198.18.")
    upstream_dns.setblocking(False)
    with pytest.raises(BlockingIOError):
        upstream_dns.recv(512)


def test_slow_dns_stalls_nothing_else(box, serve, upstream_dns):
    server = serve()
    script = """
import socket, sys, urllib.request
slow = [socket.socket() for _ in range(80)]
for sock in slow:
    sock.setblocking(False)
    assert sock.connect_ex(("slow.example.com", 443)) == 115
print(urllib.request.urlopen(sys.argv[1]).read().decode(), end="")
"""
    run = box.start(python(script, server.url), "--allow-host", "slow.example.com",
                    "--allow-host", server.target, env={"RES_OPTIONS": "timeout:30 attempts:5"})
    assert run.wait().ok().out == "hello\n"
    assert b"slow" in upstream_dns.recv(512)


def test_udp_and_fast_open_do_not_leave(box, serve):
    server = serve()
    box.run(python("""
import socket, sys
address = (socket.gethostbyname(sys.argv[1]), int(sys.argv[2]))
udp = socket.socket(type=socket.SOCK_DGRAM)
udp.connect(address)
udp.send(b"x")
fast_open = lambda: socket.socket().sendto(b"x", socket.MSG_FASTOPEN, address)
for attempt in (lambda: udp.recv(1), fast_open):
    try:
        attempt()
    except OSError:
        continue
    sys.exit("it went through")
""", server.name, server.port)).ok()
    assert (server.connections, box.asked()) == (0, [])


@pytest.mark.parametrize("ending", ["half-close", "exit"])
def test_large_upload_arrives_whole(box, serve, ending):
    server = serve(handler=Digest)
    data = os.urandom(1 << 20)
    box.write("data", data)
    result = box.run(python("""
import socket, sys
sock = socket.create_connection((sys.argv[1], sys.argv[2]))
sock.sendall(open("data", "rb").read() * 32)
if sys.argv[3] == "half-close":
    sock.shutdown(socket.SHUT_WR)
    print(sock.makefile().read())
""", server.name, server.port, ending), "--allow-host", server.target).ok()
    digest = hashlib.sha256(data * 32).hexdigest()
    assert wait_until(lambda: server.requests) == [digest]
    assert result.out == (digest + "\n" if ending == "half-close" else "")


def test_many_connections_leave_no_descriptor(box, hosts):
    def echo_each(listener):
        for sock in [listener.accept()[0] for _ in range(500)]:
            with sock:
                sock.sendall(sock.recv(16))

    def sockets():
        listing = box.host(["ls", "-l", f"/proc/{run.pid}/fd/"])
        return listing.out.count("socket:")

    hosts.add("mock.example.com")
    with socket.create_server((PUBLIC, 0), backlog=500) as listener:
        port = listener.getsockname()[1]
        threading.Thread(target=echo_each, args=(listener,), daemon=True).start()
        run = box.start(python("""
import socket, sys
print("ready", flush=True)
input()
socks = [socket.create_connection(("mock.example.com", sys.argv[1])) for _ in range(500)]
for number, sock in enumerate(socks):
    with sock:
        sock.sendall(b"%d" % number)
        assert sock.recv(16) == b"%d" % number
print("done", flush=True)
input()
""", port), "--allow-host", f"mock.example.com:{port}")
        run.wait_for("ready")
        before = sockets()
        run.send("\n")
        run.wait_for("done")
        wait_until(lambda: sockets() <= before, "the relay's sockets to close")
        run.wait(input=b"\n").ok()
