#include "supervisor/undo/changes/planner.h"

#include <fcntl.h>

#include "supervisor/undo/changes/databases.h"
#include "supervisor/undo/changes/git_state.h"
#include "supervisor/undo/changes/rewind.h"
#include "supervisor/undo/changes/session_journal.h"
#include "supervisor/undo/changes/steps.h"
#include "util/fd.h"
#include "util/path.h"

/* Keep undo from removing what could not be had again. */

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
static bool has_content(const struct undo_plan *plan, const struct past_file *file)
{
    struct stat st;
    if (!file->copy)
        return file->source;
    OWNED_FD copy = undo_plan_open_copy(plan, file->copy);
    if (copy < 0)
        return errno != ENOENT;
    return fstat(copy, &st) < 0 || (uint64_t)st.st_size >= file->state.size;
}

/* The journal has no device numbers, and few users may make a device node. */
static void mark_if_device(struct past_file *file)
{
    if (file && (S_ISCHR(file->state.mode) || S_ISBLK(file->state.mode)))
        file->lost = true;
}

/* A repository that the agent made stays if the person has used it since. A file whose earlier
 * content was not kept is marked, so that it stays under whatever name it has now. */
static void mark_irreplaceable(struct past_tree *tree, const struct undo_plan *plan)
{
    for (struct past_name *name = tree->names; name; name = name->hh.next) {
        struct past_name *repository = name->skip ? repository_of(tree, name) : NULL;
        if (repository && !repository->file) {
            repository->file = repository->disk_file;
            repository->skip = UNDO_CHANGED_OUTSIDE;
        }
        if (name->file && S_ISREG(name->file->state.mode) && !has_content(plan, name->file))
            name->file->lost = true;
        mark_if_device(name->file);
        mark_if_device(name->disk_file);
    }
}

/* List the names at which the tree differs from the disk. */

static bool passes_filter(struct past_tree *tree, const char *path,
                          const struct undo_filter *filter)
{
    bool named = filter->paths.count == 0, decided = !filter->ticket;
    for (size_t i = 0; i < filter->paths.count; i++)
        named |= path_below(path, filter->paths.items[i]) ||
                 databases_same(path, filter->paths.items[i]);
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

/* For a path whose type has not changed. Content that cannot be read counts as different. */
static bool same_content(const struct undo_plan *plan, const struct path_change *change)
{
    if (S_ISLNK(change->now.mode)) {
        OWNED char *target = path_change_link_now(change);
        return target && change->source && streq(target, change->source);
    }
    if (!S_ISREG(change->now.mode) || (!change->copy && !change->now_is_past && change->source &&
                                       streq(change->source, change->path)))
        return true;
    if (change->now.size != change->before.size)
        return false;
    OWNED_FD before = undo_plan_open_before(plan, change);
    OWNED_FD now = before < 0 ? -1 : undo_plan_open_now(plan, change);
    return now >= 0 && copy_is_same(before, now);
}

/* Whether the name is a hard link to a file that goes back under another name. It must then be
 * parted from that file, however right its content is now. */
static bool would_change_along(const struct past_name *name)
{
    const struct past_file *linked = name->disk_file;
    struct stat st;
    return linked && linked != name->file && S_ISREG(name->now.mode) &&
           (linked->copy || linked->state.mode != name->now.mode) && lstat(name->path, &st) == 0 &&
           st.st_nlink > 1;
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
                                 .by_git = is_left_to_git(tree, name),
                                 .whose = file->whose,
                                 .other_content = file->other_content};
    bool same = change.now.mode == change.before.mode && !would_change_along(name) &&
                same_content(plan, &change);
    if (same || S_ISSOCK(change.before.mode))
        return;
    /* A name with a skip that differs all the same was changed by the agent after the change from
     * outside. Undo can take it back as far as that version. */
    bool lost = file->lost || (name->disk_file && name->disk_file->lost);
    change.skip = !lost ? NULL : name->regenerable ? UNDO_REGENERABLE : UNDO_NO_COPY;
    change.path = xstrdup(change.path);
    change.source = xstrdup(change.source);
    plan->changes[plan->count++] = change;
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
    undo_plan_sort(plan);
}

/* Fill in the changes. The names that could not be taken all the way back are added to `stopped`.
 */
static void find_changes(struct journal_entries *entries, const struct undo_filter *filter,
                         struct undo_plan *plan, struct strv *stopped)
{
    __attribute__((cleanup(past_tree_free))) struct past_tree tree = {0};
    rewind_tree(&tree, entries, filter);
    mark_irreplaceable(&tree, plan);
    list_changes(&tree, filter, plan);
    for (const struct past_name *name = tree.names; name; name = name->hh.next) {
        /* The other names of a file that has parted may still hold a write of the agent's. */
        const char *skip =
            !name->skip && name->file && name->file->parted ? UNDO_CHANGED_OUTSIDE : name->skip;
        if (skip && passes_filter(&tree, name->path, filter))
            strv_add(streq(skip, UNDO_CHANGED_OUTSIDE) ? stopped : &plan->unreachable, name->path);
    }
}

