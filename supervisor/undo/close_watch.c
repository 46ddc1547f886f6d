#include "supervisor/undo/close_watch.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/inotify.h>
#include <utlist.h>

#include "util/clock.h"
#include "util/fd.h"
#include "util/path.h"

#define READS_MAX 256    /* in one call, so that a flood of closes cannot hold up the gate */
#define IN_FOLDER_MAX 64 /* files, since a close is looked for among them */
#define IN_FOLDER_MS 500

static void disarm(struct close_watch *watch, struct watched_file *file)
{
    if (file->folder) {
        DL_DELETE(file->folder->files, file);
        watch->in_folders_count--;
    }
    file->folder = NULL;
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
    else if (file->path)
        watch->all_unsettled = true;
}

static void leave_folder(struct close_watch *watch, struct watched_file *file)
{
    finish_if_no_writer(watch, file);
    if (file->folder) /* it is not at its path */
        close_watch_finish(watch, file);
    settle_later(watch, file);
}

static void leave_folders(struct close_watch *watch, int64_t joined_by_ms)
{
    for (size_t i = 0; i < COUNT(watch->folders) && watch->in_folders_count; i++)
        while (watch->folders[i].files && watch->folders[i].files->since_ms <= joined_by_ms)
            leave_folder(watch, watch->folders[i].files);
}

static void drop_folder(struct close_watch *watch, struct watched_folder *folder)
{
    while (folder->files)
        leave_folder(watch, folder->files);
    if (folder->wd)
        inotify_rm_watch(watch->inotify, folder->wd);
    folder->wd = 0;
}

/* The folder with this watch, or else with this id; or NULL. */
static struct watched_folder *find_folder(struct close_watch *watch, int wd,
                                          const struct file_id *id)
{
    for (size_t age = 1; age <= COUNT(watch->folders) && age <= watch->folder_count; age++) {
        struct watched_folder *folder =
            &watch->folders[(watch->folder_count - age) % COUNT(watch->folders)];
        if (folder->wd && (id ? file_id_same(&folder->id, id) : folder->wd == wd))
            return folder;
    }
    return NULL;
}

static struct watched_folder *add_folder(struct close_watch *watch, int fd,
                                         const struct file_id *id)
{
    struct watched_folder *folder = &watch->folders[watch->folder_count++ % COUNT(watch->folders)];
    drop_folder(watch, folder);
    int wd = watch_closes(watch, fd, IN_EXCL_UNLINK | IN_MASK_CREATE);
    *folder = (struct watched_folder){*id, .wd = wd > 0 ? wd : 0};
    return folder->wd ? folder : NULL;
}

/* Counts in *passed the files that have another name. */
static struct watched_file *find_in_folder(const struct watched_folder *folder, const char *name,
                                           size_t *passed)
{
    struct watched_file *file = folder->files;
    for (; file && !streq(path_base(file->path), name); file = file->next)
        ++*passed;
    return file;
}

void close_watch_add_new(struct close_watch *watch, struct watched_file *file, const char *path,
                         int fd, int folder_fd, const struct file_id *folder_id)
{
    size_t others = 0;
    struct watched_folder *folder = find_folder(watch, 0, folder_id);
    if (file->path || (!folder && !(folder = add_folder(watch, folder_fd, folder_id))) ||
        find_in_folder(folder, path_base(path), &others) || others == IN_FOLDER_MAX) {
        close_watch_add(watch, file, path, fd);
        return;
    }
    file->path = xstrdup(path);
    file->folder = folder;
    file->since_ms = clock_steady_ms();
    DL_APPEND(folder->files, file);
    watch->in_folders_count++;
}

void close_watch_leave_folders(struct close_watch *watch)
{
    close_watch_read(watch);
    leave_folders(watch, INT64_MAX);
}

void close_watch_end_folders(struct close_watch *watch)
{
    close_watch_read(watch);
    for (size_t i = 0; i < COUNT(watch->folders); i++)
        drop_folder(watch, &watch->folders[i]);
    watch->folder_count = 0;
}

/* Returns whether the file itself was renamed, and not a folder above it. */
static bool follow(struct watched_file *file, const char *from, const char *to, bool exchange)
{
    const char *below = path_below(file->path, from), *place = below ? to : from;
    if (!below && !(exchange && (below = path_below(file->path, to))))
        return false;
    bool itself = !*below;
    char *path = path_clean(place, below);
    free(file->path);
    file->path = path;
    return itself;
}

void close_watch_renamed(struct close_watch *watch, const char *from, const char *to, bool exchange)
{
    for (struct watched_file *file = watch->by_wd; file; file = file->hh.next)
        follow(file, from, to, exchange);
    for (size_t i = 0; i < COUNT(watch->folders) && watch->in_folders_count; i++) {
        bool renamed = false;
        for (struct watched_file *file = watch->folders[i].files; file; file = file->next)
            renamed |= follow(file, from, to, exchange);
        if (renamed) /* a close under the old name must not pass for that of its next file */
            drop_folder(watch, &watch->folders[i]);
    }
}

static void on_event(struct close_watch *watch, const struct inotify_event *event)
{
    struct watched_file *file = NULL;
    HASH_FIND_INT(watch->by_wd, &event->wd, file); /* NOLINT(clang-analyzer-*): uthash */
    struct watched_folder *folder = file ? NULL : find_folder(watch, event->wd, NULL);
    if (folder && event->len)
        file = find_in_folder(folder, event->name, &(size_t){0});
    else if (folder) /* it is gone, and the next folder may get its id */
        drop_folder(watch, folder);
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
            on_event(watch, event);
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
    /* Counted, since a file that is armed again goes to the end. */
    size_t left = watch->polled_count || watch->all_unsettled ? HASH_COUNT(watch->by_wd) : 0;
    for (struct watched_file *file = watch->by_wd, *next; left > 0; file = next, left--) {
        next = file->hh.next;
        if (file->wd < 0 || watch->all_unsettled)
            finish_if_no_writer(watch, file);
    }
    watch->all_unsettled = false;
    if (watch->in_folders_count) /* last, so that what it leaves unsettled has its moment */
        close_watch_read(watch);
    leave_folders(watch, clock_steady_ms() - IN_FOLDER_MS);
}
