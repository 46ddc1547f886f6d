#include "supervisor/undo/changes/past_tree.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>

#include "supervisor/undo/changes/undo_plan.h"
#include "util/fd.h"
#include "util/path.h"

char *undo_read_link(const char *path)
{
    char target[PATH_MAX];
    OWNED_FD link = undo_open(path, O_PATH | O_NOFOLLOW);
    ssize_t length = link < 0 ? -1 : readlinkat(link, "", target, sizeof target);
    return length < 0 ? NULL : xstrndup(target, (size_t)length);
}

struct body *past_tree_body(struct past_tree *picture, const struct file_id *id)
{
    struct file_id key = {id->born_ns ? 0 : id->device, id->inode, id->born_ns};
    struct body *body = NULL;
    HASH_FIND(hh, picture->bodies, &key, sizeof key, body); /* NOLINT(clang-analyzer-*): uthash */
    if (!body) {
        body = xcalloc(1, sizeof *body);
        body->key = key;
        HASH_ADD(hh, picture->bodies, key, sizeof key, body); /* NOLINT(clang-analyzer-*): uthash */
    }
    return body;
}

/* A time that was set back, as by `cp -p` or tar after closing, is no sign of an edit. */
bool body_changed_outside(const struct body *body, const struct file_state *seen)
{
    return body->left_ms && S_ISREG(seen->mode) &&
           (seen->size != body->left.size || seen->modified_ns > body->left.modified_ns);
}

struct name *past_tree_name(struct past_tree *picture, const char *path)
{
    struct name *name = NULL;
    HASH_FIND_STR(picture->names, path, name);
    if (name)
        return name;
    name = xcalloc(1, sizeof *name);
    name->path = xstrdup(path);
    HASH_ADD_KEYPTR(hh, picture->names, name->path, strlen(name->path), name);

    OWNED_FD fd = undo_open(path, O_PATH | O_NOFOLLOW);
    if (fd < 0 && errno == EACCES)
        name->skip = "its folder cannot be entered";
    if (fd < 0 || !file_state_read(fd, "", &name->now))
        return name;
    struct body *body = name->body = name->now_body = past_tree_body(picture, &name->now.id);
    if (!body->state.mode) { /* not yet met under another name */
        body->state = name->now;
        body->source = S_ISLNK(name->now.mode) ? undo_read_link(path) : xstrdup(path);
        body->foreign = body_changed_outside(body, &name->now);
    }
    return name;
}

void past_tree_load_below(struct past_tree *picture, const struct name *top)
{
    OWNED_STRV folders = {0};
    if (top->body && top->body == top->now_body && S_ISDIR(top->now.mode))
        strv_add(&folders, top->path);
    for (size_t i = 0; i < folders.count; i++) {
        int fd = undo_open(folders.items[i], O_RDONLY | O_DIRECTORY);
        DIR *folder = fd < 0 ? NULL : fdopendir(fd);
        for (const struct dirent *item; folder && (item = readdir(folder));) {
            OWNED char *path = path_join(folders.items[i], item->d_name);
            if (!streq(item->d_name, ".") && !streq(item->d_name, "..") &&
                S_ISDIR(past_tree_name(picture, path)->now.mode))
                strv_add(&folders, path);
        }
        if (folder)
            closedir(folder);
    }
}

static void swap_bodies(struct name *a, struct name *b)
{
    struct body *body = a->body;
    a->body = b->body;
    b->body = body;
}

static bool is_folder(const struct name *name)
{
    return name->body && S_ISDIR(name->body->state.mode);
}

static bool stays_behind(const struct name *name, uint64_t time_ms)
{
    return name->body && (name->skip || name->body->state.id.born_ns / 1000000 > time_ms);
}

void past_tree_swap(struct past_tree *picture, struct name *a, struct name *b, uint64_t time_ms)
{
    OWNED_STRV inner = {0};
    if (is_folder(a) || is_folder(b)) {
        past_tree_load_below(picture, a);
        past_tree_load_below(picture, b);
        for (const struct name *name = picture->names; name; name = name->hh.next) {
            const char *below = path_below(name->path, a->path);
            below = below ? below : path_below(name->path, b->path);
            if (below && *below && name->body)
                strv_add(&inner, below);
        }
    }
    strv_sort(&inner);
    for (size_t i = 0; i < inner.count; i++) {
        if (i > 0 && streq(inner.items[i], inner.items[i - 1]))
            continue;
        OWNED char *in_a = path_join(a->path, inner.items[i]);
        OWNED char *in_b = path_join(b->path, inner.items[i]);
        struct name *one = past_tree_name(picture, in_a), *other = past_tree_name(picture, in_b);
        if (stays_behind(one, time_ms) || stays_behind(other, time_ms))
            continue;
        swap_bodies(one, other);
        one->by_others = other->by_others = a->by_others;
        one->by_git = other->by_git = a->by_git;
    }
    swap_bodies(a, b);
}

void past_tree_free(struct past_tree *picture)
{
    struct name *name = picture->names;
    HASH_CLEAR(hh, picture->names);
    while (name) {
        OWNED struct name *gone = name;
        name = gone->hh.next;
        free(gone->path);
    }
    struct body *body = picture->bodies;
    HASH_CLEAR(hh, picture->bodies);
    while (body) {
        OWNED struct body *gone = body;
        body = gone->hh.next;
        free(gone->source);
    }
}
