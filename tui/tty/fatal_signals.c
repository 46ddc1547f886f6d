#include "tui/tty/fatal_signals.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <unistd.h>

#include "util/os/thread.h"

enum {
    /* The first entries of `signals` are requests to end. They are caught only if the program
     * neither handles nor ignores them. */
    REQUESTS = 4,
    /* How long a faulting thread waits for the drawing thread, whose writes can block. */
    RESTORE_WAIT_MS = 2000
};

static const int signals[] = {SIGTERM, SIGHUP, SIGINT, SIGQUIT, THREAD_FAULT_SIGNALS};

static struct {
    void (*restore)(void);
    pid_t process; /* a forked child inherits the handler, but must leave the terminal alone */
    pthread_t drawing_thread;
    struct sigaction previous[NSIG]; /* by signal number */
    atomic_bool dying, restored;
} fatal;

/* A faulting thread cannot restore the terminal itself, because the drawing thread might write or
 * set raw mode just afterwards. So it sends the signal on, which brings that thread here too.
 * Returns only in the thread that came first; every other waits here for the end. */
static void restore_terminal(int number)
{
    bool first = !atomic_exchange(&fatal.dying, true);
    if (pthread_equal(pthread_self(), fatal.drawing_thread)) {
        fatal.restore();
        fatal.restored = true;
    } else if (first) {
        pthread_kill(fatal.drawing_thread, number);
        for (int ms = 0; ms < RESTORE_WAIT_MS && !fatal.restored; ms++)
            poll(NULL, 0, 1);
    }
    if (!first)
        for (;;)
            pause();
}

/* The raised signal arrives when this returns, so that a core dump, or the earlier handler of a
 * sanitizer, sees the thread where it faulted. A fault is fatal even if it was being ignored. */
static void on_signal(int number)
{
    int interrupted_errno = errno;
    if (getpid() == fatal.process)
        restore_terminal(number);
    if (fatal.previous[number].sa_handler == SIG_IGN)
        signal(number, SIG_DFL);
    else
        sigaction(number, &fatal.previous[number], NULL);
    raise(number);
    errno = interrupted_errno;
}

void fatal_signals_catch(void (*restore)(void))
{
    static char stack[THREAD_SIGNAL_STACK_SIZE];
    thread_set_signal_stack(stack);
    fatal.restore = restore;
    fatal.process = getpid();
    fatal.drawing_thread = pthread_self();

    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_ONSTACK};
    for (size_t i = 0; i < COUNT(signals); i++)
        sigaddset(&action.sa_mask, signals[i]);
    for (size_t i = 0; i < COUNT(signals); i++) {
        sigaction(signals[i], NULL, &fatal.previous[signals[i]]);
        if (i >= REQUESTS || fatal.previous[signals[i]].sa_handler == SIG_DFL)
            sigaction(signals[i], &action, NULL);
    }
}

void fatal_signals_release(void)
{
    for (size_t i = 0; i < COUNT(signals); i++) {
        struct sigaction now;
        if (sigaction(signals[i], NULL, &now) == 0 && now.sa_handler == on_signal)
            sigaction(signals[i], &fatal.previous[signals[i]], NULL);
    }
}
