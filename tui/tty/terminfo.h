/* tui/tty/terminfo.h - start curses on a private variant of the terminal's description: no
 * autowrap, and where the terminal has them, RGB colours beside the palette and strikethrough. */
#pragma once

#include "util/err.h"

/* With RGB, colour numbers from here on are this plus 0xRRGGBB. */
enum {
    TERMINFO_RGB_BASE = 256
};

/* Calls newterm on stdout and returns the SCREEN, or NULL. */
void *terminfo_start_curses(struct err *e);
