#include "supervisor/undo/changes/outline.h"

#include <sys/stat.h>
#include <uthash.h>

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

static int by_path(const struct name *a, const struct name *b)
{
    return strcmp(a->path, b->path);
}

bool outline_list(int folder, outline_fn *each, void *arg, struct err *e)
{
    OWNED_ENTRIES entries = {0};
    if (folder >= 0 && !journal_read(folder, JOURNAL_NAME, &entries, e))
        return false;
    struct name *names = NULL;
    for (size_t i = 0; i < entries.count; i++)
        if (!(entries.items[i].flags & ENTRY_BY_GIT))
            follow(&names, &entries.items[i], i + 1 < entries.count ? &entries.items[i + 1] : NULL);
    HASH_SORT(names, by_path);
    struct name *name = names;
    HASH_CLEAR(hh, names);
    while (name) {
        OWNED struct name *done = name;
        OWNED char *path = done->path;
        name = done->hh.next;
        if (done->was || done->is)
            each(arg, path, done->was, done->is);
    }
    return true;
}
