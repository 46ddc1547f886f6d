#include "util/os/thread.h"

#include <sched.h>
#include <signal.h>

struct start {
    const char *name;
    void *(*run)(void *arg);
    void *arg;
};

void thread_set_signal_stack(char stack[static THREAD_SIGNAL_STACK_SIZE])
{
    /* AddressSanitizer gives each thread a stack, and unmaps whichever it finds at the end. */
    stack_t present;
    if (sigaltstack(NULL, &present) == 0 && (present.ss_flags & SS_DISABLE))
        sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = THREAD_SIGNAL_STACK_SIZE}, NULL);
}

/* The thread frees its own signal stack, because nobody joins a detached thread. The memory is not
 * cleared, so it takes no pages before a signal arrives. */
static void *begin(void *arg)
{
    OWNED struct start *start = arg;
    OWNED char *stack = xreallocarray(NULL, 1, THREAD_SIGNAL_STACK_SIZE);
    thread_set_signal_stack(stack);
    pthread_setname_np(pthread_self(), start->name);
    void *result = start->run(start->arg);

    stack_t present;
    if (sigaltstack(NULL, &present) == 0 && present.ss_sp == stack)
        sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    return result;
}

bool thread_start(pthread_t *thread, const char *name, void *(*run)(void *arg), void *arg,
                  struct err *e)
{
    static const int faults[] = {THREAD_FAULT_SIGNALS};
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

void thread_move_to_another_core(pid_t pid)
{
    cpu_set_t all, others;
    int core = sched_getcpu();
    if (core < 0 || sched_getaffinity(0, sizeof all, &all) < 0)
        return;
    others = all;
    CPU_CLR(core, &others);
    if (sched_setaffinity(pid, sizeof others, &others) == 0)
        sched_setaffinity(pid, sizeof all, &all);
}
