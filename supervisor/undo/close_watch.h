/* supervisor/undo/close_watch.h - find out, with inotify, when the agent has finished with a file.
 * The gate pauses no close and no write. Yet only a file's state at its last close tells the
 * agent's changes from those that the person makes later.
 * Runs in: one thread, whose current folder must be /proc/self/fd. inotify takes only paths, and
 *          there a descriptor's number is a path, and quick to look up. */
#pragma once

#include <uthash.h>

#include "supervisor/undo/file_state.h"

/* The caller owns it, and starts it with only `id` set. */
struct watched_file {
    struct file_id id;
    char *path;  /* NULL unless the agent has the file open for writing */
    int wd;      /* the inotify watch that will report the next close; below 0 if polled; or 0 */
    bool shared; /* the file has had two writers at once, so a close need not be the last */
    struct watched_folder *folder; /* if the watch on its folder will report the close instead */
    int64_t since_ms;              /* when it joined that folder's `files` */
    struct watched_file *prev, *next;
    UT_hash_handle hh;
};

struct watched_folder {
    struct file_id id;
    int wd;                     /* 0 if this one is free */
    struct watched_file *files; /* the oldest first */
};

/* Start with `closed` and `arg` set, and `inotify` at -1. */
struct close_watch {
    /* Called when a file's last writer has closed it. `state` is NULL if the file has left its
     * path. */
    void (*closed)(void *arg, struct watched_file *file, const struct file_state *state);
    void *arg;
    int inotify;
    struct watched_file *by_wd;
    struct watched_file *unsettled[64]; /* for close_watch_settle; a removed file is NULL */
    size_t unsettled_count;
    bool all_unsettled;                 /* there was no room for one */
    struct watched_folder folders[256]; /* a ring */
    size_t folder_count;                /* of all that were added since they were last ended */
    size_t in_folders_count;            /* of their files */
    size_t polled_count;                /* of the files that inotify has refused to watch */
    unsigned refusals;                  /* gives each of them its own `wd` */
};

/* Watch a file for which the agent is being given the descriptor `fd`. */
void close_watch_add(struct close_watch *watch, struct watched_file *file, const char *path,
                     int fd);
/* The same for one of many new files, which `folder` holds. A watch costs about as much as the
 * file, so they share one on their folder. That misses a close while the file is moved away from
 * outside, so call close_watch_settle every few milliseconds. */
void close_watch_add_new(struct close_watch *watch, struct watched_file *file, const char *path,
                         int fd, int folder, const struct file_id *folder_id);
/* Give each such file that is still open a watch of its own. */
void close_watch_leave_folders(struct close_watch *watch);
/* The same, and remove the watches on the folders. */
void close_watch_end_folders(struct close_watch *watch);
/* Follow the open files through a rename that has been made, of themselves or of a folder. */
void close_watch_renamed(struct close_watch *watch, const char *from, const char *to,
                         bool exchange);
/* Take the file as closed. */
void close_watch_finish(struct close_watch *watch, struct watched_file *file);
/* Stop watching the file, without calling `closed`. The caller may then free it. */
void close_watch_remove(struct close_watch *watch, struct watched_file *file);

/* Handle the closes that inotify has reported. It never blocks. */
void close_watch_read(struct close_watch *watch);
/* The kernel reports a close just before it stops counting that writer, so a shared file can seem
 * open after its last close. Call this a moment after close_watch_read, to look again.
 * It gives a watch of its own to a new file that has long seemed open.
 * It also polls, so call it now and then while `polled_count` is not 0. */
void close_watch_settle(struct close_watch *watch);
