#include "supervisor/undo/changes/plan_file.h"

#include <fcntl.h>
#include <stdio.h>

#include "supervisor/log/prune.h"
#include "util/fd.h"

#define PLAN PRUNE_UNDO_PLAN
#define DRAFT "draft"

/* Where a file with several names only has its content back, all of them should. */
static bool stays_in_place(const struct step *step)
{
    struct stat st;
    return S_ISREG(step->then.mode) && file_id_same(&step->now.id, &step->then.id) &&
           lstat(step->path, &st) == 0 && (st.st_nlink > 1 || !step->copy);
}

/* The person may have saved a file while the plan was on the screen. */
static bool is_as_planned(const struct step *step)
{
    struct file_state now = {.mode = 0};
    OWNED_FD fd = undo_open(step->path, O_PATH | O_NOFOLLOW);
    if (fd >= 0 && !file_state_read(fd, "", &now))
        return false;
    return file_id_same(&now.id, &step->now.id) &&
           (S_ISDIR(now.mode) || now.modified_ns == step->now.modified_ns);
}

static bool is_left(const struct step *step)
{
    return step->skip || step->by_git;
}

bool undo_plan_still_holds(const struct steps *steps, struct err *e)
{
    for (size_t i = 0; i < steps->count; i++)
        if (!is_left(&steps->items[i]) && !is_as_planned(&steps->items[i]))
            return err_set(e, 0, "%s is no longer as the plan found it; run undo again",
                           steps->items[i].path);
    return true;
}

static bool stage(int folder, const struct steps *steps, const struct step *step, uint64_t number)
{
    if (step->copy && copy_share(folder, number, steps->folder, step->copy))
        return true;
    OWNED_FD from = step_open_then(steps, step);
    if (from < 0)
        return !step->copy && errno == EACCES &&
               copy_link(folder, number, step->source, &step->then.id);
    return copy_make(folder, number, from);
}

static bool write_draft(int folder, const struct steps *steps, struct err *e)
{
    OWNED_FD draft = journal_create(folder, DRAFT);
    for (size_t i = 0; i < steps->count && draft >= 0; i++) {
        const struct step *step = &steps->items[i];
        if (is_left(step))
            continue;
        bool in_place = stays_in_place(step);
        bool mode_only = in_place && !step->copy;
        struct journal_entry wanted = {OP_WANTED,
                                       .flags = in_place ? ENTRY_IN_PLACE : 0,
                                       .copy = S_ISREG(step->then.mode) && !mode_only ? i + 1 : 0,
                                       .state = step->then,
                                       .path = step->path,
                                       .other = S_ISLNK(step->then.mode) ? step->source : NULL};
        if ((wanted.copy && !stage(folder, steps, step, wanted.copy)) ||
            !journal_append(draft, &wanted))
            return err_set(e, errno, "set aside the earlier %s", step->path);
    }
    return (draft >= 0 && renameat(folder, DRAFT, folder, PLAN) == 0) ||
           err_set(e, errno, "write the plan");
}

bool undo_plan_write(int folder, const struct steps *steps, struct err *e)
{
    if (write_draft(folder, steps, e))
        return true;
    unlinkat(folder, DRAFT, 0);
    for (size_t i = 0; i < steps->count; i++)
        copy_drop(folder, i + 1);
    return false;
}

bool undo_plan_read(int folder, struct journal_entries *plan, struct err *e)
{
    return journal_read(folder, PLAN, plan, e);
}

bool undo_plan_exists(int folder)
{
    return faccessat(folder, PLAN, F_OK, 0) == 0;
}

bool undo_plan_drop(int folder, struct err *e)
{
    __attribute__((cleanup(journal_entries_free))) struct journal_entries plan = {0};
    if (!undo_plan_read(folder, &plan, e))
        return false;
    if (unlinkat(folder, PLAN, 0) < 0)
        return err_set(e, errno, "mark the undo as finished");
    for (size_t i = 0; i < plan.count; i++)
        if (plan.items[i].copy)
            copy_drop(folder, plan.items[i].copy);
    return true;
}
