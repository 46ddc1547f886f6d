"""The fixtures are those of the end-to-end tests."""

from e2e.conftest import box, disk, hosts, injector, serve, stage

__all__ = ["box", "disk", "hosts", "injector", "serve", "stage"]
