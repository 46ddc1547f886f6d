"""A tree of files as a value that can be compared."""

import os
import stat
from pathlib import Path
from typing import Collection


def snapshot(top: Path, skip: Collection[str] = ()) -> dict[str, tuple[str, bytes]]:
    """Map each relative path to its type and mode, and its content or link target."""
    found = {}
    folders = [Path(top)]
    while folders:
        for path in folders.pop().iterdir():
            name = str(path.relative_to(top))
            if name in skip:
                continue
            mode = path.lstat().st_mode
            content = b""
            if stat.S_ISDIR(mode):
                folders.append(path)
            elif stat.S_ISLNK(mode):
                content = os.fsencode(os.readlink(path))
            elif stat.S_ISREG(mode):
                content = path.read_bytes()
            found[name] = (stat.filemode(mode), content)
    return found
