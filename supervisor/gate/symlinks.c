#include "supervisor/gate/symlinks.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>

#include "supervisor/gate/ledger.h"
#include "supervisor/gate/place.h"
#include "util/fd.h"
#include "util/path.h"

#define TOP_ENTRIES_MOST 4096
#define INNER_ENTRIES_MOST 300

/* Where the link leads, even if nothing is there yet. */
static char *target_of(const struct gate *gate, const char *path)
{
    const struct sandbox *sandbox = gate->config.sandbox;
    OWNED_FD end = tree_openat(sandbox->root, path, O_PATH, 0, RESOLVE_IN_ROOT);
    if (end >= 0)
        return place_path_of(gate, end);
    char text[PATH_MAX] = {0};
    OWNED_FD link = tree_open(sandbox, path, O_PATH | O_NOFOLLOW);
    OWNED char *parent = path_parent(path);
    return link >= 0 && readlinkat(link, "", text, sizeof text - 1) > 0 ? path_clean(parent, text)
                                                                        : NULL;
}

void symlinks_note(struct gate *gate, const char *path)
{
    const char *below = path_below(path, gate->config.project->workspace);
    const char *slash = below ? strchr(below, '/') : NULL;
    if (!below ||
        (slash && (*below != '.' || (strchr(slash + 1, '/') && !starts_with(slash, "/hooks/")))))
        return;
    OWNED char *target = target_of(gate, path);
    if (target && tree_is_gated(gate->tree, target))
        ledger_symlinked(gate->ledger, path, target);
}

/* NOLINTNEXTLINE(misc-no-recursion): three levels */
static void scan(struct gate *gate, const char *path, int depth)
{
    int fd = tree_open(gate->config.sandbox, path, O_RDONLY | O_DIRECTORY);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder) {
        fd_drop(&fd);
        return;
    }
    const struct dirent *entry;
    for (int left = depth ? INNER_ENTRIES_MOST : TOP_ENTRIES_MOST;
         left && (entry = readdir(folder)); left--) {
        const char *name = entry->d_name;
        bool inner = depth == 0 ? *name == '.' && !streq(name, ".") && !streq(name, "..")
                                : depth == 1 && streq(name, "hooks");
        OWNED char *child = path_join(path, name);
        struct statx st;
        if (entry->d_type == DT_LNK ||
            (entry->d_type == DT_UNKNOWN && tree_stat(fd, name, &st) && S_ISLNK(st.stx_mode)))
            symlinks_note(gate, child);
        else if (inner)
            scan(gate, child, depth + 1);
    }
    closedir(folder);
}

void symlinks_scan(struct gate *gate)
{
    scan(gate, gate->config.project->workspace, 0);
}
