#include "supervisor/undo/changes/undo_plan.h"

#include <fcntl.h>

#include "util/fd.h"

/* An undo numbers its copies from a random start, so no two folders have the same number. */
int undo_plan_open_copy(const struct undo_plan *plan, uint64_t number)
{
    int fd = copy_open(plan->folder, number);
    for (size_t i = 0; fd < 0 && errno == ENOENT && plan->undos && i < plan->undos->count; i++)
        fd = copy_open(plan->undos->folders[i], number);
    return fd;
}

static int open_content(const struct undo_plan *plan, uint64_t copy, const char *source)
{
    if (copy)
        return undo_plan_open_copy(plan, copy);
    errno = ENOENT;
    return source ? file_open(source, O_RDONLY | O_NONBLOCK) : -1;
}

int undo_plan_open_before(const struct undo_plan *plan, const struct path_change *change)
{
    return open_content(plan, change->copy, change->source);
}

int undo_plan_open_now(const struct undo_plan *plan, const struct path_change *change)
{
    return open_content(plan, change->now_copy,
                        change->now_is_past ? change->now_source : change->path);
}

char *path_change_link_now(const struct path_change *change)
{
    return change->now_is_past ? xstrdup(change->now_source) : file_read_link(change->path);
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(((const struct path_change *)a)->path, ((const struct path_change *)b)->path);
}

void undo_plan_sort(struct undo_plan *plan)
{
    qsort(plan->changes, plan->count, sizeof *plan->changes, compare_paths);
}

struct path_change *undo_plan_find(const struct undo_plan *plan, const char *path)
{
    return bsearch(&(struct path_change){.path = (char *)path}, plan->changes, plan->count,
                   sizeof *plan->changes, compare_paths);
}

bool undo_plan_still_holds(const struct undo_plan *plan, struct err *e)
{
    for (size_t i = 0; i < plan->count; i++) {
        const struct path_change *change = &plan->changes[i];
        struct file_state now = {.mode = 0};
        if (!path_change_is_undoable(change))
            continue;
        file_state_at(change->path, &now);
        if (!file_id_same(&now.id, &change->now.id) ||
            (!S_ISDIR(now.mode) && now.modified_ns != change->now.modified_ns))
            return err_set(e, 0, "%s is no longer as the plan found it; run undo again",
                           change->path);
    }
    return true;
}

void path_change_free(struct path_change *change)
{
    free(change->path);
    free(change->source);
    free(change->now_source);
}

void undo_plan_free(struct undo_plan *plan)
{
    for (size_t i = 0; i < plan->count; i++)
        path_change_free(&plan->changes[i]);
    free(plan->changes);
    strv_free(&plan->unreachable);
    fd_drop(&plan->folder);
}
