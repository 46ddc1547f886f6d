/* supervisor/sandbox/plan/hide.c - plan a cover for everything that a `hide` pattern matches now.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "policy/pattern/glob.h"
#include "supervisor/sandbox/plan/plan.h"
#include "util/path.h"

#define COVERS_MAX 1000
#define NAMES_MAX 2000000

struct hunt {
    struct strv found;  /* free of symlinks */
    const char *within; /* nothing outside it is found, and no link out of it is followed */
    size_t names;
    int failure;
};

static void hunt_below(struct hunt *hunt, const char *folder, const char *pattern);

/* The sandbox's /proc is not the host's, and what is planned there protects the host. */
static bool hunt_reaches(const struct hunt *hunt, const struct symlink_chain *trail)
{
    return path_below(trail->real, hunt->within) && !path_below(trail->real, "/proc");
}

static bool hunt_may_follow(const struct hunt *hunt, const char *link)
{
    OWNED_SYMLINK_CHAIN trail = {0};
    symlink_chain_find(&trail, link);
    return hunt_reaches(hunt, &trail);
}

static void hunt_take(struct hunt *hunt, const char *path)
{
    OWNED_SYMLINK_CHAIN trail = {0};
    if (symlink_chain_find(&trail, path) && hunt_reaches(hunt, &trail) &&
        !strv_has(&hunt->found, trail.real))
        strv_add(&hunt->found, trail.real);
}

/* The agent could open up a closed folder of the user's, so that is hidden whole. */
static void hunt_failed(struct hunt *hunt, const char *folder)
{
    struct stat st;
    if (errno == EACCES) {
        if (stat(folder, &st) == 0 && (st.st_uid == geteuid() || access(folder, X_OK) == 0))
            hunt_take(hunt, folder);
    } else if (errno != ENOENT && errno != ENOTDIR && errno != ELOOP) {
        hunt->failure = errno;
    }
}

static void hunt_name(struct hunt *hunt, const char *folder, const char *name, const char *rest)
{
    OWNED char *path = path_join(folder, name);
    struct stat st;
    if (lstat(path, &st) < 0)
        hunt_failed(hunt, folder);
    else if (!S_ISLNK(st.st_mode) || hunt_may_follow(hunt, path))
        hunt_below(hunt, path, rest);
}

static bool hunt_is_over(const struct hunt *hunt)
{
    return hunt->failure || hunt->names > NAMES_MAX || hunt->found.count > COVERS_MAX;
}

static bool is_folder(DIR *listing, const struct dirent *item)
{
    struct stat st;
    if (item->d_type != DT_UNKNOWN)
        return item->d_type == DT_DIR;
    return fstatat(dirfd(listing), item->d_name, &st, AT_SYMLINK_NOFOLLOW) == 0 &&
           S_ISDIR(st.st_mode);
}

/* `pattern` is what is left to match. A double star follows no symlink. */
static void hunt_below(struct hunt *hunt, const char *folder, const char *pattern)
{
    if (!*pattern || streq(pattern, "**")) {
        hunt_take(hunt, folder);
        return;
    }
    OWNED char *part = xstrndup(pattern, strcspn(pattern, "/"));
    const char *rest = pattern + strlen(part) + (pattern[strlen(part)] == '/');
    if (!glob_has_wildcard(part)) {
        OWNED char *name = glob_unescape(part);
        hunt_name(hunt, folder, name, rest);
        return;
    }
    bool deep = streq(part, "**");
    if (deep)
        hunt_below(hunt, folder, rest);
    DIR *listing = opendir(folder);
    if (!listing) {
        hunt_failed(hunt, folder);
        return;
    }
    for (struct dirent *item; !hunt_is_over(hunt) && (item = readdir(listing)); hunt->names++) {
        const char *name = item->d_name;
        if (streq(name, ".") || streq(name, ".."))
            continue;
        if (deep ? is_folder(listing, item) : glob_match_word(part, name))
            hunt_name(hunt, folder, name, deep ? pattern : rest);
    }
    closedir(listing);
}

static void drop_mounts_below(struct plan *plan, const char *path)
{
    size_t kept = 0;
    for (size_t i = 0; i < plan->entry_count; i++) {
        struct entry entry = plan->entries[i];
        if (path_below(entry.path, path) && entry.kind != ENTRY_HOME && entry.kind != ENTRY_TEMP) {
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
    plan_add(plan, S_ISDIR(st.st_mode) ? ENTRY_COVER : ENTRY_BLANK, path, NULL);
    strv_add(&plan->hidden, path);
    if (S_ISREG(st.st_mode) && st.st_nlink > 1)
        strv_add_owned(&plan->notices,
                       xasprintf("%s is hidden, but its other hard links are not", path));
    return true;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void hunt_all(struct hunt *hunt, const struct strv *patterns, const char *within)
{
    hunt->within = within;
    for (size_t i = 0; i < patterns->count && !hunt_is_over(hunt); i++)
        hunt_below(hunt, "/", patterns->items[i] + 1);
}

bool plan_hide(struct plan *plan, struct err *e)
{
    const struct settings *settings = plan->spec->settings;
    struct hunt hunt = {0};
    hunt_all(&hunt, &settings->hide, "/");
    hunt_all(&hunt, &settings->hide_untrusted, plan->spec->project->workspace);
    OWNED_STRV found = hunt.found;
    if (hunt.failure)
        return err_set(e, hunt.failure, "look for the files to hide");
    if (hunt_is_over(&hunt))
        return err_set(e, 0,
                       "hide matches more than %d paths, or searches more than %d; "
                       "name their folders",
                       COVERS_MAX, NAMES_MAX);
    if (found.count) /* a folder first: what it holds then needs no cover */
        qsort(found.items, found.count, sizeof *found.items, by_name);
    for (size_t i = 0; i < found.count; i++)
        if (!cover(plan, found.items[i], e))
            return false;
    return true;
}
