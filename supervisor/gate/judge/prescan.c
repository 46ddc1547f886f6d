#include "supervisor/gate/judge/prescan.h"

#include <dirent.h>
#include <fcntl.h>
#include <utlist.h>

#include "supervisor/gate/call/caller.h"
#include "supervisor/gate/call/worker.h"
#include "supervisor/gate/call/zones.h"
#include "supervisor/gate/judge/git_folder.h"
#include "supervisor/gate/judge/scope.h"
#include "util/clock.h"
#include "util/fd.h"
#include "util/path.h"

#define DEPTH_MOST 512

struct walker {
    struct gate *gate;
    survey_visit_fn *visit;
    void *arg;
    struct buf path;
    bool stopped, incomplete;
};

/* NOLINTNEXTLINE(misc-no-recursion): bounded by DEPTH_MOST */
static void walk(struct walker *w, int dir, const char *name, int depth)
{
    struct statx st;
    if (!tree_stat(dir, name, &st)) {
        w->incomplete |= errno != ENOENT;
        return;
    }
    w->stopped = w->gate->stopping || !w->visit(w->arg, w->path.data, &st);
    if (w->stopped || !S_ISDIR(st.stx_mode))
        return;

    OWNED_FD fd = openat(dir, *name ? name : ".", O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *folder = fd >= 0 && depth < DEPTH_MOST ? fdopendir(fd) : NULL;
    if (!folder) {
        w->incomplete = true;
        return;
    }
    fd_take(&fd);
    size_t length = w->path.len;
    for (const struct dirent *entry; !w->stopped && (entry = readdir(folder));) {
        if (streq(entry->d_name, ".") || streq(entry->d_name, ".."))
            continue;
        buf_putc(&w->path, '/');
        buf_puts(&w->path, entry->d_name);
        walk(w, dirfd(folder), entry->d_name, depth + 1);
        buf_truncate(&w->path, length);
    }
    closedir(folder);
}

bool survey_walk(struct gate *gate, const struct strv *scope, survey_visit_fn *visit, void *arg)
{
    struct walker w = {gate, visit, .arg = arg};
    for (size_t i = 0; i < scope->count && !w.stopped; i++) {
        OWNED char *path = scope_path(scope->items[i]);
        OWNED_FD fd = tree_open(gate->config.sandbox, path, O_PATH | O_NOFOLLOW);
        buf_truncate(&w.path, 0);
        buf_puts(&w.path, path);
        if (fd >= 0)
            walk(&w, fd, "", 0);
        else
            w.incomplete |= errno != ENOENT;
    }
    buf_free(&w.path);
    return !w.incomplete;
}

static const struct strv *stand_in_chain(void *arg)
{
    return &((struct stand_in *)arg)->chain;
}

static bool stand_in_git(void *arg, const struct change *change, const char *name, unsigned *facts)
{
    *facts = git_facts(((struct stand_in *)arg)->assessor.gate->git, change->path, name);
    return true;
}

void stand_in_init(struct stand_in *stand_in, struct caller *caller)
{
    *stand_in = (struct stand_in){
        .assessor = {caller->gate, caller->tgid, stand_in, stand_in_chain, stand_in_git}};
    strv_extend(&stand_in->chain, &caller->chain);
}

/* Keeps the strictest finding. Returns whether to look further. */
static bool consider(struct survey *survey, const struct change *change)
{
    OWNED_FINDING finding = {0};
    if (!assess_change(&survey->stand_in.assessor, change, &finding))
        return true;
    /* A denied delete is refused when its turn comes. A rename is all or nothing. */
    enum verdict last = survey->from ? VERDICT_DENY : VERDICT_ASK;
    if (finding.verdict <= survey->finding.verdict || finding.verdict > last)
        return true;
    assess_stake(&survey->stand_in.assessor, change, &finding);
    finding_free(&survey->finding);
    free(survey->found);
    survey->found = xstrdup(change->path);
    survey->finding = finding;
    finding = (struct finding){0};
    return survey->finding.verdict < last;
}

static bool visit_deleted(void *arg, const char *path, const struct statx *st)
{
    return consider(arg, &(struct change){KIND_DELETE, path, .st = st});
}

static bool visit_renamed(void *arg, const char *path, const struct statx *st)
{
    struct survey *survey = arg;
    const char *below = path_below(path, survey->from);
    OWNED char *other = below ? path_clean(survey->to, below)
                              : path_clean(survey->from, path_below(path, survey->to));
    struct change arrival = {KIND_WRITE, other, .folder = S_ISDIR(st->stx_mode)};
    arrival.suspect = gitfolder_minds_move(survey->stand_in.assessor.gate, path, other, st);
    return consider(survey, &(struct change){KIND_WRITE, path, .st = st}) &&
           consider(survey, &arrival);
}

static void search(void *arg)
{
    struct survey *survey = arg;
    survey->unreadable = !survey_walk(survey->stand_in.assessor.gate, &survey->scope,
                                      survey->from ? visit_renamed : visit_deleted, survey);
}

static void searched(void *arg)
{
    call_resume(((struct survey *)arg)->call);
}

static struct survey *survey_new(struct call *call, struct strv *scope)
{
    survey_free(call->survey);
    struct survey *survey = call->survey = xcalloc(1, sizeof *survey);
    survey->call = call;
    survey->begun_ms = clock_ms(CLOCK_REALTIME_COARSE);
    survey->scope = *scope;
    *scope = (struct strv){0};
    stand_in_init(&survey->stand_in, call->caller);
    return survey;
}

static void survey_start(struct survey *survey)
{
    struct gate *gate = survey->call->gate;
    if (worker_post(gate, &gate->scout, search, searched, survey))
        call_park(survey->call);
    else
        call_finish(survey->call, EPERM);
}

void survey_deletes(struct call *call, struct strv *scope)
{
    survey_start(survey_new(call, scope));
}

void survey_rename(struct call *call, struct strv *scope, const struct change *change)
{
    struct survey *survey = survey_new(call, scope);
    survey->from = xstrdup(change->from);
    survey->to = xstrdup(change->to);
    survey->st = *change->st;
    survey_start(survey);
}

bool survey_holds(const struct gate *gate, const char *path)
{
    const struct call *call;
    DL_FOREACH (gate->waiting, call) {
        const struct survey *survey = call->retry ? NULL : call->survey;
        if (survey && survey->from && scope_overlaps(&survey->scope, path))
            return true;
    }
    return false;
}

void survey_free(struct survey *survey)
{
    if (!survey)
        return;
    strv_free(&survey->stand_in.chain);
    strv_free(&survey->scope);
    finding_free(&survey->finding);
    free(survey->from);
    free(survey->to);
    free(survey->found);
    free(survey);
}
