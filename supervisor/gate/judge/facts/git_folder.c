#include "supervisor/gate/judge/facts/git_folder.h"

#include <fcntl.h>

#include "policy/tables/table.h"
#include "supervisor/gate/judge/facts/git_config.h"
#include "supervisor/gate/judge/facts/git_program.h"
#include "supervisor/gate/judge/facts/walk.h"
#include "util/path.h"

USE_TABLE(git_subfolders);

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
    if (project_in_dot_git(context->project, path) || has_head(context, path, strrchr(path, '/')))
        return true;
    TABLE_EACH (subfolder, table_git_subfolders)
        for (const char *at = project_inner_part(context->project, path);
             (at = strstr(at, subfolder->cells[0])); at++)
            if (has_head(context, path, at))
                return true;
    return false;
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
    bool obeyed = !S_ISDIR(st->stx_mode) && git_layout_find_obeyed(path) == rest;
    look->harmless =
        ++look->seen <= GIT_INSPECTED_MAX && !S_ISLNK(st->stx_mode) && !streq(rest, "/.git") &&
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
    const char *end = folder && !change->from ? NULL : git_layout_find_obeyed(change->path);
    if (!end || project_in_dot_git(call->context->project, change->path) ||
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
           (change->from || !change->folder) &&
           !project_in_dot_git(call->context->project, change->path) &&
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
           (ends_with(to, "/HEAD") && project_in_dot_git(context->project, from) &&
            !project_in_dot_git(context->project, to));
}

bool git_folder_is_config(const struct context *context, const char *path)
{
    if (ends_with(path, "/.git/config.worktree"))
        return true;
    if (!ends_with(path, "/config"))
        return false;
    if (!project_in_dot_git(context->project, path))
        return has_head(context, path, strrchr(path, '/'));
    const char *named = strstr(project_inner_part(context->project, path), "/.git/");
    return named && (ends_with(named, "/.git/config") || strstr(named, "/modules/"));
}
