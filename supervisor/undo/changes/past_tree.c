#include "supervisor/undo/changes/past_tree.h"

#include <dirent.h>
#include <fcntl.h>

#include "util/fd.h"
#include "util/path.h"
#include "util/strv.h"

struct past_file *past_tree_file(struct past_tree *tree, const struct file_id *id)
{
    /* Two keys are equal exactly when file_id_same holds. */
    struct file_id key = {id->born_ns ? 0 : id->device, id->inode, id->born_ns};
    struct past_file *file = NULL;
    HASH_FIND(hh, tree->files, &key, sizeof key, file); /* NOLINT(clang-analyzer-*): uthash */
    if (!file) {
        file = xcalloc(1, sizeof *file);
        file->key = key;
        HASH_ADD(hh, tree->files, key, sizeof key, file); /* NOLINT(clang-analyzer-*): uthash */
    }
    return file;
}

struct past_file *past_tree_part(struct past_tree *tree)
{
    struct file_id unused = {.device = UINT64_MAX, .inode = HASH_COUNT(tree->files)};
    struct past_file *file = past_tree_file(tree, &unused);
    file->parted = true;
    return file;
}

void past_tree_note_state(struct past_tree *tree, const struct journal_entry *entry)
{
    struct past_file *file = past_tree_file(tree, &entry->state.id);
    file->last_state = entry->state;
    bool is_open = (entry->flags & ENTRY_OPEN) && !(entry->flags & ENTRY_UNSEEN);
    file->closed_ms = is_open ? 0 : entry->time_ms;
}

/* An earlier modification time is no sign of an edit: `cp -p` and tar set it back after closing. */
bool past_file_changed_outside(const struct past_file *file, const struct file_state *seen)
{
    const struct file_state *closed = &file->last_state;
    if (!file->closed_ms || !S_ISREG(seen->mode))
        return false;
    if (!closed->mode) /* only the time of the close is known */
        return seen->modified_ns / 1000000 > file->closed_ms;
    return seen->size != closed->size || seen->modified_ns > closed->modified_ns;
}

struct past_name *past_tree_name(struct past_tree *tree, const char *path)
{
    struct past_name *name = NULL;
    HASH_FIND_STR(tree->names, path, name);
    if (name)
        return name;
    name = xcalloc(1, sizeof *name);
    name->path = xstrdup(path);
    HASH_ADD_KEYPTR(hh, tree->names, name->path, strlen(name->path), name);

    if (!file_state_at(path, &name->now)) {
        name->skip = errno == EACCES ? "its folder cannot be entered" : NULL;
        return name;
    }
    struct past_file *file = past_tree_file(tree, &name->now.id);
    bool changed = past_file_changed_outside(file, &name->now);
    if (changed && file->state.mode && !file->on_disk) /* a removed link has gone back already */
        file = past_tree_part(tree);
    name->file = name->disk_file = file;
    if (!file->state.mode) { /* the file has not been met under another name */
        file->state = name->now;
        file->source = S_ISLNK(name->now.mode) ? file_read_link(path) : xstrdup(path);
        file->changed_outside = changed;
        file->on_disk = true;
    }
    return name;
}

void past_tree_load_below(struct past_tree *tree, const struct past_name *top)
{
    OWNED_STRV folders = {0};
    if (top->file && top->file == top->disk_file && S_ISDIR(top->now.mode))
        strv_add(&folders, top->path);
    for (size_t i = 0; i < folders.count; i++) {
        int fd = file_open(folders.items[i], O_RDONLY | O_DIRECTORY);
        DIR *folder = fd < 0 ? NULL : fdopendir(fd);
        for (const struct dirent *item; folder && (item = readdir(folder));) {
            OWNED char *path = path_join(folders.items[i], item->d_name);
            if (!streq(item->d_name, ".") && !streq(item->d_name, "..") &&
                S_ISDIR(past_tree_name(tree, path)->now.mode))
                strv_add(&folders, path);
        }
        if (folder)
            closedir(folder);
    }
}

static void swap_files(struct past_name *a, struct past_name *b)
{
    struct past_file *file = a->file;
    a->file = b->file;
    b->file = file;
}

static bool is_folder(const struct past_name *name)
{
    return name->file && S_ISDIR(name->file->state.mode);
}

/* A file that came into a folder after the rename does not go back with the folder. The policy
 * never judged it under the folder's old name, which may be protected: .git/hooks, for example. */
static bool stays_behind(const struct past_name *name, uint64_t time_ms)
{
    return name->file && (name->skip || name->file->state.id.born_ns / 1000000 > time_ms);
}

void past_tree_swap(struct past_tree *tree, struct past_name *a, struct past_name *b,
                    uint64_t time_ms)
{
    OWNED_STRV inner = {0}; /* the relative paths of all that lies below either name */
    if (is_folder(a) || is_folder(b)) {
        past_tree_load_below(tree, a);
        past_tree_load_below(tree, b);
        for (const struct past_name *name = tree->names; name; name = name->hh.next) {
            const char *below = path_below(name->path, a->path);
            below = below ? below : path_below(name->path, b->path);
            if (below && *below && name->file)
                strv_add(&inner, below);
        }
    }
    strv_sort(&inner);
    for (size_t i = 0; i < inner.count; i++) {
        if (i > 0 && streq(inner.items[i], inner.items[i - 1]))
            continue;
        OWNED char *in_a = path_join(a->path, inner.items[i]);
        OWNED char *in_b = path_join(b->path, inner.items[i]);
        struct past_name *one = past_tree_name(tree, in_a), *other = past_tree_name(tree, in_b);
        if (stays_behind(one, time_ms) || stays_behind(other, time_ms))
            continue;
        swap_files(one, other);
        one->by_others = other->by_others = a->by_others;
        one->by_git = other->by_git = a->by_git;
        one->regenerable = other->regenerable = one->regenerable || other->regenerable;
    }
    swap_files(a, b);
}

void past_tree_free(struct past_tree *tree)
{
    for (struct past_name *name; (name = tree->names); free(name)) {
        HASH_DEL(tree->names, name); /* NOLINT(clang-analyzer-*): uthash */
        free(name->path);
    }
    for (struct past_file *file; (file = tree->files); free(file)) {
        HASH_DEL(tree->files, file); /* NOLINT(clang-analyzer-*): uthash */
        free(file->source);
    }
}
