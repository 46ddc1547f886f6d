#include "util/os/thread.h"

#include <signal.h>

struct start {
    const char *name;
    void *(*run)(void *arg);
    void *arg;
};

static void *begin(void *arg)
{
    struct start start = *(struct start *)arg;
    free(arg);
    pthread_setname_np(pthread_self(), start.name);
    return start.run(start.arg);
}

bool thread_start(pthread_t *thread, const char *name, void *(*run)(void *arg), void *arg,
                  struct err *e)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS};
    sigset_t blocked, before;
    sigfillset(&blocked);
    for (size_t i = 0; i < COUNT(faults); i++)
        sigdelset(&blocked, faults[i]);

    struct start *start = xcalloc(1, sizeof *start);
    *start = (struct start){name, run, arg};
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    int error = pthread_create(thread, NULL, begin, start);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error)
        free(start);
    return !error || err_set(e, error, "start the %s thread", name);
}
