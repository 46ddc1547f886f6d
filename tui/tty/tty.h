/* tui/tty/tty.h - the user's own terminal: raw mode, curses, and the modes that we set on it.
 * Promises: all of it is undone by outer_close, and on a fatal signal. There is only one. */
#pragma once

#include "tui/term/term.h"
#include "util/err.h"

MUST_USE bool outer_open(struct err *e);
void outer_close(void);
/* Give the terminal back for a while, as for a suspend. */
void outer_leave(void);
void outer_enter(void);
bool outer_in_background(void);
/* Whether a shell has had the terminal since outer_enter. */
bool outer_was_taken(void);

/* Set the keyboard, mouse, cursor and title modes that differ from last time. */
void outer_mirror(const struct term_modes *modes);
void outer_send(const char *text);

/* Ask about colours and the keyboard. Pass each reply on; the last one returns true. */
void outer_probe(void);
bool outer_take_reply(const char *bytes, size_t count, struct term_host *host);
