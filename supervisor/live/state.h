/* supervisor/live/state.h - what the files of this folder share. */
#pragma once

#include "supervisor/gate/call/context.h"
#include "supervisor/gate/call/worker.h"
#include "supervisor/live/live.h"
#include "supervisor/review/build_output.h"

struct live {
    struct live_config config;
    char *session;
    struct observer observer;
    struct loop loop; /* its mailbox is the main thread's */
    int root;         /* that `git` sees */
    struct git *git;

    struct {
        struct worker worker;
        struct event *timer;
        atomic_bool told;      /* the gate has reported a change since the last count began */
        bool busy, again;      /* a count is under way; another is to follow it */
        int64_t earliest_ms;   /* for the next count that nobody has asked for */
        struct counted *known; /* the worker's, as is the next */
        struct build_output build;
    } counting;
    struct worker comparer;
    _Atomic uint64_t last_asked; /* numbers the requests for a diff or a plan */
    struct running *running;
};

/* The screen, or NULL if it has closed. */
static inline struct tui *live_tui(const struct live *live)
{
    return *live->config.tui;
}

/* comparing.c */

/* Any thread. With `to_undo` the plan takes the choice back; otherwise it is what a diff of the
 * choice shows. Call undo_plan_free whatever the result. */
MUST_USE bool comparing_make_plan(const struct live *live, const struct change_choice *choice,
                                  bool to_undo, struct undo_plan *plan, struct err *e);
void comparing_ask_for_diff(void *arg, const struct change_choice *choice);
void comparing_ask_for_plan(void *arg, const struct change_choice *choice);
void comparing_on_written(void *arg, const char *path, ticket_t ticket);

/* counting.c */

void counting_init(struct live *live);
void counting_on_changed(void *arg);
void counting_now(void *arg);
void counting_free(struct live *live);

/* going_back.c */

char *going_back_run(void *arg, const struct change_choice *choice, char **for_agent);

/* running.c */

void running_on_started(void *arg, const struct caller *caller, const char *command);
void running_free(struct live *live);
