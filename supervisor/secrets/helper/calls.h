/* supervisor/secrets/helper/calls.h - make the calls of wire.h to agentsup. Any thread. */
#pragma once

#include <sys/types.h>

#include "util/os/packet.h"

/* For whom a call is made. */
struct asker {
    pid_t pid;       /* or 0 */
    const char *cwd; /* or NULL */
    int connection;  /* the call is cancelled when its other end closes; or -1 */
};

/* The process at the other end of a unix socket, or 0. */
pid_t calls_peer_of(int connection);
/* Send `verb` and `words`, and wait for the reply. Returns the call's socket if the reply is "ok".
 * Otherwise it returns -1, and the reply's second word is a line for the agent. */
int calls_open(const struct asker *asker, const char *verb, const struct strv *words,
               struct packet *reply);
/* The same, for a call that ends with its reply. */
MUST_USE bool calls_make(const struct asker *asker, const char *verb, const struct strv *words,
                         struct packet *reply);
/* The first result of a reply, or the line of a refusal. */
static inline const char *calls_text(const struct packet *reply)
{
    return packet_word(reply, 1);
}
