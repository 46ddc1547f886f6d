#include "supervisor/undo/changes/resume.h"

#include <fcntl.h>

#include "supervisor/undo/changes/past_tree.h"
#include "util/clock.h"
#include "util/fd.h"

static bool look_at(const char *path, struct file_state *now)
{
    OWNED_FD fd = undo_open(path, O_PATH | O_NOFOLLOW);
    return fd >= 0 && file_state_read(fd, "", now);
}

/* A body is `chosen` once the undo has written it, and has left_ms if that came to its end. */
static void take_entry(struct past_tree *picture, const struct journal_entry *entry)
{
    if (entry->op != OP_STAMP)
        return;
    struct body *body = past_tree_body(picture, &entry->state.id);
    body->chosen = true;
    body->left = entry->state;
    body->left_ms = entry->flags & ENTRY_OPEN ? 0 : entry->time_ms;
}

/* The attempt may have been killed between making a name and stamping it. */
static bool stamp_last(struct past_tree *picture, int journal, const struct journal_entry *last)
{
    struct journal_entry stamp = {OP_STAMP, .flags = ENTRY_OPEN};
    if (last->op != OP_CREATE || !look_at(last->path, &stamp.state) ||
        (S_ISREG(stamp.state.mode) && stamp.state.size > 0))
        return true;
    take_entry(picture, &stamp);
    return journal_append(journal, &stamp);
}

/* A time in the future was set, and tells nothing. */
static bool is_after(uint64_t time_ns, uint64_t time_ms)
{
    return time_ns / 1000000 > time_ms && time_ns / 1000000 <= (uint64_t)clock_wall_ms();
}

static enum progress progress_of(struct past_tree *picture, const struct journal_entry *wanted)
{
    struct file_state now;
    if (!look_at(wanted->path, &now) || S_ISDIR(now.mode))
        return PROGRESS_DUE;
    const struct body *body = past_tree_body(picture, &now.id);
    if (body->left_ms && wanted->state.mode)
        return body_changed_outside(body, &now) ? PROGRESS_CHANGED : PROGRESS_DONE;
    bool newer =
        is_after(now.modified_ns, wanted->time_ms) || is_after(now.id.born_ns, wanted->time_ms);
    return newer && !body->chosen ? PROGRESS_CHANGED : PROGRESS_DUE;
}

bool progress_find(int folder, int journal, const struct journal_entries *plan,
                   enum progress *progress, struct err *e)
{
    __attribute__((cleanup(journal_entries_free))) struct journal_entries entries = {0};
    __attribute__((cleanup(past_tree_free))) struct past_tree picture = {0};
    if (!journal_read(folder, "journal", &entries, e))
        return false;
    for (size_t i = 0; i < entries.count; i++)
        take_entry(&picture, &entries.items[i]);
    if (ftruncate(journal, (off_t)entries.length) < 0 ||
        (entries.count && !stamp_last(&picture, journal, &entries.items[entries.count - 1])))
        return err_set(e, errno, "write the undo's own journal");
    for (size_t i = 0; i < plan->count; i++)
        progress[i] = progress_of(&picture, &plan->items[i]);
    return true;
}
