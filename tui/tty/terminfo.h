/* tui/tty/terminfo.h - start curses on a modified copy of the terminal's terminfo entry.
 * The copy has no autowrap. Where the terminal can show them it adds strikethrough, and RGB colours
 * alongside the palette, which curses does not offer by itself. */
#pragma once

#include <curses.h>

#include "util/err.h"

/* On a terminal with RGB, the curses colour number for 0xRRGGBB is that value plus this base. */
enum {
    TERMINFO_RGB_BASE = 256
};

/* Call newterm on stdout. The caller ends *screen with delscreen. */
MUST_USE bool terminfo_start_curses(SCREEN **screen, struct err *e);
