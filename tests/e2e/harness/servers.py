"""Servers and host names inside the suite's own network namespace."""

import socket
import socketserver
import threading
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any

# tests/run puts these on lo. The whole /24 of each IPv4 address works.
PUBLIC = "203.0.113.10"
PRIVATE = "10.77.0.10"
LINK_LOCAL = "169.254.77.10"
IPV6 = "2001:db8::1"


class Hosts:
    """The suite's private /etc/hosts."""

    def __init__(self, stage: Path) -> None:
        self._file = stage / "etc/hosts"
        self._original = self._file.read_text()

    def add(self, name: str, address: str = PUBLIC) -> None:
        with self._file.open("a") as hosts:
            hosts.write(f"{address} {name}\n")

    def reset(self) -> None:
        self._file.write_text(self._original)


class Hello(BaseHTTPRequestHandler):
    """Answers every request with the server's `body`."""

    server: "HttpServer"
    protocol_version = "HTTP/1.1"

    def do_GET(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.command, self.path, body))
        self.send_response(200)
        self.send_header("Content-Length", str(len(self.server.body)))
        self.end_headers()
        self.wfile.write(self.server.body)

    do_POST = do_PUT = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        pass


class HttpServer(socketserver.ThreadingTCPServer):
    """Counts `connections` and keeps `requests` as (method, path, body)."""

    daemon_threads = True
    allow_reuse_address = True
    request_queue_size = 256

    def __init__(
        self, name: str, address: str = PUBLIC, port: int = 0, body: bytes = b"hello\n",
        handler: type[socketserver.BaseRequestHandler] = Hello,
    ) -> None:
        self.address_family = socket.AF_INET6 if ":" in address else socket.AF_INET
        super().__init__((address, port), handler)
        self.name, self.address, self.port, self.body = name, address, self.server_address[1], body
        self.target = f"{name}:{self.port}"
        self.url = f"http://{self.target}/"
        self.connections = 0
        self.requests: list[tuple[str, str, bytes]] = []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def verify_request(self, request: Any, client_address: Any) -> bool:
        self.connections += 1
        return True

    def close(self) -> None:
        self.shutdown()
        self.server_close()
