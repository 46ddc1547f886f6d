"""Faults of the disk, brought about from outside the product."""

import pytest

from .disk import Disk, check_integrity, database, files_in
from .injector import WAYS, Injector

__all__ = ["WAYS", "Disk", "Injector", "check_integrity", "database", "files_in"]

pytest.register_assert_rewrite("faulty.sweeps", "faulty.crowds")
