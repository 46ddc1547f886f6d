/* tests/e2e/faulty/crash.c - preloaded into agentsup, crashes the thread that is sent SIGRTMAX.
 * CRASH_WAY: "null" writes through a null pointer, "overflow" uses up the stack, "fortify" fails a
 *            check of _FORTIFY_SOURCE, and "memory" fails the thread's next reallocarray.
 * It also makes raise slow. agentsup raises its fatal signal after restoring the terminal, so this
 * gives any thread that would still draw the time to do so. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* NOLINTBEGIN: these faults are deliberate */

#define REAL(call) ((__typeof__(call) *)dlsym(RTLD_NEXT, #call))

static const char *way;
static __thread volatile bool out_of_memory __attribute__((tls_model("initial-exec")));
static volatile size_t too_many = 64;
static char *volatile nowhere;

static size_t recurse(size_t depth)
{
    volatile size_t frame[32] = {depth};
    return too_many ? recurse(depth + 1) + frame[0] : 0;
}

/* It runs on the thread's own stack, as faulty code would. */
static void crash(int number)
{
    char small[8];
    if (strcmp(way, "null") == 0)
        *nowhere = (char)number;
    else if (strcmp(way, "overflow") == 0)
        recurse(0);
    else if (strcmp(way, "fortify") == 0)
        nowhere = __builtin___memset_chk(small, 0, too_many, sizeof small);
    else
        out_of_memory = true;
}

__attribute__((constructor)) static void install(void)
{
    way = getenv("CRASH_WAY");
    if (way)
        sigaction(SIGRTMAX, &(struct sigaction){.sa_handler = crash, .sa_flags = SA_RESTART}, NULL);
}

/* Each thread names itself first, and until then has SIGRTMAX blocked. */
int pthread_setname_np(pthread_t thread, const char *name)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGRTMAX);
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
    return REAL(pthread_setname_np)(thread, name);
}

int raise(int number)
{
    poll(NULL, 0, 200);
    return pthread_kill(pthread_self(), number);
}

void *reallocarray(void *old, size_t count, size_t size)
{
    return out_of_memory ? NULL : REAL(reallocarray)(old, count, size);
}

/* NOLINTEND */
