"""Turn a test's server into one that speaks TLS."""

import ssl
from pathlib import Path

from .box import Box
from .servers import HttpServer


def secure(box: Box, server: HttpServer) -> tuple[str, Path]:
    """Returns its new URL, and the self-signed certificate that a client has to trust."""
    key, certificate = (box.root / f"{server.name}.{kind}" for kind in ("key", "crt"))
    box.host(["/usr/bin/openssl", "req", "-x509", "-newkey", "ec",
              "-pkeyopt", "ec_paramgen_curve:P-256",
              "-nodes", "-subj", "/CN=test", "-addext", f"subjectAltName=DNS:{server.name}",
              "-keyout", key, "-out", certificate]).ok()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    server.get_request = lambda: (  # type: ignore[method-assign]
        context.wrap_socket(server.socket.accept()[0], server_side=True), (server.address, 0))
    return f"https://{server.target}", certificate
