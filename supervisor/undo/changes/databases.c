#include "supervisor/undo/changes/databases.h"

#include <fcntl.h>

#include "util/fd.h"

#define MAGIC "SQLite format 3"
#define PAGE_BYTES_MIN 512

static const char *const suffixes[] = {"", "-wal", "-shm", "-journal"};

static size_t main_length(const char *path)
{
    for (size_t i = 1; i < COUNT(suffixes); i++)
        if (ends_with(path, suffixes[i]))
            return strlen(path) - strlen(suffixes[i]);
    return strlen(path);
}

bool databases_same(const char *a, const char *b)
{
    return main_length(a) == main_length(b) && memcmp(a, b, main_length(a)) == 0;
}

static bool has_magic(int fd)
{
    char start[sizeof MAGIC];
    return fd >= 0 && pread(fd, start, sizeof start, 0) == sizeof start &&
           memcmp(start, MAGIC, sizeof start) == 0;
}

/* Where the file system has no leases, SQLite's own lock still shows a connection in WAL mode. */
static bool is_open_elsewhere(int fd)
{
    struct flock lock = {.l_type = F_WRLCK};
    return fd >= 0 && ((!fd_could_lease(fd, F_WRLCK) && errno == EAGAIN) ||
                       (fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK));
}

/* Why the database at `path` must stay as it is, or NULL. It fills in the parts that have changes.
 */
static const char *find_obstacle(const struct undo_plan *plan, const char *path, bool force,
                                 uint64_t ended_ms, struct path_change **parts)
{
    const char *obstacle = NULL;
    for (size_t i = 0; i < COUNT(suffixes); i++) {
        OWNED char *name = xasprintf("%s%s", path, suffixes[i]);
        struct file_state now = {.mode = 0};
        parts[i] = undo_plan_find(plan, name);
        bool newer = !parts[i] && !streq(suffixes[i], "-shm") && file_state_at(name, &now) &&
                     now.size && now.modified_ns / 1000000 > ended_ms;
        if (newer && i > 0)
            obstacle = "its database has a newer log; open and close the database once";
        else if (!obstacle && newer && !force)
            obstacle = UNDO_CHANGED_OUTSIDE;
        else if (!obstacle && parts[i] && !streq(suffixes[i], "-shm"))
            obstacle = parts[i]->skip;
    }
    return obstacle;
}

static bool is_database(const struct undo_plan *plan, const char *path, int now)
{
    const struct path_change *change = undo_plan_find(plan, path);
    OWNED_FD before =
        change && S_ISREG(change->before.mode) ? undo_plan_open_before(plan, change) : -1;
    return has_magic(before) || has_magic(now);
}

/* This spares opening most files. */
static bool may_be_pages(const struct file_state *file)
{
    return file->size && file->size % PAGE_BYTES_MIN == 0;
}

void databases_keep_whole(struct undo_plan *plan, bool force, uint64_t ended_ms)
{
    for (const struct path_change *change = plan->changes; change < plan->changes + plan->count;
         change++) {
        if (!S_ISREG(change->now.mode | change->before.mode) || change->by_git)
            continue;
        if (!change->path[main_length(change->path)] && !may_be_pages(&change->now) &&
            !may_be_pages(&change->before))
            continue;
        OWNED char *path = xstrndup(change->path, main_length(change->path));
        struct file_state state;
        OWNED_FD now = file_state_at(path, &state) && S_ISREG(state.mode)
                           ? file_open(path, O_RDONLY | O_NONBLOCK)
                           : -1;
        if (!is_database(plan, path, now))
            continue;
        struct path_change *parts[COUNT(suffixes)];
        const char *obstacle = find_obstacle(plan, path, force, ended_ms, parts);
        if (is_open_elsewhere(now))
            obstacle = "a program has this database open; close it, then use --force";
        for (size_t i = 0; obstacle && i < COUNT(parts); i++)
            if (parts[i])
                parts[i]->skip = obstacle;
    }
}
