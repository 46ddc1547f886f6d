#include "supervisor/gate/judge/prescan.h"

#include <dirent.h>
#include <fcntl.h>
#include <utlist.h>

#include "supervisor/gate/call/caller.h"
#include "supervisor/gate/call/worker.h"
#include "supervisor/gate/call/zones.h"
#include "supervisor/gate/judge/facts/git_folder.h"
#include "supervisor/gate/judge/facts/scope.h"
#include "util/clock.h"
#include "util/fd.h"
#include "util/path.h"

#define DEPTH_MAX 512

struct walker {
    struct gate *gate;
    prescan_visit_fn *visit;
    void *arg;
    struct buf path;
    bool stopped, incomplete;
};

/* NOLINTNEXTLINE(misc-no-recursion): bounded by DEPTH_MAX */
static void walk(struct walker *w, int dir, const char *name, int depth)
{
    struct statx st;
    if (!stat_at(dir, name, &st)) {
        w->incomplete |= errno != ENOENT;
        return;
    }
    w->stopped = w->gate->stopping || !w->visit(w->arg, w->path.data, &st);
    if (w->stopped || !S_ISDIR(st.stx_mode))
        return;

    OWNED_FD fd = openat(dir, *name ? name : ".", O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *folder = fd >= 0 && depth < DEPTH_MAX ? fdopendir(fd) : NULL;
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

bool prescan_walk(struct gate *gate, const struct strv *scope, prescan_visit_fn *visit, void *arg)
{
    struct walker w = {gate, visit, .arg = arg};
    for (size_t i = 0; i < scope->count && !w.stopped; i++) {
        OWNED char *path = scope_path(scope->items[i]);
        OWNED_FD fd = sandbox_open(gate->config.sandbox, path, O_PATH | O_NOFOLLOW);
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
    *facts = git_facts(((struct stand_in *)arg)->source.gate->git, change->path, name);
    return true;
}

void stand_in_init(struct stand_in *stand_in, struct caller *caller)
{
    *stand_in = (struct stand_in){
        .source = {caller->gate, caller->tgid, stand_in, stand_in_chain, stand_in_git}};
    strv_extend(&stand_in->chain, &caller->chain);
}

/* Keeps the strictest finding. Returns whether to look further. */
static bool consider(struct prescan *prescan, const struct change *change)
{
    OWNED_FINDING finding = {0};
    if (!assess_change(&prescan->stand_in.source, change, &finding))
        return true;
    /* A denied delete is refused when its turn comes. A rename is all or nothing. */
    enum verdict last = prescan->from ? VERDICT_DENY : VERDICT_ASK;
    if (finding.verdict <= prescan->finding.verdict || finding.verdict > last)
        return true;
    assess_stake(&prescan->stand_in.source, change, &finding);
    finding_free(&prescan->finding);
    free(prescan->found);
    prescan->found = xstrdup(change->path);
    prescan->finding = finding;
    finding = (struct finding){0};
    return prescan->finding.verdict < last;
}

static bool visit_deleted(void *arg, const char *path, const struct statx *st)
{
    return consider(arg, &(struct change){KIND_DELETE, path, .st = st});
}

static bool visit_renamed(void *arg, const char *path, const struct statx *st)
{
    struct prescan *prescan = arg;
    const char *below = path_below(path, prescan->from);
    OWNED char *other = below ? path_clean(prescan->to, below)
                              : path_clean(prescan->from, path_below(path, prescan->to));
    struct change arrival = {KIND_WRITE, other, .folder = S_ISDIR(st->stx_mode)};
    arrival.suspect = git_folder_minds_move(prescan->stand_in.source.gate, path, other, st);
    return consider(prescan, &(struct change){KIND_WRITE, path, .st = st}) &&
           consider(prescan, &arrival);
}

static void search(void *arg)
{
    struct prescan *prescan = arg;
    prescan->unreadable = !prescan_walk(prescan->stand_in.source.gate, &prescan->scope,
                                        prescan->from ? visit_renamed : visit_deleted, prescan);
}

static void searched(void *arg)
{
    call_resume(((struct prescan *)arg)->call);
}

static struct prescan *prescan_new(struct call *call, struct strv *scope)
{
    prescan_free(call->prescan);
    struct prescan *prescan = call->prescan = xcalloc(1, sizeof *prescan);
    prescan->call = call;
    prescan->begun_ms = clock_ms(CLOCK_REALTIME_COARSE);
    prescan->scope = *scope;
    *scope = (struct strv){0};
    stand_in_init(&prescan->stand_in, call->caller);
    return prescan;
}

static void prescan_start(struct prescan *prescan)
{
    struct gate *gate = prescan->call->gate;
    if (worker_post(gate, &gate->scan_worker, search, searched, prescan))
        call_park(prescan->call);
    else
        call_reply_errno(prescan->call, EPERM);
}

void prescan_deletes(struct call *call, struct strv *scope)
{
    prescan_start(prescan_new(call, scope));
}

void prescan_rename(struct call *call, struct strv *scope, const struct change *change)
{
    struct prescan *prescan = prescan_new(call, scope);
    prescan->from = xstrdup(change->from);
    prescan->to = xstrdup(change->to);
    prescan->st = *change->st;
    prescan_start(prescan);
}

bool prescan_holds(const struct gate *gate, const char *path)
{
    const struct call *call;
    DL_FOREACH (gate->waiting, call) {
        const struct prescan *prescan = call->retry ? NULL : call->prescan;
        if (prescan && prescan->from && scope_overlaps(&prescan->scope, path))
            return true;
    }
    return false;
}

void prescan_free(struct prescan *prescan)
{
    if (!prescan)
        return;
    strv_free(&prescan->stand_in.chain);
    strv_free(&prescan->scope);
    finding_free(&prescan->finding);
    free(prescan->from);
    free(prescan->to);
    free(prescan->found);
    free(prescan);
}
