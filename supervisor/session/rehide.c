#include "supervisor/session/rehide.h"

#include <event2/event.h>
#include <fcntl.h>
#include <sys/inotify.h>

#include "supervisor/sandbox/enter/mounts.h"
#include "util/fd.h"
#include "util/path.h"

/* Its folder, and those above it in the workspace, since any of them can be replaced. */
static bool watch_path(const struct covers *covers, const char *path)
{
    OWNED char *folder = path_parent(path);
    const char *below = path_below(folder, covers->workspace);
    if (below && *below && !watch_path(covers, folder))
        return false;
    return inotify_add_watch(event_get_fd(covers->event), folder, IN_CREATE | IN_MOVED_TO) >= 0 ||
           errno == ENOENT || errno == ENOTDIR;
}

static bool keep_covered(const struct covers *covers, struct err *e)
{
    const struct strv *hidden = &covers->sandbox->hidden;
    for (size_t i = 0; i < hidden->count; i++) {
        const char *path = hidden->items[i];
        if (!watch_path(covers, path))
            return err_set(e, errno, "watch the hidden %s (see fs.inotify.max_user_watches)", path);
        if (!mounts_is_bare(covers->sandbox, path))
            continue;
        if (!mounts_cover_again(covers->sandbox, path))
            return err_set(e, errno, "hide %s again after it was replaced", path);
        OWNED char *text = xasprintf("%s was replaced from outside and is hidden again; the agent "
                                     "could read it for a moment",
                                     path);
        front_notice(covers->front, text);
    }
    return true;
}

static bool concerns_us(const struct covers *covers, const struct inotify_event *event)
{
    const struct strv *hidden = &covers->sandbox->hidden;
    for (size_t i = 0; event->len && i < hidden->count; i++)
        if (strstr(hidden->items[i], event->name))
            return true;
    return !event->len; /* events were lost, or a folder is gone */
}

static void on_change(evutil_socket_t fd, short what, void *arg)
{
    (void)what;
    const struct covers *covers = arg;
    _Alignas(struct inotify_event) char bytes[16384];
    ssize_t length = read(fd, bytes, sizeof bytes);
    bool concerned = false;
    for (ssize_t at = 0; at < length && !concerned;) {
        const struct inotify_event *event = (const void *)(bytes + at);
        concerned = concerns_us(covers, event);
        at += (ssize_t)(sizeof *event + event->len);
    }
    struct err e;
    if (!concerned || keep_covered(covers, &e) || e.code == ESRCH)
        return;
    sandbox_kill(covers->sandbox);
    OWNED char *text = xasprintf("the command was ended: cannot %s", e.text);
    front_notice(covers->front, text);
}

bool covers_start(struct covers *covers, struct err *e)
{
    if (!covers->sandbox->hidden.count)
        return true;
    OWNED_FD fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (fd < 0)
        return err_set(e, errno, "watch hidden files (see fs.inotify.max_user_instances)");
    covers->event = event_new(covers->loop, fd, EV_READ | EV_PERSIST, on_change, covers);
    if (covers->event)
        fd_take(&fd);
    if (!covers->event || event_add(covers->event, NULL) < 0)
        return err_set(e, errno, "watch hidden files");
    return keep_covered(covers, e);
}

void covers_stop(struct covers *covers)
{
    if (!covers->event)
        return;
    int fd = event_get_fd(covers->event);
    event_free(TAKE(covers->event));
    close(fd);
}
