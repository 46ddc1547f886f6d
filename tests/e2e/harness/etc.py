"""Give agentsup an /etc with more files in it, in a namespace of its own."""

from .box import Box

COVER = 'mount --bind "$0" /etc && exec setpriv --inh-caps=-all --ambient-caps=-all "$@"'


def add_to_etc(box: Box, files: dict[str, str], mode: int = 0o644) -> None:
    """From now on the box's agentsup sees these files, by their paths below /etc."""
    copy = box.root / "etc"
    if not copy.exists():
        box.host(["cp", "-R", "--preserve=mode", "/etc", copy])  # it skips what is private
        wrapper = (f"#!/bin/sh\nexec unshare --user --map-current-user --keep-caps --mount "
                   f"sh -c '{COVER}' {copy} {box.binary} \"$@\"\n")
        box.binary = box.write(box.root / "with-etc", wrapper, 0o755)
    for name, content in files.items():
        box.write(copy / name, content, mode)
