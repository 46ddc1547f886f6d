/* supervisor/git/channel.h - one helper process, started on first need and again after a fault.
 * Trusts: nothing that it says, nor that it ever answers. Any thread. */
#pragma once

#include <pthread.h>

#include "supervisor/sandbox/sandbox.h"

struct channel {
    const struct sandbox *sandbox;
    int journal, cancelled; /* borrowed; `cancelled` turns readable to end every wait */
    pthread_mutex_t lock;   /* held for a whole exchange */
    pid_t pid;
    int socket, lifeline;
    unsigned faults; /* in a row */
    int64_t rest_until_ms;
};

void channel_init(struct channel *c, const struct sandbox *sandbox, int journal, int cancelled);
/* True with a reply that `valid` accepted. It has at least one word. */
MUST_USE bool channel_ask(struct channel *c, const struct strv *request,
                          bool (*valid)(const struct strv *reply), struct strv *reply);
void channel_close(struct channel *c);
