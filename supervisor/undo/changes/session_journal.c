#include "supervisor/undo/changes/session_journal.h"

#include "util/path.h"

/* Give the entries' paths the workspace's new place. The new strings are added to `storage`. */
static void move_entries(struct journal_entries *entries, const struct undo_filter *filter,
                         struct strv *storage)
{
    for (size_t i = 0; i < entries->count; i++) {
        struct journal_entry *entry = &entries->items[i];
        const char **paths[] = {
            &entry->path, entry->op == OP_REMOVE || entry->op == OP_STATE ? NULL : &entry->other};
        for (size_t which = 0; which < COUNT(paths) && paths[which]; which++) {
            const char *below = path_below(*paths[which], filter->moved_from);
            if (!below)
                continue;
            strv_add_owned(storage, path_clean(filter->workspace, below));
            *paths[which] = storage->items[storage->count - 1];
        }
    }
}

/* Put an undo's entries where they belong in time, after the mark of a step that has no name. */
static bool insert_undo(struct session_journal *journal, int folder, struct err *e)
{
    OWNED_ENTRIES undo = {0};
    struct journal_entries *all = &journal->entries;
    if (!journal_read(folder, JOURNAL_NAME, &undo, e))
        return false;
    if (!undo.count)
        return true;
    size_t at = all->count, added = undo.count + 1;
    while (at > 0 && all->items[at - 1].time_ms > undo.items[0].time_ms)
        at--;
    all->items = xreallocarray(all->items, all->count + added, sizeof *all->items);
    memmove(all->items + at + added, all->items + at, (all->count - at) * sizeof *all->items);
    all->items[at] = (struct journal_entry){OP_STATE, undo.items[0].time_ms, .flags = ENTRY_STEP,
                                            .path = "", .other = ""};
    memcpy(all->items + at + 1, undo.items, undo.count * sizeof *all->items);
    all->count += added;
    strv_add_owned(&journal->storage, TAKE(undo.text));
    return true;
}

bool session_journal_read(struct session_journal *journal, int folder,
                          const struct undo_filter *filter, struct err *e)
{
    if (folder < 0)
        return true;
    if (!journal_read(folder, JOURNAL_NAME, &journal->entries, e))
        return false;
    for (size_t i = 0; filter->undos && i < filter->undos->count; i++)
        if (!insert_undo(journal, filter->undos->folders[i], e))
            return false;
    if (filter->moved_from)
        move_entries(&journal->entries, filter, &journal->storage);
    return true;
}

void session_journal_free(struct session_journal *journal)
{
    journal_entries_free(&journal->entries);
    strv_free(&journal->storage);
}
