"""A day's worth of calls."""

from harness.soak import soak


def test_a_million_calls_leave_memory_and_descriptors_flat(box, serve):
    soak(box, serve(port=80), warm_up=150_000, calls=850_000, growth_kib=1024)
