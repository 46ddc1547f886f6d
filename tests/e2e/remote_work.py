"""What the tests of git's remotes share."""

import pytest

COMMIT = "git commit -q --allow-empty -m"
MAIN = "refs/heads/main"


def served(*transports):
    return pytest.mark.parametrize("origin", transports, indirect=True)


def rules(*lines):
    return "--rule", "\n".join(lines)
