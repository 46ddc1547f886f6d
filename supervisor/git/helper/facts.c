/* supervisor/git/helper/facts.c - whether a file is saved in git, ignored by git, or in no
 * repository at all. When in doubt, a file is unsaved and not ignored. */
#include <fcntl.h>
#include <limits.h>

#include "policy/types/request.h"
#include "supervisor/git/helper/helper.h"
#include "util/fd.h"
#include "util/path.h"

/* A larger file is not hashed, so it counts as saved only if its stat data match the index. */
#define HASH_BYTES_MAX (64 << 20)
#define HASH_IGNORED_BYTES_MAX (4 << 10)

static bool same_time(const uint32_t recorded[2], struct timespec time)
{
    return recorded[0] == (uint32_t)time.tv_sec && recorded[1] == time.tv_nsec;
}

static bool is_earlier(struct timespec a, struct timespec b)
{
    return a.tv_sec != b.tv_sec ? a.tv_sec < b.tv_sec : a.tv_nsec < b.tv_nsec;
}

/* Whether the file's stat data show that it is the blob in the index, and that blob exists. Unlike
 * git, this heeds neither assume-unchanged nor skip-worktree. A file that is not older than the
 * index never matches, since it may have changed again within one tick of the clock. */
static bool matches_index(const struct repo *repo, const char *relative, const struct stat *st)
{
    const struct index_entry *entry = index_entry_at(&repo->index, relative);
    git_oid id;
    return entry && entry->plain && (entry->mode & S_IFMT) == (st->st_mode & S_IFMT) &&
           entry->inode == (uint32_t)st->st_ino && entry->size == (uint32_t)st->st_size &&
           same_time(entry->mtime, st->st_mtim) && same_time(entry->ctime, st->st_ctim) &&
           is_earlier(st->st_mtim, repo->index_stat.st_mtim) &&
           git_oid_fromraw(&id, entry->id) == 0 && git_odb_exists(repo->objects, &id);
}

static bool read_content(const char *path, const struct stat *st, size_t size_max,
                         struct buf *content)
{
    if (!S_ISLNK(st->st_mode))
        return (size_t)st->st_size <= size_max &&
               fd_read_file(AT_FDCWD, path, O_NOFOLLOW, size_max, content);
    char target[PATH_MAX];
    ssize_t length = readlink(path, target, sizeof(target));
    if (length > 0)
        buf_add(content, target, (size_t)length);
    return length > 0;
}

/* Whether the file is its blob in the index, checked out with CRLF line ends. This changes
 * `content`. */
static bool is_converted_blob(const struct repo *repo, const char *relative, struct buf *content)
{
    const struct index_entry *entry = index_entry_at(&repo->index, relative);
    size_t length = 0;
    for (size_t i = 0; entry && i < content->len; i++)
        if (content->data[i] != '\r' || content->data[i + 1] != '\n')
            content->data[length++] = content->data[i];
    git_oid id;
    return entry && length < content->len && entry->size == content->len &&
           git_odb_hash(&id, content->data, length, GIT_OBJECT_BLOB) == 0 &&
           memcmp(id.id, entry->id, sizeof entry->id) == 0 && git_odb_exists(repo->objects, &id);
}

static bool is_saved(const struct repo *repo, const char *path, const char *relative,
                     const struct stat *st, bool ignored)
{
    if (!repo->objects || !(S_ISREG(st->st_mode) || S_ISLNK(st->st_mode)))
        return false;
    if (matches_index(repo, relative, st))
        return true;
    git_oid id;
    OWNED_BUF content = {0};
    if (!read_content(path, st, ignored ? HASH_IGNORED_BYTES_MAX : HASH_BYTES_MAX, &content) ||
        git_odb_hash(&id, buf_str(&content), content.len, GIT_OBJECT_BLOB) < 0)
        return false;
    /* repo_get has noticed any new pack. A second search would cost more than all the rest. */
    return git_odb_exists_ext(repo->objects, &id, GIT_ODB_LOOKUP_NO_REFRESH) ||
           is_converted_blob(repo, relative, &content);
}

unsigned facts_of(const char *path, const char *name)
{
    OWNED char *folder = path_parent(name);
    OWNED char *top = repo_find_top(folder);
    if (path_is_in_dot_git(name))
        return FACT_UNSAVED;
    if (!top)
        return repo_is_top(name) ? FACT_UNSAVED : FACT_UNVERSIONED | FACT_UNSAVED | FACT_UNTRACKED;
    const struct repo *repo = repo_get(top);
    const char *relative = path_below(name, top);
    if (!repo || !relative || repo->index_unreadable)
        return FACT_UNSAVED;

    struct stat st;
    if (lstat(path, &st) < 0)
        st = (struct stat){0};
    bool is_folder = S_ISDIR(st.st_mode);
    bool untracked =
        !index_tracks(&repo->index, relative, is_folder) && !(is_folder && repo_is_top(name));
    bool ignored = untracked && ignore_covers(repo, relative, is_folder);
    untracked = untracked && !ignore_was_tracked(repo, relative, is_folder);
    return (untracked ? FACT_UNTRACKED : 0) | (ignored ? FACT_IGNORED : 0) |
           (is_saved(repo, path, relative, &st, ignored) ? 0 : FACT_UNSAVED);
}

static size_t find_ignored_folder(const char *name)
{
    OWNED char *parent = path_parent(name);
    OWNED char *top = repo_find_top(parent);
    const struct repo *repo = top ? repo_get(top) : NULL;
    const char *relative = repo && !repo->index_unreadable ? path_below(name, top) : NULL;
    for (const char *end = relative; end && (end = strchr(end + 1, '/'));) {
        OWNED char *folder = xstrndup(relative, (size_t)(end - relative));
        if (!index_tracks(&repo->index, folder, true) && ignore_covers(repo, folder, true) &&
            !ignore_was_tracked(repo, folder, true))
            return (size_t)(end - name);
    }
    return 0;
}

void facts_reply(const char *path, const char *name, struct strv *reply)
{
    unsigned facts = facts_of(path, name);
    strv_add_owned(reply, xasprintf("%u", facts));
    strv_add_owned(reply, xasprintf("%zu", facts & FACT_IGNORED ? find_ignored_folder(name) : 0));
}
