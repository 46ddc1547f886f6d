/* tui/tty/viewer.h - the whole screen and the keyboard, for a view that has no agent behind it.
 * Between open and close: draw a frame with tui/tty/canvas.h, wait for a key, and again. */
#pragma once

#include "tui/tty/keys.h"
#include "util/err.h"

/* What viewer_key returns besides the keys of tui/tty/keys.h. */
enum {
    VIEWER_REDRAW = 0,     /* the time ran out, or the canvas has a new size */
    VIEWER_GONE = 1 << 26, /* the terminal has hung up: return to the top */
};

/* Fails unless stdin and stdout are a terminal. */
MUST_USE bool viewer_open(struct err *e);
void viewer_close(void);
/* A timeout of -1 is none. Pastes are dropped, and Ctrl-Z and Ctrl-L are dealt with here. */
uint32_t viewer_key(int timeout_ms);
