"""What the binary says that it takes, for checking the manual pages and the completions."""

import re

from .box import Box


def subcommands(box: Box) -> set[str]:
    found = set(re.findall(r"^  ([a-z]+) ", box.cli("--help").ok().out, re.M))
    assert {"log", "prune"} <= found
    return found


def flags(box: Box, *subcommand: str) -> set[str]:
    return set(re.findall(r"^  (--[a-z-]+)", box.cli(*subcommand, "--help").ok().out, re.M))


def keywords(box: Box, lead: str) -> set[str]:
    """The words that can follow `lead` in a policy line, as the error for a wrong one has them."""
    error = box.cli("policy", "--rule", f"{lead} nonsense 1").err
    return set(re.findall(r"\(one of: (.*)\)", error)[0].split(", "))


def profiles(box: Box) -> set[str]:
    error = box.cli("policy", "--profile", "nonsense").err
    return set(re.findall(r"choose (.*), or write", error)[0].split(", "))
