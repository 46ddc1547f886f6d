/* supervisor/sandbox/plan/hide.c - plan a cover, an empty mount that cannot be opened, over
 * every path that a `hide` pattern matches at start. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "policy/pattern/glob.h"
#include "supervisor/sandbox/plan/plan.h"
#include "util/os/folders.h"
#include "util/path.h"

#define COVERS_MAX 1000
#define NAMES_MAX 2000000

struct search {
    struct strv found;  /* free of symlinks */
    const char *within; /* nothing outside it is found, and no link out of it is followed */
    size_t names;       /* how many have been looked at */
    int failure;        /* an errno, or 0 */
};

static void search_below(struct search *search, const char *folder, const char *pattern);

/* Nothing in /proc is hidden. The sandbox has its own, and a cover there would displace the
 * read-only mounts that protect the host. */
static bool search_reaches(const struct search *search, const struct symlink_chain *chain)
{
    return path_below(chain->real, search->within) && !path_below(chain->real, "/proc");
}

static bool search_may_follow(const struct search *search, const char *link)
{
    OWNED_SYMLINK_CHAIN chain = {0};
    symlink_chain_find(&chain, link);
    return search_reaches(search, &chain);
}

static void search_take(struct search *search, const char *path)
{
    OWNED_SYMLINK_CHAIN chain = {0};
    if (symlink_chain_find(&chain, path) && search_reaches(search, &chain) &&
        !strv_has(&search->found, chain.real))
        strv_add(&search->found, chain.real);
}

/* Handles the errno of a failed look into `folder`. A folder that cannot be listed is hidden whole
 * if the agent could get at its files: by chmod if the user owns it, or else by name. */
static void search_failed(struct search *search, const char *folder)
{
    struct stat st;
    if (errno == EACCES) {
        if (stat(folder, &st) == 0 && (st.st_uid == geteuid() || access(folder, X_OK) == 0))
            search_take(search, folder);
    } else if (errno != ENOENT && errno != ENOTDIR && errno != ELOOP) {
        search->failure = errno;
    }
}

static void search_name(struct search *search, const char *folder, const char *name,
                        const char *rest)
{
    OWNED char *path = path_join(folder, name);
    struct stat st;
    if (lstat(path, &st) < 0)
        search_failed(search, folder);
    else if (!S_ISLNK(st.st_mode) || search_may_follow(search, path))
        search_below(search, path, rest);
}

static bool search_is_over(const struct search *search)
{
    return search->failure || search->names > NAMES_MAX || search->found.count > COVERS_MAX;
}

static bool is_folder(DIR *listing, const struct dirent *item)
{
    struct stat st;
    if (item->d_type != DT_UNKNOWN)
        return item->d_type == DT_DIR;
    return fstatat(dirfd(listing), item->d_name, &st, AT_SYMLINK_NOFOLLOW) == 0 &&
           S_ISDIR(st.st_mode);
}

/* Finds the matches of `pattern`, which is relative to `folder`. ** follows no symlink. */
static void search_below(struct search *search, const char *folder, const char *pattern)
{
    if (!*pattern || streq(pattern, "**")) {
        search_take(search, folder);
        return;
    }
    OWNED char *part = xstrndup(pattern, strcspn(pattern, "/"));
    const char *rest = pattern + strlen(part) + (pattern[strlen(part)] == '/');
    if (!glob_has_wildcard(part)) {
        OWNED char *name = glob_unescape(part);
        search_name(search, folder, name, rest);
        return;
    }
    bool deep = streq(part, "**");
    if (deep)
        search_below(search, folder, rest);
    OWNED_DIR *listing = opendir(folder);
    if (!listing) {
        search_failed(search, folder);
        return;
    }
    for (struct dirent *item; !search_is_over(search) && (item = folders_next(listing));
         search->names++) {
        const char *name = item->d_name;
        if (deep ? is_folder(listing, item) : glob_match_word(part, name))
            search_name(search, folder, name, deep ? pattern : rest);
    }
}

/* Removes what was planned at or below a hidden path. Scratch stays, as it shows nothing of the
 * host. */
static void drop_mounts_below(struct plan *plan, const char *path)
{
    size_t kept = 0;
    for (size_t i = 0; i < plan->entry_count; i++) {
        struct entry entry = plan->entries[i];
        if (path_below(entry.path, path) && !entry_is_scratch(&entry)) {
            free(entry.path);
            free(entry.source);
        } else {
            plan->entries[kept++] = entry;
        }
    }
    plan->entry_count = kept;
}

static bool cover(struct plan *plan, const char *path, struct err *e)
{
    const struct project *project = plan->spec->project;
    struct stat st;
    if (path_below(project->cwd, path) || path_below(project->home, path))
        return err_set(e, 0, "cannot hide %s: the command needs it; name what is in it", path);
    if (lstat(path, &st) < 0)
        return err_set(e, errno, "cannot hide %s", path);
    drop_mounts_below(plan, path);
    if (!plan_shows(plan, path))
        return true;
    plan_add(plan, S_ISDIR(st.st_mode) ? ENTRY_CLOSED_FOLDER : ENTRY_CLOSED_FILE, path, NULL);
    strv_add(&plan->hidden, path);
    if (S_ISREG(st.st_mode) && st.st_nlink > 1)
        strv_add_owned(&plan->notices,
                       xasprintf("%s is hidden, but its other hard links are not", path));
    return true;
}

static void search_all(struct search *search, const struct strv *patterns, const char *within)
{
    search->within = within;
    for (size_t i = 0; i < patterns->count && !search_is_over(search); i++)
        search_below(search, "/", patterns->items[i] + 1);
}

bool plan_find_hidden(struct plan *plan, struct err *e)
{
    const struct settings *settings = plan->spec->settings;
    struct search search = {0};
    search_all(&search, &settings->hide, "/");
    /* The patterns of an untrusted .agentsup reach no further than the workspace. */
    search_all(&search, &settings->hide_untrusted, plan->spec->project->workspace);
    plan->to_hide = search.found;
    if (search.failure)
        return err_set(e, search.failure, "look for the files to hide");
    if (search_is_over(&search))
        return err_set(e, 0,
                       "hide matches more than %d paths, or searches more than %d; "
                       "name their folders",
                       COVERS_MAX, NAMES_MAX);
    strv_sort(&plan->to_hide); /* a folder comes first, and what it holds then needs no cover */
    return true;
}

bool plan_hides(const struct plan *plan, const char *path)
{
    for (size_t i = 0; i < plan->to_hide.count; i++)
        if (path_below(path, plan->to_hide.items[i]))
            return true;
    return false;
}

bool plan_hides_chain(const struct plan *plan, const struct symlink_chain *chain)
{
    for (size_t i = 0; i < chain->links.count; i++)
        if (plan_hides(plan, chain->links.items[i]))
            return true;
    return plan_hides(plan, chain->real);
}

bool plan_hide(struct plan *plan, struct err *e)
{
    for (size_t i = 0; i < plan->to_hide.count; i++)
        if (!cover(plan, plan->to_hide.items[i], e))
            return false;
    return true;
}
