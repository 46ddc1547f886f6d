#include "supervisor/gate/call/zones.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>

#include "supervisor/sandbox/plan/kernelfs.h"
#include "util/fd.h"
#include "util/path.h"

#define MOUNTS_KNOWN 64
#define MOUNTED_NOSYMFOLLOW 0x2000 /* ST_NOSYMFOLLOW, which older C libraries lack */

/* A zone, and the mount that it lay on when the sandbox started. */
struct region {
    const char *path;
    enum zone_kind kind;
    uint64_t mount;
};

struct zones {
    struct strv read_only; /* the mounts that `ro` and `hide` put inside gated trees */
    struct strv added;     /* the paths of the trees that came later */
    struct statx *granted; /* the folders that were free scratch at the start */
    size_t granted_count;
    struct statx proc;
    struct {
        uint64_t id;
        int traits;
    } mounts[MOUNTS_KNOWN];
    size_t mounts_seen;
    _Atomic size_t count;
    struct region regions[];
};

int sandbox_open(const struct sandbox *sandbox, const char *path, int flags)
{
    return fd_openat2(sandbox->root, path, flags, 0, RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS);
}

bool stat_at(int dir, const char *name, struct statx *st)
{
    return statx(dir, name, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH,
                 STATX_BASIC_STATS | STATX_BTIME | STATX_MNT_ID, st) == 0;
}

bool sandbox_stat_path(const struct sandbox *sandbox, const char *path, struct statx *st)
{
    OWNED_FD fd = sandbox_open(sandbox, path, O_PATH | O_NOFOLLOW);
    return fd >= 0 && stat_at(fd, "", st);
}

bool same_file(const struct statx *a, const struct statx *b)
{
    return a->stx_ino == b->stx_ino && a->stx_dev_major == b->stx_dev_major &&
           a->stx_dev_minor == b->stx_dev_minor && a->stx_btime.tv_sec == b->stx_btime.tv_sec &&
           a->stx_btime.tv_nsec == b->stx_btime.tv_nsec;
}

struct zones *zones_new(const struct sandbox *sandbox, struct err *e)
{
    size_t room = sandbox->zone_count + ZONES_ADDED_MAX;
    struct zones *zones = xcalloc(1, sizeof *zones + room * sizeof(struct region));
    zones->granted = xcalloc(room, sizeof *zones->granted);
    strv_extend(&zones->read_only, &sandbox->pinned);
    const char *missing = sandbox_stat_path(sandbox, "/proc", &zones->proc) ? NULL : "/proc";
    for (size_t i = 0; !missing && i < sandbox->zone_count; i++) {
        const struct zone *zone = &sandbox->zones[i];
        struct statx st = {0};
        missing = sandbox_stat_path(sandbox, zone->path, &st) ? NULL : zone->path;
        zones->regions[zones->count++] = (struct region){zone->path, zone->kind, st.stx_mnt_id};
        if (zone->kind == ZONE_FREE)
            zones->granted[zones->granted_count++] = st;
    }
    if (!missing)
        return zones;
    err_format(e, errno, "find %s in the sandbox", missing);
    zones_free(zones);
    return NULL;
}

void zones_free(struct zones *zones)
{
    if (!zones)
        return;
    strv_free(&zones->read_only);
    strv_free(&zones->added);
    free(zones->granted);
    free(zones);
}

void zones_add_gated(struct zones *zones, const char *path, const struct strv *covers)
{
    zones_folder_gone(zones, path);
    strv_add(&zones->added, path);
    strv_extend(&zones->read_only, covers);
    zones->regions[zones->count] =
        (struct region){zones->added.items[zones->added.count - 1], .kind = ZONE_GATED};
    zones->count++;
}

char *zones_granted_above(const struct zones *zones, const struct sandbox *sandbox,
                          const char *path)
{
    for (const char *end = path; (end = strchr(end + 1, '/'));) {
        OWNED char *folder = xstrndup(path, (size_t)(end - path));
        struct statx st;
        bool found = sandbox_stat_path(sandbox, folder, &st);
        if (!found && errno == EACCES) /* so nothing is known of what lies below */
            return TAKE(folder);
        for (size_t i = 0; found && i < zones->granted_count; i++)
            if (same_file(&zones->granted[i], &st))
                return TAKE(folder);
    }
    return NULL;
}

