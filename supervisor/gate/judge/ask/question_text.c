#include "supervisor/gate/judge/ask/question_text.h"

#include "supervisor/gate/call/worker.h"
#include "supervisor/gate/judge/facts/scope.h"
#include "supervisor/gate/judge/prescan.h"
#include "util/buf.h"
#include "util/clock.h"
#include "util/path.h"

#define REWORD_MS 250
#define NAMED_IN_LINE 2
#define NAMED_IN_DETAILS 200

struct census {
    struct stand_in stand_in;
    struct census **slot; /* in the grant, until it is cancelled */
    atomic_bool cancelled;
    ticket_t ticket;
    struct strv scope;

    int64_t worded_ms;
    size_t files, unsaved;
    struct strv unsaved_names;
    char *repository; /* a .git folder in the scope */

    /* For a git command. */
    struct strv argv;
    char *cwd, *summary;
};

const char *census_name(const struct gate *gate, const char *path)
{
    const char *below = path_below(path, gate->config.project->workspace);
    return !below ? path : *below ? below : "./";
}

static void add_names(struct buf *line, const struct gate *gate, const struct strv *paths,
                      size_t total)
{
    for (size_t i = 0; i < paths->count && i < NAMED_IN_LINE; i++)
        buf_printf(line, " %s", census_name(gate, paths->items[i]));
    if (total > NAMED_IN_LINE)
        buf_printf(line, " +%zu", total - NAMED_IN_LINE);
}

static void add_details(struct wording *wording, const struct gate *gate, const char *heading,
                        const struct strv *paths, size_t total)
{
    size_t named = paths->count < NAMED_IN_DETAILS ? paths->count : NAMED_IN_DETAILS;
    if (total)
        strv_add(&wording->details, heading);
    for (size_t i = 0; i < named; i++)
        strv_add_owned(&wording->details, xasprintf("  %s", census_name(gate, paths->items[i])));
    if (total > named)
        strv_add_owned(&wording->details, xasprintf("  and %zu more", total - named));
}

static bool is_one_file(const struct strv *scope)
{
    return scope->count == 1 && !ends_with(scope->items[0], "/");
}

/* What a path in a linked worktree's common folder means to the person, or NULL. */
static char *shared_stake(const struct project *project, const char *path)
{
    static const char *const parts[][2] = {
        {"refs/", "this changes a branch or tag that is not the worktree's own"},
        {"packed-refs", "this can move or delete any branch or tag"},
        {"HEAD", "this switches your main checkout"},
        {"index", "this changes what is staged in your main checkout"},
    };
    const char *rest = project_is_linked(project) ? path_below(path, project->git.common) : NULL;
    for (size_t i = 0; rest && i < COUNT(parts); i++)
        if (starts_with(rest, parts[i][0]))
            return xstrdup(parts[i][1]);
    if (rest && starts_with(rest, "worktrees/") && !path_below(path, project->git.own))
        return xstrdup("this belongs to another worktree");
    return NULL;
}

static char *at_risk_of(const struct gate *gate, const struct change *change,
                        const struct finding *finding)
{
    const char *name = census_name(gate, finding->name), *base = path_base(name);
    if (change->at_risk)
        return xstrdup(change->at_risk);
    char *shared = shared_stake(gate->config.project, finding->name);
    if (shared)
        return shared;
    if (finding->protected && starts_with(base, ".env") && !streq(base, ".envrc"))
        return xasprintf("%s holds secrets", name);
    if (finding->protected)
        return xasprintf("%s decides what runs later on the host", name);

    OWNED char *was =
        streq(finding->name, change->path) ? xstrdup("") : xasprintf(" (was %s)", name);
    if (change->kind == KIND_WRITE || !(finding->known & FACT_UNSAVED))
        return TAKE(was);
    return xasprintf(
        "%s%s",
        finding->facts & FACT_UNSAVED ? "this content is not in git" : "git can give it back", was);
}

void census_word(const struct grant *grant, const struct change *change,
                 const struct finding *finding, struct wording *wording)
{
    const struct gate *gate = grant->gate;
    struct buf summary = {0};
    if (change->from) {
        const char *from = census_name(gate, change->from), *to = census_name(gate, change->to);
        if (change->kind == KIND_WRITE)
            buf_printf(&summary, "Put %s at %s", from, to);
        else
            buf_printf(&summary, "Replace %s with %s", to, from);
    } else {
        buf_puts(&summary, change->kind == KIND_DELETE      ? "Delete"
                           : change->kind == KIND_OVERWRITE ? "Overwrite"
                           : change->st                     ? "Change"
                                                            : "Create");
        if (!is_one_file(&grant->scope))
            buf_puts(&summary, " files in");
        add_names(&summary, gate, &grant->scope, grant->scope.count);
    }
    wording->summary = buf_take(&summary);
    bool counted = change->kind == KIND_DELETE && !change->at_risk && !change->from &&
                   !is_one_file(&grant->scope);
    wording->at_risk = counted ? xstrdup("counting...") : at_risk_of(gate, change, finding);
    add_details(wording, gate, "The answer covers:", &grant->scope, grant->scope.count);
}

