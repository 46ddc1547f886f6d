#include "supervisor/undo/close_watch.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/inotify.h>

#include "util/fd.h"
#include "util/path.h"

#define READS_MAX 256 /* in one call, so that a flood of closes cannot hold up the gate */

static void disarm(struct close_watch *watch, struct watched_file *file)
{
    for (size_t i = 0; file->folder_wd && i < watch->in_folders_count; i++)
        if (watch->in_folders[i] == file)
            watch->in_folders[i] = watch->in_folders[--watch->in_folders_count];
    file->folder_wd = 0;
    watch->polled_count -= file->wd < 0;
    if (file->wd && watch->by_wd)
        HASH_DEL(watch->by_wd, file); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
    file->wd = 0;
}

static int watch_closes(struct close_watch *watch, int fd, uint32_t how)
{
    if (watch->inotify < 0)
        watch->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    return inotify_add_watch(watch->inotify, fd_name(fd).text, IN_CLOSE_WRITE | how);
}

/* Ask for the file's next close. If inotify refuses, the file is polled instead. */
static void arm(struct close_watch *watch, struct watched_file *file, int fd)
{
    int wd = watch_closes(watch, fd, IN_ONESHOT);
    if (wd < 0 && file->wd < 0)
        return;
    disarm(watch, file);
    file->wd = wd > 0 ? wd : INT_MIN + (int)(watch->refusals++ % INT_MAX);
    watch->polled_count += file->wd < 0;
    HASH_ADD_INT(watch->by_wd, wd, file); /* NOLINT(clang-analyzer-*): uthash */
}

void close_watch_add(struct close_watch *watch, struct watched_file *file, const char *path, int fd)
{
    file->shared |= file->path != NULL;
    free(file->path);
    file->path = xstrdup(path);
    arm(watch, file, fd);
}

/* Returns the watch on the folder of `path`, or -1. */
static int watch_folder(struct close_watch *watch, const char *path, int fd)
{
    OWNED char *parent = path_parent(path);
    unsigned hash = 0;
    HASH_VALUE(parent, strlen(parent), hash);
    for (size_t i = watch->folder_count; i-- > 0;)
        if (watch->folders[i].hash == hash && streq(watch->folders[i].path, parent))
            return watch->folders[i].wd;
    int wd =
        watch->folder_count < COUNT(watch->folders) ? watch_closes(watch, fd, IN_EXCL_UNLINK) : -1;
    if (wd > 0)
        watch->folders[watch->folder_count++] = (struct watched_folder){TAKE(parent), hash, wd};
    return wd;
}

static struct watched_file *find_in_folder(const struct close_watch *watch, int wd,
                                           const char *name)
{
    for (size_t i = 0; i < watch->in_folders_count; i++)
        if (watch->in_folders[i]->folder_wd == wd &&
            streq(path_base(watch->in_folders[i]->path), name))
            return watch->in_folders[i];
    return NULL;
}

void close_watch_add_new(struct close_watch *watch, struct watched_file *file, const char *path,
                         int fd, int folder)
{
    int wd = file->path || watch->in_folders_count == COUNT(watch->in_folders)
                 ? -1
                 : watch_folder(watch, path, folder);
    if (wd < 0 || find_in_folder(watch, wd, path_base(path))) {
        close_watch_add(watch, file, path, fd);
        return;
    }
    file->path = xstrdup(path);
    file->folder_wd = wd;
    watch->in_folders[watch->in_folders_count++] = file;
}

void close_watch_finish(struct close_watch *watch, struct watched_file *file)
{
    struct file_state now;
    if (file->path) {
        bool found =
            file_state_read(AT_FDCWD, file->path, &now) && file_id_same(&now.id, &file->id);
        watch->closed(watch->arg, file, found ? &now : NULL);
    }
    disarm(watch, file);
    free(TAKE(file->path));
    file->shared = false;
}

void close_watch_remove(struct close_watch *watch, struct watched_file *file)
{
    disarm(watch, file);
    free(TAKE(file->path));
    for (size_t i = 0; i < watch->unsettled_count; i++)
        if (watch->unsettled[i] == file)
            watch->unsettled[i] = NULL;
}

/* The kernel grants a read lease only on a file that nobody has open for writing. The watch is
 * armed before that test, so that a close just after the test is not missed. */
