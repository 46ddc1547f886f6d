/* util/os/thread.h - the one way to start a thread.
 * Promises: a new thread blocks every signal, which leaves them to the main thread, except those
 *           that a fault of its own raises. It also has an alternate signal stack. Without either,
 *           the kernel would end the process and skip the handler that restores the terminal. */
#pragma once

#include <pthread.h>
#include <signal.h>

#include "util/err.h"

/* The signals that the kernel, or abort, sends to the one thread that is at fault. */
#define THREAD_FAULT_SIGNALS SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS

enum {
    THREAD_SIGNAL_STACK_SIZE = 64 << 10
};

/* `name`, of at most 15 bytes, shows in errors, in top and in a debugger. It must be a constant. */
MUST_USE bool thread_start(pthread_t *thread, const char *name, void *(*run)(void *arg), void *arg,
                           struct err *e);

/* Let the calling thread handle signals on `stack`, so that a handler can run after the thread's
 * own stack has overflowed. Only the main thread, which thread_start did not make, needs this. */
void thread_set_signal_stack(char stack[static THREAD_SIGNAL_STACK_SIZE]);

/* Block or unblock one signal in the calling thread. Returns the mask from before. */
static inline sigset_t thread_mask_signal(int how, int number)
{
    sigset_t set, before;
    sigemptyset(&set);
    sigaddset(&set, number);
    pthread_sigmask(how, &set, &before);
    return before;
}

/* Only a matter of speed: a kernel may queue a new process on its parent's core while another is
 * idle. Afterwards it may use the same cores as the caller. */
void thread_move_to_another_core(pid_t pid);
