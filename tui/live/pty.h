/* tui/live/pty.h - all that passes between a pty and a screen that shows it.
 * The session owns the pty and its emulator: see supervisor/session/pty_master.h. */
#pragma once

#include <sys/ioctl.h>

#include "tui/term/term.h"

/* What a pty tells the screen that shows it. */
struct pty_watcher {
    void *arg;
    /* The emulator has changed. Returns true if the screen drew it at once, as an echo of a key. */
    bool (*output)(void *arg);
    /* The queue of input has reached its limit, or has room again. While it is full, send no more:
     * the pty drops nothing that it is sent. */
    void (*input_full)(void *arg, bool full);
};

/* What a screen may do with a pty. */
struct pty_handle {
    const struct term *term;     /* the emulator, which holds what the program has drawn */
    struct pty_watcher *watcher; /* a screen fills this in to attach, and zeroes it to detach */
    void *arg;
    /* Queue input for the program. This never blocks. */
    void (*send)(void *arg, const char *bytes, size_t count);
    void (*resize)(void *arg, const struct winsize *size);
    /* Describe the user's terminal, so that the emulator can answer the program's queries. The
     * program's output is left unread until the first call. */
    void (*set_host)(void *arg, const struct term_host *host);
};