/* List as skipped what only `force` would change. That is also what a diff shows of such a path. */
static void add_skipped(struct journal_entries *entries, struct undo_filter filter,
                        const struct strv *stopped, struct undo_plan *plan)
{
    struct undo_plan forced = {.folder = plan->folder, .undos = plan->undos};
    OWNED_STRV unused = {0};
    filter.force = true;
    find_changes(entries, &filter, &forced, &unused);
    plan->changes =
        xreallocarray(plan->changes, plan->count + forced.count + 1, sizeof *plan->changes);
    size_t count = plan->count;
    for (struct path_change *change = forced.changes; change < forced.changes + forced.count;
         change++) {
        if (undo_plan_find(plan, change->path))
            continue;
        change->skip = change->skip ? change->skip : UNDO_CHANGED_OUTSIDE;
        /* A repository that stays is listed as one path. */
        const char *inside = strstr(change->path, "/.git/");
        OWNED char *repository =
            inside ? xstrndup(change->path, (size_t)(inside - change->path) + strlen("/.git"))
                   : NULL;
        change->by_git |= repository && strv_sorted_has(stopped, repository);
        plan->changes[count++] = *change;
        change->path = change->source = NULL;
    }
    plan->count = count;
    undo_plan_sort(plan);
    forced.folder = -1; /* it was borrowed */
    undo_plan_free(&forced);
}

/* Compare the two ends of one step. */

/* Both plans compare a past tree with the disk. Make `change`, of the earlier, end at the later. */
static void end_at(struct path_change *change, struct path_change *later)
{
    change->now = later->before;
    change->now_is_past = true;
    change->now_copy = later->copy;
    change->now_source = TAKE(later->source);
    change->skip = change->skip ? change->skip : later->skip;
}

static bool is_no_change(const struct undo_plan *plan, const struct path_change *change)
{
    bool same_state = memcmp(&change->before, &change->now, sizeof change->now) == 0;
    return change->now_is_past && change->before.mode == change->now.mode &&
           ((same_state && change->copy == change->now_copy) || same_content(plan, change));
}

static void find_changes_of_step(struct journal_entries *entries, struct undo_filter filter,
                                 const struct step *step, struct undo_plan *plan)
{
    struct undo_plan after = {.folder = plan->folder, .undos = plan->undos};
    OWNED_STRV unused = {0};
    filter.force = true;
    filter.first_entry = step->first_entry;
    find_changes(entries, &filter, plan, &unused);
    filter.first_entry = step->end_entry;
    find_changes(entries, &filter, &after, &unused);

    plan->changes =
        xreallocarray(plan->changes, plan->count + after.count + 1, sizeof *plan->changes);
    size_t count = plan->count;
    for (struct path_change *later = after.changes; later < after.changes + after.count; later++) {
        struct path_change *change = undo_plan_find(plan, later->path);
        if (!change) { /* before the step, the path was as it is on the disk */
            change = &plan->changes[count++];
            *change = (struct path_change){xstrdup(later->path), .before = later->now,
                                           .by_git = later->by_git};
            change->source =
                S_ISLNK(later->now.mode) ? file_read_link(later->path) : xstrdup(later->path);
        }
        end_at(change, later);
    }
    plan->count = 0;
    for (struct path_change *change = plan->changes; change < plan->changes + count; change++) {
        if (is_no_change(plan, change))
            path_change_free(change);
        else
            plan->changes[plan->count++] = *change;
    }
    undo_plan_sort(plan);
    after.folder = -1; /* it was borrowed */
    undo_plan_free(&after);
}

static void find_changes_to_undo(struct journal_entries *entries, const struct undo_filter *filter,
                                 struct undo_plan *plan)
{
    OWNED_STRV stopped = {0};
    find_changes(entries, filter, plan, &stopped);
    strv_sort(&stopped);
    if (stopped.count && !filter->force)
        add_skipped(entries, *filter, &stopped, plan);
    uint64_t ended_ms = entries->count ? entries->items[entries->count - 1].time_ms : 0;
    git_state_choose(plan, filter, ended_ms);
    if (!filter->only_to_show)
        databases_keep_whole(plan, filter->force, ended_ms);
}

static const char *find_unknown_path(const struct journal_entries *entries,
                                     const struct strv *paths)
{
    for (size_t i = 0; i < paths->count; i++) {
        const char *path = paths->items[i];
        bool known = file_state_at(path, &(struct file_state){.mode = 0});
        for (const struct journal_entry *entry = entries->items;
             !known && entry < entries->items + entries->count; entry++)
            known = path_below(entry->path, path) || path_below(entry->other, path) ||
                    (entry->op == OP_MOVE && path_below(path, entry->path));
        if (!known)
            return path;
    }
    return NULL;
}

bool planner_make(int folder, const struct undo_filter *filter, struct undo_plan *plan,
                  struct err *e)
{
    OWNED_JOURNAL journal = {0};
    OWNED_STEPS steps = {0};
    *plan = (struct undo_plan){.folder = folder, .undos = filter->undos};
    if (!session_journal_read(&journal, folder, filter, e))
        return false;
    const char *unknown = find_unknown_path(&journal.entries, &filter->paths);
    if (unknown)
        return err_set(e, 0,
                       "there is no %s, and the session had no such path; `agentsup diff "
                       "--summary` lists what it changed",
                       unknown);
    const struct step *step = NULL;
    if (filter->step || filter->step_use == STEP_ALONE) {
        steps_list(&journal.entries, &steps);
        if (!(step = steps_find(&steps, filter->step, e)))
            return false;
    }
    struct undo_filter whole = *filter;
    whole.first_entry = step ? step->end_entry : 0;
    if (step && filter->step_use == STEP_ALONE)
        find_changes_of_step(&journal.entries, whole, step, plan);
    else
        find_changes_to_undo(&journal.entries, &whole, plan);
    for (const struct path_change *change = plan->changes; change < plan->changes + plan->count;
         change++) {
        plan->undoable += path_change_is_undoable(change);
        plan->skipped += change->skip && !change->by_git;
    }
    plan->skipped += plan->unreachable.count;
    return true;
}
