/* util/os/mailbox.h - run a function on another thread, in the order posted.
 * Any thread posts, and never waits for the owner. The owner watches mailbox_fd for reading and
 * then calls mailbox_run. */
#pragma once

#include "util/err.h"

struct mailbox;

struct mailbox *mailbox_new(struct err *e);
int mailbox_fd(const struct mailbox *box);
void mailbox_post(struct mailbox *box, void (*run)(void *arg), void *arg);
void mailbox_run(struct mailbox *box);
/* Runs what is still posted, so that nothing leaks. No other thread may post any more. */
void mailbox_free(struct mailbox *box);
