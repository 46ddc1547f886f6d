#include "supervisor/undo/changes/rewind.h"

/* An entry's flag that is set in memory only: when the entry was written, its file had been changed
 * from outside since the agent last closed it. */
#define ENTRY_AFTER_OUTSIDE (1ULL << 32)

static void note_change(struct past_tree *tree, struct journal_entry *entry)
{
    const struct past_file *file = past_tree_file(tree, &entry->state.id);
    if (past_file_changed_outside(file, &entry->state))
        entry->flags |= ENTRY_AFTER_OUTSIDE;
    /* The file may live on under another name, where a later edit must be told from this copy. */
    bool is_open = file->last_state.mode && !file->closed_ms;
    if (entry->op == OP_REMOVE && entry->copy && !is_open)
        past_tree_note_state(tree, entry);
}

/* Read the journal forwards, to learn what an entry cannot say by itself. */
static void read_forwards(struct past_tree *tree, struct journal_entries *entries)
{
    for (size_t i = 0; i < entries->count; i++) {
        struct journal_entry *entry = &entries->items[i];
        /* An OP_CREATE is written before its file exists, so the next entry names the file. */
        if (entry->op == OP_CREATE && i + 1 < entries->count && entry[1].op == OP_STATE)
            entry->state = entry[1].state;
        else if (entry->op == OP_STATE)
            past_tree_note_state(tree, entry);
        else if (entry->op == OP_WRITE || entry->op == OP_REMOVE)
            note_change(tree, entry);
    }
}

/* Returns the index of the first entry to undo, and marks the names that the filter's decision
 * changed. */
static size_t find_start(struct past_tree *tree, const struct journal_entries *entries,
                         const struct undo_filter *filter)
{
    size_t start = entries->count;
    for (size_t i = entries->count; i-- > filter->first_entry;) {
        const struct journal_entry *entry = &entries->items[i];
        if (entry->time_ms < filter->since_ms ||
            (filter->ticket && entry->ticket != filter->ticket))
            continue;
        start = i;
        if (filter->ticket)
            past_tree_name(tree, entry->path)->chosen = true;
        if (filter->ticket && (entry->op == OP_MOVE || entry->op == OP_EXCHANGE))
            past_tree_name(tree, entry->other)->chosen = true;
    }
    return start;
}

static bool holds_file_of(const struct past_name *name, const struct journal_entry *entry)
{
    return name->file && file_id_same(&name->file->state.id, &entry->state.id);
}

/* Whether the name still holds the entry's file, as the agent left it. If not, the name is marked
 * to be skipped. */
static bool check_intact(struct past_name *name, const struct journal_entry *entry)
{
    if (!holds_file_of(name, entry) || name->file->changed_outside)
        name->skip = UNDO_CHANGED_OUTSIDE;
    return !name->skip;
}

static void revert_content(struct past_file *file, const struct journal_entry *entry)
{
    file->state = entry->state;
    file->copy = entry->copy;
    file->other_content = false;
    file->whose = entry->flags & ENTRY_WHOSE;
    free(file->source);
    file->source = S_ISLNK(entry->state.mode) ? xstrdup(entry->other) : NULL;
}

static void undo_creation(struct past_name *name, const struct journal_entry *entry, bool is_last)
{
    if (!entry->state.mode) {
        /* The creation failed, unless this is the last entry. Then the run may have been killed
         * just after it, before its state was written. */
        if (is_last && name->file && !journal_could_have_made(entry, &name->now))
            name->skip = UNDO_CHANGED_OUTSIDE;
        else if (is_last)
            name->file = NULL;
        return;
    }
    if (check_intact(name, entry))
        name->file = NULL;
}

static bool has_content_of(const struct past_file *file, const struct journal_entry *entry)
{
    return file->state.size == entry->state.size &&
           file->state.modified_ns == entry->state.modified_ns;
}

static void revert_mode(struct past_file *file, const struct journal_entry *entry)
{
    file->state.mode = entry->state.mode;
    file->other_content = !has_content_of(file, entry);
}

