#include "supervisor/gate/judge/facts/git_folder.h"

#include <fcntl.h>

#include "supervisor/gate/call/caller.h"
#include "supervisor/gate/call/zones.h"
#include "supervisor/gate/judge/facts/git_config.h"
#include "supervisor/gate/judge/facts/ownership.h"
#include "supervisor/gate/judge/prescan.h"
#include "util/path.h"

#define INSPECTED_MAX 2000

/* The folders above the workspace are none of the agent's doing, whatever they are called. */
static const char *inner_part(const struct gate *gate, const char *path)
{
    const char *below = path_below(path, gate->config.project->workspace);
    return below && *below ? below - 1 : below ? below : path;
}

/* In a git folder that the policy knows by its name. */
static bool is_in_named(const struct gate *gate, const char *path)
{
    const char *inner = inner_part(gate, path), *common = gate->config.project->git.common;
    return strstr(inner, "/.git/") || (inner == path && common && path_below(path, common));
}

static bool can_be_head(const struct statx *st)
{
    return S_ISREG(st->stx_mode) || S_ISLNK(st->stx_mode);
}

/* Of the folder that `path` names up to `end`. git wants objects and refs as well, but sockets will
 * do for those, and the broker does not see one being bound. */
static bool has_head(const struct gate *gate, const char *path, const char *end)
{
    OWNED char *head = xasprintf("%.*s/HEAD", (int)(end - path), path);
    struct statx st;
    return stat_at(gate->config.sandbox->root, head + 1, &st) ? can_be_head(&st)
                                                              : errno != ENOENT && errno != ENOTDIR;
}

/* In a git folder of any name, at a place that git writes to. */
static bool is_in_any(const struct gate *gate, const char *path)
{
    static const char *const subfolders[] = {"/refs/",      "/logs/",    "/objects/", "/info/",
                                             "/worktrees/", "/modules/", "/lfs/",     "/rr-cache/",
                                             "/sequencer/", "/rebase-",  "/reftable/"};
    if (is_in_named(gate, path) || has_head(gate, path, strrchr(path, '/')))
        return true;
    for (size_t i = 0; i < COUNT(subfolders); i++)
        for (const char *at = inner_part(gate, path); (at = strstr(at, subfolders[i])); at++)
            if (has_head(gate, path, at))
                return true;
    return false;
}

/* If `path` ends in a name that git obeys, the slash after what would be its git folder. */
static const char *find_obeyed(const char *path)
{
    const char *slash = strrchr(path, '/'), *name = slash + 1;
    const size_t hooks = strlen("/hooks");
    if (streq(name, "hooks") || streq(name, "config") || streq(name, "config.worktree") ||
        streq(name, "commondir"))
        return slash;
    bool is_hook = (size_t)(slash - path) >= hooks && starts_with(slash - hooks, "/hooks/") &&
                   !strchr(name, '.');
    return is_hook ? slash - hooks : NULL;
}

struct inspection {
    const struct gate *gate;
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
        (!obeyed || (streq(rest, "/config") && git_config_is_harmless(look->gate, path)));
    return look->harmless;
}

/* Whether the folder holds only what a new bare repository would. Next to a .git it never does: git
 * turns to the folder itself as soon as that .git is damaged, and a change of mode can do that. */
static bool may_get_head(struct gate *gate, const char *head)
{
    OWNED_STRV folder = {0};
    strv_add_owned(&folder, path_parent(head));
    struct inspection look = {gate, .length = strlen(folder.items[0])};
    return prescan_walk(gate, &folder, inspect_one, &look) && look.harmless;
}

/* git init tries out whether symlinks work. No file that git uses has such a name, and the link
 * leads only to its neighbour. */
static bool is_probe(const struct call *call, const char *name)
{
    return call->row->handle == handle_symlink && streq(call->names[0].path, "testing") &&
           name[0] == 't' && strlen(name) == strlen("tXXXXXX");
}

static bool is_under(struct call *call, const char *command)
{
    return caller_runs(call->caller, "git") && strv_has(&call->caller->chain, command);
}

static bool takes_vital_part(const struct gate *gate, const struct change *change)
{
    const char *path = change->path;
    return change->from && streq(change->from, path) && change->st &&
           (ends_with(path, "/.git/HEAD") || ends_with(path, "/.git/objects") ||
            ends_with(path, "/.git/refs")) &&
           !(ownership_facts(gate->ownership, change->st) & FACT_OWN);
}

static bool changes_obeyed(struct call *call, const struct change *change)
{
    bool folder = change->st ? S_ISDIR(change->st->stx_mode) : change->folder;
    const char *end = folder && !change->from ? NULL : find_obeyed(change->path);
    if (!end || is_in_named(call->gate, change->path) ||
        (call->row->handle == handle_chmod && ends_with(change->path, "/config")))
        return false;
    /* A clone brings its own files. */
    return has_head(call->gate, change->path, end) && !is_under(call, "git clone") &&
           !is_under(call, "git worktree");
}

static bool brings_head(struct call *call, const struct change *change)
{
    return ends_with(change->path, "/HEAD") && !(change->st && can_be_head(change->st)) &&
           (change->from || !change->folder) && !is_in_named(call->gate, change->path) &&
           !is_under(call, "git worktree");
}

static const char *find_stake(struct call *call, const struct change *change)
{
    if (change->kind == KIND_DELETE && !change->from)
        return NULL;
    if ((change->symlink || call->row->handle == handle_symlink) &&
        !is_probe(call, path_base(change->path)) && is_in_any(call->gate, change->path))
        return "git on the host will write through this symlink, wherever it leads";
    if (takes_vital_part(call->gate, change))
        return "without it, git takes this for no repository and looks for another";
    if (changes_obeyed(call, change))
        return "git takes a folder with a HEAD for a repository, and obeys this later on the host";
    if (brings_head(call, change) && !may_get_head(call->gate, change->path))
        return "git on the host may then take this folder for a repository, and obey what is in it";
    return NULL;
}

struct change git_folder_mark(struct call *call, const struct change *change)
{
    struct change marked = *change;
    if (!marked.at_risk && !marked.vetted)
        marked.at_risk = find_stake(call, change);
    marked.suspect = marked.at_risk != NULL;
    return marked;
}

bool git_folder_minds_move(const struct gate *gate, const char *from, const char *to,
                           const struct statx *st)
{
    /* Inside .git a HEAD is made unchecked, so it may not come out with its folder. */
    return (S_ISLNK(st->stx_mode) && is_in_any(gate, to)) ||
           (ends_with(to, "/HEAD") && is_in_named(gate, from) && !is_in_named(gate, to));
}

bool git_folder_is_config(const struct gate *gate, const char *path)
{
    if (!ends_with(path, "/config"))
        return false;
    if (!is_in_named(gate, path))
        return has_head(gate, path, strrchr(path, '/'));
    const char *named = strstr(inner_part(gate, path), "/.git/");
    return named && (ends_with(named, "/.git/config") || strstr(named, "/modules/"));
}
