#include "supervisor/gate/judge/judge.h"

#include "supervisor/gate/judge/ask/pending_question.h"
#include "supervisor/gate/judge/connection.h"
#include "supervisor/gate/judge/facts/regenerable.h"
#include "supervisor/gate/judge/facts/symlinks.h"
#include "supervisor/gate/judge/prescan.h"

struct judge *judge_new(struct context *context)
{
    struct judge *judge = xcalloc(1, sizeof *judge);
    *judge = (struct judge){
        .facts = {context, ownership_new(policy_settings(context->policy)->grace_ms),
                  git_new(context->sandbox), .git_worker.name = "git worker"},
        .regenerable = regenerable_new(NULL),
        .scan_worker.name = "scan worker",
        .count_worker.name = "count worker",
    };
    return judge;
}

void judge_begin(struct judge *judge)
{
    symlinks_scan(&judge->facts);
}

void judge_tick(struct judge *judge)
{
    questions_tick(judge);
    answers_report(judge);
    log_batches_report(judge);
}

void judge_rules_changed(void *judge)
{
    questions_close_settled(judge);
}

void judge_stop(struct judge *judge)
{
    git_cancel(judge->facts.git);
    worker_stop(&judge->facts.git_worker);
    worker_stop(&judge->scan_worker);
    worker_stop(&judge->count_worker);
    connections_log_all(judge);
    questions_free(judge);
    answers_free(judge);
    clean_scopes_free(judge);
    log_batches_free(judge);
}

void judge_free(struct judge *judge)
{
    regenerable_free(judge->regenerable);
    strv_free(&judge->facts.own_stashes);
    strv_free(&judge->just_allowed);
    strv_free(&judge->hints_given);
    git_free(judge->facts.git);
    ownership_free(judge->facts.ownership);
    free(judge);
}

struct review *review_new(struct judge *judge, struct call *call)
{
    struct review *review = xcalloc(1, sizeof *review);
    *review = (struct review){judge, call, .lookups.call = call};
    return review;
}

void review_free(struct review *review)
{
    git_lookups_free(&review->lookups);
    prescan_free(review->prescan);
    free(review->status.judged_content);
    free(review);
}

const struct review_status *review_status(const struct review *review)
{
    return &review->status;
}
