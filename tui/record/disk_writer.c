#include "tui/record/disk_writer.h"

#include <fcntl.h>

#include "util/clock.h"
#include "util/fd.h"
#include "util/os/folders.h"
#include "util/os/thread.h"
#include "util/path.h"

enum {
    BATCH_MS = 200,
    BATCH_SIZE = 256 << 10,
    MAX_BACKLOG_MIB = 32
};

struct disk_writer {
    char *folder;
    pthread_t thread;
    pthread_cond_t changed;
    pthread_mutex_t lock; /* guards the members below */
    struct buf data, index;
    bool ending;
    struct err failure;
};

static int create_file(const char *folder, const char *name)
{
    OWNED char *path = path_join(folder, name);
    if (!folders_make(folder))
        return -1;
    return open(path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600);
}

/* Wait for bytes, let more gather for up to BATCH_MS, and take them all. Returns whether this batch
 * is the last. */
static bool take_batch(struct disk_writer *w, struct buf *data, struct buf *index)
{
    pthread_mutex_lock(&w->lock);
    while (!w->data.len && !w->ending)
        pthread_cond_wait(&w->changed, &w->lock);
    int64_t due_ms = clock_ms(CLOCK_MONOTONIC) + BATCH_MS;
    struct timespec due = {due_ms / 1000, due_ms % 1000 * 1000000};
    while (!w->ending && w->data.len < BATCH_SIZE &&
           pthread_cond_clockwait(&w->changed, &w->lock, CLOCK_MONOTONIC, &due) == 0)
        continue;
    *data = w->data;
    *index = w->index;
    w->data = w->index = (struct buf){0};
    bool last = w->ending;
    pthread_mutex_unlock(&w->lock);
    return last;
}

static void *writer_main(void *arg)
{
    struct disk_writer *w = arg;
    OWNED_FD data_fd = create_file(w->folder, "recording");
    OWNED_FD index_fd = data_fd < 0 ? -1 : create_file(w->folder, "recording.index");
    bool ok = index_fd >= 0;
    for (bool last = false; ok && !last;) {
        OWNED_BUF data = {0};
        OWNED_BUF index = {0};
        last = take_batch(w, &data, &index);
        ok = fd_write_all(data_fd, data.data, data.len) &&
             fd_write_all(index_fd, index.data, index.len);
    }
    if (ok)
        return NULL;
    int code = errno;
    pthread_mutex_lock(&w->lock);
    if (code == ENOSPC || code == EDQUOT)
        err_format(&w->failure, 0, "the disk is full; free some space for %s", w->folder);
    else
        err_format(&w->failure, code, "write in %s", w->folder);
    pthread_mutex_unlock(&w->lock);
    return NULL;
}

static void disk_writer_free(struct disk_writer *w)
{
    buf_free(&w->data);
    buf_free(&w->index);
    free(w->folder);
    free(w);
}

struct disk_writer *disk_writer_start(const char *folder, struct err *e)
{
    struct disk_writer *w = xcalloc(1, sizeof *w);
    w->folder = xstrdup(folder);
    pthread_mutex_init(&w->lock, NULL);
    pthread_cond_init(&w->changed, NULL);
    if (thread_start(&w->thread, "recorder", writer_main, w, e))
        return w;
    disk_writer_free(w);
    return NULL;
}

bool disk_writer_add(struct disk_writer *w, const struct buf *data, const struct buf *index,
                     struct err *e)
{
    pthread_mutex_lock(&w->lock);
    if (w->data.len > MAX_BACKLOG_MIB << 20 && !w->failure.text[0])
        err_format(&w->failure, 0, "the disk fell %d MiB behind", MAX_BACKLOG_MIB);
    bool ok = !w->failure.text[0];
    bool wake = !w->data.len || w->data.len + data->len >= BATCH_SIZE;
    if (ok) {
        buf_add(&w->data, buf_str(data), data->len);
        buf_add(&w->index, buf_str(index), index->len);
    } else {
        *e = w->failure;
    }
    pthread_mutex_unlock(&w->lock);
    if (wake)
        pthread_cond_signal(&w->changed);
    return ok;
}

bool disk_writer_finish(struct disk_writer *w, struct err *e)
{
    pthread_mutex_lock(&w->lock);
    w->ending = true;
    pthread_mutex_unlock(&w->lock);
    pthread_cond_signal(&w->changed);
    pthread_join(w->thread, NULL);
    *e = w->failure;
    disk_writer_free(w);
    return !e->text[0];
}
