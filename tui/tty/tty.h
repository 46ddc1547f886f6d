/* tui/tty/tty.h - the user's own terminal: raw mode, curses, and the modes that agentsup sets on
 * it. A process has only one.
 * Promises: tty_close undoes all of that, and so does a fatal signal on any thread.
 * Caller:   use the terminal from the main thread only. */
#pragma once

#include <sys/ioctl.h>

#include "tui/term/term.h"
#include "util/err.h"

/* The size for the agent's pty: the user's terminal less the status line. Works before tty_open. */
MUST_USE bool tty_agent_size(struct winsize *size, struct err *e);

MUST_USE bool tty_open(struct err *e);
void tty_close(void);
/* tty_leave gives the terminal back to the shell, as for a suspend, and tty_enter takes it
 * again. */
void tty_leave(void);
void tty_enter(void);
/* Whether another process group is in the foreground of stdin's terminal. Any thread may call
 * this, with or without tty_open. */
bool tty_in_background(void);
/* Whether a shell has had the terminal since tty_enter. */
bool tty_was_taken(void);

/* Give the user's terminal the keyboard, mouse, cursor and title modes that the agent set in the
 * emulator. The sequences are written anew, and only for modes that changed. */
void tty_mirror(const struct term_modes *modes);
/* Put a word in front of the title, for a multiplexer to show: a question is waiting. */
void tty_mark_waiting(struct term_modes *modes);
/* Write straight to the terminal. The text must not come from the agent. */
void tty_send(const char *text);

/* tty_probe asks the terminal for its default colours and its keyboard protocol. Pass every reply
 * to tty_take_reply, which fills in `host` and returns true for the last one. */
void tty_probe(void);
bool tty_take_reply(const char *bytes, size_t count, struct term_host *host);
