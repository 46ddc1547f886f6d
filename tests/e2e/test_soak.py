"""tests/faults/test_long_soak.py makes a million calls, and so sees much smaller leaks."""

from harness.soak import soak


def test_mixed_calls_leave_memory_and_descriptors_flat(box, serve):
    soak(box, serve(port=80), warm_up=5000, calls=15_000, growth_kib=1024)