static void undo_link(struct past_tree *tree, struct past_name *name,
                      const struct journal_entry *entry, bool force)
{
    if (!name->file) /* the link failed */
        return;
    if (*entry->other && holds_file_of(name, entry)) {
        /* Removing a second name loses nothing, even if the file has been edited since. */
        if (force || past_tree_name(tree, entry->other)->file == name->file ||
            has_content_of(name->file, entry))
            name->file = NULL;
        else
            name->skip = UNDO_CHANGED_OUTSIDE;
    } else if (check_intact(name, entry)) {
        name->file = NULL;
    }
}

static void undo_removal(struct past_tree *tree, struct past_name *name,
                         const struct journal_entry *entry)
{
    if (name->file) {
        /* Unless the removal failed or the person made the folder again, a file is in the way. */
        bool folder_again = S_ISDIR(name->file->state.mode) && S_ISDIR(entry->state.mode);
        if (!holds_file_of(name, entry) && !folder_again)
            name->skip = UNDO_CHANGED_OUTSIDE;
        return;
    }
    name->file = past_tree_file(tree, &entry->state.id);
    if (entry->copy && name->file->changed_outside)
        name->file = past_tree_part(tree);
    /* A regular file with no copy keeps the content that it has under another hard link. */
    if (entry->copy || !S_ISREG(entry->state.mode) || !name->file->state.mode)
        revert_content(name->file, entry);
}

static void mark_author(struct past_name *name, const struct journal_entry *entry)
{
    name->by_git |= (entry->flags & ENTRY_BY_GIT) != 0;
    name->by_others |= !(entry->flags & ENTRY_BY_GIT);
}

static void undo_rename(struct past_tree *tree, struct past_name *from,
                        const struct journal_entry *entry)
{
    struct past_name *to = past_tree_name(tree, entry->other);
    mark_author(to, entry);
    if (holds_file_of(from, entry)) /* the rename failed */
        return;
    if (from->file && entry->op == OP_MOVE)
        from->skip = UNDO_CHANGED_OUTSIDE;
    if (!from->skip && !to->skip && check_intact(to, entry))
        past_tree_swap(tree, from, to, entry->time_ms);
    else if (!to->skip)
        to->skip = UNDO_CHANGED_OUTSIDE;
}

/* A write with no copy is left to an earlier entry. But a part of a session must come out exact or
 * be named as lost, so there the content is reverted to none, unless it has clearly not changed. */
static bool has_content_to_revert(const struct past_file *file, const struct journal_entry *entry,
                                  bool exact)
{
    if (!(entry->flags & ENTRY_RECENT_COPY))
        return true;
    return exact && (!has_content_of(file, entry) ||
                     entry->state.modified_ns / 1000000 + CLOCK_TICK_MS > entry->time_ms);
}

static void undo_entry(struct past_tree *tree, const struct journal_entry *entry, bool is_last,
                       bool exact, bool force)
{
    struct past_name *name = past_tree_name(tree, entry->path);
    name->regenerable |= (entry->flags & ENTRY_REGENERABLE) != 0;
    mark_author(name, entry);
    if (entry->op == OP_MOVE || entry->op == OP_EXCHANGE) {
        undo_rename(tree, name, entry);
        return;
    }
    if (name->skip)
        return;

    if (entry->op == OP_CREATE)
        undo_creation(name, entry, is_last);
    else if (entry->op == OP_LINK)
        undo_link(tree, name, entry, force);
    else if (entry->op == OP_REMOVE)
        undo_removal(tree, name, entry);
    else if (check_intact(name, entry) && entry->op == OP_CHMOD)
        revert_mode(name->file, entry);
    else if (!name->skip && has_content_to_revert(name->file, entry, exact))
        revert_content(name->file, entry);
    if ((entry->flags & ENTRY_AFTER_OUTSIDE) && holds_file_of(name, entry))
        name->file->changed_outside = true;
}

