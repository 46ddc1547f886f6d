/* util/os/mailbox.h - run functions on another thread, in the order in which they were posted.
 * Any thread may post, and never waits for the function to run. The thread that owns the mailbox
 * waits for mailbox_fd to become readable, and then calls mailbox_run. */
#pragma once

#include "util/err.h"

struct event_base;
struct mailbox;

struct mailbox *mailbox_new(struct err *e);
int mailbox_fd(const struct mailbox *box);
void mailbox_post(struct mailbox *box, void (*run)(void *arg), void *arg);
void mailbox_run(struct mailbox *box);
/* Have an event loop do the waiting and call mailbox_run. The loop must outlast the mailbox. */
MUST_USE bool mailbox_watch(struct mailbox *box, struct event_base *base, struct err *e);
/* First runs the functions that are still posted, so that their arguments do not leak. No other
 * thread may post any more. */
void mailbox_free(struct mailbox *box);
/* Post a function, and wait until it has run. */
void mailbox_call(struct mailbox *box, void (*run)(void *arg), void *arg);
