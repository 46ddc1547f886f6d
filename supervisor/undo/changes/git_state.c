#include "supervisor/undo/changes/git_state.h"

#include <fcntl.h>

#include "policy/tables/table.h"
#include "util/fd.h"
#include "util/path.h"

#define LOG_BYTES_MAX (4U << 20)
#define STASH_LOG "/logs/refs/stash"
#define USED_SINCE "git has been used here since"

USE_TABLE(git_only_brought_back);
USE_TABLE(git_refs);

/* The end of the path, from the git folder on. A shared git folder may have any name. */
static const char *git_part(const char *path)
{
    const char *part = strstr(path, "/.git/");
    return part ? part : path;
}

static bool is_listed(const struct table_row *table, const struct path_change *change)
{
    return table_matches(table, git_part(change->path), 0);
}

static bool is_state(const struct path_change *change)
{
    return change->by_git && (!change->now.mode || !is_listed(table_git_only_brought_back, change));
}

static bool is_newer(const char *folder, const char *name, uint64_t time_ms)
{
    struct file_state now;
    OWNED char *path = path_join(folder, name);
    return file_state_at(path, &now) && now.modified_ns / 1000000 > time_ms;
}

/* Any `git status` may write the index anew. Only staging, which adds objects, and a move of HEAD
 * put something of the person's in it. */
static bool was_only_refreshed(const struct path_change *change, uint64_t ended_ms)
{
    OWNED char *folder = path_parent(change->path);
    OWNED char *above = path_parent(folder);
    OWNED char *common = ends_with(above, "/worktrees") ? path_parent(above) : xstrdup(folder);
    bool used = is_newer(folder, "logs/HEAD", ended_ms) || is_newer(folder, "reftable", ended_ms);
    for (unsigned i = 0; i < 256 && !used; i++) {
        OWNED char *name = xasprintf("objects/%02x", i);
        used = is_newer(common, name, ended_ms);
    }
    return !used;
}

/* Whether the stash's log had an entry that it no longer has. A line's second word is its commit.
 */
static bool lost_stash_entry(const struct undo_plan *plan, const struct path_change *log)
{
    OWNED_BUF before = {0};
    OWNED_BUF now = {0};
    OWNED_FD old = S_ISREG(log->before.mode) ? undo_plan_open_before(plan, log) : -1;
    OWNED_FD new = S_ISREG(log->now.mode) ? file_open(log->path, O_RDONLY | O_NONBLOCK) : -1;
    if (old < 0 || !fd_read_all(old, LOG_BYTES_MAX, &before) ||
        (new >= 0 && !fd_read_all(new, LOG_BYTES_MAX, &now)))
        return false;
    for (char *rest = before.data, *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, " ");
        const char *commit = strsep(&line, " ");
        if (commit && !strstr(buf_str(&now), commit))
            return true;
    }
    return false;
}

static void choose_stash(struct undo_plan *plan, struct path_change *log)
{
    OWNED char *folder = xstrndup(log->path, strlen(log->path) - strlen(STASH_LOG));
    OWNED char *ref = path_join(folder, "refs/stash");
    OWNED char *objects = path_join(folder, "objects");
    OWNED char *packed = path_join(folder, "packed-refs");
    struct path_change *tip = undo_plan_find(plan, ref);
    if (log->skip || (tip && tip->skip))
        log->skip = USED_SINCE;
    else if (undo_plan_find(plan, packed) && !(tip && tip->before.mode))
        log->skip = "a stash entry was dropped, which only --git puts back";
    log->by_git = false;
    if (log->skip)
        return;
    if (tip)
        tip->by_git = false;
    for (struct path_change *change = plan->changes; change < plan->changes + plan->count; change++)
        change->by_git &= change->now.mode || !path_below(change->path, objects);
}

static void choose_all(struct undo_plan *plan, uint64_t ended_ms)
{
    struct path_change *change, *end = plan->changes + plan->count;
    bool blocked = false;
    for (change = plan->changes; change < end; change++) {
        if (is_state(change) && change->skip && streq(change->skip, UNDO_CHANGED_OUTSIDE)) {
            if (streq(path_base(change->path), "index") && was_only_refreshed(change, ended_ms))
                change->skip = NULL;
            blocked |= change->skip != NULL;
        }
    }
    for (change = plan->changes; change < end; change++) {
        if (!is_state(change))
            continue;
        change->by_git = false;
        if (blocked && !strstr(git_part(change->path), "/objects/"))
            change->skip = USED_SINCE;
    }
}

void git_state_choose(struct undo_plan *plan, const struct undo_filter *filter, uint64_t ended_ms)
{
    struct path_change *change, *end = plan->changes + plan->count;
    if (filter->git)
        choose_all(plan, ended_ms);
    for (change = plan->changes; change < end; change++)
        if (change->by_git && ends_with(change->path, STASH_LOG) && lost_stash_entry(plan, change))
            choose_stash(plan, change);
    for (change = plan->changes; change < end; change++)
        plan->leaves_refs |= is_state(change) && !S_ISDIR(change->now.mode | change->before.mode) &&
                             is_listed(table_git_refs, change);
}
