#include "supervisor/undo/restore/resume.h"

#include "supervisor/undo/changes/past_tree.h"
#include "util/clock.h"
#include "util/fd.h"

/* The attempt may have been killed between making a file and writing its OP_STATE entry. If so,
 * write that entry. */
static bool complete_creation(struct past_tree *tree, int journal, const struct journal_entry *last)
{
    struct journal_entry made = {OP_STATE, .flags = ENTRY_OPEN};
    if (last->op != OP_CREATE || !file_state_at(last->path, &made.state) ||
        !journal_could_have_made(last, &made.state))
        return true;
    past_tree_note_state(tree, &made);
    return journal_append(journal, &made);
}

/* A time in the future was set by some program, and says nothing of when the file changed. */
static bool is_after(uint64_t time_ns, uint64_t time_ms)
{
    return time_ns / 1000000 > time_ms && time_ns / 1000000 <= (uint64_t)clock_wall_ms();
}

/* The tree has a last_state for each file that the undo began to write, and a closed_ms for each
 * that it wrote to the end. */
static enum resume_status status_of(struct past_tree *tree, const struct journal_entry *wanted)
{
    struct file_state now;
    if (!file_state_at(wanted->path, &now) || S_ISDIR(now.mode))
        return RESUME_TODO;
    const struct past_file *file = past_tree_file(tree, &now.id);
    if (file->closed_ms && wanted->state.mode)
        return past_file_changed_outside(file, &now) ? RESUME_CHANGED : RESUME_DONE;
    bool newer_than_plan =
        is_after(now.modified_ns, wanted->time_ms) || is_after(now.id.born_ns, wanted->time_ms);
    return newer_than_plan && !file->last_state.mode ? RESUME_CHANGED : RESUME_TODO;
}

bool resume_find_status(int folder, int journal, const struct journal_entries *plan,
                        enum resume_status *status, struct err *e)
{
    OWNED_ENTRIES done = {0};
    __attribute__((cleanup(past_tree_free))) struct past_tree tree = {0};
    if (!journal_read(folder, JOURNAL_NAME, &done, e))
        return false;
    for (size_t i = 0; i < done.count; i++)
        if (done.items[i].op == OP_STATE)
            past_tree_note_state(&tree, &done.items[i]);
    if (ftruncate(journal, (off_t)done.length) < 0 ||
        (done.count && !complete_creation(&tree, journal, &done.items[done.count - 1])))
        return err_set(e, errno, "write the undo's own journal");
    for (size_t i = 0; i < plan->count; i++)
        status[i] = status_of(&tree, &plan->items[i]);
    return true;
}
