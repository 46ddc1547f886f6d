/* supervisor/approvals/control.h - the socket through which `agentsup approve` and other runs reach
 * a running session.
 * Trusts:   an answer only from a process of the same user that is not inside a sandbox. Every
 *           request is still checked.
 * Protocol: one packet each way on a SOCK_SEQPACKET connection; see wire.h. */
#pragma once

#include "policy/types/decision.h"
#include "policy/types/share.h"
#include "util/err.h"

struct event_base;
struct control;
struct control_client;

enum {
    CONTROL_MESSAGE_MAX = 1000 /* bytes in a message to the agent */
};

/* ---- In a session, on the main thread ---- */

/* Each call of a hook that has a client must lead to one control_reply, before control_stop. */
struct control_hooks {
    void *arg;
    void (*answer)(void *arg, struct control_client *client, uint64_t ticket,
                   const struct answer *answer);
    void (*reload)(void *arg, struct control_client *client);
    share_fn *share;
};

struct control *control_start(struct event_base *loop, const char *state_dir, const char *session,
                              const struct control_hooks *hooks, struct err *e);
/* Send the reply, and free the client. Does nothing if `client` is NULL. */
void control_reply(struct control_client *client, bool ok, const char *text);
void control_stop(struct control *control);

/* ---- From outside ---- */

/* Answer a question, and wait until the answer is stored. *rule is the rule that was remembered, or
 * "", for the caller to free. */
MUST_USE bool control_answer(const char *state_dir, const char *session, uint64_t ticket,
                             const struct answer *answer, char **rule, struct err *e);
/* Share an absolute path of at most CONTROL_MESSAGE_MAX bytes, but not as a copy. On success too,
 * *e says what was done. */
MUST_USE bool control_share(const char *state_dir, const char *session,
                            const struct share_request *share, struct err *e);
/* Have the running sessions read the remembered rules again. If `caller` is NULL, wait until they
 * have. A session gives its own name instead: it is skipped, and no reply is waited for. */
bool control_reload(const char *state_dir, const char *caller, struct err *e);
