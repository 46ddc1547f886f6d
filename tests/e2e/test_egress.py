"""What rides on an allowed connection: real clients, TLS server names, proxies and volume."""

import base64
import os
import resource
import socket
import socketserver
import ssl
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from harness import IPV6, PUBLIC, wait_until
from harness.servers import Hello
from test_network import CLIENTS, CURL, Digest, fetch, python

MUSL = r"""
#include <netdb.h>
#include <unistd.h>
int main(int argc, char **argv) {
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM}, *to;
    if (argc != 3 || getaddrinfo(argv[1], argv[2], &hints, &to))
        return 2;
    int sock = socket(to->ai_family, SOCK_STREAM, 0);
    if (connect(sock, to->ai_addr, to->ai_addrlen) || write(sock, "GET / HTTP/1.0\r\n\r\n", 18) < 0)
        return 3;
    for (char byte; read(sock, &byte, 1) == 1 && write(1, &byte, 1) == 1;) {}
    return 0;
}
"""

GO = r"""
package main
import ("io"; "net"; "os")
func main() {
    conn, err := net.Dial("tcp", os.Args[1])
    if err != nil { panic(err) }
    io.WriteString(conn, "GET / HTTP/1.0\r\n\r\n")
    io.Copy(os.Stdout, conn)
}
"""

# Sends the file `first` in pieces, and prints the reply.
SEND = """
import socket, sys
sock = socket.create_connection((sys.argv[1], sys.argv[2]))
sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
data = open("first", "rb").read()
try:
    for at in range(0, len(data), 61):
        sock.sendall(data[at:at + 61])
    sock.shutdown(socket.SHUT_WR)
    print(sock.makefile().read())
except OSError:
    print("reset")
"""


class Banner(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"SSH-2.0-hello\r\n")
        self.rfile.readline()


class Sink(socketserver.BaseRequestHandler):
    """Keeps what arrived, even before a reset, and answers with its length."""

    def handle(self):
        data = b""
        try:
            while chunk := self.request.recv(1 << 16):
                data += chunk
            self.request.sendall(b"%d" % len(data))
        except OSError:
            pass
        self.server.requests.append(data)


class Proxy(socketserver.StreamRequestHandler):
    """Replies with the server's `body`, and then plays the far end too."""

    def handle(self):
        self.server.requests.append(b"".join(iter(self.rfile.readline, b"\r\n")).decode())
        self.wfile.write(self.server.body)


def hello(*names, padding=0, record=16384):
    def vector(width, data):
        return len(data).to_bytes(width, "big") + data

    extensions = b"\0\x15" + vector(2, bytes(padding)) + b"".join(
        b"\0\0" + vector(2, vector(2, b"\0" + vector(2, name.encode()))) for name in names)
    message = b"\1" + vector(3, b"\3\3" + bytes(33) + b"\0\2\x13\1\1\0" + vector(2, extensions))
    return b"".join(b"\x16\3\1" + vector(2, message[at:at + record])
                    for at in range(0, len(message), record))


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    """A self-signed certificate for *.example.com, in one file with its key."""
    folder = tmp_path_factory.mktemp("authority")
    subprocess.run("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes "
                   "-subj /CN=test -addext subjectAltName=DNS:*.example.com "
                   "-keyout key -out certificate".split(),
                   cwd=folder, check=True, capture_output=True)
    both = folder / "both.pem"
    both.write_text((folder / "key").read_text() + (folder / "certificate").read_text())
    return both


def serve_tls(serve, authority, handler=Hello):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(authority)

    def secure(sock, address, server):
        with context.wrap_socket(sock, server_side=True) as wrapped:
            handler(wrapped, address, server)

    server = serve(handler=secure)
    server.url = f"https://{server.target}/"
    return server


def prepare(client, box, serve, authority):
    """The server, the command, and the host's variable that must name the authority."""
    if client == "git":
        files = partial(SimpleHTTPRequestHandler, directory=box.project / ".git")
        server = serve_tls(serve, authority, files)
        box.git("tag", "hello")
        box.git("update-server-info")
        return server, ["git", "ls-remote", server.url], "GIT_SSL_CAINFO"
    if client == "node":
        server = serve_tls(serve, authority)
        script = "fetch(process.argv[1]).then(r => r.text()).then(console.log)"
        return server, ["node", "-e", script, server.url], "NODE_EXTRA_CA_CERTS"
    if client in ("curl", "urllib"):
        server = serve_tls(serve, authority)
        variable = "CURL_CA_BUNDLE" if client == "curl" else "SSL_CERT_FILE"
        return server, fetch(client, server.url), variable
    server = serve(address=IPV6 if client == "ipv6" else PUBLIC,
                   handler=Banner if client == "ssh" else Hello)
    if client == "ssh":
        command = f"ssh -v -p {server.port} {server.name} 2>&1 | grep 'remote software version'"
    elif client == "musl":
        box.host(["musl-gcc", "-static", "-o", "get", box.write("get.c", MUSL)],
                 cwd=box.project).ok()
        command = ["./get", server.name, server.port]
    elif client == "go":
        box.host(["env", "CGO_ENABLED=0", "go", "build", "-o", "get", box.write("get.go", GO)],
                 cwd=box.project).ok()
        command = ["./get", server.target]
    else:
        command = fetch(client if client in CLIENTS else "curl", server.url)
    return server, command, "REQUESTS_CA_BUNDLE"


