#include "tui/record/spool.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>

#include "util/clock.h"
#include "util/fd.h"
#include "util/os/thread.h"
#include "util/path.h"

enum {
    BATCH_MS = 200,
    BATCH_SIZE = 256 << 10,
    MAX_BACKLOG_MIB = 32
};

struct spool {
    char *folder;
    pthread_t thread;
    pthread_cond_t changed;
    pthread_mutex_t lock; /* for the rest */
    struct buf data, index;
    bool ending;
    struct err failure;
};

static int create_file(const char *folder, const char *name)
{
    OWNED char *parent = path_parent(folder), *path = path_join(folder, name);
    if ((mkdir(parent, 0700) < 0 && errno != EEXIST) ||
        (mkdir(folder, 0700) < 0 && errno != EEXIST))
        return -1;
    return open(path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600);
}

/* Returns whether this batch is the last. */
static bool take_batch(struct spool *s, struct buf *data, struct buf *index)
{
    pthread_mutex_lock(&s->lock);
    while (!s->data.len && !s->ending)
        pthread_cond_wait(&s->changed, &s->lock);
    int64_t due_ms = clock_ms(CLOCK_MONOTONIC) + BATCH_MS;
    struct timespec due = {due_ms / 1000, due_ms % 1000 * 1000000};
    while (!s->ending && s->data.len < BATCH_SIZE &&
           pthread_cond_clockwait(&s->changed, &s->lock, CLOCK_MONOTONIC, &due) == 0)
        continue;
    *data = s->data;
    *index = s->index;
    s->data = s->index = (struct buf){0};
    bool last = s->ending;
    pthread_mutex_unlock(&s->lock);
    return last;
}

static bool write_batches(struct spool *s, int data_fd, int index_fd)
{
    for (bool last = false; !last;) {
        OWNED_BUF data = {0};
        OWNED_BUF index = {0};
        last = take_batch(s, &data, &index);
        if (!fd_write_all(data_fd, data.data, data.len) ||
            !fd_write_all(index_fd, index.data, index.len))
            return false;
    }
    return true;
}

static void *spool_run(void *arg)
{
    struct spool *s = arg;
    OWNED_FD data_fd = create_file(s->folder, "recording");
    OWNED_FD index_fd = data_fd < 0 ? -1 : create_file(s->folder, "recording.index");
    if (index_fd >= 0 && write_batches(s, data_fd, index_fd))
        return NULL;
    int code = errno;
    pthread_mutex_lock(&s->lock);
    if (code == ENOSPC || code == EDQUOT)
        err_format(&s->failure, 0, "the disk is full; free some space for %s", s->folder);
    else
        err_format(&s->failure, code, "write in %s", s->folder);
    pthread_mutex_unlock(&s->lock);
    return NULL;
}

static void spool_free(struct spool *s)
{
    buf_free(&s->data);
    buf_free(&s->index);
    free(s->folder);
    free(s);
}

struct spool *spool_start(const char *folder, struct err *e)
{
    struct spool *s = xcalloc(1, sizeof *s);
    s->folder = xstrdup(folder);
    pthread_mutex_init(&s->lock, NULL);
    pthread_cond_init(&s->changed, NULL);
    if (thread_start(&s->thread, "recorder", spool_run, s, e))
        return s;
    spool_free(s);
    return NULL;
}

bool spool_add(struct spool *s, const struct buf *data, const struct buf *index, struct err *e)
{
    pthread_mutex_lock(&s->lock);
    if (s->data.len > MAX_BACKLOG_MIB << 20 && !s->failure.text[0])
        err_format(&s->failure, 0, "the disk fell %d MiB behind", MAX_BACKLOG_MIB);
    bool ok = !s->failure.text[0];
    bool wake = !s->data.len || s->data.len + data->len >= BATCH_SIZE;
    if (ok) {
        buf_add(&s->data, buf_str(data), data->len);
        buf_add(&s->index, buf_str(index), index->len);
    } else {
        *e = s->failure;
    }
    pthread_mutex_unlock(&s->lock);
    if (wake)
        pthread_cond_signal(&s->changed);
    return ok;
}

bool spool_finish(struct spool *s, struct err *e)
{
    pthread_mutex_lock(&s->lock);
    s->ending = true;
    pthread_mutex_unlock(&s->lock);
    pthread_cond_signal(&s->changed);
    pthread_join(s->thread, NULL);
    *e = s->failure;
    spool_free(s);
    return !e->text[0];
}
