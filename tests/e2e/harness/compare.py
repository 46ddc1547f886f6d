"""The same program or output, in plain tmux and under agentsup, compared cell by cell."""

import re
import unicodedata
from itertools import zip_longest
from typing import Any, Iterator, NamedTuple

from .box import Box, Command
from .terminal import Terminal
from .waiting import wait_until

STATUS_ROWS = 1
LINE_DRAWING = dict(zip("`abcdefghijklmnopqrstuvwxyz{|}~", "◆▒␉␌␍␊°±␤␋┘┐┌└┼⎺⎻─⎼⎽├┤┴┬│≤≥π≠£·"))
ATTRIBUTES = {1: "bold", 2: "faint", 3: "italic", 4: "underline", 5: "blink", 7: "reverse",
              8: "conceal", 9: "strike"}
SEEN_ON_A_BLANK = {"underline", "reverse", "strike"}
PIECE = re.compile(r"\033\[([\d;:]*)m|\033\].*?\033\\|(.)", re.DOTALL)

Colour = int | tuple[int, ...] | None


class Cell(NamedTuple):
    text: str = " "  # empty for the right half of a wide character
    fg: Colour = None
    bg: Colour = None
    attributes: frozenset[str] = frozenset()


def _extended_colour(numbers: Iterator[int]) -> Colour:
    return next(numbers) if next(numbers) == 5 else tuple(next(numbers) for _ in range(3))


def _apply(pen: Cell, sgr: str) -> Cell:
    """tmux turns attributes off only with 0. Styles and colours of underlines are ignored."""
    numbers = (int(part.partition(":")[0] or 0) for part in sgr.split(";"))
    for number in numbers:
        layer = "fg" if number // 10 in (3, 9) else "bg"
        if number == 0:
            pen = Cell()
        elif number in ATTRIBUTES:
            pen = pen._replace(attributes=pen.attributes | {ATTRIBUTES[number]})
        elif number in (38, 48):
            pen = pen._replace(**{layer: _extended_colour(numbers)})
        elif number in (39, 49):
            pen = pen._replace(**{layer: None})
        elif number // 10 in (3, 4, 9, 10):
            pen = pen._replace(**{layer: number % 10 + (8 if number >= 90 else 0)})
        elif number == 58:
            _extended_colour(numbers)
    return pen


def _put(row: list[Cell], pen: Cell, text: str) -> None:
    if text in " \t":
        blank = pen if pen.attributes & SEEN_ON_A_BLANK else Cell(bg=pen.bg)
        row += [blank] * (1 if text == " " else 8 - len(row) % 8)
    elif row and unicodedata.category(text) in ("Mn", "Me", "Cf"):
        base = -1 if row[-1].text else -2
        row[base] = row[base]._replace(text=row[base].text + text)
    else:
        row.append(pen._replace(text=text))
        if unicodedata.east_asian_width(text) in "WF":
            row.append(Cell(""))


def cells(terminal: Terminal) -> list[list[Cell]]:
    """The screen as the eye sees it, whichever sequences drew it."""
    rows: list[list[Cell]] = [[]]
    pen, drawing = Cell(), False
    for piece in PIECE.finditer(terminal.tmux("capture-pane", "-p", "-e", "-N")):
        sgr, text = piece.groups()
        if sgr is not None:
            pen = _apply(pen, sgr)
        elif text in ("\x0e", "\x0f"):
            drawing = text == "\x0e"
        elif text == "\n":
            rows.append([])
        elif text:
            _put(rows[-1], pen, LINE_DRAWING.get(text, text) if drawing else text)
    return rows[:-1]


def _agree(a: Cell | None, b: Cell | None) -> bool:
    """tmux leaves out the erased end of a row, whatever its background."""
    return a == b if a and b else (a or b)._replace(bg=None) == Cell()


def _cursor(terminal: Terminal) -> str:
    """tmux puts a cursor that is about to wrap past the last column."""
    shown, x, y, width = map(int, terminal.query(
        "#{cursor_flag} #{cursor_x} #{cursor_y} #{pane_width}").split())
    return f"at row {y}, column {min(x, width - 1)}" if shown else "hidden"


class Pair:
    """A command started twice. In both places it has `size` (columns, rows) to draw on."""

    def __init__(self, box: Box, command: Command, *options: Any,
                 size: tuple[int, int] = (100, 30), env: dict[str, str] | None = None) -> None:
        env = {"COLORTERM": "truecolor", "TERM": "tmux-256color"} | (env or {})
        self.plain = box.terminal(command, size, env)
        self.inside = box.screen(command, *options, size=(size[0], size[1] + STATUS_ROWS), env=env)
        self.both = (self.plain, self.inside)

    def keys(self, *keys: str) -> None:
        for terminal in self.both:
            terminal.keys(*keys)

    def resize(self, columns: int, rows: int) -> None:
        self.plain.resize(columns, rows)
        self.inside.resize(columns, rows + STATUS_ROWS)

    def difference(self) -> str:
        """The first one in text, colour, attributes or the cursor. Empty if there is none."""
        plain, inside = cells(self.plain), cells(self.inside)[:-STATUS_ROWS]
        if len(plain) != len(inside):
            return f"{len(inside)} rows, not {len(plain)}"
        for y, (wanted, got) in enumerate(zip(plain, inside)):
            for x, (a, b) in enumerate(zip_longest(wanted, got)):
                if not _agree(a, b):
                    return f"row {y}, column {x}: {b}, not {a}"
        wanted_cursor, cursor = map(_cursor, self.both)
        return "" if cursor == wanted_cursor else f"the cursor is {cursor}, not {wanted_cursor}"

    def wait_same(self, text: str | re.Pattern[str] = "") -> None:
        """Wait until both show `text`, and then until nothing differs."""
        for terminal in self.both:
            terminal.wait_for(text)
        wait_until(lambda: not self.difference(), lambda: (
            f"equal screens; {self.difference()}\n"
            f"plain:\n{self.plain.capture()}\nunder agentsup:\n{self.inside.capture()}"))


def replay(box: Box, output: str | bytes, size: tuple[int, int] = (100, 30)) -> Pair:
    """Show recorded output in both places, byte for byte, and require the same screen."""
    box.write("replayed", output)
    pair = Pair(box, r"stty raw -echo; cat replayed; printf '\033]2;replayed\a';"
                " exec cat >/dev/null", size=size)
    wait_until(lambda: all(each.query("#{pane_title}") == "replayed" for each in pair.both),
               "the end of the output")
    pair.wait_same()
    return pair
