"""What a program draws looks as it does in plain tmux."""

import random
import re

import pytest

from harness import wait_until
from harness.compare import Cell, Pair, cells, replay

SIZE = (40, 12)
NUMBERS = "".join(f"{number}\r\n" for number in range(20))

SAMPLES = {
    "attributes": "".join(f"\033[{n}ma b\033[m \033[{n};31mc\033[m\r\n"
                          for n in (1, 2, 3, 4, 5, 7, 8, 9, "1;3;4;9")) + "\033[1;2mx\033[22my",
    "palette": "".join(f"\033[{n}mx" for base in (30, 90, 40, 100) for n in range(base, base + 8))
               + "".join(f"\033[38;5;{n};48;5;{255 - n}mx" for n in range(256)),
    "true colour": "".join(f"\033[38;2;{n};0;{n % 9};48:2::0:{255 - n}:1mx" for n in range(256)),
    "erased with a colour": "\033[44m\033[2Jblue\033[48;2;1;2;3m\033[K\033[3;5H\033[41m\033[4X"
                            + "".join(f"\033[{row};40H|" for row in range(1, 12)),
    "wide": "日本語 🙂 ｗ|\r\n" + "x" * 39 + "日本\r\n" + "語" * 21 + "\r\n日本語\033[3Gab",
    "combining": "e\u0301 a\u0323\u0308 か\u3099 ❤\ufe0f|\r\n" + "x" * 38 + "e\u0301next",
    "line drawing": "\033(0lqwk\r\nx`ax\r\nmqvj\033(Bq \033)0\x0etnu\x0ft ╭─╮█▀░⠋",
    "editing": "abcdefgh\033[3G\033[2P\033[@\033[4hXY\033[4l\r\na\tb\tc\033[Zd\r\n-\033[9b"
               "\0337\033[9;9Hfar\0338near\033[12;40H#\033[2H\033[2L\033[M",
    "scrolling": NUMBERS + "\033[3;8r\033[8H\n\nup\033[3H\033Mdown\033[2S\033[T\033[r",
    "margins": "top\033[3;8r\033[5H\033[9Aa\033[9Bb\033[9Fc\033[9Ed\033[10H\033[9Be",
    "full rows": "x" * 40 + "\033[Kwrapped\r\n\033[?7l" + "y" * 39 + "日\033[?7h\r\n"
                 + "語" * 20 + "\033[Jend",
    "alternate screen": NUMBERS + "\033[?1049h\033[Hother\033[?25l",
    "back from the alternate screen": NUMBERS + "main\033[?1049h\033[Hother\033[?1049l!",
    "synchronized": "old\033[?2026h\033[2J\033[Hnew\033[?2026l",
    "synchronized and never ended": "old\033[?2026h\033[2J\033[Hnew",
}


@pytest.mark.parametrize("name", SAMPLES)
def test_a_sample_matches(box, name):
    assert replay(box, SAMPLES[name], SIZE).inside.lines()[0].strip()


def random_edit(rng):
    """Wide characters keep to even columns: tmux leaves half of one that is cut."""
    words = ("ab", "text", "  ", "日本", "e\u0301─", "🙂")
    pens = ("", "", "1", "4;31", "7", "38;2;1;2;3", "44")
    return (f"\033[{rng.randint(1, 12)};{rng.randrange(1, 30, 2)}H"
            + rng.choice(("", "", "", "\033[K", "\033[2K", "\033[2P", "\033[L", "\033[S"))
            + "".join(f"\033[{rng.choice(pens)}m{word}" for word in rng.sample(words, 3))
            + "\033[m" + rng.choice(("", "", "", "\033[?25l", "\033[?25h")))


def test_small_edits_match_one_after_another(box):
    """Each is drawn as a patch to the frame before."""
    rng = random.Random(1)
    steps = [[random_edit(rng) for _ in range(rng.choice((1, 1, 2, 5)))] for _ in range(60)]
    box.write("edits", "".join(f"{''.join(step)}\033]2;{n}\a\n" for n, step in enumerate(steps)))
    pair = Pair(box, 'stty -echo; echo ready; while read key && IFS= read -r step <&3;'
                ' do printf %s "$step"; done 3<edits', size=SIZE)
    pair.wait_same("ready")
    status = cells(pair.inside)[-1]
    for number in range(len(steps)):
        pair.keys("Enter")
        wait_until(lambda: all(each.query("#{pane_title}") == str(number) for each in pair.both),
                   f"step {number}")
        pair.wait_same()
    assert cells(pair.inside)[-1] == status


def test_the_comparison_sees_colours_and_attributes(box):
    pair = Pair(box, r"stty -echo; echo ready; read n;"
                r" printf '\033[9;48;5;200;38;2;1;2;%sm日\033[m' $n; cat")
    pair.wait_same("ready")
    for terminal, blue in zip(pair.both, "34"):
        terminal.keys(blue, "Enter")
        terminal.wait_for("日")
    assert cells(pair.inside)[1][:2] == [Cell("日", (1, 2, 4), 200, {"strike"}), Cell("")]
    assert "(1, 2, 3)" in pair.difference()


def test_the_title_and_the_cursor_shape_reach_the_terminal_and_are_undone(box):
    screen = box.screen(r"echo ready; read _; printf '\033]0;日本 title\a\033[5 q'; read _")
    screen.wait_for("ready")
    sent = box.write(box.root / "sent")
    screen.tmux("pipe-pane", f"cat >{sent}")
    screen.keys("Enter")
    wait_until(lambda: screen.query("#{pane_title}") == "日本 title", "the title")
    wait_until(lambda: b"\033[5 q" in sent.read_bytes(), "the cursor's shape")
    screen.keys("Enter")
    assert screen.wait() == 0
    assert screen.query("#{pane_title}") != "日本 title"
    wait_until(lambda: b"\033[0 q" in sent.read_bytes(), "the usual cursor")


def test_vim_matches_through_edits_and_a_resize(box):
    box.write("a.c", "".join(f'int f{n}(void) {{ return puts("日本 e\u0301"); }}\t/* {n} */\n'
                             for n in range(200)))
    pair = Pair(box, ["vim", "--clean", "-n", "-c", "set number cursorline background=dark", "a.c"])
    pair.wait_same("f20(")
    pair.keys(":vsplit", "Enter", "120G", "O", "// added", "Escape")
    pair.wait_same("// added")
    pair.keys("Vjj")
    pair.wait_same("VISUAL LINE")
    pair.keys("d", ":set termguicolors | colorscheme desert", "Enter", "C-e", "C-e", "G")
    pair.wait_same("f199(")
    pair.resize(70, 20)
    pair.wait_same(re.compile(r"\A(.*\n){18}a\.c"))
    pair.keys(":qa!", "Enter")
    assert [terminal.wait() for terminal in pair.both] == [0, 0]


def test_less_matches_through_a_search_and_a_resize(box):
    box.write("text", "".join(f"\033[3{n % 8}mline {n}\033[m 日本 b\bb _\bu {'wrap ' * (n % 30)}\n"
                              for n in range(300)))
    pair = Pair(box, "less -R text; echo left; exec cat")
    pair.wait_same("line 20")
    pair.keys("/line 150", "Enter")
    pair.wait_same("line 160")
    pair.keys("k", "k", "k", "k", "k", "k")
    pair.wait_same("line 147")
    pair.resize(60, 15)
    pair.keys("G")
    pair.wait_same("(END)")
    pair.keys("q")
    pair.wait_same("left")
