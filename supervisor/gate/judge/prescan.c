#include "supervisor/gate/judge/prescan.h"

#include <stdio.h>
#include <utlist.h>

#include "supervisor/gate/judge/ask/answers.h"
#include "supervisor/gate/judge/facts/git_folder.h"
#include "supervisor/gate/judge/facts/scope.h"
#include "supervisor/gate/judge/facts/walk.h"
#include "util/clock.h"
#include "util/path.h"

#define CLEAN_IDLE_MS 10000

struct clean_scope {
    struct judge *judge;
    struct process_id holder;
    struct watch watch; /* on the holder */
    struct strv scope;
    int64_t scanned_ms, used_ms;
    struct clean_scope *prev, *next;
};

/* Keeps the strictest match so far. Returns whether to look further. */
static bool consider(struct prescan *prescan, const struct change *change)
{
    /* A rename is all or nothing. A delete that a rule denies is refused when its own turn comes.
     */
    enum verdict strictest = prescan->from ? VERDICT_DENY : VERDICT_ASK;
    OWNED_MATCH match = {0};
    if (match_change(&prescan->source, change, &match) != JUDGE_ALLOW ||
        !match_is_stricter(&match, &prescan->match) || match.verdict > strictest ||
        (prescan->tightening_approved && match_is_tightened(&match)))
        return true;
    match_add_git_facts(&prescan->source, change, &match);
    match_free(&prescan->match);
    free(prescan->found);
    prescan->found = xstrdup(change->path);
    prescan->match = match;
    match = (struct gate_match){0};
    return prescan->match.verdict < strictest || match_is_tightened(&prescan->match);
}

static bool visit_deleted(void *prescan, const char *path, const struct statx *st)
{
    return consider(prescan, &(struct change){KIND_DELETE, path, .st = st});
}

static bool visit_renamed(void *arg, const char *path, const struct statx *st)
{
    struct prescan *prescan = arg;
    const char *below = path_below(path, prescan->from);
    OWNED char *other = below ? path_clean(prescan->to, below)
                              : path_clean(prescan->from, path_below(path, prescan->to));
    OWNED_STRV former = {0};
    ownership_former_names(prescan->source.facts->ownership, path, &former);
    bool goes_back = strv_has(&former, other);
    prescan->moves_persons |= S_ISREG(st->stx_mode) && !goes_back &&
                              !ownership_is_own(prescan->source.facts->ownership, st);
    struct change arrival = {KIND_WRITE, other, .folder = S_ISDIR(st->stx_mode)};
    if (git_folder_move_is_risky(prescan->source.facts->context, path, other, st))
        arrival.marks = MARK_RUNS_ON_HOST;
    return consider(prescan, &(struct change){KIND_WRITE, path, .st = st}) &&
           consider(prescan, &arrival);
}

static void scan(void *arg)
{
    struct prescan *prescan = arg;
    prescan->unreadable = !walk_scope(prescan->source.facts->context, &prescan->scope,
                                      prescan->from ? visit_renamed : visit_deleted, prescan);
    /* Such a rename is asked about anyway, and an untrusted ask must not hide why. */
    if (prescan->from && prescan->unreadable && prescan->match.verdict == VERDICT_ASK &&
        match_is_tightened(&prescan->match))
        free(TAKE(prescan->found));
}

static void on_scanned(void *arg)
{
    struct prescan *prescan = arg;
    struct review *review = prescan->review;
    DL_DELETE(review->judge->scans, prescan);
    review->prescan = prescan;
    review->call->run(review->call);
}

static enum judgement start(struct review *review, struct prescan *prescan)
{
    struct judge *judge = review->judge;
    prescan->review = review;
    prescan->source = fact_source_for_worker(&judge->facts, review->call);
    prescan->begun_ms = clock_ms(CLOCK_REALTIME_COARSE);
    if (!worker_post(&judge->facts.context->loop, &judge->scan_worker, scan, on_scanned, prescan)) {
        prescan_free(prescan);
        return JUDGE_DENY;
    }
    DL_APPEND(judge->scans, prescan);
    return JUDGE_WAIT;
}

