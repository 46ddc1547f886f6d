#include "supervisor/session/streams.h"

#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/stat.h>

#include "tui/tty/tty.h"
#include "util/clock.h"
#include "util/fd.h"
#include "util/os/thread.h"
#include "util/text.h"

#define CHUNK_SIZE 65536
#define MESSAGES_MAX (1 << 20) /* bytes that may wait for a stalled stderr */
#define HURRY_MS 1000
#define BACKGROUND_RETRY_MS 200

/* The thread that copies one stream between an inherited descriptor and a pipe. */
struct pump {
    int outside;            /* the inherited descriptor */
    int ours;               /* our end of the pipe, non-blocking; -1 when closed or unused */
    int theirs;             /* the command's end */
    int wake;               /* an eventfd: `ending` or `messages` changed */
    int error;              /* the errno of a failed write to `outside` */
    bool started, mid_line; /* mid_line: the last byte written was not a newline */
    off_t unsent;           /* read from stdin, but never put into the pipe */
    atomic_bool ending;
    pthread_t thread;

    pthread_mutex_t lock; /* guards `messages` and `dropped` */
    struct buf messages;  /* agentsup's own lines, waiting to be written */
    size_t dropped;       /* lines for which there was no room */
};

struct streams {
    struct pump pumps[3];
    bool merged; /* stdout shares stderr's pipe */
};

/* ---- Input ---- */

/* Wait for `fd` or the timeout. Returns false if the run is ending. */
static bool await(struct pump *pump, int fd, short events, int timeout_ms)
{
    struct pollfd fds[] = {{fd, events, 0}, {pump->wake, POLLIN, 0}};
    TEMP_FAILURE_RETRY(fd_poll(fds, COUNT(fds), timeout_ms));
    return !pump->ending;
}

static bool send_in(struct pump *pump, const char *bytes, size_t count)
{
    while (count > 0) {
        ssize_t done = write(pump->ours, bytes, count);
        if (done >= 0) {
            bytes += done;
            count -= (size_t)done;
        } else if (errno != EAGAIN || !await(pump, pump->ours, POLLOUT, -1)) {
            pump->unsent = (off_t)count;
            return false;
        }
    }
    return true;
}

static void *pump_input(void *arg)
{
    struct pump *pump = arg;
    char chunk[CHUNK_SIZE];

    /* The command may never want its input, so typing at the shell must not stop a background
     * job. Since this thread blocks SIGTTIN, the read fails with EIO instead. */
    while (await(pump, pump->outside, POLLIN, -1)) {
        ssize_t got = read(pump->outside, chunk, sizeof chunk);
        if (got < 0 && (errno == EAGAIN || errno == EINTR))
            continue;
        if (got < 0 && errno == EIO && tty_in_background())
            await(pump, -1, 0, BACKGROUND_RETRY_MS);
        else if (got <= 0 || !send_in(pump, chunk, (size_t)got))
            break;
    }
    fd_drop(&pump->ours);
    return NULL;
}

/* Seek stdin back over what the command did not read, so that a loop such as
 * `while read line; do agentsup -- ...; done <file` sees every line. */
static void rewind_unread_input(const struct pump *pump)
{
    int unread = 0;
    if (pump->theirs >= 0 && ioctl(pump->theirs, FIONREAD, &unread) == 0)
        lseek(pump->outside, -(pump->unsent + unread), SEEK_CUR);
}

/* ---- Output ---- */

/* A failure closes the pipe, so that the command's next write fails as it would have natively. */
static void send_out(struct pump *pump, const char *bytes, size_t count)
{
    if (!pump->error && !fd_write_all(pump->outside, bytes, count)) {
        pump->error = errno;
        fd_drop(&pump->ours);
    }
    pump->mid_line = bytes[count - 1] != '\n';
}

static void send_messages(struct pump *pump)
{
    pthread_mutex_lock(&pump->lock);
    OWNED_BUF lines = pump->messages;
    if (pump->dropped)
        buf_printf(&lines, "agentsup: %zu more messages were left out; see `agentsup log`\n",
                   pump->dropped);
    pump->messages = (struct buf){0};
    pump->dropped = 0;
    pthread_mutex_unlock(&pump->lock);

    if (lines.len && pump->mid_line)
        send_out(pump, "\n", 1);
    if (lines.len)
        send_out(pump, lines.data, lines.len);
}

/* The command closed the stream. If that is stdout, close ours too, so that its reader sees EOF. */
static void forward_eof(struct pump *pump)
{
    fd_drop(&pump->ours);
    if (pump->outside != STDOUT_FILENO)
        return;
    OWNED_FD null = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (null >= 0)
        dup2(null, STDOUT_FILENO);
}

/* Copy one chunk. Returns false if the pipe is empty or closed. */
static bool copy_out(struct pump *pump)
{
    char chunk[CHUNK_SIZE];
    if (pump->ours < 0)
        return false;
    ssize_t got = read(pump->ours, chunk, sizeof chunk);
    if (got > 0)
        send_out(pump, chunk, (size_t)got);
    else if (got == 0)
        forward_eof(pump);
    return got > 0;
}

