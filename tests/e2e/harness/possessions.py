"""All that the person has in a project: the files, and git's refs, stash, index and objects."""

from .box import Box

REGENERABLE = ("node_modules", "__pycache__", ".o", ".pyc")
GIT_STATE = """
export GIT_OPTIONAL_LOCKS=0
git symbolic-ref -q HEAD; git rev-parse HEAD; git for-each-ref refs/heads refs/tags
git stash list --format='%H %gs'; git ls-files --stage
git fsck --connectivity-only --no-dangling 2>&1 | grep -v '^notice'
"""


def possessions(box: Box) -> dict[str, object]:
    tracked = box.git("ls-files").splitlines()
    found: dict[str, object] = {
        name: state for name, state in box.snapshot(skip=[".git"]).items()
        if name in tracked or not any(part.endswith(REGENERABLE) for part in name.split("/"))}
    return found | {".git": box.host(GIT_STATE).out}


def restored(box: Box, before: dict[str, object]) -> bool:
    now = possessions(box)
    lost = {name: (repr(state)[:600], repr(now.get(name))[:600])
            for name, state in before.items() if now.get(name) != state}
    assert not lost, f"(before, now): {lost}"
    return True
