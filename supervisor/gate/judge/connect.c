/* supervisor/gate/judge/connect.c - judge a connection that leads out of the sandbox.
 * A name is judged before it is looked up, since the lookup itself would tell the outside
 * something. If it then turns out to lead to this machine, it is judged again with FACT_LOCAL. */
#include "supervisor/gate/judge/ask/denial.h"
#include "supervisor/gate/judge/ask/pending_question.h"
#include "supervisor/gate/judge/ask/question_text.h"
#include "supervisor/gate/judge/connection.h"
#include "supervisor/gate/judge/judge.h"

static bool covers(const struct coverage *earlier, const void *arg)
{
    const struct request *request = arg;
    return earlier->request.kind == KIND_CONNECT && earlier->request.port == request->port &&
           streq(earlier->request.host, request->host) && coverage_reaches(earlier, request->facts);
}

static enum judgement ask(struct review *review, const struct request *request,
                          const struct gate_match *match, const struct net_route *route)
{
    struct earlier earlier = earlier_find(review, covers, request);
    if (earlier.coverage)
        return earlier_follow(review, earlier);
    struct question *question = question_new(review->call, request, match, &(struct strv){0});
    question->wording = word_connect(question->subject.target, route, review->resolves_locally);
    struct coverage *coverage = coverage_new(review->call->caller, &question->subject.request);
    return question_ask(review, question, coverage, COUNT_NOTHING);
}

static bool is_allowed_if_local(const struct context *context, struct request request)
{
    OWNED_MATCH match = {0};
    request.facts = FACT_LOCAL;
    match_request(context, &request, 0, &match);
    return match.verdict == VERDICT_ALLOW;
}

enum judgement judge_connect(struct review *review, const struct net_route *route,
                             struct connect_terms *terms)
{
    const struct call *call = review->call;
    OWNED char *host = xstrdup(route->host);
    struct request request = {KIND_CONNECT, .host = host, .port = route->port,
                              .chain = call->caller->chain,
                              .facts = review->resolves_locally ? FACT_LOCAL : 0};
    OWNED_MATCH match = {0};
    match_request(call->context, &request, 0, &match);
    if (match.verdict == VERDICT_DENY) {
        log_match(call, &request, &match, true);
        denial_tell_rule(call, &request, &match);
        return JUDGE_DENY;
    }
    bool asks = match.verdict == VERDICT_ASK;
    request.facts = match.facts;
    enum judgement judgement = asks ? ask(review, &request, &match, route) : JUDGE_ALLOW;
    if (judgement != JUDGE_ALLOW)
        return judgement;

    /* A literal address was judged as what it is, but a name has yet to show where it leads. */
    terms->local_ok = (asks && !match_is_tightened(&match)) || review->resolves_locally ||
                      route->own_machine || route->private_address ||
                      is_allowed_if_local(call->context, request);
    review->connection = connection_new(review, &request, &match, route->named, &terms->observer);
    if (asks)
        connection_set_row(review->connection, review->status.ticket);
    else if (terms->local_ok)
        connection_log(review->connection);
    return JUDGE_ALLOW;
}

bool judge_connect_ended(struct review *review, int result)
{
    bool again = result == NET_NEEDS_LOCAL && !review->resolves_locally;
    review->resolves_locally |= again;
    if (!again)
        connection_log(review->connection);
    connection_release(TAKE(review->connection));
    return again;
}
