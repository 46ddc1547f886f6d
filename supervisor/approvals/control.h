/* supervisor/approvals/control.h - the socket through which other processes reach a running
 * session. Trusts:   a peer of the same user that is not inside a sandbox. Its message is still
 * checked. Protocol: one packet each way on a SOCK_SEQPACKET connection. */
#pragma once

#include "policy/types/decision.h"
#include "util/err.h"

struct event_base;
struct control;
struct control_client;

enum {
    CONTROL_MESSAGE_MAX = 1000 /* bytes in a message to the agent */
};

/* ---- In a session, on the main thread ---- */

/* Each must lead to one control_reply, before control_stop. */
struct control_hooks {
    void *arg;
    void (*answer)(void *arg, struct control_client *client, uint64_t ticket,
                   const struct answer *answer);
    void (*reload)(void *arg, struct control_client *client);
};

struct control *control_start(struct event_base *loop, const char *state_dir, const char *session,
                              const struct control_hooks *hooks, struct err *e);
/* Ends the client. Does nothing for NULL. */
void control_reply(struct control_client *client, bool ok, const char *text);
void control_stop(struct control *control);

/* ---- From outside ---- */

/* Returns once the answer is stored. *rule is what was remembered, or "", for the caller to free.
 */
MUST_USE bool control_answer(const char *state_dir, const char *session, uint64_t ticket,
                             const struct answer *answer, char **rule, struct err *e);
/* Have every running session read the remembered rules again, and wait until they have. */
MUST_USE bool control_reload_all(const char *state_dir, struct err *e);
/* The same from a session, for the others, without waiting. */
void control_reload_others(const char *state_dir, const char *session);
