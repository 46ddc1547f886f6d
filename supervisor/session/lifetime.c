#include "supervisor/session/lifetime.h"

#include <sys/signalfd.h>

#include "util/fd.h"
#include "util/os/loop.h"

#define GRACE_MS 3000 /* how long the command has to end by itself, once told to stop */

static const int forwarded[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};

/* A thread that is paused in a call cannot run its signal handler. So while a question is open, the
 * command may never act on the signal, and must be killed. */
static void end_grace(struct lifetime *lifetime)
{
    if (lifetime->hung_up || lifetime->frontend->watchers.queue.count)
        sandbox_kill(lifetime->sandbox);
    else
        approvals_explain_withdrawals(lifetime->frontend->approvals, NULL);
}
LOOP_CALLBACK(end_grace)

/* Send a signal on to the sandbox. Any but SIGUSR1 and SIGUSR2 asks the run to stop, and after a
 * hang-up or with a question open it also starts the grace period. */
static void forward_signal(struct lifetime *lifetime, int signal)
{
    sandbox_signal(lifetime->sandbox, signal);
    if (signal == SIGUSR1 || signal == SIGUSR2)
        return;
    lifetime->told_to_stop = true;
    if (!lifetime->hung_up && !lifetime->frontend->watchers.queue.count)
        return;
    approvals_explain_withdrawals(lifetime->frontend->approvals,
                                  !lifetime->stopped_by_person &&
                                          (lifetime->hung_up || signal == SIGHUP)
                                      ? "the terminal hung up"
                                      : "the run was told to stop");
    if (!evtimer_pending(lifetime->grace, NULL))
        loop_arm(lifetime->grace, GRACE_MS);
}

void lifetime_hang_up(void *arg)
{
    struct lifetime *lifetime = arg;
    if (lifetime->hung_up)
        return;
    lifetime->hung_up = true;
    forward_signal(lifetime, SIGHUP);
}

void lifetime_end_now(struct lifetime *lifetime)
{
    lifetime->stopped_by_person = true;
    frontend_notice(lifetime->frontend, "this run was ended by `agentsup stop`");
    lifetime_hang_up(lifetime);
}

static void on_signal(evutil_socket_t fd, short what, void *arg)
{
    (void)what;
    struct lifetime *lifetime = arg;
    struct signalfd_siginfo info;
    while (read(fd, &info, sizeof info) == sizeof info) {
        if (info.ssi_signo == SIGHUP && lifetime->frontend->tui)
            lifetime_hang_up(lifetime);
        else
            forward_signal(lifetime, (int)info.ssi_signo);
    }
}

LOOP_CALLBACK(event_base_loopbreak)

bool lifetime_start(struct lifetime *lifetime, struct event_base *loop, struct err *e)
{
    sigemptyset(&lifetime->forwarded);
    /* A signal that was inherited as ignored, as under nohup, stays ignored. */
    for (size_t i = 0; i < COUNT(forwarded); i++) {
        struct sigaction now;
        if (sigaction(forwarded[i], NULL, &now) == 0 && now.sa_handler != SIG_IGN)
            sigaddset(&lifetime->forwarded, forwarded[i]);
    }
    int fd = signalfd(-1, &lifetime->forwarded, SFD_CLOEXEC | SFD_NONBLOCK);
    if (fd < 0)
        return err_set(e, errno, "create a signalfd");
    pthread_sigmask(SIG_BLOCK, &lifetime->forwarded, NULL);
    lifetime->signals = loop_event(loop, fd, EV_READ | EV_PERSIST, on_signal, lifetime);
    lifetime->end =
        loop_event(loop, lifetime->sandbox->init_pidfd, EV_READ, on_event_base_loopbreak, loop);
    lifetime->grace = loop_event(loop, -1, 0, on_end_grace, lifetime);
    if (event_add(lifetime->signals, NULL) < 0 || event_add(lifetime->end, NULL) < 0)
        return err_set(e, errno, "watch the sandbox");
    return true;
}

void lifetime_stop(struct lifetime *lifetime)
{
    if (!lifetime->signals)
        return;
    OWNED_FD fd = event_get_fd(lifetime->signals);
    loop_drop(&lifetime->signals);
    loop_drop(&lifetime->end);
    loop_drop(&lifetime->grace);

    /* Discard the signals that came after the command ended. Unblocked, they would kill agentsup
     * before it has delivered the command's last output. */
    struct signalfd_siginfo late;
    while (read(fd, &late, sizeof late) == sizeof late)
        lifetime->told_to_stop = true;
    pthread_sigmask(SIG_UNBLOCK, &lifetime->forwarded, NULL);
}
