"""10,000 questions."""

import pytest

from harness import flood


@pytest.mark.parametrize("how", ["threads", "processes"])
def test_10000_questions_on_a_screen(box, how):
    flood.on_a_screen(box, how, workers=1200, calls=10000)


@pytest.mark.parametrize("how, denials", [("threads", flood.OPEN_MOST - 1), ("processes", 10)])
def test_10000_questions_with_no_screen(box, how, denials):
    flood.with_no_screen(box, how, workers=1200, calls=10000, denials=denials)


def test_10000_questions_with_nobody_to_ask(box):
    flood.with_nobody_to_ask(box, calls=10000)


def test_200_questions_with_huge_command_lines(box):
    flood.with_huge_arguments(box, calls=200)