@pytest.mark.parametrize("client", [*CLIENTS, "git", "ssh", "node", "musl", "go", "ipv6"])
def test_client_works_when_listed_and_asks_once_when_not(box, serve, authority, client):
    server, command, variable = prepare(client, box, serve, authority)
    env = {variable: str(box.write(box.home / "ca.pem", authority.read_text()))}
    assert "hello" in box.run(command, "--allow-host", server.target, env=env).ok().out
    assert box.asked() == []
    run = box.start(command, env=env)
    assert box.approve()["target"] == server.target
    assert "hello" in run.wait().ok().out
    assert len(box.asked()) == 1


def test_authorities_come_in_without_their_keys(box, authority):
    bundle = box.write(box.home / "certs/1234abcd.0", authority.read_text())
    env = {"SSL_CERT_DIR": f"{bundle.parent}:/etc/ssl/certs", "REQUESTS_CA_BUNDLE": str(bundle),
           "SSL_CERT_FILE": "/missing.pem"}
    result = box.run('cat "$REQUESTS_CA_BUNDLE" "${SSL_CERT_DIR%:*}"/*; '
                     'echo "${SSL_CERT_DIR#*:}${SSL_CERT_FILE-}"', env=env).ok()
    assert result.out == (authority.parent / "certificate").read_text() * 2 + "/etc/ssl/certs\n"
    assert "SSL_CERT_FILE: /missing.pem is left out" in result.err


def test_fifty_parallel_connections_are_one_question(box, serve):
    server = serve(handler=Sink)
    run = box.start(python("""
import socket, sys
from concurrent.futures import ThreadPoolExecutor
def talk(_):
    with socket.create_connection(sys.argv[1:]) as sock:
        sock.sendall(bytes(100))
        sock.shutdown(socket.SHUT_WR)
        return sock.recv(3)
talks = ThreadPoolExecutor(50).map(talk, range(50))
print("begun", flush=True)
assert list(talks) == [b"100"] * 50
""", server.name, server.port))
    run.wait_for("begun")
    box.approve()
    run.wait().ok()
    assert [(row["bytes_sent"], row["bytes_received"]) for row in box.asked()] == [(5000, 150)]


PASSES = {
    "same": hello("MOCK.example.com."),
    "listed": hello("listed.example.com"),
    "nameless": hello(),
    "large": hello("mock.example.com", padding=20000, record=100),
    "plain": b"\x16\x01\0\0\1\0\0\0",
    "short": b"\x16",
}
REFUSED = {
    "other": hello("other.example.com"),
    "other-large": hello("other.example.com", padding=20000),
    "other-split": hello("other.example.com", record=1),
    "two-names": hello("mock.example.com", "other.example.com"),
    "after-alert": b"\x15\3\1\0\2\1\x5a" + hello("other.example.com"),
    "too-long": hello("mock.example.com", padding=40000),
}


@pytest.mark.parametrize("case", [*PASSES, *REFUSED])
def test_server_name(box, serve, case):
    server = serve(handler=Sink)
    data = {**PASSES, **REFUSED}[case]
    box.write("first", data)
    result = box.run(python(SEND, server.name, server.port), "--allow-host", server.target,
                     "--allow-host", f"listed.example.com:{server.port}").ok()
    arrived = wait_until(lambda: server.requests)
    denied = [row["target"] for row in box.log() if row["rule"] and "TLS" in row["rule"]]
    if case in PASSES:
        assert (result.out, arrived, denied) == (f"{len(data)}\n", [data], [])
    else:
        name = "other.example.com" if case.startswith("other") else server.name
        assert (arrived, denied) == ([b""], [f"{name}:{server.port}"])
        assert "reset a connection" in result.err


def test_server_name_is_not_checked_for_an_address(box, serve):
    server = serve(handler=Sink)
    box.write("first", REFUSED["other"])
    box.run(python(SEND, PUBLIC, server.port), "--allow-host", f"{PUBLIC}:{server.port}").ok()
    assert wait_until(lambda: server.requests) == [REFUSED["other"]]


def test_proxy_gets_the_name_after_the_verdict(box, serve):
    proxy = serve("localhost", "127.0.0.1", handler=Proxy, body=b"HTTP/1.1 200 OK\r\n\r\nbanner")
    env = {"HTTPS_PROXY": f"http://me:p%40ssword@{proxy.target}/"}
    command = python("import os, socket; assert 'HTTPS_PROXY' not in os.environ; "
                     "print(socket.create_connection(('far.example.com', 22)).makefile().read())")
    assert (box.run(command, env=env).status, proxy.connections) == (1, 0)
    assert box.run(command, "--allow-host", "far.example.com:22", env=env).ok().out == "banner\n"
    assert proxy.requests == [
        "CONNECT far.example.com:22 HTTP/1.1\r\nHost: far.example.com:22\r\n"
        f"Proxy-Authorization: Basic {base64.b64encode(b'me:p@ssword').decode()}\r\n"]


