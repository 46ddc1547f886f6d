#include "supervisor/session/rehide.h"

#include <sys/inotify.h>

#include "supervisor/sandbox/cover.h"
#include "util/fd.h"
#include "util/os/loop.h"
#include "util/path.h"

/* Watch a path's folder, and each folder above that in the workspace: replacing any of them
 * uncovers the path. */
static bool watch_path(const struct rehide *rehide, const char *path)
{
    OWNED char *folder = path_parent(path);
    const char *below = path_below(folder, rehide->workspace);
    if (below && *below && !watch_path(rehide, folder))
        return false;
    return inotify_add_watch(event_get_fd(rehide->event), folder, IN_CREATE | IN_MOVED_TO) >= 0 ||
           errno == ENOENT || errno == ENOTDIR;
}

/* Renew the watches, and cover every hidden path that has lost its mount. */
static bool check_hidden(const struct rehide *rehide, struct err *e)
{
    const struct strv *hidden = &rehide->hidden;
    for (size_t i = 0; i < hidden->count; i++) {
        const char *path = hidden->items[i];
        if (!watch_path(rehide, path))
            return err_set(e, errno, "watch the hidden %s (see fs.inotify.max_user_watches)", path);
        if (!cover_is_missing(rehide->sandbox, path))
            continue;
        if (!cover_restore(rehide->sandbox, path))
            return err_set(e, errno, "hide %s again after it was replaced", path);
        OWNED char *text = xasprintf("%s was replaced from outside and is hidden again; the agent "
                                     "could read it for a moment",
                                     path);
        frontend_notice(rehide->frontend, text);
    }
    return true;
}

/* A rough test that errs towards yes. It spares a full check for most new files. */
static bool may_affect_hidden(const struct rehide *rehide, const struct inotify_event *event)
{
    const struct strv *hidden = &rehide->hidden;
    for (size_t i = 0; event->len && i < hidden->count; i++)
        if (strstr(hidden->items[i], event->name))
            return true;
    return !event->len; /* no name: events were lost, or a watched folder is gone */
}

/* ESRCH means that the sandbox has already ended. */
static void end_command(const struct rehide *rehide, const struct err *e)
{
    if (e->code == ESRCH)
        return;
    sandbox_kill(rehide->sandbox);
    OWNED char *text = xasprintf("the command was ended: cannot %s", e->text);
    frontend_notice(rehide->frontend, text);
}

static void on_change(evutil_socket_t fd, short what, void *arg)
{
    (void)what;
    const struct rehide *rehide = arg;
    _Alignas(struct inotify_event) char bytes[16384];
    ssize_t length = read(fd, bytes, sizeof bytes);
    bool affected = false;
    for (ssize_t at = 0; at < length && !affected;) {
        const struct inotify_event *event = (const void *)(bytes + at);
        affected = may_affect_hidden(rehide, event);
        at += (ssize_t)(sizeof *event + event->len);
    }
    struct err e;
    if (affected && !check_hidden(rehide, &e))
        end_command(rehide, &e);
}

static bool watch_more(struct rehide *rehide, const struct strv *paths, struct err *e)
{
    strv_extend(&rehide->hidden, paths);
    if (paths->count && !rehide->event) {
        int fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
        if (fd < 0)
            return err_set(e, errno, "watch hidden files (see fs.inotify.max_user_instances)");
        rehide->event = loop_event(rehide->loop, fd, EV_READ | EV_PERSIST, on_change, rehide);
        if (event_add(rehide->event, NULL) < 0)
            return err_set(e, errno, "watch hidden files");
    }
    return !paths->count || check_hidden(rehide, e);
}

bool rehide_start(struct rehide *rehide, struct err *e)
{
    return watch_more(rehide, &rehide->sandbox->plan.hidden, e);
}

void rehide_add(void *arg, const struct strv *paths)
{
    struct err e;
    if (!watch_more(arg, paths, &e))
        end_command(arg, &e);
}

void rehide_stop(struct rehide *rehide)
{
    loop_close(&rehide->event);
    strv_free(&rehide->hidden);
}
