/* supervisor/net/publish/publish.h - ports of the sandbox that the host's loopback leads to.
 * Runs in:  any thread; connections are accepted on the network thread.
 * Promises: it listens on 127.0.0.1 and ::1 alone, and only because the person said so. */
#pragma once

#include <sys/types.h>

#include "util/err.h"

struct publisher;
struct outbounds;
struct mailbox;

struct publish_row {
    uint16_t port;
    bool listening, published;
};

/* Borrows both. Free it once the network thread has ended and `box` is empty. */
struct publisher *publish_new(struct outbounds *outbounds, struct mailbox *mailbox);
void publish_free(struct publisher *publisher);
/* Name the sandbox's pid 1, before any port is added or listed. Borrows the descriptor. */
void publish_attach(struct publisher *publisher, pid_t pid, int pidfd);

MUST_USE bool publish_add(struct publisher *publisher, uint16_t port, struct err *e);
/* The host's port is free on return. Connections that are open go on. */
void publish_withdraw(struct publisher *publisher, uint16_t port);
bool publish_has(struct publisher *publisher, uint16_t port);

/* `sock` is about to listen inside. The kernel's tables do not say which listener is newest. */
void publish_note_listen(struct publisher *publisher, int sock);
/* The ports with a listener inside, newest first, then the other published ones. Free *rows. */
size_t publish_list(struct publisher *publisher, struct publish_row **rows);
