"""Every relative link in the Markdown pages leads somewhere.

A manual page has no anchors, so a link to one names the section in its title:
[undo](../man/agentsup.1 "UNDO").
"""

import re
from pathlib import Path

import pytest

TOP = Path(__file__).parents[2]
PAGES = sorted([*TOP.glob("*.md"), *TOP.glob("docs/**/*.md")])


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def links(page):
    """Each relative link, as (file, anchor, section of a manual page)."""
    found = re.findall(r'\]\(([^\s)#]*)(?:#([^\s)]*))?(?:\s+"([^"]*)")?\)', prose(page))
    return [((page.parent / path).resolve() if path else page, anchor, section)
            for path, anchor, section in found if ":" not in path]


def anchors(page):
    """The anchors that GitHub makes from the headings."""
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", prose(page), re.M)}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(TOP)))
def test_each_link_resolves(page):
    for target, anchor, section in links(page):
        assert target.exists()
        if anchor:
            assert anchor in anchors(target), target
        if section:
            assert section in re.findall(r"^\.S[hs] (.*)", target.read_text(), re.M), target


def test_the_readme_links_to_every_page():
    pages = {page for page in TOP.glob("docs/**/*") if page.suffix in (".md", ".1", ".5", ".7")}
    assert len(pages) > 10
    assert pages - {target for target, _, _ in links(TOP / "README.md")} == set()
