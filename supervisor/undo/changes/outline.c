#include "supervisor/undo/changes/outline.h"

#include <sys/stat.h>
#include <uthash.h>

#include "supervisor/undo/changes/session_journal.h"
#include "supervisor/undo/changes/steps.h"
#include "util/path.h"

struct name {
    char *path;
    bool was, is;
    UT_hash_handle hh;
};

/* `was` counts only if this is the first that is known of the path. */
static void note(struct name **names, const char *path, bool was, bool is)
{
    struct name *name = NULL;
    HASH_FIND_STR(*names, path, name);
    if (!name) {
        name = xcalloc(1, sizeof *name);
        *name = (struct name){xstrdup(path), .was = was};
        HASH_ADD_KEYPTR(hh, *names, name->path, strlen(name->path), name);
    }
    name->is = is;
}

/* Returns whether any known file moved along. */
static bool move_below(struct name **names, const char *from, const char *to)
{
    OWNED_STRV moved = {0};
    for (struct name *name = *names; name; name = name->hh.next) {
        const char *below = name->is ? path_below(name->path, from) : NULL;
        if (below) {
            name->is = false;
            strv_add_owned(&moved, path_clean(to, below));
        }
    }
    for (size_t i = 0; i < moved.count; i++)
        note(names, moved.items[i], false, true);
    return moved.count;
}

static void follow(struct name **names, const struct journal_entry *entry,
                   const struct journal_entry *next)
{
    bool folder = S_ISDIR(entry->state.mode);
    if (entry->op == OP_CREATE) {
        uint64_t made = next && next->op == OP_STATE ? next->state.mode : S_IFREG;
        if (made && !S_ISDIR(made))
            note(names, entry->path, false, true);
    } else if (entry->op == OP_LINK) {
        note(names, entry->path, false, true);
    } else if (entry->op == OP_MOVE && !(folder && move_below(names, entry->path, entry->other))) {
        note(names, entry->path, true, false);
        note(names, entry->other, false, true);
    } else if (entry->op == OP_EXCHANGE) {
        note(names, entry->path, true, true);
        note(names, entry->other, true, true);
    } else if (!folder && entry->op != OP_STATE) {
        note(names, entry->path, true, entry->op != OP_REMOVE);
    }
}

static bool is_wanted(const char *path, const struct undo_filter *filter, const char *top)
{
    bool named = filter->paths.count == 0;
    for (size_t i = 0; i < filter->paths.count; i++)
        named |= path_below(path, filter->paths.items[i]) != NULL;
    return named && path_below(path, top);
}

static bool find_names(int folder, const struct undo_filter *filter, struct name **names,
                       struct err *e)
{
    OWNED_JOURNAL journal = {0};
    OWNED_STEPS steps = {0};
    if (!session_journal_read(&journal, folder, filter, e))
        return false;
    const struct journal_entry *items = journal.entries.items;
    const struct step *step = &(struct step){.end_entry = journal.entries.count};
    if (filter->step_use == STEP_ALONE) {
        steps_list(&journal.entries, &steps);
        if (!(step = steps_find(&steps, filter->step, e)))
            return false;
    }
    for (size_t i = step->first_entry; i < step->end_entry; i++)
        if (!(items[i].flags & (ENTRY_BY_GIT | ENTRY_STILL_OPEN)) &&
            items[i].time_ms >= filter->since_ms &&
            (!filter->ticket || items[i].ticket == filter->ticket))
            follow(names, &items[i], i + 1 < step->end_entry ? &items[i + 1] : NULL);
    return true;
}

static void drop_disagreeing(struct undo_plan *plan, const struct name *names, const char *top)
{
    const struct path_change *end = plan->changes + plan->count;
    plan->count = 0;
    for (struct path_change *change = plan->changes; change < end; change++) {
        const struct name *name = NULL;
        HASH_FIND_STR(names, change->path, name);
        if (change->by_git || !path_below(change->path, top) ||
            (name && name->was == !!change->before.mode && name->is == !!change->now.mode))
            plan->changes[plan->count++] = *change;
        else
            path_change_free(change);
    }
}

bool outline_apply(struct undo_plan *plan, const struct undo_filter *filter, const char *top,
                   struct err *e)
{
    struct name *names = NULL;
    if (!find_names(plan->folder, filter, &names, e))
        return false;
    drop_disagreeing(plan, names, top);
    size_t count = plan->count;
    plan->changes =
        xreallocarray(plan->changes, count + HASH_COUNT(names) + 1, sizeof *plan->changes);
    struct name *name = names;
    HASH_CLEAR(hh, names);
    while (name) {
        OWNED struct name *done = name;
        OWNED char *path = done->path;
        name = done->hh.next;
        if ((done->was || done->is) && is_wanted(path, filter, top) && !undo_plan_find(plan, path))
            plan->changes[count++] =
                (struct path_change){TAKE(path), .now.mode = done->is ? S_IFREG : 0,
                                     .before.mode = done->was ? S_IFREG : 0, .skip = UNDO_OUTLINED};
    }
    plan->count = count;
    undo_plan_sort(plan);
    return true;
}
