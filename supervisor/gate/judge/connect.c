#include "supervisor/gate/broker/connection.h"

#include <pthread.h>
#include <stdatomic.h>

#include "supervisor/gate/judge/ask/log_batch.h"
#include "supervisor/gate/judge/facts/match.h"
#include "util/clock.h"

enum {
    NOTICE_GAP_MS = 2000 /* a client that retries must not fill the screen */
};

struct connection {
    struct net_observer observer; /* first, so that each leads to the other */
    struct gate *gate;
    struct subject subject; /* of a connection by name */
    atomic_int holders;
    pthread_mutex_t lock; /* for the rest */
    ticket_t row;
    bool ended;
    struct net_traffic traffic;
};

static void explain(struct net_observer *self, const char *text)
{
    static _Thread_local int64_t quiet_until;
    if (clock_steady_ms() < quiet_until)
        return;
    quiet_until = clock_steady_ms() + NOTICE_GAP_MS;
    approvals_notify(((struct connection *)self)->gate->config.approvals, "%s", text);
}

static const struct strv *chain_of(void *arg)
{
    struct connection *connection = arg;
    return &connection->subject.request.chain;
}

/* Log and show that `request` was refused. */
static void refuse(struct connection *connection, const struct request *request, const char *reason)
{
    struct approvals *approvals = connection->gate->config.approvals;
    struct subject denied = {.kind = KIND_CONNECT,
                             .target = request_target(request),
                             .cwd = xstrdup(connection->subject.cwd),
                             .rule = xstrdup(reason)};
    request_copy(&denied.request, request);
    strv_extend(&denied.argv, &connection->subject.argv);
    approvals_log(approvals, &denied, DECISION_DENY, BY_RULE, true);
    OWNED char *text = xasprintf("reset a connection: %s", reason);
    explain(&connection->observer, text);
}

static bool admits(struct net_observer *self, const char *server_name)
{
    struct connection *connection = (struct connection *)self;
    struct request request = connection->subject.request;
    if (!server_name) {
        OWNED char *reason = xasprintf("the TLS hello sent to %s is malformed or over 32 KiB",
                                       connection->subject.target);
        refuse(connection, &request, reason);
        return false;
    }
    if (streq(server_name, request.host))
        return true;

    OWNED char *name = xstrdup(server_name);
    request.host = name;
    struct fact_source source = {.gate = connection->gate, .arg = connection, .chain = chain_of};
    OWNED_FINDING finding = {0};
    assess_request(&source, &request, &finding);
    if (finding.verdict == VERDICT_ALLOW)
        return true;
    OWNED char *reason = xasprintf("TLS server name %s was sent to %s, and no rule allows it", name,
                                   connection->subject.target);
    refuse(connection, &request, reason);
    return false;
}

/* With the lock held, when the row or the traffic has just become known. */
static void report(const struct connection *connection)
{
    const struct net_traffic *traffic = &connection->traffic;
    if (connection->row && connection->ended)
        approvals_traffic(connection->gate->config.approvals, connection->row, traffic->sent,
                          traffic->received, traffic->duration_ms);
}

static void ended(struct net_observer *self, const struct net_traffic *traffic)
{
    struct connection *connection = (struct connection *)self;
    if (traffic) {
        pthread_mutex_lock(&connection->lock);
        connection->ended = true;
        connection->traffic = *traffic;
        report(connection);
        pthread_mutex_unlock(&connection->lock);
    }
    connection_release(connection);
}

struct connection *connection_new(struct call *call, const struct net_route *route)
{
    struct connection *connection = xcalloc(1, sizeof *connection);
    connection->observer = (struct net_observer){route->named ? admits : NULL, explain, ended};
    connection->gate = call->gate;
    atomic_init(&connection->holders, 2);
    pthread_mutex_init(&connection->lock, NULL);
    if (route->named) {
        OWNED char *host = xstrdup(route->host);
        struct request request = {KIND_CONNECT, .host = host, .port = route->port};
        struct finding facts = {.facts = call->local ? FACT_LOCAL : 0};
        subject_fill(&connection->subject, call, &request, &facts);
    }
    return connection;
}

struct net_observer *connection_observer(struct connection *connection)
{
    return &connection->observer;
}

void connection_set_row(struct connection *connection, ticket_t row)
{
    if (!row)
        return;
    pthread_mutex_lock(&connection->lock);
    connection->row = row;
    report(connection);
    pthread_mutex_unlock(&connection->lock);
}

void connection_release(struct connection *connection)
{
    if (atomic_fetch_sub(&connection->holders, 1) > 1)
        return;
    subject_free(&connection->subject);
    pthread_mutex_destroy(&connection->lock);
    free(connection);
}
