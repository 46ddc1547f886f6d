#include "supervisor/gate/call/late_close.h"

#include <fcntl.h>
#include <unistd.h>

#define DELETES_BEFORE 64
#define POSTED_MAX 4
#define BLOCKS_MAX 2048 /* of 512 bytes. A larger file may be deleted to make room */

struct held_files {
    struct late_close *late;
    size_t count;
    int fds[32];
};

/* Any thread. */
static void close_all(void *arg)
{
    struct held_files *held = arg;
    while (held->count)
        close(held->fds[--held->count]);
}

static void on_closed(void *arg)
{
    OWNED struct held_files *held = arg;
    held->late->posted--;
}

static void close_here(struct late_close *late)
{
    OWNED struct held_files *held = TAKE(late->filling);
    if (held)
        close_all(held);
}

void late_close_flush(struct late_close *late, struct loop *loop)
{
    if (late->filling && worker_post(loop, &late->worker, close_all, on_closed, late->filling)) {
        late->filling = NULL;
        late->posted++;
    }
    close_here(late);
}

void late_close_end(struct late_close *late)
{
    close_here(late);
    late->deletes = 0;
}

void late_close_hold(struct late_close *late, struct context *context,
                     const struct resolved_path *file)
{
    bool frees =
        resolved_is(file, S_IFDIR) || (resolved_is(file, S_IFREG) && file->st.stx_nlink == 1);
    if (++late->deletes <= DELETES_BEFORE || late->posted >= POSTED_MAX || !frees ||
        file->st.stx_blocks > BLOCKS_MAX)
        return;
    /* A network file system keeps an open file under another name, and its folder cannot go. */
    int traits = zones_mount_traits(context->zones, file->dir, file->name, file->mount);
    int fd = traits > 0 && (traits & MOUNT_LOCAL)
                 ? openat(file->dir, file->name, O_PATH | O_NOFOLLOW | O_CLOEXEC)
                 : -1;
    if (fd < 0)
        return;
    if (late->filling && late->filling->count == COUNT(late->filling->fds))
        late_close_flush(late, &context->loop);
    if (!late->filling)
        late->filling = xcalloc(1, sizeof *late->filling);
    late->filling->late = late;
    late->filling->fds[late->filling->count++] = fd;
}
