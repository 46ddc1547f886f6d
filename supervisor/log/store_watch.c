/* supervisor/log/store_watch.c - this uses dnotify, since closing an inotify instance would add
 * milliseconds to every run, and a user has only 128 of those. */
#include "supervisor/log/store_watch.h"

#include <fcntl.h>
#include <signal.h>

#include "db/db.h"
#include "util/fd.h"
#include "util/path.h"

static struct stat look(const struct store_watch *watch)
{
    OWNED char *path = path_join(watch->state_dir, DB_FILE);
    struct stat st;
    return stat(path, &st) == 0 ? st : (struct stat){0};
}

static void check(struct store_watch *watch)
{
    struct stat now = look(watch);
    if (now.st_ino == watch->database.st_ino && now.st_dev == watch->database.st_dev)
        return;
    OWNED char *text = xasprintf("the store in %s was removed or replaced: questions are denied, "
                                 "and this run's log and undo are lost; start agentsup again",
                                 watch->state_dir);
    watch->report(watch->arg, text);
    store_watch_stop(watch);
}
LOOP_CALLBACK(check)

void store_watch_start(struct store_watch *watch, struct event_base *loop)
{
    OWNED char *parent = path_parent(watch->state_dir);
    const char *paths[] = {watch->state_dir, parent};
    watch->database = look(watch);
    watch->changed = loop_event(loop, SIGURG, EV_SIGNAL | EV_PERSIST, on_check, watch);
    event_add(watch->changed, NULL);
    for (size_t i = 0; i < COUNT(paths); i++) {
        int fd = watch->folders[i] = open(paths[i], O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (fcntl(fd, F_SETSIG, SIGURG) == 0)
            fcntl(fd, F_NOTIFY, DN_DELETE | DN_RENAME | DN_MULTISHOT);
    }
}

void store_watch_stop(struct store_watch *watch)
{
    for (size_t i = 0; watch->changed && i < COUNT(watch->folders); i++)
        fd_drop(&watch->folders[i]);
    loop_drop(&watch->changed);
}
