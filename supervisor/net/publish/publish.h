/* supervisor/net/publish/publish.h - published ports: listeners on the host's loopback that lead to
 * the same port inside the sandbox.
 * Runs in:  any thread. Connections are accepted on the network thread.
 * Promises: it listens on 127.0.0.1 and ::1 alone, and only on ports that the person named. The
 *           sandbox gains no process, descriptor or channel: the sockets that dial its servers are
 *           made by a short-lived child that joins its user and network namespaces. The child does
 *           not join the pid namespace, so nothing inside can name it. */
#pragma once

#include <sys/types.h>

#include "policy/types/port.h"
#include "util/err.h"

struct publisher;
struct outbounds;

/* Borrows `outbounds`. Free it once the network thread has ended and its mailbox is empty. */
struct publisher *publish_new(struct outbounds *outbounds);
void publish_free(struct publisher *publisher);
/* Say which process is the sandbox's pid 1, before any port is added or listed. Borrows `pidfd`. */
void publish_attach(struct publisher *publisher, pid_t pid, int pidfd);

MUST_USE bool publish_add(struct publisher *publisher, uint16_t port, struct err *e);
/* The host's port is free on return. Open connections continue. */
void publish_withdraw(struct publisher *publisher, uint16_t port);
bool publish_has(struct publisher *publisher, uint16_t port);

/* Note that `sock` is about to listen inside. publish_list needs this for its order, as the
 * kernel's tables do not say which listener is newest. */
void publish_note_listen(struct publisher *publisher, int sock);
/* List the ports with a listener inside, newest first, and then the other published ports. Returns
 * how many. The caller frees *rows. */
size_t publish_list(struct publisher *publisher, struct port_state **rows);
