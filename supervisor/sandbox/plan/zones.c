/* supervisor/sandbox/plan/zones.c - divide the writable mounts into the zones of spec.h.
 * A Landlock grant covers everything below a folder, other mounts included, so no folder above a
 * gated tree or a profile's state may have one. Such scratch is therefore written through the
 * broker. In the private home, the other subfolders get grants of their own, which is faster. */
#include <errno.h>
#include <fcntl.h>

#include "supervisor/sandbox/plan/plan.h"
#include "util/os/folders.h"
#include "util/path.h"

#define SUBFOLDERS_MAX 128 /* any more stay brokered, which is only slower */

static void add_zone(struct plan *plan, const char *path, enum zone_kind kind)
{
    plan->zones = xreallocarray(plan->zones, plan->zone_count + 1, sizeof *plan->zones);
    plan->zones[plan->zone_count++] = (struct zone){xstrdup(path), kind};
}

static bool is_state(const struct plan *plan, const struct entry *entry)
{
    return entry->kind == ENTRY_HOME && !streq(entry->path, plan->spec->project->home);
}

static bool holds_judged_tree(const struct plan *plan, const char *folder)
{
    for (size_t i = 0; i < plan->entry_count; i++)
        if ((plan->entries[i].kind == ENTRY_GATED || is_state(plan, &plan->entries[i])) &&
            path_below(plan->entries[i].path, folder))
            return true;
    return false;
}

static bool add_free_subfolders(struct plan *plan, const struct entry *home, struct err *e)
{
    OWNED_DIR *folder = opendir(home->source);
    if (!folder)
        return err_set(e, errno, "list the private home %s", home->source);
    size_t limit = plan->zone_count + SUBFOLDERS_MAX;
    for (struct dirent *item; plan->zone_count < limit && (item = folders_next(folder));) {
        struct stat st;
        if (fstatat(dirfd(folder), item->d_name, &st, AT_SYMLINK_NOFOLLOW) < 0)
            continue;
        OWNED char *path = path_join(home->path, item->d_name);
        if (S_ISDIR(st.st_mode) && !holds_judged_tree(plan, path) && !plan_find(plan, path))
            add_zone(plan, path, ZONE_FREE);
    }
    return true;
}

bool plan_zones(struct plan *plan, struct err *e)
{
    for (size_t i = 0; i < plan->entry_count; i++) {
        const struct entry *entry = &plan->entries[i];
        if (entry->kind == ENTRY_GATED)
            add_zone(plan, entry->path, ZONE_GATED);
        if (!entry_is_scratch(entry))
            continue;
        bool brokered = holds_judged_tree(plan, entry->path);
        add_zone(plan, entry->path,
                 is_state(plan, entry) ? ZONE_STATE
                 : brokered            ? ZONE_BROKERED
                                       : ZONE_FREE);
        bool is_home = streq(entry->path, plan->spec->project->home);
        if (brokered && is_home && !add_free_subfolders(plan, entry, e))
            return false;
    }
    return true;
}
