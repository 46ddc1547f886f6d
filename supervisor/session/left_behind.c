#include "supervisor/session/left_behind.h"

#include <fcntl.h>
#include <limits.h>

#include "policy/tables/table.h"
#include "util/fd.h"
#include "util/os/folders.h"
#include "util/path.h"

#define NAMES_MAX 20000 /* that are looked at, in each folder */
#define DEPTH_MAX 3     /* of a document */
#define WORKTREE_DEPTH_MAX 16
#define NAMED_MAX 5
#define DOCUMENTS_MAX 20 /* more in one folder are the output of a program */
#define FILE_BYTES_MAX (8U << 20)
#define KEPT_BYTES_MAX (32U << 20)

USE_TABLE(documents);
USE_TABLE(litter);

struct search {
    const struct left_behind *left;
    const struct plan *plan;
    const struct private_folder *top;
    const char *keep;
    size_t names, kept_bytes;
    struct strv lines;
};

static void watch(struct left_behind *left, const struct sandbox *sandbox, const char *path)
{
    const struct entry *entry = plan_find(&sandbox->plan, path);
    if (entry && entry_is_scratch(entry))
        left->folders[left->count++] =
            (struct private_folder){xstrdup(path), xstrdup(entry->source),
                                    symlink_chain_open(sandbox->root, path + 1, O_PATH)};
}

void left_behind_watch(struct left_behind *left, const struct sandbox *sandbox, const char *home)
{
    clock_gettime(CLOCK_REALTIME_COARSE, &left->started);
    watch(left, sandbox, "/tmp");
    watch(left, sandbox, "/var/tmp");
    watch(left, sandbox, home);
}

static bool is_before(struct timespec a, struct timespec b)
{
    return a.tv_sec != b.tv_sec ? a.tv_sec < b.tv_sec : a.tv_nsec < b.tv_nsec;
}

static DIR *open_listing(int folder, const char *name)
{
    int fd = symlink_chain_open(folder, name, O_RDONLY | O_DIRECTORY);
    return fd < 0 ? NULL : fdopendir(fd);
}

/* The copy is not executable, and lies under the same path below `keep`. */
static bool keep_file(struct search *search, int folder, const char *name, const char *path)
{
    OWNED_BUF text = {0};
    OWNED char *copy = xasprintf("%s%s", search->keep, path);
    OWNED char *parent = path_parent(copy);
    if (!fd_read_file(folder, name, O_NOFOLLOW, FILE_BYTES_MAX, &text) ||
        search->kept_bytes + text.len > KEPT_BYTES_MAX || !folders_make(parent))
        return false;
    search->kept_bytes += text.len;
    OWNED_FD fd = open(copy, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return fd >= 0 && fd_write_all(fd, buf_str(&text), text.len);
}

/* False if some file could not be kept. */
/* NOLINTNEXTLINE(misc-no-recursion): bounded by WORKTREE_DEPTH_MAX */
static bool keep_tree(struct search *search, int parent, const char *name, const char *path,
                      unsigned depth)
{
    OWNED_DIR *listing = depth < WORKTREE_DEPTH_MAX ? open_listing(parent, name) : NULL;
    bool whole = listing;
    for (const struct dirent *item; (item = folders_next(listing));) {
        if (search->names++ > NAMES_MAX)
            return false;
        OWNED char *inner = path_join(path, item->d_name);
        if (streq(item->d_name, ".git") || streq(item->d_name, "node_modules"))
            continue;
        if (item->d_type == DT_DIR)
            whole &= keep_tree(search, dirfd(listing), item->d_name, inner, depth + 1);
        else if (item->d_type == DT_REG)
            whole &= keep_file(search, dirfd(listing), item->d_name, inner);
    }
    return whole;
}

static void report(struct search *search, const char *what, const char *path, bool kept)
{
    const struct private_folder *top = search->top;
    OWNED char *place = top->stored ? path_join(top->stored, path_below(path, top->path))
                                    : xasprintf("%s%s", search->keep, path);
    if (top->stored || kept)
        strv_add_owned(&search->lines,
                       xasprintf("the agent left %s%s in its private %s; you can get it from %s",
                                 what, path, top->stored ? "home" : "temp folder", place));
    else
        strv_add_owned(&search->lines,
                       xasprintf("the agent left %s%s in its private temp folder; it was too large "
                                 "to keep%s%s",
                                 what, path, *what ? " whole, but see " : "", *what ? place : ""));
}

/* A linked worktree has a .git file that leads into a gated tree. Its commits are safe there. */
static bool is_worktree(const struct search *search, int folder)
{
    OWNED_BUF text = {0};
    return fd_read_file(folder, ".git", O_NOFOLLOW, PATH_MAX, &text) &&
           starts_with(buf_str(&text), "gitdir: /") &&
           plan_gated_tree(search->plan, text.data + strlen("gitdir: "));
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by DEPTH_MAX */
static void search_folder(struct search *search, int parent, const char *name, const char *path,
                          unsigned depth)
{
    OWNED_DIR *listing = open_listing(parent, name);
    OWNED_STRV documents = {0};
    struct stat st;
    if (!listing)
        return;
    int folder = dirfd(listing);
    if (depth && fstatat(folder, ".git", &st, AT_SYMLINK_NOFOLLOW) == 0) { /* or a clone */
        if (!is_before(st.st_ctim, search->left->started) && is_worktree(search, folder))
            report(search, "the worktree ", path,
                   search->top->stored || keep_tree(search, parent, name, path, 0));
        return;
    }
    for (const struct dirent *item;
         search->names++ < NAMES_MAX && (item = folders_next(listing));) {
        OWNED char *inner = path_join(path, item->d_name);
        if (table_matches(table_litter, item->d_name, 0) || plan_find(search->plan, inner) ||
            fstatat(folder, item->d_name, &st, AT_SYMLINK_NOFOLLOW) < 0)
            continue;
        if (S_ISDIR(st.st_mode) && depth < DEPTH_MAX)
            search_folder(search, folder, item->d_name, inner, depth + 1);
        /* What has an older time of its own came out of an archive. */
        else if (S_ISREG(st.st_mode) && st.st_size &&
                 !is_before(st.st_mtim, search->left->started) &&
                 table_matches(table_documents, item->d_name, 0))
            strv_add(&documents, item->d_name);
    }
    strv_sort(&documents);
    for (size_t i = 0; i < documents.count && (!depth || documents.count <= DOCUMENTS_MAX); i++) {
        OWNED char *inner = path_join(path, documents.items[i]);
        report(search, "", inner,
               search->top->stored || keep_file(search, folder, documents.items[i], inner));
    }
}

void left_behind_report(const struct left_behind *left, const struct sandbox *sandbox,
                        const char *keep, struct strv *lines)
{
    struct search search = {left, &sandbox->plan, .keep = keep};
    for (search.top = left->folders; search.top < left->folders + left->count; search.top++) {
        search.names = 0;
        search_folder(&search, search.top->fd, ".", search.top->path, 0);
    }
    for (size_t i = 0; i < search.lines.count && i < NAMED_MAX; i++)
        strv_add(lines, search.lines.items[i]);
    if (search.lines.count > NAMED_MAX)
        strv_add_owned(lines, xasprintf("it left %zu more, in %s or its private home",
                                        search.lines.count - NAMED_MAX, keep));
    strv_free(&search.lines);
}

void left_behind_free(struct left_behind *left)
{
    for (size_t i = 0; i < left->count; i++) {
        free(left->folders[i].path);
        free(left->folders[i].stored);
        fd_drop(&left->folders[i].fd);
    }
}
