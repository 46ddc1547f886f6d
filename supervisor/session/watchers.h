/* supervisor/session/watchers.h - tell each inbox and shell what this run is doing, by the protocol
 * of approvals/run_state.h.
 * Runs in:  the main thread's event loop.
 * Promises: it never blocks, and no timer runs while the run is at rest or nobody watches. */
#pragma once

#include "policy/types/changes.h"
#include "policy/types/run.h"
#include "supervisor/config/project.h"
#include "tui/pane/queue.h"
#include "tui/term/term.h"

struct event_base;

/* The owner fills in the first three members, and the rest start as zero. */
struct watchers {
    struct event_base *loop;
    const struct project *project;
    const struct term *term; /* or NULL */

    struct watcher *list;
    struct queue queue; /* the open questions */
    struct run_state state;
    int64_t output_ms; /* when the agent last drew something */
    struct event *soon, *rest;
};

/* A `watch` of struct control_run. */
bool watchers_add(struct watchers *watchers, int *socket, struct err *e);
/* A question is borrowed until it is closed. */
void watchers_note_opened(struct watchers *watchers, const struct question *question);
void watchers_note_reworded(struct watchers *watchers);
void watchers_note_closed(struct watchers *watchers, const struct question *question);
void watchers_note_changes(struct watchers *watchers, const struct changes *changes);
/* `arg` is the struct watchers. */
void watchers_note_output(void *arg);
/* This tells them before it returns. */
void watchers_note_suspended(struct watchers *watchers, bool suspended);
void watchers_stop(struct watchers *watchers);
