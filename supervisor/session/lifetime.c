#include "supervisor/session/lifetime.h"

#include <event2/event.h>
#include <sys/signalfd.h>

#include "util/fd.h"

#define GRACE_S 3

static const int forwarded[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};

/* A paused call keeps its thread from running a signal handler, so that cannot be waited for. */
static void on_grace_over(evutil_socket_t fd, short what, void *arg)
{
    (void)fd, (void)what;
    struct vigil *vigil = arg;
    if (vigil->hung_up || vigil->front->open_questions)
        sandbox_kill(vigil->sandbox);
    else
        approvals_explain_withdrawals(vigil->front->approvals, NULL);
}

static void pass_on(struct vigil *vigil, int signal)
{
    sandbox_signal(vigil->sandbox, signal);
    if (signal == SIGUSR1 || signal == SIGUSR2)
        return;
    vigil->told_to_stop = true;
    bool may_linger = vigil->hung_up || vigil->front->open_questions;
    if (!may_linger)
        return;
    approvals_explain_withdrawals(vigil->front->approvals, vigil->hung_up || signal == SIGHUP
                                                               ? "the terminal hung up"
                                                               : "the run was told to stop");
    if (!evtimer_pending(vigil->grace, NULL))
        evtimer_add(vigil->grace, &(struct timeval){.tv_sec = GRACE_S});
}

void vigil_hang_up(void *arg)
{
    struct vigil *vigil = arg;
    if (vigil->hung_up)
        return;
    vigil->hung_up = true;
    pass_on(vigil, SIGHUP);
}

static void on_signal(evutil_socket_t fd, short what, void *arg)
{
    (void)what;
    struct vigil *vigil = arg;
    struct signalfd_siginfo info;
    while (read(fd, &info, sizeof info) == sizeof info) {
        if (info.ssi_signo == SIGHUP && vigil->front->tui)
            vigil_hang_up(vigil);
        else
            pass_on(vigil, (int)info.ssi_signo);
    }
}

static void on_end(evutil_socket_t fd, short what, void *loop)
{
    (void)fd, (void)what;
    event_base_loopbreak(loop);
}

bool vigil_start(struct vigil *vigil, struct err *e)
{
    sigemptyset(&vigil->forwarded);
    for (size_t i = 0; i < COUNT(forwarded); i++) {
        struct sigaction now;
        if (sigaction(forwarded[i], NULL, &now) == 0 && now.sa_handler != SIG_IGN) /* nohup */
            sigaddset(&vigil->forwarded, forwarded[i]);
    }
    OWNED_FD fd = signalfd(-1, &vigil->forwarded, SFD_CLOEXEC | SFD_NONBLOCK);
    if (fd < 0)
        return err_set(e, errno, "create a signalfd");
    vigil->signals = event_new(vigil->loop, fd, EV_READ | EV_PERSIST, on_signal, vigil);
    if (!vigil->signals)
        return err_set(e, ENOMEM, "watch for signals");
    fd_take(&fd);
    pthread_sigmask(SIG_BLOCK, &vigil->forwarded, NULL);

    vigil->end = event_new(vigil->loop, vigil->sandbox->init_pidfd, EV_READ, on_end, vigil->loop);
    vigil->grace = evtimer_new(vigil->loop, on_grace_over, vigil);
    if (!vigil->end || !vigil->grace || event_add(vigil->signals, NULL) < 0 ||
        event_add(vigil->end, NULL) < 0)
        return err_set(e, errno, "watch the sandbox");
    return true;
}

bool vigil_run(struct vigil *vigil, struct err *e)
{
    if (event_base_dispatch(vigil->loop) < 0)
        return err_set(e, errno, "wait for events");
    return true;
}

void vigil_stop(struct vigil *vigil)
{
    if (!vigil->signals)
        return;
    OWNED_FD fd = event_get_fd(vigil->signals);
    struct event *events[] = {TAKE(vigil->signals), TAKE(vigil->end), TAKE(vigil->grace)};
    for (size_t i = 0; i < COUNT(events); i++)
        if (events[i])
            event_free(events[i]);

    /* What came too late for the command must not cost it its last output. */
    struct signalfd_siginfo late;
    while (read(fd, &late, sizeof late) == sizeof late)
        vigil->told_to_stop = true;
    pthread_sigmask(SIG_UNBLOCK, &vigil->forwarded, NULL);
}
