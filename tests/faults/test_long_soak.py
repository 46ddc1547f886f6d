"""A day's worth of calls."""

from harness.soak import soak


def test_a_million_calls_leave_memory_and_descriptors_flat(box, serve):
    """SQLite's page cache fills as the log grows, up to 2,000 KiB. Half a MiB is left for all else,
    which is less than a byte a call."""
    soak(box, serve(port=80), warm_up=150_000, calls=850_000, growth_kib=2000 + 512)
