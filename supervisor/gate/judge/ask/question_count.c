#include "supervisor/gate/judge/ask/question_count.h"

#include "supervisor/gate/judge/ask/question_text.h"
#include "supervisor/gate/judge/facts/regenerable.h"
#include "supervisor/gate/judge/facts/scope.h"
#include "supervisor/gate/judge/facts/walk.h"
#include "util/clock.h"
#include "util/path.h"

#define REWORD_MS 250

struct question_count {
    struct judge *judge;

    struct question_count **slot;
    atomic_bool cancelled;
    ticket_t ticket;

    /* For a delete. */
    struct fact_source source;
    struct regenerable *regenerable;
    struct strv scope;
    struct delete_count found;
    int64_t worded_ms;

    /* For a git command. */
    struct strv argv;
    char *cwd, *summary;
    char *file; /* that it has set out to delete, or NULL if it has yet to start */
};

static void reword(struct question_count *count, struct wording wording)
{
    const struct context *context = count->judge->facts.context;
    if (count->cancelled || context->loop.stopping)
        wording_free(&wording);
    else
        approvals_reword(context->approvals, count->ticket, &wording);
    count->worded_ms = clock_steady_ms();
}

static void reword_delete(struct question_count *count)
{
    const struct project *project = count->judge->facts.context->project;
    reword(count, word_delete_count(project, &count->scope, &count->found));
}

static bool is_allowed(const struct fact_source *source, const char *path, const struct statx *st)
{
    OWNED_MATCH match = {0};
    return match_change(source, &(struct change){KIND_DELETE, path, .st = st}, &match) ==
               JUDGE_ALLOW &&
           match.verdict == VERDICT_ALLOW;
}

/* Output is not worth the person's attention if it is regenerable, or if the command names it and
 * it would have gone without a question. A folder called out somewhere inside is counted. */
static bool is_loss(struct question_count *count, const char *path, const struct statx *st)
{
    const struct fact_source *source = &count->source;
    bool regenerable = false;
    struct change change = {KIND_DELETE, path, .st = st};
    if (regenerable_test(count->regenerable, source, &change, &regenerable) == JUDGE_ALLOW &&
        regenerable)
        return false;
    unsigned facts = git_facts(source->facts->git, path, path);
    for (size_t i = 0; i < count->scope.count && (facts & FACT_IGNORED); i++) {
        OWNED char *operand = scope_path(count->scope.items[i]);
        if (path_below(path, operand) && is_allowed(source, operand, st) &&
            is_allowed(source, path, st))
            return false;
    }
    return facts & FACT_UNSAVED;
}

static bool count_file(void *arg, const char *path, const struct statx *st)
{
    struct question_count *count = arg;
    struct delete_count *found = &count->found;
    if (S_ISDIR(st->stx_mode)) {
        if (!found->repository && ends_with(path, "/.git"))
            found->repository = xstrdup(path);
        return !count->cancelled;
    }
    found->files++;
    if (!(found->repository && path_below(path, found->repository)) && is_loss(count, path, st) &&
        found->unsaved++ < NAMED_IN_DETAILS)
        strv_add(&found->unsaved_names, path);
    if (clock_steady_ms() - count->worded_ms > REWORD_MS)
        reword_delete(count);
    return !count->cancelled;
}

static void count_files(void *arg)
{
    struct question_count *count = arg;
    count->found.finished =
        walk_scope(count->judge->facts.context, &count->scope, count_file, count);
    reword_delete(count);
}

static void ask_git(void *arg)
{
    struct question_count *count = arg;
    struct wording wording = {.summary = TAKE(count->summary)};
    struct git *git = count->judge->facts.git;
    if (!count->cancelled && count->file && !git_may_lose(git, count->cwd, &count->argv))
        wording.at_risk = xasprintf("%s, and perhaps more", path_base(count->file));
    else if (!count->cancelled && !git_at_risk(git, count->cwd, &count->argv, &wording))
        wording.at_risk = xstrdup("cannot tell what is at stake");
    reword(count, wording);
}

static void count_free(void *arg)
{
    struct question_count *count = arg;
    if (count->slot)
        *count->slot = NULL;
    strv_free(&count->source.chain);
    regenerable_free(count->regenerable);
    free(count->file);
    strv_free(&count->scope);
    strv_free(&count->found.unsaved_names);
    strv_free(&count->argv);
    free(count->found.repository);
    free(count->cwd);
    free(count->summary);
    free(count);
}

void question_count_start(struct review *review, enum count_kind kind,
                          const struct coverage *coverage, const char *summary, ticket_t ticket,
                          struct question_count **slot)
{
    struct judge *judge = review->judge;
    const struct caller *caller = review->call->caller;
    struct question_count *count = *slot = xcalloc(1, sizeof *count);
    *count = (struct question_count){judge,
                                     slot,
                                     .ticket = ticket,
                                     .source = fact_source_for_worker(&judge->facts, review->call),
                                     .regenerable = regenerable_new(judge->regenerable),
                                     .worded_ms = clock_steady_ms(),
                                     .cwd = caller_cwd(caller),
                                     .summary = xstrdup(summary)};
    count->file = coverage->request.kind == KIND_EXEC ? NULL : xstrdup(coverage->request.path);
    strv_extend(&count->scope, &coverage->files.scope);
    strv_extend(&count->argv,
                coverage->request.kind == KIND_EXEC ? &coverage->request.argv : &caller->argv);
    if (!worker_post(&judge->facts.context->loop, &judge->count_worker,
                     kind == COUNT_GIT_LOSS ? ask_git : count_files, count_free, count))
        count_free(count);
}

void question_count_cancel(struct question_count **slot)
{
    if (!*slot)
        return;
    (*slot)->cancelled = true;
    (*slot)->slot = NULL;
    *slot = NULL;
}
