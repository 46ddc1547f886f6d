"""The fixtures are those of the end-to-end tests."""

from e2e.conftest import box, code_host, hosts, serve, stage

__all__ = ["box", "code_host", "hosts", "serve", "stage"]
