#include "supervisor/undo/close_watch.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/inotify.h>

#include "util/fd.h"
#include "util/path.h"

#define READS_MAX 256 /* in one call, so that a flood of closes cannot hold up the gate */

static void disarm(struct close_watch *watch, struct watched_file *file)
{
    watch->polled_count -= file->wd < 0;
    if (file->wd && watch->by_wd)
        HASH_DEL(watch->by_wd, file); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
    file->wd = 0;
}

/* Ask for the file's next close. If inotify refuses, the file is polled instead. */
static void arm(struct close_watch *watch, struct watched_file *file, int fd)
{
    if (watch->inotify < 0)
        watch->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    int wd = inotify_add_watch(watch->inotify, fd_name(fd).text, IN_CLOSE_WRITE | IN_ONESHOT);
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

void close_watch_renamed(struct close_watch *watch, const char *from, const char *to, bool exchange)
{
    for (struct watched_file *file = watch->by_wd; file; file = file->hh.next) {
        const char *below = path_below(file->path, from), *place = below ? to : from;
        if (below || (exchange && (below = path_below(file->path, to)))) {
            char *path = path_clean(place, below);
            free(file->path);
            file->path = path;
        }
    }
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

static void on_close(struct close_watch *watch, int wd)
{
    struct watched_file *file = NULL;
    HASH_FIND_INT(watch->by_wd, &wd, file); /* NOLINT(clang-analyzer-*): uthash */
    if (!file)
        return;
    disarm(watch, file);
    if (file->shared)
        finish_if_no_writer(watch, file);
    else
        close_watch_finish(watch, file);
    if (file->shared && watch->unsettled_count < COUNT(watch->unsettled))
        watch->unsettled[watch->unsettled_count++] = file;
}

void close_watch_read(struct close_watch *watch)
{
    /* This is struct inotify_event without its name, which only a watch on a folder reports. */
    struct {
        int wd;
        uint32_t mask, cookie, len;
    } events[64];
    ssize_t length = sizeof events;
    for (int round = 0; round < READS_MAX && length == sizeof events && watch->by_wd; round++) {
        length = read(watch->inotify, events, sizeof events);
        for (ssize_t i = 0; i < length / (ssize_t)sizeof events[0]; i++)
            on_close(watch, events[i].wd);
    }
}

void close_watch_settle(struct close_watch *watch)
{
    while (watch->unsettled_count) {
        struct watched_file *file = watch->unsettled[--watch->unsettled_count];
        if (file && file->shared)
            finish_if_no_writer(watch, file);
    }
    for (struct watched_file *file = watch->by_wd, *next; file && watch->polled_count;
         file = next) {
        next = file->hh.next;
        if (file->wd < 0)
            finish_if_no_writer(watch, file);
    }
}
