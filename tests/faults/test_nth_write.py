"""Fail the Nth write to the database and to the undo store, for every N."""

import pytest

from faulty import WAYS, sweeps


@pytest.mark.parametrize("way", WAYS)
def test_the_database_in_a_run(box, injector, way):
    assert sweeps.database_in_a_run(box, injector, way) > 50


@pytest.mark.parametrize("way", ["full", "error-once", "kill"])
def test_the_database_in_a_migration(box, injector, way):
    assert sweeps.database_in_a_migration(box, injector, way) > 20


@pytest.mark.parametrize("way", WAYS)
def test_the_copies_in_a_run(box, injector, way):
    assert sweeps.copies_in_a_run(box, injector, way) > 25


@pytest.mark.parametrize("way", [*WAYS, "kill"])
def test_undo_itself(box, injector, way):
    assert sweeps.undo_itself(box, injector, way) > 50
