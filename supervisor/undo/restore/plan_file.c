#include "supervisor/undo/restore/plan_file.h"

#include <fcntl.h>
#include <stdio.h>

#include "util/fd.h"

#define DRAFT_NAME "draft" /* renamed when it is whole, so that a kill leaves no half of a plan */

/* Whether to change the existing file instead of replacing it. That is right when only its mode
 * differs, and when it has other hard links, which must get the earlier content too. */
static bool stays_in_place(const struct path_change *change)
{
    struct stat st;
    return S_ISREG(change->before.mode) && file_id_same(&change->now.id, &change->before.id) &&
           lstat(change->path, &st) == 0 && (st.st_nlink > 1 || !change->copy);
}

/* Give `folder` its own copy of the earlier content, which then outlives both the pruning of the
 * undone session and the removal of a renamed file. */
static bool store_content(int folder, uint64_t number, const struct undo_plan *plan,
                          const struct path_change *change)
{
    if (change->copy && copy_share(folder, number, plan->folder, change->copy))
        return true;
    OWNED_FD from = undo_plan_open_before(plan, change);
    if (from < 0) /* a file whose mode forbids reading can still be linked */
        return !change->copy && errno == EACCES &&
               copy_link(folder, number, change->source, &change->before.id);
    return copy_make(folder, number, from);
}

/* The journal has no owners. But the earlier file itself may still be there: at its path, under
 * another name, or among the copies. */
static void add_owner(struct journal_entry *wanted, const struct undo_plan *plan,
                      const struct path_change *change)
{
    struct file_state state;
    struct stat st;
    OWNED_FD fd = file_id_same(&change->now.id, &change->before.id)
                      ? file_open(change->path, O_PATH | O_NOFOLLOW)
                      : undo_plan_open_before(plan, change);
    if (fd >= 0 && file_state_read(fd, "", &state) && file_id_same(&state.id, &change->before.id) &&
        fstat(fd, &st) == 0) {
        wanted->flags |= ENTRY_HAS_OWNER;
        wanted->ticket = (uint64_t)st.st_uid << 32 | st.st_gid;
    }
}

static bool write_plan(int folder, const struct undo_plan *plan, struct err *e)
{
    OWNED_FD draft = journal_create(folder, DRAFT_NAME);
    for (size_t i = 0; i < plan->count && draft >= 0; i++) {
        const struct path_change *change = &plan->changes[i];
        if (!path_change_is_undoable(change))
            continue;
        bool in_place = stays_in_place(change);
        bool needs_content = S_ISREG(change->before.mode) && (!in_place || change->copy);
        struct journal_entry wanted = {OP_WANTED,
                                       .flags = in_place ? ENTRY_IN_PLACE : 0,
                                       .copy = needs_content ? i + 1 : 0,
                                       .state = change->before,
                                       .path = change->path,
                                       .other =
                                           S_ISLNK(change->before.mode) ? change->source : NULL};
        if (S_ISREG(change->before.mode) && (change->before.mode & (S_ISUID | S_ISGID)) &&
            !change->other_content)
            add_owner(&wanted, plan, change);
        if ((wanted.copy && !store_content(folder, wanted.copy, plan, change)) ||
            !journal_append(draft, &wanted))
            return err_set(e, errno, "set aside the earlier %s", change->path);
    }
    return (draft >= 0 && renameat(folder, DRAFT_NAME, folder, PLAN_FILE_NAME) == 0) ||
           err_set(e, errno, "write the plan");
}

bool plan_file_write(int folder, const struct undo_plan *plan, struct err *e)
{
    if (write_plan(folder, plan, e))
        return true;
    unlinkat(folder, DRAFT_NAME, 0);
    for (size_t i = 0; i < plan->count; i++)
        copy_drop(folder, i + 1);
    return false;
}

bool plan_file_exists(int folder)
{
    return faccessat(folder, PLAN_FILE_NAME, F_OK, 0) == 0;
}

bool plan_file_drop(int folder, struct err *e)
{
    OWNED_ENTRIES wanted = {0};
    if (!journal_read(folder, PLAN_FILE_NAME, &wanted, e))
        return false;
    if (unlinkat(folder, PLAN_FILE_NAME, 0) < 0)
        return err_set(e, errno, "mark the undo as finished");
    for (size_t i = 0; i < wanted.count; i++)
        if (wanted.items[i].copy)
            copy_drop(folder, wanted.items[i].copy);
    return true;
}
