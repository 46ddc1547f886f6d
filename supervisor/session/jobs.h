/* supervisor/session/jobs.h - make agentsup and its command stop and continue as one job.
 * Trusts:   pid 1's reports. The command can stop only a job that has a terminal's foreground.
 * Promises: agentsup stops with the terminal restored and no lock on the store. Where no shell
 *           could continue it, it does not stop, and the command is continued. */
#pragma once

#include "supervisor/sandbox/sandbox.h"
#include "supervisor/session/frontend.h"

/* The caller fills in the first part. */
struct jobs {
    struct event_base *loop;
    const struct sandbox *sandbox; /* started with report_stops */
    const struct frontend *frontend;

    struct event *requests, *reports, *patience, *check;
    unsigned unconfirmed; /* SIGCONTs that pid 1 has yet to pass on */
};

/* Before any thread starts, since it blocks SIGTSTP for all of them. */
MUST_USE bool jobs_start(struct jobs *jobs, struct err *e);
/* Ctrl-Z was typed, and the command may be paused in a call, where it cannot stop. */
void jobs_stop_typed(struct jobs *jobs);
void jobs_stop(struct jobs *jobs);
