/* tui/tty/viewer.h - the screen and keyboard for a full-screen view with no agent behind it, such
 * as the history browser or the replay player.
 * Between viewer_open and viewer_close, draw a frame with tui/tty/canvas.h, wait for a key with
 * viewer_key, and repeat. */
#pragma once

#include "tui/tty/keys.h"
#include "util/err.h"

/* What viewer_key returns besides the keys of tui/tty/keys.h. */
enum {
    VIEWER_REDRAW = 0,     /* the time ran out, or the canvas has a new size */
    VIEWER_GONE = 1 << 26, /* the terminal has hung up, so every view must close */
};

/* Fails unless stdin and stdout are a terminal. */
MUST_USE bool viewer_open(struct err *e);
void viewer_close(void);
/* Wait for a key; a timeout of -1 waits for ever. Pastes are dropped. Ctrl-Z (suspend) and Ctrl-L
 * (repaint) are handled here, and give VIEWER_REDRAW. */
uint32_t viewer_key(int timeout_ms);
