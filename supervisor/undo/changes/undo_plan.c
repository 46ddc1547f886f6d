#include "supervisor/undo/changes/undo_plan.h"

#include <fcntl.h>

#include "util/fd.h"

int undo_plan_open_before(const struct undo_plan *plan, const struct path_change *change)
{
    if (change->copy)
        return copy_open(plan->folder, change->copy);
    errno = ENOENT;
    return change->source ? file_open(change->source, O_RDONLY | O_NONBLOCK) : -1;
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

void undo_plan_free(struct undo_plan *plan)
{
    for (size_t i = 0; i < plan->count; i++) {
        free(plan->changes[i].path);
        free(plan->changes[i].source);
    }
    free(plan->changes);
    strv_free(&plan->unreachable);
    fd_drop(&plan->folder);
}