static void reword(struct census *census, bool finished)
{
    const struct gate *gate = census->stand_in.source.gate;
    struct buf summary = {0}, at_risk = {0};
    bool folders = false;
    for (size_t i = 0; i < census->scope.count; i++)
        folders |= ends_with(census->scope.items[i], "/");
    buf_printf(&summary, "Delete %s%zu%s file%s%s", folders ? "up to " : "", census->files,
               finished ? "" : "+", census->files == 1 && finished ? "" : "s",
               folders ? " in" : ":");
    add_names(&summary, gate, &census->scope, census->scope.count);

    if (census->repository)
        buf_printf(&at_risk, "the git history in %s%s", census_name(gate, census->repository),
                   census->unsaved ? "; " : "");
    if (census->unsaved) {
        buf_printf(&at_risk, "%zu not in git:", census->unsaved);
        add_names(&at_risk, gate, &census->unsaved_names, census->unsaved);
    }
    if (!at_risk.len)
        buf_puts(&at_risk, finished ? "git can give them back" : "counting...");

    struct wording wording = {buf_take(&summary), .at_risk = buf_take(&at_risk)};
    add_details(&wording, gate, "The answer covers:", &census->scope, census->scope.count);
    add_details(&wording, gate, "git cannot give back:", &census->unsaved_names, census->unsaved);
    approvals_reword(gate->config.approvals, census->ticket, &wording);
    census->worded_ms = clock_steady_ms();
}

/* Build output that would have gone quietly is not worth the person's attention. */
static bool is_loss(struct census *census, const char *path, const struct statx *st)
{
    const struct fact_source *source = &census->stand_in.source;
    struct change change = {KIND_DELETE, path, .st = st};
    OWNED_FINDING finding = {0};
    unsigned facts = 0;
    if (!source->git(source->arg, &change, path, &facts) || !(facts & FACT_UNSAVED))
        return false;
    return !(facts & FACT_IGNORED) || !assess_change(source, &change, &finding) ||
           finding.verdict != VERDICT_ALLOW;
}

static bool count_one(void *arg, const char *path, const struct statx *st)
{
    struct census *census = arg;
    if (S_ISDIR(st->stx_mode)) {
        if (!census->repository && ends_with(path, "/.git"))
            census->repository = xstrdup(path);
        return !census->cancelled;
    }
    census->files++;
    if (!(census->repository && path_below(path, census->repository)) &&
        is_loss(census, path, st) && census->unsaved++ < NAMED_IN_DETAILS)
        strv_add(&census->unsaved_names, path);
    if (clock_steady_ms() - census->worded_ms > REWORD_MS)
        reword(census, false);
    return !census->cancelled;
}

static void count_all(void *arg)
{
    struct census *census = arg;
    bool whole = prescan_walk(census->stand_in.source.gate, &census->scope, count_one, census);
    if (!census->cancelled && !census->stand_in.source.gate->stopping)
        reword(census, whole);
}

static void counted(void *arg)
{
    struct census *census = arg;
    if (census->slot)
        *census->slot = NULL;
    strv_free(&census->stand_in.chain);
    strv_free(&census->scope);
    strv_free(&census->unsaved_names);
    strv_free(&census->argv);
    free(census->repository);
    free(census->cwd);
    free(census->summary);
    free(census);
}

static struct census *census_new(struct grant *grant, struct caller *caller)
{
    struct census *census = grant->census = xcalloc(1, sizeof *census);
    stand_in_init(&census->stand_in, caller);
    census->slot = &grant->census;
    census->ticket = grant->meter.ticket;
    census->worded_ms = clock_steady_ms();
    strv_extend(&census->scope, &grant->scope);
    return census;
}

static void census_post(struct census *census, void (*work)(void *arg))
{
    struct gate *gate = census->stand_in.source.gate;
    if (!worker_post(gate, &gate->count_worker, work, counted, census))
        counted(census);
}

void census_start(struct grant *grant, struct caller *caller)
{
    if (!is_one_file(&grant->scope))
        census_post(census_new(grant, caller), count_all);
}

static void ask_git(void *arg)
{
    struct census *census = arg;
    struct gate *gate = census->stand_in.source.gate;
    struct wording wording = {.summary = TAKE(census->summary)};
    if (!census->cancelled && !git_at_risk(gate->git, census->cwd, &census->argv, &wording))
        wording.at_risk = xstrdup("cannot tell what is at stake");
    if (!census->cancelled && !gate->stopping)
        approvals_reword(gate->config.approvals, census->ticket, &wording);
    else
        wording_free(&wording);
}

void census_start_git(struct grant *grant, struct caller *caller, const struct strv *argv,
                      const char *summary)
{
    struct census *census = census_new(grant, caller);
    strv_extend(&census->argv, argv);
    census->cwd = caller_cwd(caller);
    census->summary = xstrdup(summary);
    census_post(census, ask_git);
}

void census_cancel(struct census **census)
{
    if (!*census)
        return;
    (*census)->cancelled = true;
    (*census)->slot = NULL;
    *census = NULL;
}