static bool approves_tightening(const struct coverage *earlier, const void *arg)
{
    const struct strv *scope = arg;
    bool approves = earlier->verdict == VERDICT_ALLOW && earlier->request.kind == KIND_DELETE &&
                    (earlier->request.facts & FACT_TIGHTENED);
    for (size_t i = 0; approves && i < scope->count; i++)
        approves = strv_has(&earlier->files.scope, scope->items[i]);
    return approves;
}

enum judgement prescan_deletes(struct review *review, const struct strv *scope)
{
    struct prescan *prescan = xcalloc(1, sizeof *prescan);
    strv_extend(&prescan->scope, scope);
    prescan->tightening_approved = answers_find(review, approves_tightening, scope);
    return start(review, prescan);
}

enum judgement prescan_rename(struct review *review, const struct change *change)
{
    struct prescan *prescan = xcalloc(1, sizeof *prescan);
    *prescan = (struct prescan){
        .from = xstrdup(change->from), .to = xstrdup(change->to), .st = *change->st};
    scope_add(&prescan->scope, change->from, true);
    if (review->call->flags & RENAME_EXCHANGE)
        scope_add(&prescan->scope, change->to, true);
    return start(review, prescan);
}

void prescan_free(struct prescan *prescan)
{
    if (!prescan)
        return;
    strv_free(&prescan->source.chain);
    strv_free(&prescan->scope);
    match_free(&prescan->match);
    free(prescan->from);
    free(prescan->to);
    free(prescan->found);
    free(prescan);
}

bool prescan_is_under_way(const struct judge *judge, const char *path)
{
    for (const struct prescan *prescan = judge->scans; prescan; prescan = prescan->next)
        if (prescan->from && scope_overlaps(&prescan->scope, path))
            return true;
    return false;
}

static void end_clean_scope(void *arg)
{
    OWNED struct clean_scope *clean = arg;
    watch_stop(&clean->judge->facts.context->loop, &clean->watch);
    DL_DELETE(clean->judge->clean_scopes, clean);
    strv_free(&clean->scope);
}

void clean_scope_add(struct review *review, const struct prescan *prescan)
{
    struct clean_scope *clean = xcalloc(1, sizeof *clean);
    *clean = (struct clean_scope){review->judge,
                                  review->call->caller->lineage[0],
                                  {end_clean_scope, clean, -1},
                                  .used_ms = clock_steady_ms(),
                                  .scanned_ms = prescan->unreadable ? 0 : prescan->begun_ms};
    strv_extend(&clean->scope, &prescan->scope);
    DL_PREPEND(review->judge->clean_scopes, clean);
    if (!watch_start(&review->call->context->loop, &clean->watch, clean->holder.pid))
        end_clean_scope(clean);
}

bool clean_scope_find(const struct review *review, const char *path, int64_t *scanned_ms)
{
    struct clean_scope *clean, *next;
    DL_FOREACH_SAFE (review->judge->clean_scopes, clean, next) {
        if (clock_steady_ms() - clean->used_ms > CLEAN_IDLE_MS) {
            end_clean_scope(clean);
        } else if (caller_is_under(review->call->caller, clean->holder) &&
                   scope_covers(&clean->scope, path)) {
            clean->used_ms = clock_steady_ms();
            *scanned_ms = clean->scanned_ms;
            return true;
        }
    }
    return false;
}

void clean_scopes_note_move(struct judge *judge, const char *from, const char *to)
{
    struct clean_scope *clean, *next;
    DL_FOREACH_SAFE (judge->clean_scopes, clean, next)
        if (scope_gains(&clean->scope, from, to))
            end_clean_scope(clean);
}

void clean_scopes_free(struct judge *judge)
{
    struct clean_scope *clean, *next;
    DL_FOREACH_SAFE (judge->clean_scopes, clean, next)
        end_clean_scope(clean);
}
