/* supervisor/remote/run_link.h - watch a running session from another process, and answer its
 * questions. The protocol is that of approvals/run_state.h.
 * Runs in:  an event loop.
 * Promises: it never waits for the run. One that does not respond, or that is of an older release,
 *           has its questions read from the store. Only for the latter does a timer keep running.
 */
#pragma once

#include "db/db.h"
#include "supervisor/approvals/approvals.h"
#include "tui/inbox/inbox.h"

struct event;
struct run_link;

struct run_link_config {
    struct event_base *loop;
    struct db *db;
    const char *state_dir;
    struct approvals_view view; /* `closed` gets no answer */
    /* These get view.arg. By `ended`, the link's questions are closed, and it may be freed. */
    void (*changed)(void *arg, struct run_link *link);
    void (*ended)(void *arg, struct run_link *link);
};

/* All but `run` is private. */
struct run_link {
    struct inbox_run run;
    const struct run_link_config *config;
    int64_t session;
    struct event *readable, *timer, *answering;
    int attempts; /* to connect */
    bool accepted, wants_screen;
};

/* `config` is borrowed. */
struct run_link *run_link_new(const struct run_link_config *config,
                              const struct db_session *session);
void run_link_want_screen(struct run_link *link, bool wanted);
/* A refusal comes as a notice. */
void run_link_answer(struct run_link *link, int64_t id, const struct answer *answer);
/* This calls no hook. */
void run_link_free(struct run_link *link);

static inline struct run_link *run_link_of(struct inbox_run *run)
{
    return (struct run_link *)run;
}
