"""Waiting for a condition. The timeout only turns a hang into a failure."""

import time
from typing import Callable, TypeVar

TIMEOUT = 60.0

T = TypeVar("T")


def wait_until(
    condition: Callable[[], T], what: str | Callable[[], str] = "a condition",
    timeout: float = TIMEOUT,
) -> T:
    """Return the first true value of `condition`."""
    deadline = time.monotonic() + timeout
    pause = 0.005
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"timed out waiting for {what() if callable(what) else what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.1)
    return value
