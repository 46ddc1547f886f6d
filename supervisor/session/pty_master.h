/* supervisor/session/pty_master.h - the supervisor's end of a pty, and the emulator that holds what
 * the program on the other end has drawn. It needs no screen, and a run may have several.
 * Runs in:  the main thread's event loop.
 * Trusts:   no byte from the pty. The bytes go to the emulator and the recorder, and nowhere else.
 * Promises: it never blocks, and a flood of output cannot starve the loop's other events. */
#pragma once

#include "tui/live/pty.h"
#include "tui/record/recorder.h"

struct event_base;
struct pty_master;

/* Borrows `fd` and `recorder`, which may be NULL. `size` is the pty's present size. */
struct pty_master *pty_master_new(struct event_base *loop, int fd, const struct winsize *size,
                                  struct recorder *recorder, struct err *e);
void pty_master_free(struct pty_master *pty);
/* The way to read and watch the emulator, send input, resize, and start the reading of output. */
struct pty_handle pty_master_handle(struct pty_master *pty);
/* Have a function called after each slice of output, besides the screen that shows it. */
void pty_master_on_output(struct pty_master *pty, void (*drew)(void *arg), void *arg);
/* Read the output that is waiting, up to 1 MiB, as the loop will not run for a while or again. */
void pty_master_drain(struct pty_master *pty);
