"""Published ports, the host's unix sockets, and git over ssh."""

import hashlib
import os
import pwd
import re
import socket
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from harness import PUBLIC, TIMEOUT, wait_until
from harness.code_host import start_sshd

PYTHON = "/usr/bin/python3"

# Listens on each port that it is told, and answers a stream with its SHA-256.
SERVER = """
import hashlib, os, socket, socketserver, sys, threading
class Digest(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(hashlib.sha256(self.rfile.read()).hexdigest().encode())
class Server(socketserver.ThreadingTCPServer):
    address_family = socket.AF_INET6 if ":" in sys.argv[1] else socket.AF_INET
    daemon_threads, request_queue_size = True, 128
cpus = sorted(os.sched_getaffinity(0))
for turn, port in enumerate(sys.argv[2:]):
    os.sched_setaffinity(0, [cpus[turn % len(cpus)]])  # inode numbers rise only within a CPU
    server = Server((sys.argv[1], int(port)), Digest)
    threading.Thread(target=server.serve_forever, daemon=True).start()
print("ready", flush=True)
sys.stdin.read()
"""


def server(address, *ports):
    return [PYTHON, "-c", SERVER, address, *ports]


def free_ports(count):
    with ExitStack() as stack:
        socks = [stack.enter_context(socket.create_server(("", 0))) for _ in range(count)]
        return [sock.getsockname()[1] for sock in socks]


@pytest.fixture
def port():
    return free_ports(1)[0]


def dial(port, host="127.0.0.1"):
    return socket.create_connection((host, port), TIMEOUT)


def assert_served(sock, data=b"hello"):
    with sock, sock.makefile() as reply:
        sock.sendall(data)
        sock.shutdown(socket.SHUT_WR)
        assert reply.read() == hashlib.sha256(data).hexdigest()


@pytest.mark.parametrize("address", ["127.0.0.1", "::1", "0.0.0.0", "::", "127.0.0.2"])
def test_a_published_port_reaches_the_server_from_loopback_only(box, port, address):
    run = box.start(server(address, port), "--publish", port)
    run.wait_for("ready")
    assert_served(dial(port), os.urandom(8 << 20))
    assert_served(dial(port, "::1"))
    with pytest.raises(ConnectionRefusedError):
        dial(port, PUBLIC)
    run.wait().ok()
    assert box.asked() == []


def test_many_connections_leave_no_descriptor(box, port):
    run = box.start(server("127.0.0.1", port), "--rule", f"publish {port}", "--publish", port)
    run.wait_for("ready")

    def descriptors():
        return len(os.listdir(f"/proc/{run.pid}/fd"))

    before = descriptors()
    for number, sock in enumerate([dial(port) for _ in range(96)]):  # whole batches of sockets
        assert_served(sock, b"%d" % number)
    wait_until(lambda: descriptors() <= before, "the descriptors to close")


@pytest.mark.parametrize("address", ["127.0.0.1", "::1"])
def test_a_port_in_use_stops_the_run(box, port, address):
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    with socket.create_server((address, port), family=family):
        result = box.run("touch ran", "--publish", port)
    assert result.status == 125 and f"port {port} is in use on the host" in result.err
    assert not (box.project / "ran").exists()


@pytest.mark.parametrize("word", ["0", "65536", "80:80", "-1", "http", "9" * 30])
def test_a_bad_port_is_refused(box, word):
    result = box.run("true", "--publish", word)
    assert result.status == 125 and "from 1 to 65535" in result.err


def test_with_no_server_the_host_is_reset_and_the_agent_refused(box, port):
    script = f"""if True:
        import errno, socket, sys
        print(errno.errorcode[socket.socket().connect_ex(("localhost", {port}))])
        with socket.create_server(("", {port})):
            socket.create_connection(("localhost", {port}))
        print("ready", flush=True)
        sys.stdin.read()"""
    run = box.start([PYTHON, "-c", script], "--publish", port)
    run.wait_for("ready")
    with pytest.raises(ConnectionResetError), dial(port) as sock:
        sock.recv(1)
    assert run.wait().ok().out == "ECONNREFUSED\nready\n"
    assert box.asked() == []


def test_the_key_lists_publishes_and_withdraws(box):
    fixed, *ports = free_ports(5)
    screen = box.screen(server("127.0.0.1", *ports), "--publish", fixed)
    screen.wait_for("ready")
    screen.wait_for(f"ports: {fixed} ")
    screen.command("p")
    screen.wait_for("(nothing listens)")
    listed = re.findall(r"^ +(\d+)  ", screen.capture(), re.M)
    assert [int(port) for port in listed] == [*reversed(ports), fixed]

    newest = ports[-1]
    with socket.create_server(("127.0.0.1", newest)):
        screen.keys("Enter")
        screen.wait_for(f"port {newest} is in use on the host")
    screen.keys("Enter", "q")
    screen.wait_for(f"ports: {newest} {fixed} ")
    assert_served(dial(newest))

    screen.command("p")
    screen.keys("Enter", "q")
    screen.wait_for(f"ports: {fixed} ")
    with pytest.raises(ConnectionRefusedError):
        dial(newest)


@pytest.mark.parametrize("tree", ["workspace", "--ro", "--rw"])
def test_a_unix_socket_of_the_host_is_refused(box, tree):
    folder = box.project if tree == "workspace" else box.root / "tree"
    folder.mkdir(exist_ok=True)
    script = "import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1])"
    options = [] if tree == "workspace" else [tree, folder]
    with closing(socket.socket(socket.AF_UNIX)) as host:
        host.bind(str(folder / "service.sock"))
        host.listen()
        host.setblocking(False)
        result = box.run([PYTHON, "-c", script, folder / "service.sock"], *options)
        assert "PermissionError" in result.err
        with pytest.raises(BlockingIOError):
            host.accept()


@pytest.fixture
def sshd(box, hosts, port):
    """Serves the project over ssh. Gives its URL, and the options of the documented recipe."""
    keys = box.home / ".ssh"
    keys.mkdir()
    for name in ("host", "deploy"):
        box.host(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", keys / name]).ok()
    box.write(keys / "known_hosts", f"[git.test]:{port} {(keys / 'host.pub').read_text()}")
    start_sshd(box, keys, f"""ListenAddress {PUBLIC}:{port}\nHostKey {keys}/host
        AuthorizedKeysFile {keys}/deploy.pub\nSetEnv HOME={box.home}""")
    hosts.add("git.test")

    page = (Path(__file__).parents[2] / "docs/guide/services.md").read_text()
    recipe = re.findall(r"^    ((?:secret|env) .*)", page, re.M)
    policy = box.write(box.root / "ssh.policy", "\n".join(recipe).replace("project_", ""))
    user = pwd.getpwuid(os.getuid()).pw_name
    return f"ssh://{user}@git.test:{port}{box.project}", ["--policy", policy]


@pytest.mark.parametrize("listed", [True, False])
def test_git_clones_over_ssh_with_a_secret_key(box, sshd, port, listed):
    url, options = sshd
    if listed:
        options += ["--allow-host", f"git.test:{port}"]
    run = box.start(["git", "clone", url, "copy"], *options)
    if not listed:
        box.approve()
    run.wait().ok()
    assert (box.project / "copy/notes.txt").read_text() == "my notes\n"
    assert [row["target"] for row in box.asked()] == ([] if listed else [f"git.test:{port}"])
