"""Make the Nth change that agentsup makes under some paths fail, by preloading inject.c."""

import subprocess
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Callable

from harness import Box

WAYS = ("full-once", "error-once", "full", "error", "short")


@dataclass
class Fault:
    way: str
    env: dict[str, str]
    report: Path

    @property
    def struck(self) -> str:
        """The calls that were failed, one a line."""
        return self.report.read_text()


class Injector:
    def __init__(self, folder: Path) -> None:
        self.library = folder / "inject.so"
        subprocess.run(["cc", "-shared", "-fPIC", "-Wall", "-Werror", "-o", self.library,
                        Path(__file__).with_name("inject.c"), "-ldl"], check=True)

    def fault(self, box: Box, way: str, nth: int, *paths: Path) -> Fault:
        report = box.write(box.root / "struck")
        return Fault(way, {
            "LD_PRELOAD": str(self.library), "INJECT_WAY": way, "INJECT_NTH": str(nth),
            "INJECT_PATHS": ":".join(map(str, paths)), "INJECT_REPORT": str(report),
            "ASAN_OPTIONS": box.env["ASAN_OPTIONS"] + ":verify_asan_link_order=0",
        }, report)

    def sweep(self, box: Box, way: str, paths: list[Path], attempt: Callable[[Fault], None],
              step: int = 1) -> int:
        """Call `attempt` for every `step`th N, until no Nth change is left. Returns how often."""
        for struck, nth in enumerate(count(step, step)):
            fault = self.fault(box, way, nth, *paths)
            try:
                attempt(fault)
            except AssertionError as failure:
                raise AssertionError(f"{way} at change {nth}:\n{fault.struck[:500]}") from failure
            if not fault.struck:
                return struck
        raise AssertionError("unreachable")