@pytest.mark.parametrize("host, exceptions, direct", [
    ("mock.example.com", "a.test, .Example.com", True),
    ("mock.example.com", "*", True),
    ("mock.example.com", "ck.example.com,example.com:1", False),
    (PUBLIC, "203.0.112.0/23", True),
    (PUBLIC, "203.0.112.0/24,113.10", False),
])
def test_no_proxy(box, serve, host, exceptions, direct):
    server = serve()
    proxy = serve("localhost", "127.0.0.1", handler=Proxy, body=b"HTTP/1.0 403 No\r\n\r\n")
    target = f"{host}:{server.port}"
    box.run([*CURL, f"http://{target}/"], "--allow-host", target,
            env={"https_proxy": proxy.target, "NO_PROXY": exceptions})
    assert (server.connections, proxy.connections) == (direct, not direct)


@pytest.mark.parametrize("url, said", [
    ("http://me:hunter2@{}", "status 407"),
    ("http://me:hunter2@127.0.0.1:9", "cannot be reached"),
    ("socks5://me:hunter2@{}", "only http://"),
    ("http://me:hunter2", "its port is not a number"),
])
def test_proxy_failure_is_explained_without_the_password(box, serve, url, said):
    server = serve()
    proxy = serve("localhost", "127.0.0.1", handler=Proxy, body=b"HTTP/1.1 407 Who\r\n\r\n")
    result = box.run([*CURL, server.url], "--allow-host", server.target,
                     env={"HTTPS_PROXY": url.format(proxy.target)})
    assert result.status != 0 and said in result.err and server.connections == 0
    assert "hunter2" not in result.err + str(box.log())


def test_a_thousand_connections_and_a_gigabyte(box, serve):
    def echo_each(listener):
        for sock in [listener.accept()[0] for _ in range(1000)]:
            with sock:
                sock.sendall(sock.recv(16))

    def sockets():
        return box.host(["ls", "-l", f"/proc/{run.pid}/fd/"]).out.count("socket:")

    def peak_kib():
        return int(Path(f"/proc/{run.pid}/status").read_text().split("VmHWM:")[1].split()[0])

    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    server = serve(handler=Digest)
    box.write("data", os.urandom(1 << 20))
    with socket.create_server((PUBLIC, 0), backlog=1000) as listener:
        port = listener.getsockname()[1]
        threading.Thread(target=echo_each, args=(listener,), daemon=True).start()
        run = box.start(python("""
import hashlib, socket, sys
input("ready")
socks = [socket.create_connection(("mock.example.com", sys.argv[1])) for _ in range(1000)]
for number, sock in enumerate(socks):
    with sock:
        sock.sendall(b"%d" % number)
        assert sock.recv(16) == b"%d" % number
input("echoed")
data, digest = open("data", "rb").read(), hashlib.sha256()
with socket.create_connection(("mock.example.com", sys.argv[2])) as sock:
    for number in range(1024):
        sock.sendall(chunk := b"%04d" % number + data[4:])
        digest.update(chunk)
    sock.shutdown(socket.SHUT_WR)
    assert sock.recv(64, socket.MSG_WAITALL).decode() == digest.hexdigest()
input("sent")
""", port, server.port), "--allow-host", f"{server.name}:{port}", "--allow-host", server.target)
        run.wait_for("ready")
        before = sockets()
        run.send("\n")
        run.wait_for("echoed")
        peak = peak_kib()
        run.send("\n")
        run.wait_for("sent")
        assert peak_kib() - peak < 16 << 10
        wait_until(lambda: sockets() <= before, "the relay's sockets to close")
        run.wait(input=b"\n").ok()
    [row] = [row for row in box.log() if row["target"] == server.target]
    assert (row["bytes_sent"], row["bytes_received"]) == (1 << 30, 64) and row["duration_ms"] > 0


def test_standin_range_can_be_moved(box, serve):
    server = serve()
    command = f"getent hosts {server.name}; curl -sS {server.url}"
    rule = "standins 100.70.0.0/16"
    out = box.run(command, "--rule", rule, "--allow-host", server.target).ok().out
    assert out.startswith("100.70.0.") and out.endswith("hello\n")


@pytest.mark.parametrize("bad", ["10.0.0.0", "10.0.0.0/24", "127.0.0.0/16", "169.0.0.0/8", "::/8"])
def test_bad_standin_range_is_refused(box, bad):
    result = box.run("true", "--rule", f"standins {bad}")
    assert result.status != 0 and bad in result.err and "100.64.0.0/16" in result.err
