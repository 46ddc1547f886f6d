"""A flood of questions meets a stated limit, and the person stays in charge.

tests/faults/test_long_flood.py does the same with 10,000."""

from harness import flood


def test_a_flood_from_threads_on_a_screen(box):
    flood.on_a_screen(box, "threads", workers=1050, calls=1200)


def test_a_flood_from_processes_with_no_screen(box):
    flood.with_no_screen(box, "processes", workers=1050, calls=1200, denials=3)


def test_a_flood_with_nobody_to_ask(box):
    flood.with_nobody_to_ask(box, calls=600)


def test_questions_with_huge_command_lines_are_limited_by_size(box):
    flood.with_huge_arguments(box, calls=30)
