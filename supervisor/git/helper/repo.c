/* supervisor/git/helper/repo.c - find the repository above a file, and keep the indexes and object
 * databases of the last few repositories open. */
#include <fcntl.h>

#include "supervisor/git/helper/helper.h"
#include "util/fd.h"
#include "util/path.h"

#define POINTER_BYTES_MAX 8192 /* of a file that names a git folder */

static char **gated_trees;
static struct repo repos[8];
static size_t next_slot;

void repo_set_trees(char **gated)
{
    gated_trees = gated;
}

static bool is_gated(const char *path)
{
    for (char **tree = gated_trees; *tree; tree++)
        if (path_below(path, *tree))
            return true;
    return false;
}

bool stat_same_version(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
           a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

static struct stat stat_or_zero(const char *path)
{
    struct stat st;
    return stat(path, &st) == 0 ? st : (struct stat){0};
}

bool repo_is_top(const char *folder)
{
    OWNED char *dot_git = path_join(folder, ".git");
    mode_t mode = stat_or_zero(dot_git).st_mode;
    if (!S_ISDIR(mode))
        return S_ISREG(mode);
    OWNED char *head = path_join(dot_git, "HEAD");
    return access(head, F_OK) == 0;
}

char *repo_find_top(const char *folder)
{
    OWNED char *path = xstrdup(folder);
    while (path[0] == '/' && is_gated(path)) {
        if (repo_is_top(path))
            return TAKE(path);
        *strrchr(path, '/') = 0;
    }
    return NULL;
}

/* Read a file of the form PREFIX PATH, such as a ".git" file or "commondir". Returns PATH, resolved
 * from `folder`, or NULL. */
static char *read_pointer(const char *folder, const char *name, const char *prefix)
{
    OWNED_BUF text = {0};
    OWNED char *file = path_join(folder, name);
    if (!fd_read_file(AT_FDCWD, file, 0, POINTER_BYTES_MAX, &text) ||
        !starts_with(buf_str(&text), prefix))
        return NULL;
    buf_truncate(&text, strcspn(buf_str(&text), "\r\n"));
    OWNED char *target = path_join(folder, buf_str(&text) + strlen(prefix));
    return realpath(target, NULL);
}

static void close_repo(struct repo *repo)
{
    index_free(&repo->index);
    git_odb_free(repo->objects);
    free(repo->top);
    free(repo->exclude_path);
    free(repo->index_path);
    free(repo->objects_path);
    free(repo->packs_path);
    *repo = (struct repo){0};
}

static size_t read_id_bytes(const char *common)
{
    OWNED char *path = path_join(common, "config");
    git_config *config = NULL;
    git_buf format = {0};
    bool sha256 = git_config_open_ondisk(&config, path) == 0 &&
                  git_config_get_string_buf(&format, config, "extensions.objectformat") == 0 &&
                  streq(format.ptr, "sha256");
    git_buf_dispose(&format);
    git_config_free(config);
    return sha256 ? INDEX_SHA256_BYTES : INDEX_SHA1_BYTES;
}

/* Fill in the paths. Fails for a git folder outside the gated trees: the agent could delete that
 * without a question, so its objects make no file safe. */
static bool locate(struct repo *repo, const char *top, const char *dot_git)
{
    OWNED char *own = S_ISDIR(stat_or_zero(dot_git).st_mode)
                          ? realpath(dot_git, NULL)
                          : read_pointer(top, ".git", "gitdir: ");
    if (!own)
        return false;
    OWNED char *shared = read_pointer(own, "commondir", "");
    const char *common = shared ? shared : own;
    if (!is_gated(own) || !is_gated(common))
        return false;
    repo->top = xstrdup(top);
    repo->id_bytes = read_id_bytes(common);
    repo->index_path = path_join(own, "index");
    repo->exclude_path = path_join(common, "info/exclude");
    repo->objects_path = path_join(common, "objects");
    repo->packs_path = path_join(common, "objects/pack");
    return true;
}

/* Reopen the index and the object database if they have changed on the disk. */
static void refresh(struct repo *repo)
{
    struct stat index = stat_or_zero(repo->index_path), packs = stat_or_zero(repo->packs_path);
    if (!stat_same_version(&index, &repo->index_stat)) {
        index_free(&repo->index);
        repo->index_unreadable =
            index.st_mode && !index_read(&repo->index, repo->index_path, repo->id_bytes);
        repo->index_stat = index;
    }
    /* libgit2 would go on finding objects in a pack that has been deleted. */
    if (repo->id_bytes == INDEX_SHA1_BYTES &&
        (!repo->objects || !stat_same_version(&packs, &repo->packs_stat))) {
        git_odb_free(repo->objects);
        if (git_odb_open(&repo->objects, repo->objects_path) < 0)
            repo->objects = NULL;
        repo->packs_stat = packs;
    }
}

/* A .git folder changes all the time, and is the same while its inode is. A .git file that has
 * changed may name another repository. */
static bool same_dot_git(const struct stat *a, const struct stat *b)
{
    return S_ISDIR(a->st_mode) ? a->st_dev == b->st_dev && a->st_ino == b->st_ino
                               : stat_same_version(a, b);
}

struct repo *repo_get(const char *top)
{
    OWNED char *dot_git = path_join(top, ".git");
    struct stat st = stat_or_zero(dot_git);
    struct repo *repo = NULL;
    for (size_t i = 0; i < COUNT(repos) && !repo; i++)
        if (repos[i].top && streq(repos[i].top, top))
            repo = &repos[i];
    if (!repo || !same_dot_git(&st, &repo->dot_git_stat)) {
        if (!repo)
            repo = &repos[next_slot++ % COUNT(repos)];
        close_repo(repo);
        if (!locate(repo, top, dot_git))
            return NULL;
        repo->dot_git_stat = st;
    }
    refresh(repo);
    return repo;
}
