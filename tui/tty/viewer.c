#include "tui/tty/viewer.h"

#include <poll.h>

#include "tui/tty/canvas.h"
#include "tui/tty/tty.h"
#include "util/fd.h"
#include "util/os/thread.h"

enum {
    READ_SIZE = 256,
    ESCAPE_WAIT_MS = 25
};

static struct {
    struct keys keys;
    uint32_t typed[2 * READ_SIZE];
    size_t count, taken;
    sigset_t mask; /* the signal mask from before SIGWINCH was blocked, for ppoll */
    struct sigaction previous;
} viewer;

static void collect(void *arg, const struct input *in)
{
    (void)arg;
    if (in->type == INPUT_KEY && !in->release && viewer.count < COUNT(viewer.typed))
        viewer.typed[viewer.count++] = in->key;
}

static void fit_canvas(void)
{
    struct winsize size;
    if (tty_agent_size(&size, &(struct err){0}))
        canvas_resize(size.ws_row + 1, size.ws_col);
}

/* SIGWINCH needs a handler only so that it interrupts ppoll. */
static void interrupt_wait(int number)
{
    (void)number;
}

bool viewer_open(struct err *e)
{
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return err_set(e, 0, "this needs a terminal on standard input and output");
    if (!tty_open(e))
        return false;
    viewer.mask = thread_mask_signal(SIG_BLOCK, SIGWINCH);
    sigaction(SIGWINCH, &(struct sigaction){.sa_handler = interrupt_wait}, &viewer.previous);
    viewer.keys = (struct keys){.emit = collect};
    viewer.count = viewer.taken = 0;
    canvas_init();
    fit_canvas();
    return true;
}

void viewer_close(void)
{
    tty_close();
    sigaction(SIGWINCH, &viewer.previous, NULL);
    sigprocmask(SIG_SETMASK, &viewer.mask, NULL);
}

/* Wait for input, and collect its keys in viewer.typed. Returns false when the terminal is gone. */
static bool read_keys(int timeout_ms)
{
    do {
        int ms = viewer.keys.length ? ESCAPE_WAIT_MS : timeout_ms;
        struct timespec timeout = {ms / 1000, ms % 1000 * 1000000L};
        struct pollfd keyboard = {.fd = STDIN_FILENO, .events = POLLIN};
        int ready = ppoll(&keyboard, 1, ms < 0 ? NULL : &timeout, &viewer.mask);
        if (ready < 0)
            fit_canvas();
        if (ready <= 0) {
            keys_flush(&viewer.keys);
            return true;
        }
        char bytes[READ_SIZE];
        ssize_t got = read(STDIN_FILENO, bytes, sizeof bytes);
        if (got <= 0)
            return got < 0 && errno == EAGAIN;
        keys_feed(&viewer.keys, bytes, (size_t)got);
    } while (!viewer.count && viewer.keys.length);
    return true;
}

uint32_t viewer_key(int timeout_ms)
{
    if (viewer.taken == viewer.count) {
        viewer.taken = viewer.count = 0;
        if (!read_keys(timeout_ms))
            return VIEWER_GONE;
    }
    uint32_t key = viewer.count ? viewer.typed[viewer.taken++] : VIEWER_REDRAW;
    if (key != (KEYS_CTRL | 'z') && key != (KEYS_CTRL | 'l'))
        return key;
    tty_leave();
    if (key == (KEYS_CTRL | 'z'))
        kill(0, SIGTSTP);
    tty_enter();
    fit_canvas();
    return VIEWER_REDRAW;
}