/* The innermost zone that holds the path, or NULL. */
static const struct region *find(const struct zones *zones, const char *path)
{
    const struct region *best = NULL;
    for (const struct region *r = zones->regions; r < zones->regions + zones->count; r++)
        if (path_below(path, r->path) && (!best || strlen(r->path) > strlen(best->path)))
            best = r;
    return best;
}

/* Whether the path lies in an `ro` or hidden part of the zone. Every write fails there, so nobody
 * needs to be asked. */
static bool is_read_only(const struct zones *zones, const struct region *region, const char *path)
{
    for (size_t i = 0; i < zones->read_only.count; i++) {
        const char *mount = zones->read_only.items[i];
        if (strlen(mount) > strlen(region->path) && path_below(path, mount))
            return true;
    }
    return false;
}

static bool is_local(const struct statfs *fs)
{
    uint32_t type = (uint32_t)fs->f_type;
    return type == EXT4_SUPER_MAGIC || type == XFS_SUPER_MAGIC || type == BTRFS_SUPER_MAGIC ||
           type == TMPFS_MAGIC;
}

int zones_mount_traits(struct zones *zones, int dir, const char *name, uint64_t mount)
{
    for (size_t i = 0; i < zones->mounts_seen && i < MOUNTS_KNOWN; i++)
        if (zones->mounts[i].id == mount)
            return zones->mounts[i].traits;
    OWNED_FD named = *name ? openat(dir, name, O_PATH | O_NOFOLLOW | O_CLOEXEC) : -1;
    int fd = *name ? named : dir;
    struct statfs fs;
    struct statx st;
    if (fd < 0 || fstatfs(fd, &fs) < 0 || !stat_at(fd, "", &st))
        return -1;
    if (st.stx_mnt_id != mount) {
        errno = ESTALE;
        return -1;
    }
    size_t slot = zones->mounts_seen++ % MOUNTS_KNOWN;
    zones->mounts[slot].id = mount;
    zones->mounts[slot].traits = (kernelfs_is(&fs) ? MOUNT_KERNEL_FS : 0) |
                                 (fs.f_type == PROC_SUPER_MAGIC ? MOUNT_PROC : 0) |
                                 (is_local(&fs) ? MOUNT_LOCAL : 0) |
                                 (fs.f_flags & MOUNTED_NOSYMFOLLOW ? MOUNT_NO_SYMLINKS : 0);
    return zones->mounts[slot].traits;
}

enum zone_kind zones_kind_at(const struct zones *zones, const char *path, uint64_t mount)
{
    const struct region *region = find(zones, path);
    if (!region || mount == zones->proc.stx_mnt_id || is_read_only(zones, region, path))
        return ZONE_NONE;
    /* Changes to scratch are not judged. So the file must be on the scratch mount itself, and not
     * on another mount that has come to lie below that path. */
    return region->kind == ZONE_GATED || region->mount == mount ? region->kind : ZONE_NONE;
}

bool zones_is_gated(const struct zones *zones, const char *path)
{
    const struct region *region = find(zones, path);
    return region && region->kind == ZONE_GATED;
}

void zones_judged_below(const struct zones *zones, const char *path, struct strv *tops)
{
    for (const struct region *r = zones->regions; r < zones->regions + zones->count; r++)
        if ((r->kind == ZONE_GATED || r->kind == ZONE_STATE) && path_below(r->path, path))
            strv_add(tops, r->path);
}

bool zones_is_pinned(const struct zones *zones, const char *path)
{
    for (const struct region *r = zones->regions; r < zones->regions + zones->count; r++)
        if (r->kind != ZONE_FREE && path_below(r->path, path))
            return true;
    for (size_t i = 0; i < zones->read_only.count; i++)
        if (path_below(zones->read_only.items[i], path))
            return true;
    return false;
}

void zones_folder_gone(struct zones *zones, const char *path)
{
    for (size_t i = zones->count; i-- > 0;)
        if (zones->regions[i].kind == ZONE_FREE && path_below(zones->regions[i].path, path))
            zones->regions[i] = zones->regions[--zones->count];
}

bool zones_is_proc(const struct zones *zones, const struct statx *st)
{
    return st->stx_dev_major == zones->proc.stx_dev_major &&
           st->stx_dev_minor == zones->proc.stx_dev_minor;
}
