/* supervisor/log/store_watch.h - tell the person at once if the store is deleted or moved away.
 * Runs in: the main thread's event loop. It takes SIGURG, so there is only one. */
#pragma once

#include <sys/stat.h>

#include "util/os/loop.h"

/* The owner fills in the first three members. */
struct store_watch {
    const char *state_dir;
    void (*report)(void *arg, const char *text); /* called at most once */
    void *arg;
    struct event *changed;
    int folders[2]; /* the state folder and its parent */
    struct stat database;
};

/* If the kernel lacks dnotify, the loss is noticed only when the log is next written. */
void store_watch_start(struct store_watch *watch, struct event_base *loop);
void store_watch_stop(struct store_watch *watch);
