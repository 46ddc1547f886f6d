/* supervisor/session/frontend.h - what the person sees of a run: the screen, or lines on stderr.
 * Runs in: the main thread's event loop. */
#pragma once

#include "supervisor/approvals/approvals.h"
#include "supervisor/session/notify.h"
#include "supervisor/session/streams.h"

/* The caller fills in the first part. With `tui` open questions go there, else to `streams`. */
struct frontend {
    struct streams *streams;
    struct approvals *approvals;
    struct notifier *notifier; /* or NULL */
    bool nobody_to_ask;
    char prefix; /* as in struct settings */
    void (*hung_up)(void *arg);
    void *arg;
    struct jobs *jobs;
    struct publisher *publisher;
    struct recorder *recorder; /* or NULL; frontend_close finishes it */
    bool publishes;            /* from the start */

    struct tui *tui;
    size_t open_questions;
    struct strv held; /* notices from before there was anywhere to show them */
    bool showing;
};

struct approvals_view frontend_view(struct frontend *frontend);
void frontend_notice(struct frontend *frontend, const char *text);

/* Start showing things: on a screen for `pty`, or as lines if that is -1. */
MUST_USE bool frontend_open(struct frontend *frontend, struct event_base *loop, int pty,
                            const char *workspace, bool offline, struct err *e);
/* Give the terminal back. Notices are held from then on. */
void frontend_close(struct frontend *frontend);
/* Print the notices that are held. */
void frontend_free(struct frontend *frontend);
