#include "supervisor/undo/changes/undo_plan.h"

#include <fcntl.h>

#include "supervisor/undo/changes/past_tree.h"
#include "util/fd.h"
#include "util/path.h"

/* An entry's flag that is set in memory only: when the entry was written, its file had been changed
 * from outside since the agent last closed it. */
#define ENTRY_AFTER_OUTSIDE (1ULL << 32)

/* Stage 1: read the journal forwards, to learn what an entry cannot say by itself. */

static void read_forwards(struct past_tree *tree, struct journal_entries *entries)
{
    for (size_t i = 0; i < entries->count; i++) {
        struct journal_entry *entry = &entries->items[i];
        /* An OP_CREATE is written before its file exists, so the next entry names the file. */
        if (entry->op == OP_CREATE && i + 1 < entries->count && entry[1].op == OP_STATE)
            entry->state = entry[1].state;
        else if (entry->op == OP_STATE)
            past_tree_note_state(tree, entry);
        else if ((entry->op == OP_WRITE || entry->op == OP_REMOVE) &&
                 past_file_changed_outside(past_tree_file(tree, &entry->state.id), &entry->state))
            entry->flags |= ENTRY_AFTER_OUTSIDE;
    }
}

/* Returns the index of the first entry to undo, and marks the names that the filter's decision
 * changed. */
