#include "supervisor/gate/judge/facts/git_folder.h"

#include <fcntl.h>

#include "policy/tables/table.h"
#include "supervisor/gate/judge/facts/git_config.h"
#include "supervisor/gate/judge/facts/git_program.h"
#include "supervisor/gate/judge/facts/walk.h"
#include "util/path.h"

#define INSPECTED_MAX 2000

USE_TABLE(git_subfolders);
USE_TABLE(git_obeyed_names);

/* The part of a path below the workspace. The names of the folders above it mean nothing here. */
static const char *inner_part(const struct context *context, const char *path)
{
    const char *below = path_below(path, context->project->workspace);
    return below && *below ? below - 1 : below ? below : path;
}

/* Whether the path is in a git folder that the built-in rules know by its name. */
static bool is_in_dot_git(const struct context *context, const char *path)
{
    const char *inner = inner_part(context, path), *common = context->project->git.common;
    return strstr(inner, "/.git/") || (inner == path && common && path_below(path, common));
}

static bool can_be_head(const struct statx *st)
{
    return S_ISREG(st->stx_mode) || S_ISLNK(st->stx_mode);
}

/* Whether the folder that `path` names up to `end` may hold a HEAD. git also wants objects and refs
 * there, but sockets will do for those, and the broker does not see a socket being bound. */
static bool has_head(const struct context *context, const char *path, const char *end)
{
    OWNED char *head = xasprintf("%.*s/HEAD", (int)(end - path), path);
    struct statx st;
    return stat_at(context->sandbox->root, head + 1, &st) ? can_be_head(&st)
                                                          : errno != ENOENT && errno != ENOTDIR;
}

/* Whether the path is in a git folder of any name, at a place where git writes. */
static bool is_in_any_git_folder(const struct context *context, const char *path)
{
    if (is_in_dot_git(context, path) || has_head(context, path, strrchr(path, '/')))
        return true;
    TABLE_EACH (subfolder, table_git_subfolders)
        for (const char *at = inner_part(context, path); (at = strstr(at, subfolder->cells[0]));
             at++)
            if (has_head(context, path, at))
                return true;
    return false;
}

/* If `path` ends in a name that git obeys, the slash after what would be its git folder; else NULL.
 */
static const char *find_obeyed(const char *path)
{
    const char *slash = strrchr(path, '/'), *name = slash + 1;
    const size_t hooks = strlen("/hooks");
    if (table_find(table_git_obeyed_names, name))
        return slash;
    bool is_hook = (size_t)(slash - path) >= hooks && starts_with(slash - hooks, "/hooks/") &&
                   !strchr(name, '.');
    return is_hook ? slash - hooks : NULL;
}

struct inspection {
    const struct context *context;
    size_t length; /* of the folder's path */
    size_t seen;
    bool harmless;
};

static bool inspect_one(void *arg, const char *path, const struct statx *st)
{
    struct inspection *look = arg;
    const char *rest = path + look->length;
    bool obeyed = !S_ISDIR(st->stx_mode) && find_obeyed(path) == rest;
    look->harmless =
        ++look->seen <= INSPECTED_MAX && !S_ISLNK(st->stx_mode) && !streq(rest, "/.git") &&
        (!obeyed ||
         (streq(rest, "/config") && git_config_is_harmless(look->context->sandbox, path)));
    return look->harmless;
}

/* Whether the folder of a new HEAD holds only what a new bare repository would. A folder with a
 * .git in it never passes: git turns to the folder itself once that .git is damaged, and a change
 * of mode is enough for that. */
static bool may_get_head(const struct context *context, const char *head)
{
    OWNED_STRV folder = {0};
    strv_add_owned(&folder, path_parent(head));
    struct inspection look = {context, .length = strlen(folder.items[0])};
    return walk_scope(context, &folder, inspect_one, &look) && look.harmless;
}

/* git init tests whether symlinks work by making one. That is harmless: no file that git uses has
 * such a name, and the link leads only to a neighbour. */
static bool is_symlink_test(const struct call *call, const char *name)
{
    return call->type == CALL_SYMLINK && streq(call->names[0].path, "testing") && name[0] == 't' &&
           strlen(name) == strlen("tXXXXXX");
}

static bool is_under(const struct call *call, const char *command)
{
    return git_is_caller(call) && strv_has(&call->caller->chain, command);
}

/* Whether a rename takes away something without which the person's .git is no repository. */
static bool takes_vital_part(struct ownership *ownership, const struct change *change)
{
    const char *path = change->path;
    return change->from && streq(change->from, path) && change->st &&
           (ends_with(path, "/.git/HEAD") || ends_with(path, "/.git/objects") ||
            ends_with(path, "/.git/refs")) &&
           !ownership_is_own(ownership, change->st);
}

static bool changes_obeyed(const struct call *call, const struct change *change)
{
    bool folder = change->st ? S_ISDIR(change->st->stx_mode) : change->folder;
    const char *end = folder && !change->from ? NULL : find_obeyed(change->path);
    if (!end || is_in_dot_git(call->context, change->path) ||
        ((call->type == CALL_CHMOD || call->type == CALL_FCHMOD) &&
         ends_with(change->path, "/config")))
        return false;
    /* A clone or a new worktree writes these files for a repository of its own. */
    return has_head(call->context, change->path, end) && !is_under(call, "git clone") &&
           !is_under(call, "git worktree");
}

static bool brings_head(const struct call *call, const struct change *change)
{
    return ends_with(change->path, "/HEAD") && !(change->st && can_be_head(change->st)) &&
           (change->from || !change->folder) && !is_in_dot_git(call->context, change->path) &&
           !is_under(call, "git worktree");
}

const char *git_folder_risk(const struct facts *facts, const struct call *call,
                            const struct change *change)
{
    if (change->kind == KIND_DELETE && !change->from)
        return NULL;
    if (change->symlink && !is_symlink_test(call, path_base(change->path)) &&
        is_in_any_git_folder(call->context, change->path))
        return "git on the host will write through this symlink, wherever it leads";
    if (takes_vital_part(facts->ownership, change))
        return "without it, git takes this for no repository and looks for another";
    if (changes_obeyed(call, change))
        return "git takes a folder with a HEAD for a repository, and obeys this later on the host";
    if (brings_head(call, change) && !may_get_head(call->context, change->path))
        return "git on the host may then take this folder for a repository, and obey what is in it";
    return NULL;
}

bool git_folder_move_is_risky(const struct context *context, const char *from, const char *to,
                              const struct statx *st)
{
    /* A HEAD is made without a check inside .git, so its folder may not be moved out of there
     * unasked. */
    return (S_ISLNK(st->stx_mode) && is_in_any_git_folder(context, to)) ||
           (ends_with(to, "/HEAD") && is_in_dot_git(context, from) && !is_in_dot_git(context, to));
}

bool git_folder_is_config(const struct context *context, const char *path)
{
    if (!ends_with(path, "/config"))
        return false;
    if (!is_in_dot_git(context, path))
        return has_head(context, path, strrchr(path, '/'));
    const char *named = strstr(inner_part(context, path), "/.git/");
    return named && (ends_with(named, "/.git/config") || strstr(named, "/modules/"));
}
