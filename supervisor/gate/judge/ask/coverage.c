#include "supervisor/gate/judge/ask/coverage.h"

#include "supervisor/gate/judge/facts/scope.h"

struct coverage *coverage_new(const struct caller *caller, const struct request *request)
{
    static uint64_t made;
    struct coverage *coverage = xcalloc(1, sizeof *coverage);
    *coverage = (struct coverage){
        .verdict = VERDICT_ASK,
        .serial = ++made,
        .holder = caller->lineage[0],
        .parent = caller->depth > 1 ? caller->lineage[1] : (struct process_id){0},
        .program = request->kind == KIND_EXEC ? policy_program_name(request->path, &request->argv)
                                              : xstrdup(caller->chain.items[0]),
    };
    request_copy(&coverage->request, request);
    return coverage;
}

void coverage_free(struct coverage *coverage)
{
    if (!coverage)
        return;
    request_free(&coverage->request);
    strv_free(&coverage->files.scope);
    free(coverage->files.at_risk);
    free(coverage->files.content);
    free(coverage->exec.rule);
    free(coverage->program);
    free(coverage);
}

bool coverage_is_held_by(const struct coverage *coverage, const struct caller *caller)
{
    if (coverage->holder_only && coverage->verdict != VERDICT_DENY)
        return process_same(caller->lineage[0], coverage->holder);
    return caller_is_under(caller, coverage->holder) &&
           (!coverage->program_only || caller_runs(caller, coverage->program));
}

bool coverage_reaches(const struct coverage *coverage, unsigned facts)
{
    return coverage->verdict == VERDICT_DENY ||
           !(coverage->request.facts & ~facts & FACT_TIGHTENED);
}

bool coverage_is_outdated_by(const struct coverage *coverage, const char *from, const char *to)
{
    return coverage->request.kind == KIND_DELETE && scope_gains(&coverage->files.scope, from, to);
}
