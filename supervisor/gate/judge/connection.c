#include "supervisor/gate/judge/connection.h"

#include <utlist.h>

#include "util/clock.h"

#define NOTICE_GAP_MS 2000 /* a client that retries must not fill the screen */

struct connection {
    struct net_observer observer; /* first, so that a pointer to it is a pointer to the whole */
    struct judge *judge;
    struct subject subject;
    enum decider by;
    atomic_int holders;

    struct connection *prev, *next; /* in judge->unlogged; `prev` is NULL once it has left that */

    pthread_mutex_t lock; /* guards the rest */
    ticket_t row;
    bool ended;
    struct net_traffic traffic;
};

static struct approvals *approvals_of(const struct connection *connection)
{
    return connection->judge->facts.context->approvals;
}

/* Writes a row about `request`, made by the same command as the connection. */
static ticket_t log_row(const struct connection *connection, const struct request *request,
                        const char *rule, enum decision_result result, enum decider by)
{
    struct subject subject = {.kind = KIND_CONNECT,
                              .target = request_target(request),
                              .cwd = xstrdup(connection->subject.cwd),
                              .rule = xstrdup(rule)};
    request_copy(&subject.request, request);
    strv_extend(&subject.argv, &connection->subject.argv);
    return approvals_log(approvals_of(connection), &subject, result, by, true);
}

static void explain(struct net_observer *self, const char *text)
{
    static _Thread_local int64_t quiet_until;
    if (clock_steady_ms() < quiet_until)
        return;
    quiet_until = clock_steady_ms() + NOTICE_GAP_MS;
    approvals_notify(approvals_of((struct connection *)self), "%s", text);
}

/* One address can serve many names, so a hello for another name needs a rule of its own. Nobody is
 * asked: the call has returned, and the relay cannot wait. */
static bool admits(struct net_observer *self, const char *server_name)
{
    struct connection *connection = (struct connection *)self;
    struct request request = connection->subject.request;
    OWNED char *name = xstrdup(server_name);
    if (name && streq(name, request.host))
        return true;
    if (name) {
        OWNED_MATCH match = {0};
        request.host = name;
        match_request(connection->judge->facts.context, &request, 0, &match);
        if (match.verdict == VERDICT_ALLOW)
            return true;
    }
    const char *target = connection->subject.target;
    OWNED char *reason =
        name ? xasprintf("TLS server name %s was sent to %s, and no rule allows it", name, target)
             : xasprintf("the TLS hello sent to %s is malformed or over 32 KiB", target);
    log_row(connection, &request, reason, DECISION_DENY, BY_RULE);
    OWNED char *text = xasprintf("reset a connection: %s", reason);
    explain(self, text);
    return false;
}

/* The row and the traffic become known on two threads, in either order. Call this with the lock. */
static void report_traffic(const struct connection *connection)
{
    const struct net_traffic *traffic = &connection->traffic;
    if (connection->row && connection->ended)
        approvals_traffic(approvals_of(connection), connection->row, traffic->sent,
                          traffic->received, traffic->duration_ms);
}

static void drop_holder(struct connection *connection)
{
    if (atomic_fetch_sub(&connection->holders, 1) > 1)
        return;
    subject_free(&connection->subject);
    pthread_mutex_destroy(&connection->lock);
    free(connection);
}

static void ended(struct net_observer *self, const struct net_traffic *traffic)
{
    struct connection *connection = (struct connection *)self;
    if (traffic) {
        pthread_mutex_lock(&connection->lock);
        connection->ended = true;
        connection->traffic = *traffic;
        report_traffic(connection);
        pthread_mutex_unlock(&connection->lock);
    }
    drop_holder(connection);
}

struct connection *connection_new(struct review *review, const struct request *request,
                                  const struct gate_match *match, bool by_name,
                                  struct net_observer **observer)
{
    struct connection *connection = xcalloc(1, sizeof *connection);
    *connection = (struct connection){{by_name ? admits : NULL, explain, ended},
                                      review->judge,
                                      log_describe(review->call, request, match),
                                      match_decider(match),
                                      .holders = 2,
                                      .lock = PTHREAD_MUTEX_INITIALIZER};
    DL_APPEND(review->judge->unlogged, connection);
    *observer = &connection->observer;
    return connection;
}

static void leave_unlogged(struct connection *connection)
{
    if (connection->prev)
        DL_DELETE(connection->judge->unlogged, connection);
    connection->prev = NULL;
}

void connection_set_row(struct connection *connection, ticket_t row)
{
    leave_unlogged(connection);
    pthread_mutex_lock(&connection->lock);
    connection->row = row;
    report_traffic(connection);
    pthread_mutex_unlock(&connection->lock);
}

void connection_log(struct connection *connection)
{
    const struct subject *subject = &connection->subject;
    if (connection->prev)
        connection_set_row(connection, log_row(connection, &subject->request, subject->rule,
                                               DECISION_ALLOW, connection->by));
}

void connection_release(struct connection *connection)
{
    leave_unlogged(connection);
    drop_holder(connection);
}

void connections_log_all(struct judge *judge)
{
    while (judge->unlogged)
        connection_log(judge->unlogged);
}
