"""The manual pages, against what the binary takes."""

import re
from pathlib import Path

import pytest

from harness import vocabulary

PAGES = Path(__file__).parents[2] / "docs/man"
COMMAND, POLICY = PAGES / "agentsup.1", PAGES / "agentsup-policy.5"


def entries(box, page):
    """Each outermost item of a list, as (its head, its whole text)."""
    shown = re.sub(".\b", "", box.host(["mandoc", "-Tascii", "-Owidth=900", page]).ok().out)
    return [(found[1], found[0]) for found in re.finditer(r"^ {5}(\S.*)(\n+ {6}.*)*", shown, re.M)]


def flags_in(text):
    return set(re.findall(r"--[a-z][a-z-]*", text))


def item_words(page):
    return {word for head in re.findall(r"^\.It (?:Xo\n(?:.*\n)*?\.Xc|.*)", page.read_text(), re.M)
            for word in head.split()}


@pytest.mark.parametrize("page", sorted(PAGES.glob("*.[1-9]")), ids=lambda page: page.name)
def test_mandoc_has_no_complaint(box, page):
    """Except that the pages to which it refers may not be installed."""
    lint = box.host(["mandoc", "-Tlint", page])
    assert lint.status <= 1
    assert [line for line in lint.out.splitlines()
            if not re.search("referenced manual not found|outdated mandoc.db", line)] == []


def test_the_options_are_those_of_the_binary(box):
    heads = {re.match(r"[a-z-]+", head)[0] for head, _ in entries(box, COMMAND)
             if head.startswith("--")}
    assert heads == vocabulary.flags(box)
    assert vocabulary.profiles(box) <= set(COMMAND.read_text().split())


def test_each_subcommand_has_an_entry_with_its_flags(box):
    listed, shared = entries(box, COMMAND), vocabulary.flags(box)
    for name in vocabulary.subcommands(box):
        own = "".join(text for head, text in listed if re.match(rf"{name} (\[|id )", head))
        assert own, f"no entry for {name}"
        taken = vocabulary.flags(box, name)
        assert flags_in(own) <= taken, name
        assert taken <= flags_in(own) | (shared if "[option ...]" in own else set()), name


@pytest.mark.parametrize("lead", ["", "deny", "limit", "deny write a", "deny write a if"])
def test_each_policy_keyword_has_an_entry(box, lead):
    assert vocabulary.keywords(box, lead) - item_words(POLICY) == set()


def test_the_words_in_each_directives_usage_have_an_entry(box):
    for directive in vocabulary.keywords(box, ""):
        usage = re.findall(r"too few words: write (.*)", box.cli("policy", "--rule", directive).err)
        words = set(re.findall(r"\b[a-z][a-z-]*\b", usage[0].partition(", such as")[0])) - {"or"}
        assert words - item_words(POLICY) == set(), directive


def test_the_example_is_a_policy_that_does_as_it_says(box):
    example = re.findall(r"^\.Bd -literal\n(.*?)^\.Ed", POLICY.read_text(), re.M | re.S)[0]
    check = "check", "--policy", box.write(box.home / "example", example.replace(r"\(ti", "~"))
    assert box.cli(*check, "delete", "docs/generated/a").ok().err == ""
    assert box.cli(*check, "exec", "git", "push").ok().out.startswith("allow")
    assert box.cli(*check, "exec", "git", "push", "-f").out.startswith("ask")
