#include "supervisor/gate/judge/facts/walk.h"

#include <dirent.h>
#include <fcntl.h>

#include "supervisor/gate/judge/facts/scope.h"
#include "util/fd.h"

#define DEPTH_MAX 512

struct walker {
    const struct context *context;
    walk_visit_fn *visit;
    void *arg;
    struct buf path;
    bool stopped, incomplete;
};

/* NOLINTNEXTLINE(misc-no-recursion): bounded by DEPTH_MAX */
static void walk(struct walker *w, int dir, const char *name, int depth)
{
    struct statx st;
    if (!stat_at(dir, name, &st)) {
        w->incomplete |= errno != ENOENT;
        return;
    }
    w->stopped = w->context->loop.stopping || !w->visit(w->arg, w->path.data, &st);
    if (w->stopped || !S_ISDIR(st.stx_mode))
        return;

    OWNED_FD fd = openat(dir, *name ? name : ".", O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *folder = fd >= 0 && depth < DEPTH_MAX ? fdopendir(fd) : NULL;
    if (!folder) {
        w->incomplete = true;
        return;
    }
    fd_take(&fd);
    size_t length = w->path.len;
    for (const struct dirent *entry; !w->stopped && (entry = readdir(folder));) {
        if (streq(entry->d_name, ".") || streq(entry->d_name, ".."))
            continue;
        buf_putc(&w->path, '/');
        buf_puts(&w->path, entry->d_name);
        walk(w, dirfd(folder), entry->d_name, depth + 1);
        buf_truncate(&w->path, length);
    }
    closedir(folder);
}

bool walk_scope(const struct context *context, const struct strv *scope, walk_visit_fn *visit,
                void *arg)
{
    struct walker w = {context, visit, .arg = arg};
    for (size_t i = 0; i < scope->count && !w.stopped; i++) {
        OWNED char *path = scope_path(scope->items[i]);
        OWNED_FD fd = sandbox_open(context->sandbox, path, O_PATH | O_NOFOLLOW);
        buf_truncate(&w.path, 0);
        buf_puts(&w.path, path);
        if (fd >= 0)
            walk(&w, fd, "", 0);
        else
            w.incomplete |= errno != ENOENT;
    }
    buf_free(&w.path);
    return !w.incomplete;
}