/* Make the entry's names hold what they held just after it, whatever became of them since. */
static void take_back_later_change(struct past_tree *tree, const struct journal_entry *entry)
{
    struct past_name *name = past_tree_name(tree, entry->path);
    bool is_folder = name->file && S_ISDIR(name->file->state.mode);
    if (!entry->state.mode || name->skip)
        return;
    /* A name is compared with the disk when it is first met, so that must come before the reset. */
    if (entry->op == OP_MOVE || entry->op == OP_EXCHANGE)
        past_tree_name(tree, entry->other);
    struct past_file *file = past_tree_file(tree, &entry->state.id);
    if (entry->op != OP_REMOVE) /* which did nothing to the file's other names */
        file->changed_outside = false;
    if (entry->op == OP_REMOVE || entry->op == OP_MOVE || entry->op == OP_EXCHANGE) {
        if (name->file == file) /* the change failed */
            return;
        if (entry->op != OP_EXCHANGE &&
            !(is_folder && S_ISDIR(entry->state.mode) && entry->op == OP_REMOVE))
            name->file = NULL;
        if (entry->op == OP_REMOVE)
            return;
        name = past_tree_name(tree, entry->other);
    }
    if (name->file == file || (entry->op == OP_LINK && !name->file))
        return;
    /* A file that has taken its place, as in an atomic save, stands in for content with no copy. */
    if (!file->state.mode) {
        bool stands_in = name->file && !((name->file->state.mode ^ entry->state.mode) & S_IFMT);
        file->state = stands_in ? name->file->state : entry->state;
        file->state.id = entry->state.id;
        file->copy = stands_in ? name->file->copy : 0;
        file->source = stands_in ? xstrdup(name->file->source) : NULL;
    }
    name->file = file;
}

static bool changes_a_linked_file(const struct journal_entries *entries, size_t start)
{
    for (size_t i = start; i < entries->count; i++) {
        const struct journal_entry *entry = &entries->items[i];
        if ((entry->op == OP_WRITE || entry->op == OP_CHMOD) && entry->flags & ENTRY_LINKED)
            return true;
    }
    return false;
}

/* No entry tells of a write through a descriptor that was opened before `since_ms`. A file that is
 * still newer than that moment has no version of it. */
static void lose_files_open_at(struct past_tree *tree, const struct journal_entries *entries,
                               size_t start, const struct undo_filter *filter)
{
    for (const struct journal_entry *entry = entries->items; entry < entries->items + start;
         entry++) {
        struct past_file *file = past_tree_file(tree, &entry->state.id);
        if (entry->op == OP_WRITE || entry->op == OP_CREATE)
            file->open_as = entry->path;
        else if (entry->op == OP_MOVE && file->open_as)
            file->open_as = entry->other;
        else if (entry->op == OP_STATE && !(entry->flags & ENTRY_OPEN))
            file->open_as = NULL;
    }
    bool searched = false;
    for (struct past_file *file = tree->files; file; file = file->hh.next) {
        if (!file->open_as)
            continue;
        /* Its folder may have been renamed, or it may live on under another link. */
        if (past_tree_name(tree, file->open_as)->file != file && !searched) {
            past_tree_load_below(tree, past_tree_name(tree, filter->workspace));
            searched = true;
        }
        if (S_ISREG(file->state.mode) && !file->changed_outside &&
            file->state.modified_ns / 1000000 >= filter->since_ms) {
            file->copy = 0;
            free(TAKE(file->source));
        }
    }
}

void rewind_tree(struct past_tree *tree, struct journal_entries *entries,
                 const struct undo_filter *filter)
{
    read_forwards(tree, entries);
    size_t start = find_start(tree, entries, filter);
    /* The journal has only the name that the agent used. A search must find the file's others. */
    if (changes_a_linked_file(entries, start))
        past_tree_load_below(tree, past_tree_name(tree, filter->workspace));
    bool exact = filter->first_entry || filter->since_ms || filter->ticket;
    for (size_t i = entries->count; i-- > start;) {
        const struct journal_entry *entry = &entries->items[i];
        if (entry->op == OP_STATE || ((entry->flags & ENTRY_STILL_OPEN) && !exact))
            continue;
        if (filter->force)
            take_back_later_change(tree, entry);
        undo_entry(tree, entry, i + 1 == entries->count, exact, filter->force);
    }
    if (filter->since_ms && !filter->ticket)
        lose_files_open_at(tree, entries, start, filter);
}
