"""What the end-to-end tests share. docs/internals/testing.md describes it."""

from .box import LAYOUTS, Background, Box, Result
from .servers import IPV6, LINK_LOCAL, PRIVATE, PUBLIC, Hosts, HttpServer
from .terminal import PREFIX, Terminal
from .tree import snapshot
from .waiting import TIMEOUT, wait_until

__all__ = [
    "IPV6", "LAYOUTS", "LINK_LOCAL", "PREFIX", "PRIVATE", "PUBLIC", "TIMEOUT", "Background", "Box",
    "Hosts", "HttpServer", "Result", "Terminal", "snapshot", "wait_until",
]
