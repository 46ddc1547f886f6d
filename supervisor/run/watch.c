#include "supervisor/run/watch.h"

#include <event2/event.h>
#include <sys/signalfd.h>

#include "util/fd.h"

#define GRACE_S 3

static const int forwarded[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};

/* A paused call keeps its thread from running a signal handler, so that cannot be waited for. */
static void on_grace_over(evutil_socket_t fd, short what, void *arg)
{
    (void)fd, (void)what;
    struct watch *watch = arg;
    if (watch->hung_up || watch->front->open_questions)
        sandbox_kill(watch->sandbox);
}

static void pass_on(struct watch *watch, int signal)
{
    sandbox_signal(watch->sandbox, signal);
    if (signal == SIGUSR1 || signal == SIGUSR2)
        return;
    watch->told_to_stop = true;
    bool may_linger = watch->hung_up || watch->front->open_questions;
    if (may_linger && !evtimer_pending(watch->grace, NULL))
        evtimer_add(watch->grace, &(struct timeval){.tv_sec = GRACE_S});
}

void watch_hang_up(void *arg)
{
    struct watch *watch = arg;
    if (watch->hung_up)
        return;
    watch->hung_up = true;
    pass_on(watch, SIGHUP);
}

static void on_signal(evutil_socket_t fd, short what, void *arg)
{
    (void)what;
    struct watch *watch = arg;
    struct signalfd_siginfo info;
    while (read(fd, &info, sizeof info) == sizeof info) {
        if (info.ssi_signo == SIGHUP && watch->front->tui)
            watch_hang_up(watch);
        else
            pass_on(watch, (int)info.ssi_signo);
    }
}

static void on_end(evutil_socket_t fd, short what, void *loop)
{
    (void)fd, (void)what;
    event_base_loopbreak(loop);
}

bool watch_start(struct watch *watch, struct err *e)
{
    sigemptyset(&watch->forwarded);
    for (size_t i = 0; i < COUNT(forwarded); i++) {
        struct sigaction now;
        if (sigaction(forwarded[i], NULL, &now) == 0 && now.sa_handler != SIG_IGN) /* nohup */
            sigaddset(&watch->forwarded, forwarded[i]);
    }
    OWNED_FD fd = signalfd(-1, &watch->forwarded, SFD_CLOEXEC | SFD_NONBLOCK);
    if (fd < 0)
        return err_set(e, errno, "create a signalfd");
    watch->signals = event_new(watch->loop, fd, EV_READ | EV_PERSIST, on_signal, watch);
    if (!watch->signals)
        return err_set(e, ENOMEM, "watch for signals");
    fd_take(&fd);
    pthread_sigmask(SIG_BLOCK, &watch->forwarded, NULL);

    watch->end = event_new(watch->loop, watch->sandbox->init_pidfd, EV_READ, on_end, watch->loop);
    watch->grace = evtimer_new(watch->loop, on_grace_over, watch);
    if (!watch->end || !watch->grace || event_add(watch->signals, NULL) < 0 ||
        event_add(watch->end, NULL) < 0)
        return err_set(e, errno, "watch the sandbox");
    return true;
}

bool watch_run(struct watch *watch, struct err *e)
{
    if (event_base_dispatch(watch->loop) < 0)
        return err_set(e, errno, "wait for events");
    return true;
}

void watch_stop(struct watch *watch)
{
    if (!watch->signals)
        return;
    OWNED_FD fd = event_get_fd(watch->signals);
    struct event *events[] = {TAKE(watch->signals), TAKE(watch->end), TAKE(watch->grace)};
    for (size_t i = 0; i < COUNT(events); i++)
        if (events[i])
            event_free(events[i]);

    /* What came too late for the command must not cost it its last output. */
    struct signalfd_siginfo late;
    while (read(fd, &late, sizeof late) == sizeof late)
        watch->told_to_stop = true;
    pthread_sigmask(SIG_UNBLOCK, &watch->forwarded, NULL);
}
