/* supervisor/worktree/bring.c - copy files that git does not track into a new worktree.
 * Trusts:   no name in the checkout, where an agent may have left a symlink. None is followed, on
 *           either side, and no file of the worktree is replaced. */
#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>

#include "policy/pattern/glob.h"
#include "supervisor/config/symlink_chain.h"
#include "supervisor/undo/copy.h"
#include "supervisor/worktree/worktree.h"
#include "util/fd.h"
#include "util/os/folders.h"
#include "util/path.h"

#define NAMES_MAX 1000
#define MIB_MAX 256

struct bringing {
    int from, to;      /* the checkout and the worktree */
    struct strv names; /* relative to both; a folder's entries are appended when it is reached */
    off_t bytes;
};

/* Opens the folder of `name` in the worktree, and makes what is missing of it with the modes that
 * the checkout has. A new folder is always its owner's to fill. */
static int open_parent(const struct bringing *bringing, const char *name)
{
    OWNED char *parent = path_parent(name);
    int folder = fcntl(bringing->to, F_DUPFD_CLOEXEC, 0);
    for (char *rest = parent, *part; folder >= 0 && (part = strsep(&rest, "/"));) {
        OWNED_FD above = folder;
        OWNED char *source = xstrndup(name, (size_t)(part - parent) + strlen(part));
        struct stat st;
        if (fstatat(bringing->from, source, &st, AT_SYMLINK_NOFOLLOW) == 0)
            (void)mkdirat(above, part, (st.st_mode & 0777) | S_IRWXU);
        folder = symlink_chain_open(above, part, O_PATH | O_DIRECTORY);
    }
    return folder;
}

static const char *add_entries(struct bringing *bringing, int *folder, const char *name)
{
    OWNED_DIR *listing = fdopendir(*folder);
    if (!listing)
        return strerror(errno);
    fd_take(folder);
    for (const struct dirent *entry;
         bringing->names.count <= NAMES_MAX && (entry = folders_next(listing));)
        strv_add_owned(&bringing->names, path_join(name, entry->d_name));
    return NULL;
}

/* Returns why it failed, or NULL. */
static const char *bring_one(struct bringing *bringing, const char *name)
{
    struct stat st;
    if (streq(path_base(name), ".git"))
        return NULL;
    OWNED_FD from = symlink_chain_open(bringing->from, name, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    if (from < 0 || fstat(from, &st) < 0)
        return errno == ELOOP ? "it is a symlink, or lies behind one" : strerror(errno);
    if (S_ISDIR(st.st_mode))
        return add_entries(bringing, &from, name);
    if (!S_ISREG(st.st_mode))
        return "it is no regular file";
    _Static_assert(MIB_MAX == 256, "as in the text");
    if (st.st_size > ((off_t)MIB_MAX << 20) - bringing->bytes)
        return "at most 256 MiB are brought";
    OWNED_FD folder = open_parent(bringing, name);
    OWNED_FD to = folder < 0 ? -1
                             : openat(folder, path_base(name),
                                      O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, st.st_mode & 0777);
    if (to < 0)
        return errno == EEXIST ? NULL : strerror(errno);
    bringing->bytes += st.st_size;
    if (copy_content(from, to))
        return NULL;
    const char *cause = strerror(errno);
    unlinkat(folder, path_base(name), 0);
    return cause;
}

static void add_matches(struct strv *names, const char *checkout, const char *pattern,
                        struct strv *notices)
{
    OWNED char *top = glob_escape(checkout);
    OWNED char *whole = path_join(top, pattern);
    glob_t found = {0};
    if (glob(whole, GLOB_PERIOD, NULL, &found) == GLOB_NOMATCH && !strpbrk(pattern, "*?["))
        strv_add_owned(notices, xasprintf("%s was not brought into the worktree: it is not in %s",
                                          pattern, checkout));
    for (size_t i = 0; i < found.gl_pathc; i++) {
        OWNED char *path = path_clean("/", found.gl_pathv[i]);
        OWNED char *parts = xasprintf("%s/", found.gl_pathv[i] + strlen(checkout));
        const char *name = path_below(path, checkout);
        if (name && *name && !strstr(parts, "/../") && !strstr(parts, "/.git/"))
            strv_add(names, name);
    }
    globfree(&found);
}

void worktree_bring(const struct project *project, const struct strv *patterns,
                    struct strv *notices)
{
    if (!project->worktree_is_new || !patterns->count)
        return;
    OWNED_FD from = open(project->checkout, O_PATH | O_CLOEXEC);
    OWNED_FD to = open(project->workspace, O_PATH | O_CLOEXEC);
    struct bringing bringing = {from, .to = to};
    for (size_t i = 0; i < patterns->count; i++)
        add_matches(&bringing.names, project->checkout, patterns->items[i], notices);
    for (size_t i = 0; i < bringing.names.count && i < NAMES_MAX; i++) {
        const char *cause = bring_one(&bringing, bringing.names.items[i]);
        if (cause)
            strv_add_owned(notices, xasprintf("%s was not brought into the worktree: %s",
                                              bringing.names.items[i], cause));
    }
    if (bringing.names.count > NAMES_MAX)
        strv_add_owned(
            notices,
            xasprintf(
                "`bring` matches more than %d names; %s and later ones are not in the worktree",
                NAMES_MAX, bringing.names.items[NAMES_MAX]));
    strv_free(&bringing.names);
}
