"""The fixtures are those of the end-to-end tests."""

from e2e.conftest import box, hosts, serve, stage

__all__ = ["box", "hosts", "serve", "stage"]
