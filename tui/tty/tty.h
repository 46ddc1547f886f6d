/* tui/tty/tty.h - the user's own terminal: raw mode, curses, and the modes that we set on it.
 * Promises: all of it is undone by tty_close, and on a fatal signal. There is only one. */
#pragma once

#include <sys/ioctl.h>

#include "tui/term/term.h"
#include "util/err.h"

/* The size for the agent's pty: the user's terminal less the status line. Works before tty_open. */
MUST_USE bool tty_agent_size(struct winsize *size, struct err *e);

MUST_USE bool tty_open(struct err *e);
void tty_close(void);
/* Give the terminal back for a while, as for a suspend. */
void tty_leave(void);
void tty_enter(void);
bool tty_in_background(void);
/* Whether a shell has had the terminal since tty_enter. */
bool tty_was_taken(void);

/* Set the keyboard, mouse, cursor and title modes that differ from last time. */
void tty_mirror(const struct term_modes *modes);
void tty_send(const char *text);

/* Ask about colours and the keyboard. Pass each reply on; the last one returns true. */
void tty_probe(void);
bool tty_take_reply(const char *bytes, size_t count, struct term_host *host);
