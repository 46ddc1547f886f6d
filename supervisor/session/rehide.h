/* supervisor/session/rehide.h - keep hidden files hidden.
 * Replacing a file from outside, as editors do to save it, removes the mount that covers it.
 * Runs in:  the main thread's event loop.
 * Promises: the mount is put back and the person is told, or else the sandbox is killed. */
#pragma once

#include "supervisor/sandbox/sandbox.h"
#include "supervisor/session/frontend.h"

/* The caller fills in the first group. */
struct rehide {
    const struct sandbox *sandbox;
    const char *workspace;
    struct frontend *frontend;
    struct event_base *loop;

    struct strv hidden;
    struct event *event; /* on an inotify descriptor; NULL if nothing is hidden */
};

MUST_USE bool rehide_start(struct rehide *rehide, struct err *e);
/* Keep more paths hidden. `arg` is the struct rehide. */
void rehide_add(void *arg, const struct strv *paths);
void rehide_stop(struct rehide *rehide);
