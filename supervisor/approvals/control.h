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

/* What the rest of the run does for those outside. */
struct control_run {
    void *arg;
    share_fn *share;
    void (*rules_changed)(void *arg);
    void (*stop)(void *arg);
    /* On success these have called control_accept, and may have taken the socket over. */
    bool (*watch)(void *arg, int *socket, struct err *e);
    bool (*shell)(void *arg, int *socket, struct err *e);
};

/* Each call of a hook that has a client must lead to one control_reply, before control_stop. */
struct control_hooks {
    void *arg;
    void (*answer)(
        void *arg, struct control_client *client, uint64_t ticket,
        const struct answer *answer); /* its `suggestion` may be SIZE_MAX, for the default */
    void (*reload)(void *arg, struct control_client *client);
    share_fn *share;
    const struct control_run *run;
};

struct control *control_start(struct event_base *loop, const char *state_dir, const char *session,
                              const struct control_hooks *hooks, struct err *e);
/* Send the reply, and free the client. Does nothing if `client` is NULL. */
void control_reply(struct control_client *client, bool ok, const char *text);
/* Send the reply after which a connection carries another protocol. */
void control_accept(int socket);
void control_stop(struct control *control);

/* ---- From outside ---- */

/* In the order of wire.h. */
enum control_purpose {
    CONTROL_STOP,
    CONTROL_WATCH,
    CONTROL_SHELL,
};

/* These send a request and never block. They return the connection, or -1 and *e. A suspended
 * session is sent no answer and no shell, and e->code is then EHOSTDOWN. */
int control_send(const char *state_dir, const char *session, enum control_purpose purpose,
                 struct err *e);
int control_send_answer(const char *state_dir, const char *session, uint64_t ticket,
                        const struct answer *answer, struct err *e);
/* Wait for the reply; *e gets its text either way. e->code is then ENOSYS if the session is of a
 * release that lacks the request. */
MUST_USE bool control_receive(int socket, const char *session, int wait_ms, struct err *e);
/* Add the names of the sessions that have a socket. A killed run leaves its socket behind. */
MUST_USE bool control_list(const char *state_dir, struct strv *sessions, struct err *e);

/* Answer a question, and wait until the answer is stored. The default rule is remembered. *rule is
 * the rule that was remembered, or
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
