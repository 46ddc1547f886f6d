#include "supervisor/gate/judge/facts/symlinks.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>

#include "supervisor/gate/call/resolve.h"
#include "util/fd.h"
#include "util/path.h"

#define HOPS_MAX 40
#define TOP_ENTRIES_MAX 4096
#define INNER_ENTRIES_MAX 300

/* Where a symlink leads in one step, even if nothing is there yet. NULL if it is no symlink. */
static char *next_hop(const struct context *context, const char *path)
{
    const struct sandbox *sandbox = context->sandbox;
    char text[PATH_MAX] = {0};
    OWNED_FD link = sandbox_open(sandbox, path, O_PATH | O_NOFOLLOW);
    if (link < 0 || readlinkat(link, "", text, sizeof text - 1) <= 0)
        return NULL;
    OWNED char *from = path_parent(path);
    OWNED char *target = path_join(from, text);
    OWNED char *parent = path_parent(target);
    OWNED_FD folder = fd_openat2(sandbox->root, parent, O_PATH, 0, RESOLVE_IN_ROOT);
    OWNED char *real = folder < 0 ? NULL : resolve_fd(context, folder);
    return path_clean(real ? real : parent, path_base(target));
}

void symlinks_note(struct facts *facts, const char *path)
{
    const char *below = path_below(path, facts->context->project->workspace);
    const char *slash = below ? strchr(below, '/') : NULL;
    if (!below ||
        (slash && (*below != '.' || (strchr(slash + 1, '/') && !starts_with(slash, "/hooks/")))))
        return;
    OWNED char *hop = next_hop(facts->context, path);
    for (int left = HOPS_MAX; hop && left > 0; left--) {
        if (zones_is_gated(facts->context->zones, hop))
            ownership_symlinked(facts->ownership, path, hop);
        OWNED char *passed = hop;
        hop = next_hop(facts->context, passed);
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): three levels */
static void scan(struct facts *facts, const char *path, int depth)
{
    int fd = sandbox_open(facts->context->sandbox, path, O_RDONLY | O_DIRECTORY);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder) {
        fd_drop(&fd);
        return;
    }
    const struct dirent *entry;
    for (int left = depth ? INNER_ENTRIES_MAX : TOP_ENTRIES_MAX; left && (entry = readdir(folder));
         left--) {
        const char *name = entry->d_name;
        bool inner = depth == 0 ? *name == '.' && !streq(name, ".") && !streq(name, "..")
                                : depth == 1 && streq(name, "hooks");
        OWNED char *child = path_join(path, name);
        struct statx st;
        if (entry->d_type == DT_LNK ||
            (entry->d_type == DT_UNKNOWN && stat_at(fd, name, &st) && S_ISLNK(st.stx_mode)))
            symlinks_note(facts, child);
        else if (inner)
            scan(facts, child, depth + 1);
    }
    closedir(folder);
}

void symlinks_scan(struct facts *facts)
{
    scan(facts, facts->context->project->workspace, 0);
}
