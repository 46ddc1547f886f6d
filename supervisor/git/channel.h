/* supervisor/git/channel.h - one agentsup-git process, started at first need and after a fault.
 * Runs in:  the supervisor. Any thread.
 * Trusts:   neither what the helper says, nor that it ever replies.
 * Promises: a reply is awaited for at most WIRE_SECONDS_MAX, and a helper that is late or replies
 *           wrongly is killed. */
#pragma once

#include <pthread.h>

#include "supervisor/sandbox/sandbox.h"

struct channel {
    const struct sandbox *sandbox;
    int history;          /* borrowed: the file of ignore_history.h */
    int cancelled;        /* borrowed: when it turns readable, every wait ends */
    pthread_mutex_t lock; /* held from sending a request until its reply has come */
    pid_t pid;            /* 0 while there is no helper */
    int socket, lifeline;
    unsigned faults; /* in a row */
    int64_t paused_until_ms;
};

void channel_init(struct channel *c, const struct sandbox *sandbox, int history, int cancelled);
/* True when `reply` holds a reply that `valid` accepted. A reply has at least one word. */
MUST_USE bool channel_ask(struct channel *c, const struct strv *request,
                          bool (*valid)(const struct strv *reply), struct strv *reply);
void channel_close(struct channel *c);