static void await_output(struct pump *pump)
{
    struct pollfd fds[] = {
        {pump->ours, POLLIN, 0},
        {pump->wake, POLLIN, 0},
        {pump->ours >= 0 ? pump->outside : -1, 0, 0}, /* POLLERR or POLLHUP: its reader has gone */
    };
    eventfd_t ignored;
    if (fd_poll(fds, COUNT(fds), -1) < 0)
        return;
    if (fds[1].revents)
        eventfd_read(pump->wake, &ignored);
    if (fds[2].revents)
        fd_drop(&pump->ours);
}

static void *pump_output(void *arg)
{
    struct pump *pump = arg;
    /* Under `stty tostop`, a background job that writes is stopped, as the command would be. */
    thread_mask_signal(SIG_UNBLOCK, SIGTTOU);
    for (;;) {
        /* `ending` is read before the pipe, so an empty pipe then means that no more will come. */
        bool last = pump->ending;
        bool copied = copy_out(pump);
        if (!copied || !pump->mid_line)
            send_messages(pump);
        if (!copied && last)
            return NULL;
        if (!copied && !pump->ending)
            await_output(pump);
    }
}

void streams_say(struct streams *streams, const char *text)
{
    struct pump *pump = &streams->pumps[STDERR_FILENO];
    pthread_mutex_lock(&pump->lock);
    if (pump->messages.len < MESSAGES_MAX) {
        buf_puts(&pump->messages, "agentsup: ");
        text_add_escaped(&pump->messages, text);
        buf_putc(&pump->messages, '\n');
    } else {
        pump->dropped++;
    }
    pthread_mutex_unlock(&pump->lock);
    eventfd_write(pump->wake, 1);
}

/* ---- Start and end ---- */

static bool pump_open(struct pump *pump, struct err *e)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return err_set(e, errno, "create a pipe");
    bool input = pump->outside == STDIN_FILENO;
    pump->ours = ends[input];
    pump->theirs = ends[!input];
    pump->wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (pump->wake < 0 || fcntl(pump->ours, F_SETFL, O_NONBLOCK) < 0)
        return err_set(e, errno, "prepare a pipe");
    return true;
}

static bool same_file(int a, int b)
{
    struct stat one, other;
    return fstat(a, &one) == 0 && fstat(b, &other) == 0 && one.st_dev == other.st_dev &&
           one.st_ino == other.st_ino;
}

static void streams_free(struct streams *streams)
{
    for (size_t i = 0; i < COUNT(streams->pumps); i++) {
        struct pump *pump = &streams->pumps[i];
        fd_drop(&pump->ours);
        fd_drop(&pump->theirs);
        fd_drop(&pump->wake);
        buf_free(&pump->messages);
        pthread_mutex_destroy(&pump->lock);
    }
    free(streams);
}

struct streams *streams_new(bool stderr_only, int inside[3], struct err *e)
{
    struct streams *streams = xcalloc(1, sizeof *streams);
    streams->merged = !stderr_only && same_file(STDOUT_FILENO, STDERR_FILENO);
    bool wanted[] = {!stderr_only, !stderr_only && !streams->merged, true};
    bool ok = true;
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        struct pump *pump = &streams->pumps[fd];
        *pump = (struct pump){.outside = fd, .ours = -1, .theirs = -1, .wake = -1};
        pthread_mutex_init(&pump->lock, NULL);
        ok = ok && (!wanted[fd] || pump_open(pump, e));
        inside[fd] = pump->theirs;
    }
    if (streams->merged)
        inside[STDOUT_FILENO] = inside[STDERR_FILENO];
    if (ok)
        return streams;
    streams_free(streams);
    return NULL;
}

bool streams_start(struct streams *streams, struct err *e)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        struct pump *pump = &streams->pumps[fd];
        if (pump->ours < 0)
            continue;
        bool input = fd == STDIN_FILENO;
        /* For a seekable stdin, rewind_unread_input needs the command's end of the pipe. */
        if (!input || lseek(fd, 0, SEEK_CUR) < 0)
            fd_drop(&pump->theirs);
        if (!thread_start(&pump->thread, "stream", input ? pump_input : pump_output, pump, e))
            return false;
        pump->started = true;
    }
    return true;
}

/* Returns false if the thread is still blocked on its inherited descriptor. It then lives until the
 * process exits, and its pump must not be freed. */
static bool pump_end(struct pump *pump, bool hurry)
{
    if (!pump->started)
        return true;
    pump->ending = true;
    eventfd_write(pump->wake, 1);
    if (!hurry)
        return pthread_join(pump->thread, NULL) == 0;
    int64_t deadline_ms = clock_wall_ms() + HURRY_MS;
    struct timespec deadline = {deadline_ms / 1000, deadline_ms % 1000 * 1000000};
    return pthread_timedjoin_np(pump->thread, NULL, &deadline) == 0;
}

bool streams_finish(struct streams *streams, bool hurry, struct err *e)
{
    /* Never wait long for the input thread. It can be stuck in read() if another process took the
     * bytes that poll() had announced. */
    bool all_ended = pump_end(&streams->pumps[STDIN_FILENO], true);
    if (all_ended)
        rewind_unread_input(&streams->pumps[STDIN_FILENO]);

    bool ok = true;
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
        struct pump *pump = &streams->pumps[fd];
        if (!pump_end(pump, hurry))
            all_ended = false;
        else if (pump->error && pump->error != EPIPE && ok)
            ok = err_set(e, pump->error, "write the command's %s",
                         fd == STDOUT_FILENO || streams->merged ? "output" : "error output");
    }
    if (all_ended)
        streams_free(streams);
    return ok;
}
