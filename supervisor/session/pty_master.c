#include "supervisor/session/pty_master.h"

#include <errno.h>

#include "util/clock.h"
#include "util/os/loop.h"

enum {
    READ_SIZE = 4096,  /* the most that a pty gives in one read */
    ECHO_MAX = 64,     /* a read of this many bytes is not the echo of a key */
    READ_SLICE_MS = 4, /* how long to read before other events get a turn */
    DRAIN_READS_MAX = 256,
    QUEUED_MAX = 8 << 20,
    /* Replies stop earlier, so a program that only sends queries cannot block the keyboard. */
    QUEUED_FOR_REPLY_MAX = QUEUED_MAX / 2
};

struct pty_master {
    int fd;
    struct event *readable, *writable;
    struct term *term;
    struct recorder *recorder;
    struct pty_watcher watcher;
    void (*drew)(void *arg);
    void *drew_arg;
    struct buf input; /* for the program */
    size_t sent;      /* how much of `input` has been written already */
};

/* ---- Input for the program ---- */

static size_t queued(const struct pty_master *pty)
{
    return pty->input.len - pty->sent;
}

static void write_queued(struct pty_master *pty)
{
    if (!queued(pty))
        return;
    ssize_t count = write(pty->fd, pty->input.data + pty->sent, queued(pty));
    if (count >= 0)
        pty->sent += (size_t)count;
    else if (errno != EAGAIN && errno != EINTR)
        pty->sent = pty->input.len; /* nobody is left to read it */
    /* Moving the rest to the front only once half is sent keeps a large paste linear in time. */
    if (pty->sent >= queued(pty)) {
        buf_consume(&pty->input, pty->sent);
        pty->sent = 0;
    }
    if (queued(pty))
        event_add(pty->writable, NULL);
    if (pty->watcher.input_full)
        pty->watcher.input_full(pty->watcher.arg, queued(pty) >= QUEUED_MAX);
}
LOOP_CALLBACK(write_queued)

static void send_input(void *arg, const char *bytes, size_t count)
{
    struct pty_master *pty = arg;
    buf_add(&pty->input, bytes, count);
    write_queued(pty);
}

/* The emulator answers a query from the program. */
static void on_reply(void *arg, const char *bytes, size_t count)
{
    struct pty_master *pty = arg;
    if (queued(pty) >= QUEUED_FOR_REPLY_MAX)
        return;
    buf_add(&pty->input, bytes, count);
    event_add(pty->writable, NULL);
}

/* ---- Output from the program ---- */

/* Feed the emulator with one read. Returns the number of bytes, which the caller records. */
static size_t read_once(struct pty_master *pty, char bytes[READ_SIZE])
{
    ssize_t count = read(pty->fd, bytes, READ_SIZE);
    if (count > 0)
        term_write(pty->term, bytes, (size_t)count);
    else if (count == 0 || (errno != EAGAIN && errno != EINTR))
        event_del(pty->readable);
    return count > 0 ? (size_t)count : 0;
}

/* The watcher hears of output after the last read of a slice, and after any read that is short
 * enough to be an echo. An echo is thus drawn before it is recorded, and with no further read. */
static void read_output(struct pty_master *pty)
{
    static char bytes[READ_SIZE]; /* the hardening flags would zero a stack buffer for every echo */
    int64_t until = clock_steady_ms() + READ_SLICE_MS;
    for (bool more = true; more;) {
        size_t count = read_once(pty, bytes);
        more = count && clock_steady_ms() < until;
        if (pty->watcher.output && (!more || count < ECHO_MAX) &&
            pty->watcher.output(pty->watcher.arg))
            more = false;
        if (count)
            recorder_output(pty->recorder, pty->term, bytes, count);
    }
    if (pty->drew)
        pty->drew(pty->drew_arg);
}
LOOP_CALLBACK(read_output)

void pty_master_drain(struct pty_master *pty)
{
    char bytes[READ_SIZE];
    size_t count = 0;
    for (int i = 0; i < DRAIN_READS_MAX && (count = read_once(pty, bytes)); i++)
        recorder_output(pty->recorder, pty->term, bytes, count);
}

/* ---- Set-up ---- */

static void resize(void *arg, const struct winsize *size)
{
    struct pty_master *pty = arg;
    term_resize(pty->term, size->ws_row, size->ws_col);
    recorder_resize(pty->recorder, size->ws_row, size->ws_col);
    ioctl(pty->fd, TIOCSWINSZ, size);
}

static void set_host(void *arg, const struct term_host *host)
{
    struct pty_master *pty = arg;
    term_set_host(pty->term, host);
    event_add(pty->readable, NULL);
}

struct pty_handle pty_master_handle(struct pty_master *pty)
{
    return (struct pty_handle){pty->term, &pty->watcher, pty, send_input, resize, set_host};
}

void pty_master_on_output(struct pty_master *pty, void (*drew)(void *arg), void *arg)
{
    pty->drew = drew;
    pty->drew_arg = arg;
}

struct pty_master *pty_master_new(struct event_base *loop, int fd, const struct winsize *size,
                                  struct recorder *recorder, struct err *e)
{
    if (evutil_make_socket_nonblocking(fd) < 0) {
        err_format(e, errno, "set up the agent's terminal");
        return NULL;
    }
    struct pty_master *pty = xcalloc(1, sizeof *pty);
    *pty = (struct pty_master){
        .fd = fd,
        .readable = loop_event(loop, fd, EV_READ | EV_PERSIST, on_read_output, pty),
        .writable = loop_event(loop, fd, EV_WRITE, on_write_queued, pty),
        .term = term_new(size->ws_row, size->ws_col, on_reply, pty),
        .recorder = recorder,
    };
    return pty;
}

void pty_master_free(struct pty_master *pty)
{
    if (!pty)
        return;
    event_free(pty->readable);
    event_free(pty->writable);
    term_free(pty->term);
    buf_free(&pty->input);
    free(pty);
}
