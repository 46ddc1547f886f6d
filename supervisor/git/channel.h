/* supervisor/git/channel.h - one agentsup-git process, started at first need and after a fault.
 * Runs in:  the supervisor. Any thread.
 * Trusts:   neither what the helper says, nor that it ever replies.
 * Promises: a reply is awaited for at most WIRE_SECONDS_MAX, and a helper that is late or replies
 *           wrongly is killed. */
#pragma once

#include <pthread.h>

#include "util/buf.h"
#include "util/strv.h"

struct channel {
    int root;             /* borrowed: all that the helper can see */
    int history;          /* borrowed: the file of ignore_history.h */
    int cancelled;        /* borrowed: when it turns readable, every wait ends */
    pthread_mutex_t lock; /* held from sending a request until its reply has come */
    struct strv trees;    /* in which it looks for repositories */
    pid_t pid;            /* 0 while there is no helper */
    int socket, lifeline;
    unsigned faults; /* in a row */
    int64_t paused_until_ms;
};

/* The raw bytes that follow a request, and those that follow its reply, whose one word is their
 * number. */
struct channel_raw {
    struct buf sent, received;
};

void channel_init(struct channel *c, int root, int history, int cancelled);
void channel_add_tree(struct channel *c, const char *path);
/* True when `reply` holds a reply that `valid` accepted. A reply has at least one word. `raw` may
 * be NULL. */
MUST_USE bool channel_ask(struct channel *c, const struct strv *request,
                          bool (*valid)(const struct strv *reply), struct strv *reply,
                          struct channel_raw *raw);
void channel_close(struct channel *c);
