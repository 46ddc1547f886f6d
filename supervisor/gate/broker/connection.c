#include "supervisor/gate/broker/connection.h"

#include <pthread.h>
#include <stdatomic.h>

#include "supervisor/gate/judge/facts.h"
#include "supervisor/gate/judge/log_batch.h"
#include "util/clock.h"

enum {
    NOTICE_GAP_MS = 2000 /* a client that retries must not fill the screen */
};

struct passage {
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
    approvals_notify(((struct passage *)self)->gate->config.approvals, "%s", text);
}

static const struct strv *chain_of(void *arg)
{
    struct passage *passage = arg;
    return &passage->subject.request.chain;
}

/* Log and show that `request` was refused. */
static void refuse(struct passage *passage, const struct request *request, const char *reason)
{
    struct approvals *approvals = passage->gate->config.approvals;
    struct subject denied = {.kind = KIND_CONNECT,
                             .target = request_target(request),
                             .cwd = xstrdup(passage->subject.cwd),
                             .rule = xstrdup(reason)};
    request_copy(&denied.request, request);
    strv_extend(&denied.argv, &passage->subject.argv);
    approvals_log(approvals, &denied, OUTCOME_DENY, BY_RULE, true);
    OWNED char *text = xasprintf("reset a connection: %s", reason);
    explain(&passage->observer, text);
}

static bool admits(struct net_observer *self, const char *server_name)
{
    struct passage *passage = (struct passage *)self;
    struct request request = passage->subject.request;
    if (!server_name) {
        OWNED char *reason = xasprintf("the TLS hello sent to %s is malformed or over 32 KiB",
                                       passage->subject.target);
        refuse(passage, &request, reason);
        return false;
    }
    if (streq(server_name, request.host))
        return true;

    OWNED char *name = xstrdup(server_name);
    request.host = name;
    struct assessor assessor = {.gate = passage->gate, .arg = passage, .chain = chain_of};
    OWNED_FINDING finding = {0};
    assess_request(&assessor, &request, &finding);
    if (finding.verdict == VERDICT_ALLOW)
        return true;
    OWNED char *reason = xasprintf("TLS server name %s was sent to %s, and no rule allows it", name,
                                   passage->subject.target);
    refuse(passage, &request, reason);
    return false;
}

/* With the lock held, when the row or the traffic has just become known. */
static void report(const struct passage *passage)
{
    const struct net_traffic *traffic = &passage->traffic;
    if (passage->row && passage->ended)
        approvals_traffic(passage->gate->config.approvals, passage->row, traffic->sent,
                          traffic->received, traffic->duration_ms);
}

static void ended(struct net_observer *self, const struct net_traffic *traffic)
{
    struct passage *passage = (struct passage *)self;
    if (traffic) {
        pthread_mutex_lock(&passage->lock);
        passage->ended = true;
        passage->traffic = *traffic;
        report(passage);
        pthread_mutex_unlock(&passage->lock);
    }
    passage_release(passage);
}

struct passage *passage_new(struct call *call, const struct net_route *route)
{
    struct passage *passage = xcalloc(1, sizeof *passage);
    passage->observer = (struct net_observer){route->named ? admits : NULL, explain, ended};
    passage->gate = call->gate;
    atomic_init(&passage->holders, 2);
    pthread_mutex_init(&passage->lock, NULL);
    if (route->named) {
        OWNED char *host = xstrdup(route->host);
        struct request request = {KIND_CONNECT, .host = host, .port = route->port};
        struct finding facts = {.facts = call->local ? FACT_LOCAL : 0};
        subject_fill(&passage->subject, call, &request, &facts);
    }
    return passage;
}

struct net_observer *passage_observer(struct passage *passage)
{
    return &passage->observer;
}

void passage_set_row(struct passage *passage, ticket_t row)
{
    if (!row)
        return;
    pthread_mutex_lock(&passage->lock);
    passage->row = row;
    report(passage);
    pthread_mutex_unlock(&passage->lock);
}

void passage_release(struct passage *passage)
{
    if (atomic_fetch_sub(&passage->holders, 1) > 1)
        return;
    subject_free(&passage->subject);
    pthread_mutex_destroy(&passage->lock);
    free(passage);
}
