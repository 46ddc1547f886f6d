#include "supervisor/undo/changes/steps.h"

#include <uthash.h>

#include "policy/tables/table.h"

USE_TABLE(git_refs);

/* A name that a step has changed. */
struct touched {
    const char *path;
    bool existed, exists;
    bool is_minor; /* a folder that was only made or removed */
    UT_hash_handle hh;
};

static void touch(struct touched **names, const char *path, bool existed, bool exists,
                  bool is_minor)
{
    struct touched *name = NULL;
    HASH_FIND_STR(*names, path, name);
    if (!name) {
        name = xcalloc(1, sizeof *name);
        *name = (struct touched){path, existed, .is_minor = true};
        HASH_ADD_KEYPTR(hh, *names, path, strlen(path), name);
    }
    name->exists = exists;
    name->is_minor &= is_minor;
}

/* `next` is the entry that follows, or NULL. */
static void touch_names_of(struct touched **names, const struct journal_entry *entry,
                           const struct journal_entry *next)
{
    if (entry->op == OP_CREATE) {
        if (next && next->op == OP_STATE && next->state.mode)
            touch(names, entry->path, false, true, S_ISDIR(next->state.mode));
        return;
    }
    touch(names, entry->path, entry->op != OP_LINK, entry->op != OP_REMOVE && entry->op != OP_MOVE,
          entry->op == OP_REMOVE && S_ISDIR(entry->state.mode));
    if (entry->op == OP_MOVE || entry->op == OP_EXCHANGE)
        touch(names, entry->other, entry->op == OP_EXCHANGE, true, false);
}

/* Folders are listed only by a step that changed nothing else. This frees the names. */
static void list_files(struct touched *names, struct strv *files)
{
    OWNED_STRV folders = {0};
    for (struct touched *name; (name = names); free(name)) {
        HASH_DEL(names, name); /* NOLINT(clang-analyzer-*): uthash */
        if (name->existed || name->exists)
            strv_add(name->is_minor ? &folders : files, name->path);
    }
    if (!files->count)
        strv_extend(files, &folders);
    strv_sort(files);
}

static void add_ticket(struct step *step, uint64_t ticket)
{
    for (size_t i = 0; i < COUNT(step->tickets); i++) {
        if (!step->tickets[i] || step->tickets[i] == ticket) {
            step->tickets[i] = ticket;
            return;
        }
    }
}

static struct step read_step(const struct journal_entries *entries, size_t first)
{
    const struct journal_entry *entry = &entries->items[first],
                               *end = entries->items + entries->count;
    struct step step = {.time_ms = (int64_t)entry->time_ms, .first_entry = first};
    const char *command = "all of the session";
    struct touched *names = NULL;
    for (; entry < end && (entry == &entries->items[first] || !(entry->flags & ENTRY_STEP));
         entry++) {
        if (entry->flags & (ENTRY_STEP | ENTRY_STEP_NAME))
            command = entry->other;
        if (entry->op == OP_STATE || (entry->flags & ENTRY_STILL_OPEN) || !*command)
            continue;
        if (entry->ticket)
            add_ticket(&step, entry->ticket);
        if (!(entry->flags & ENTRY_BY_GIT))
            touch_names_of(&names, entry, entry + 1 < end ? entry + 1 : NULL);
        else if (entry->op == OP_MOVE || entry->op == OP_REMOVE)
            step.moves_refs |=
                table_matches(table_git_refs, entry->op == OP_MOVE ? entry->other : entry->path, 0);
    }
    step.end_entry = (size_t)(entry - entries->items);
    list_files(names, &step.files);
    step.command = step.files.count || step.moves_refs ? xstrdup(command) : NULL;
    return step;
}

void steps_list(const struct journal_entries *entries, struct steps *steps)
{
    unsigned numbered = 0;
    for (size_t first = 0; first < entries->count;) {
        struct step step = read_step(entries, first);
        first = step.end_entry;
        if (!step.command)
            continue;
        step.number = step.files.count ? ++numbered : 0;
        if ((steps->count & (steps->count - 1)) == 0) /* full at each power of two */
            steps->items = xreallocarray(steps->items, steps->count * 2 + 1, sizeof step);
        steps->items[steps->count++] = step;
    }
}

const struct step *steps_find(const struct steps *steps, unsigned number, struct err *e)
{
    unsigned last = 0;
    for (size_t i = 0; i < steps->count; i++) {
        if (number && steps->items[i].number == number)
            return &steps->items[i];
        last += steps->items[i].number > 0;
    }
    err_format(e, 0, "there is no step %u: the session has %u, which `agentsup steps` lists",
               number, last);
    return NULL;
}