static void finish_if_no_writer(struct close_watch *watch, struct watched_file *file)
{
    struct file_state now;
    OWNED_FD found = file_open(file->path, O_PATH);
    if (found < 0 || !file_state_read(found, "", &now) || !file_id_same(&now.id, &file->id))
        return;
    arm(watch, file, found);
    OWNED_FD reader = open(fd_name(found).text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (reader >= 0 && fd_could_lease(reader, F_RDLCK))
        close_watch_finish(watch, file);
}

static void settle_later(struct close_watch *watch, struct watched_file *file)
{
    if (file->path && watch->unsettled_count < COUNT(watch->unsettled))
        watch->unsettled[watch->unsettled_count++] = file;
}

static void leave_folders(struct close_watch *watch)
{
    while (watch->in_folders_count) {
        struct watched_file *file = watch->in_folders[0];
        finish_if_no_writer(watch, file);
        if (file->folder_wd) /* it is not at its path */
            close_watch_finish(watch, file);
        settle_later(watch, file);
    }
}

static void drop_folders(struct close_watch *watch)
{
    leave_folders(watch);
    while (watch->folder_count) {
        struct watched_folder *folder = &watch->folders[--watch->folder_count];
        inotify_rm_watch(watch->inotify, folder->wd);
        free(folder->path);
    }
}

void close_watch_leave_folders(struct close_watch *watch)
{
    close_watch_read(watch);
    leave_folders(watch);
    if (watch->folder_count > COUNT(watch->folders) / 2)
        drop_folders(watch);
}

void close_watch_end_folders(struct close_watch *watch)
{
    close_watch_read(watch);
    drop_folders(watch);
}

/* Returns whether the file has moved. */
static bool follow(struct watched_file *file, const char *from, const char *to, bool exchange)
{
    const char *below = path_below(file->path, from), *place = below ? to : from;
    if (!below && !(exchange && (below = path_below(file->path, to))))
        return false;
    char *path = path_clean(place, below);
    free(file->path);
    file->path = path;
    return true;
}

void close_watch_renamed(struct close_watch *watch, const char *from, const char *to, bool exchange)
{
    bool moved = false;
    for (struct watched_file *file = watch->by_wd; file; file = file->hh.next)
        follow(file, from, to, exchange);
    for (size_t i = 0; i < watch->in_folders_count; i++)
        moved |= follow(watch->in_folders[i], from, to, exchange);
    for (size_t i = 0; i < watch->folder_count; i++)
        moved |= path_below(watch->folders[i].path, from) || path_below(watch->folders[i].path, to);
    if (moved)
        drop_folders(watch);
}

static void on_close(struct close_watch *watch, const struct inotify_event *event)
{
    struct watched_file *file = NULL;
    if (event->len)
        file = find_in_folder(watch, event->wd, event->name);
    else
        HASH_FIND_INT(watch->by_wd, &event->wd, file); /* NOLINT(clang-analyzer-*): uthash */
    if (!file)
        return;
    disarm(watch, file);
    if (file->shared)
        finish_if_no_writer(watch, file);
    else
        close_watch_finish(watch, file);
    settle_later(watch, file);
}

void close_watch_read(struct close_watch *watch)
{
    _Alignas(struct inotify_event) char events[2048];
    const ssize_t maybe_more = sizeof events - sizeof(struct inotify_event) - NAME_MAX - 1;
    ssize_t length = sizeof events;
    for (int round = 0;
         round < READS_MAX && length > maybe_more && (watch->by_wd || watch->folder_count);
         round++) {
        length = read(watch->inotify, events, sizeof events);
        for (ssize_t at = 0; at < length;) {
            const struct inotify_event *event = (const void *)(events + at);
            on_close(watch, event);
            at += (ssize_t)(sizeof *event + event->len);
        }
    }
}

void close_watch_settle(struct close_watch *watch)
{
    while (watch->unsettled_count) {
        struct watched_file *file = watch->unsettled[--watch->unsettled_count];
        if (file && file->path)
            finish_if_no_writer(watch, file);
    }
    for (struct watched_file *file = watch->by_wd, *next; file && watch->polled_count;
         file = next) {
        next = file->hh.next;
        if (file->wd < 0)
            finish_if_no_writer(watch, file);
    }
}
