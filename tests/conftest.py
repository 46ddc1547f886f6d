"""What holds for every suite that tests/run starts."""

import os


def pytest_collection_modifyitems(items):
    """With `tests/run --split`, root and the ordinary user each take every second test."""
    if half := os.environ.get("TEST_HALF"):
        items[:] = items[int(half)::2]
