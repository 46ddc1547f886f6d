/* supervisor/session/jobs.h - job control: make agentsup and its command stop and continue as one.
 * Runs in:  the main thread's event loop.
 * Trusts:   the reports of the sandbox's pid 1 that the command has stopped. At worst the command
 *           stops agentsup's job, and only while that job is in a terminal's foreground.
 * Promises: agentsup stops with the terminal restored and no lock on the store. Where no shell
 *           could continue agentsup, it does not stop, and the command is continued. */
#pragma once

#include "supervisor/sandbox/sandbox.h"
#include "supervisor/session/frontend.h"

/* The caller fills in the first group. */
struct jobs {
    const struct sandbox *sandbox;
    struct frontend *frontend;

    struct event *signals;      /* SIGTSTP or SIGCONT was sent to agentsup */
    struct event *reports;      /* pid 1 reports that the command stopped or was continued */
    struct event *stop_timeout; /* pending while the command has a SIGTSTP from us to act on */
    struct event *stop_check;   /* pending shortly after Ctrl-Z was typed */
    unsigned unconfirmed;       /* SIGCONTs that pid 1 has yet to pass on */
};

/* This blocks SIGTSTP and SIGCONT, so call it before starting threads that could receive them. */
MUST_USE bool jobs_start(struct jobs *jobs, struct event_base *loop, struct err *e);
/* Ctrl-Z was typed while a question is open. The command cannot stop while the gate has paused it,
 * so check shortly whether agentsup must stop without it. `arg` is the struct jobs. */
void jobs_stop_typed(void *arg);
void jobs_stop(struct jobs *jobs);