static size_t find_start(struct past_tree *tree, const struct journal_entries *entries,
                         const struct undo_filter *filter)
{
    size_t start = entries->count;
    for (size_t i = entries->count; i-- > 0;) {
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

/* Stage 2: undo the entries on the tree, newest first. */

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
    free(file->source);
    file->source = S_ISLNK(entry->state.mode) ? xstrdup(entry->other) : NULL;
}

static void undo_creation(struct past_name *name, const struct journal_entry *entry, bool is_last)
{
    if (!entry->state.mode) {
        /* No OP_STATE followed, so the creation failed, or the run was killed just after it. In the
         * second case this is the last entry, and the agent cannot have written to the file. */
        if (is_last && name->file && S_ISREG(name->now.mode) && name->now.size > 0)
            name->skip = UNDO_CHANGED_OUTSIDE;
        else if (is_last)
            name->file = NULL;
        return;
    }
    bool is_link = entry->op == OP_LINK;
    if (is_link && !name->file) /* the link failed */
        return;
    /* Removing a second name loses nothing, even if the file has been edited since. */
    if ((is_link && *entry->other && holds_file_of(name, entry)) || check_intact(name, entry))
        name->file = NULL;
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

static void undo_entry(struct past_tree *tree, const struct journal_entry *entry, bool is_last)
{
    struct past_name *name = past_tree_name(tree, entry->path);
    mark_author(name, entry);
    if (entry->op == OP_MOVE || entry->op == OP_EXCHANGE) {
        undo_rename(tree, name, entry);
        return;
    }
    if (name->skip)
        return;

    if (entry->op == OP_CREATE || entry->op == OP_LINK)
        undo_creation(name, entry, is_last);
    else if (entry->op == OP_REMOVE)
        undo_removal(tree, name, entry);
    else if (check_intact(name, entry) && entry->op == OP_CHMOD)
        name->file->state.mode = entry->state.mode;
    else if (!name->skip && !(entry->flags & ENTRY_RECENT_COPY))
        revert_content(name->file, entry);
    if ((entry->flags & ENTRY_AFTER_OUTSIDE) && holds_file_of(name, entry))
        name->file->changed_outside = true;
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

/* Stage 3: keep undo from removing what could not be had again. */

/* The .git folder above the name, if there is one and the tree has it. */
static struct past_name *repository_of(struct past_tree *tree, const struct past_name *name)
{
    const char *inside = strstr(name->path, "/.git/");
    struct past_name *repository = NULL;
    if (inside)
        HASH_FIND(hh, tree->names, name->path, (size_t)(inside - name->path) + strlen("/.git"),
                  repository);
    return repository;
}

/* Copies are not synced, so after a power cut a copy can be short or missing. */
static bool has_content(int folder, const struct past_file *file)
{
    struct stat st;
    if (!file->copy)
        return file->source;
    OWNED_FD copy = copy_open(folder, file->copy);
    if (copy < 0)
        return errno != ENOENT;
    return fstat(copy, &st) < 0 || (uint64_t)st.st_size >= file->state.size;
}

/* A repository that the agent made stays if the person has used it since. A file whose earlier
 * content was not kept is marked, so that it stays under whatever name it has now. */
static void mark_irreplaceable(struct past_tree *tree, int folder)
{
    for (struct past_name *name = tree->names; name; name = name->hh.next) {
        struct past_name *repository = name->skip ? repository_of(tree, name) : NULL;
        if (repository && !repository->file) {
            repository->file = repository->disk_file;
            repository->skip = UNDO_CHANGED_OUTSIDE;
        }
        if (name->file && S_ISREG(name->file->state.mode) && !has_content(folder, name->file))
            name->file->lost = true;
    }
}

/* Stage 4: list the names at which the tree differs from the disk. */

static bool passes_filter(struct past_tree *tree, const char *path,
                          const struct undo_filter *filter)
{
    bool named = filter->paths.count == 0, decided = !filter->ticket;
    for (size_t i = 0; i < filter->paths.count; i++)
        named |= path_below(path, filter->paths.items[i]) != NULL;
    /* The decision covers the path if it changed the path itself, or a folder above it. */
    for (size_t length = strlen(path); length > 0 && !decided; length--) {
        const struct past_name *above = NULL;
        if (path[length] == '/' || !path[length])
            HASH_FIND(hh, tree->names, path, length, above);
        decided = above && above->chosen;
    }
    return named && decided;
}

/* git's work in its own folder is left alone, unless the whole repository goes or comes back. */
static bool is_left_to_git(struct past_tree *tree, const struct past_name *name)
{
    const struct past_name *repository = repository_of(tree, name);
    if (repository && repository->skip)
        return true;
    return name->by_git && !name->by_others &&
           (!repository || repository->file == repository->disk_file);
}

int undo_plan_open_before(const struct undo_plan *plan, const struct path_change *change)
{
    if (change->copy)
        return copy_open(plan->folder, change->copy);
    errno = ENOENT;
    return change->source ? file_open(change->source, O_RDONLY | O_NONBLOCK) : -1;
}

/* For a path whose type has not changed. Content that cannot be read counts as different. */
static bool same_content(const struct undo_plan *plan, const struct path_change *change)
{
    if (S_ISLNK(change->now.mode)) {
        OWNED char *target = file_read_link(change->path);
        return target && change->source && streq(target, change->source);
    }
    if (!S_ISREG(change->now.mode) ||
        (!change->copy && change->source && streq(change->source, change->path)))
        return true;
    if (change->now.size != change->before.size)
        return false;
    OWNED_FD before = undo_plan_open_before(plan, change);
    OWNED_FD now = before < 0 ? -1 : file_open(change->path, O_RDONLY | O_NONBLOCK);
    return now >= 0 && copy_is_same(before, now);
}

static void add_change(struct past_tree *tree, const struct past_name *name, struct undo_plan *plan)
{
    static const struct past_file no_file;
    const struct past_file *file = name->file ? name->file : &no_file;
    struct path_change change = {name->path,
                                 name->now,
                                 file->state,
                                 file->copy,
                                 file->source,
                                 name->skip,
                                 is_left_to_git(tree, name)};
    bool same = change.now.mode == change.before.mode && same_content(plan, &change);
    if ((same && (!change.skip || !change.now.mode)) || S_ISSOCK(change.before.mode))
        return;
    /* A skipped name that differs all the same was changed by the agent after the change from
     * outside. Undo can take it back as far as that version. */
    bool lost = file->lost || (name->disk_file && name->disk_file->lost);
    if (!same)
        change.skip = lost ? "no copy was kept" : NULL;
    change.path = xstrdup(change.path);
    change.source = xstrdup(change.source);
    plan->changes[plan->count++] = change;
    plan->undoable += path_change_is_undoable(&change);
    plan->skipped += change.skip && !change.by_git;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(((const struct path_change *)a)->path, ((const struct path_change *)b)->path);
}

static void list_changes(struct past_tree *tree, const struct undo_filter *filter,
                         struct undo_plan *plan)
{
    /* A file that is taken from a name within the filter must get its old name back, even if that
     * lies outside the filter. Otherwise undo would delete the file. */
    for (struct past_name *name = tree->names; name; name = name->hh.next)
        if (name->disk_file && name->disk_file != name->file &&
            passes_filter(tree, name->path, filter))
            name->disk_file->chosen = true;
    plan->changes = xcalloc(HASH_COUNT(tree->names) + 1, sizeof *plan->changes);
    for (const struct past_name *name = tree->names; name; name = name->hh.next)
        if (passes_filter(tree, name->path, filter) || (name->file && name->file->chosen))
            add_change(tree, name, plan);
    qsort(plan->changes, plan->count, sizeof *plan->changes, compare_paths);
}

bool undo_plan_make(int folder, const struct undo_filter *filter, struct undo_plan *plan,
                    struct err *e)
{
    OWNED_ENTRIES entries = {0};
    __attribute__((cleanup(past_tree_free))) struct past_tree tree = {0};
    *plan = (struct undo_plan){.folder = folder};
    if (folder >= 0 && !journal_read(folder, JOURNAL_NAME, &entries, e))
        return false;
    read_forwards(&tree, &entries);
    size_t start = find_start(&tree, &entries, filter);
    /* The journal has only the name that the agent used. A search must find the file's others. */
    if (changes_a_linked_file(&entries, start))
        past_tree_load_below(&tree, past_tree_name(&tree, filter->workspace));
    for (size_t i = entries.count; i-- > start;)
        if (entries.items[i].op != OP_STATE)
            undo_entry(&tree, &entries.items[i], i + 1 == entries.count);
    mark_irreplaceable(&tree, folder);
    list_changes(&tree, filter, plan);
    return true;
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
    fd_drop(&plan->folder);
}
