#include "supervisor/config/git_layout.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#include "policy/tables/table.h"
#include "util/fd.h"
#include "util/path.h"

#define CONFIG_BYTES_MAX (1U << 20)

USE_TABLE(git_obeyed_names);

char *git_layout_read_line(const char *folder, const char *name, const char *prefix)
{
    OWNED char *file = path_join(folder, name);
    OWNED_BUF text = {0};
    if (!fd_read_file(AT_FDCWD, file, O_NOFOLLOW, PATH_MAX, &text) ||
        !starts_with(buf_str(&text), prefix))
        return NULL;
    const char *rest = buf_str(&text) + strlen(prefix);
    return xstrndup(rest, strcspn(rest, "\r\n"));
}

char *git_layout_main_checkout(const char *common)
{
    return ends_with(common, "/.git") ? path_parent(common) : xstrdup(common);
}

static char *resolve_from(const char *folder, const char *name)
{
    OWNED char *path = name ? path_join(folder, name) : NULL;
    return path ? realpath(path, NULL) : NULL;
}

static bool leads_to(const char *folder, const char *name, const char *expected)
{
    OWNED char *real = resolve_from(folder, name);
    return real && streq(real, expected);
}

mode_t git_layout_mode(const char *folder, const char *name)
{
    OWNED char *path = path_join(folder, name);
    struct stat st;
    return lstat(path, &st) == 0 ? st.st_mode : 0;
}

static bool is_common_folder(const char *folder)
{
    return git_layout_mode(folder, "HEAD") && git_layout_mode(folder, "objects") &&
           git_layout_mode(folder, "refs") && !git_layout_mode(folder, "commondir");
}

/* The common folder of a linked worktree, or NULL. `own` must be COMMON/worktrees/NAME, and its
 * gitdir file must point back to `dot_git`. COMMON is taken from that path. The commondir file only
 * has to agree, so rewriting it cannot bring in another repository. */
static char *common_of_linked(const char *own, const char *dot_git)
{
    OWNED char *entries = path_parent(own);
    OWNED char *common = path_parent(entries);
    OWNED char *back = git_layout_read_line(own, "gitdir", "");
    OWNED char *stated = git_layout_read_line(own, "commondir", "");
    bool agrees = streq(path_base(entries), "worktrees") && leads_to(own, back, dot_git) &&
                  leads_to(own, stated, common) && is_common_folder(common);
    return agrees ? TAKE(common) : NULL;
}

/* A submodule's git folder points back to its work tree with core.worktree. Only the form in which
 * git itself writes that key is recognised. */
static bool names_work_tree(const char *own, const char *config, const char *top)
{
    static const char key[] = "\n\tworktree = ";
    OWNED char *file = path_join(own, config);
    OWNED_BUF text = {0};
    if (!fd_read_file(AT_FDCWD, file, O_NOFOLLOW, CONFIG_BYTES_MAX, &text))
        return false;
    const char *value = strstr(buf_str(&text), key);
    if (!value)
        return false;
    value += strlen(key);
    value += *value == '"';
    OWNED char *name = xstrndup(value, strcspn(value, "\"\r\n"));
    return leads_to(own, name, top);
}

/* The common folder that goes with the git folder `own`, or NULL if `own` belongs to another work
 * tree than `top`. */
static char *common_of(const char *own, const char *top, const char *dot_git)
{
    if (!is_common_folder(own))
        return common_of_linked(own, dot_git);
    bool belongs = path_below(own, top) || names_work_tree(own, "config", top) ||
                   names_work_tree(own, "config.worktree", top);
    return belongs ? xstrdup(own) : NULL;
}

bool git_layout_find(struct git_layout *layout, const char *top, struct err *e)
{
    *layout = (struct git_layout){0};
    mode_t mode = git_layout_mode(top, ".git");
    if (!mode)
        return true;
    OWNED char *dot_git = path_join(top, ".git");
    OWNED char *pointer = S_ISREG(mode) ? git_layout_read_line(top, ".git", "gitdir: ") : NULL;
    OWNED char *own = resolve_from(top, S_ISREG(mode) ? pointer : ".git");
    if (!own)
        return err_set(e, 0, "%s leads to no git folder; try `git worktree repair`", dot_git);
    if (!S_ISDIR(mode) || is_common_folder(own))
        layout->common = common_of(own, top, dot_git);
    if (!layout->common && S_ISDIR(mode))
        return err_set(e, 0, "%s is not a whole repository", dot_git);
    if (!layout->common)
        return err_set(e, 0,
                       "%s leads to %s, which does not point back; check it, then use `git "
                       "worktree repair` or share it with --rw",
                       dot_git, own);
    layout->own = TAKE(own);
    return true;
}

void git_layout_free(struct git_layout *layout)
{
    free(layout->own);
    free(layout->common);
    *layout = (struct git_layout){0};
}

const char *git_layout_find_obeyed(const char *path)
{
    const char *slash = strrchr(path, '/'), *name = slash + 1;
    const size_t hooks = strlen("/hooks");
    if (table_find(table_git_obeyed_names, name))
        return slash;
    bool is_hook = (size_t)(slash - path) >= hooks && starts_with(slash - hooks, "/hooks/") &&
                   !strchr(name, '.');
    return is_hook ? slash - hooks : NULL;
}
