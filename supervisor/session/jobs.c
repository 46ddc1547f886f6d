#include "supervisor/session/jobs.h"

#include <event2/event.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/signalfd.h>

#include "tui/live/tui.h"
#include "util/fd.h"

/* How long the command has to act on a SIGTSTP. Its handler may need the gate. */
#define PATIENCE_MS 500
#define CHECK_MS 150

static sigset_t mask_stop(int how)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGTSTP);
    pthread_sigmask(how, &set, NULL);
    return set;
}

static void continue_command(struct jobs *jobs)
{
    jobs->unconfirmed++;
    sandbox_signal(jobs->sandbox, SIGCONT);
}

/* Not SIGSTOP: the kernel discards SIGTSTP in a group that no shell looks after. */
static void suspend_job(struct jobs *jobs, pid_t whom)
{
    const struct frontend *frontend = jobs->frontend;
    evtimer_del(jobs->patience);
    evtimer_del(jobs->check);
    if (frontend->tui)
        tui_suspend(frontend->tui);
    approvals_hold_store(frontend->approvals, true);
    kill(whom, SIGTSTP);
    mask_stop(SIG_UNBLOCK); /* returns once we are continued */
    mask_stop(SIG_BLOCK);
    approvals_hold_store(frontend->approvals, false);
    if (frontend->tui)
        tui_resume(frontend->tui);
    continue_command(jobs);
}

static bool may_stop_group(void)
{
    struct sigaction now;
    OWNED_FD terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    return terminal >= 0 && tcgetpgrp(terminal) == getpgrp() &&
           sigaction(SIGTSTP, NULL, &now) == 0 && now.sa_handler != SIG_IGN;
}

static void on_report(evutil_socket_t fd, short what, void *arg)
{
    (void)fd, (void)what;
    struct jobs *jobs = arg;
    int signal = sandbox_stopped(jobs->sandbox);
    if (signal == SIGCONT && jobs->unconfirmed)
        jobs->unconfirmed--;
    /* An earlier stop is already undone. After TTIN or TTOU the command would only stop again. */
    if (jobs->unconfirmed || (signal != SIGTSTP && signal != SIGSTOP))
        return;
    if (evtimer_pending(jobs->patience, NULL))
        suspend_job(jobs, getpid());
    else if (may_stop_group())
        suspend_job(jobs, 0); /* as Ctrl-Z would: the shell may be waiting for a wrapper script */
    else
        continue_command(jobs);
}

static void on_request(evutil_socket_t fd, short what, void *arg)
{
    (void)what;
    struct jobs *jobs = arg;
    struct signalfd_siginfo info;
    if (read(fd, &info, sizeof info) != sizeof info)
        return;
    if (info.ssi_signo == SIGCONT) {
        /* The rest of our job was stopped and continued before we had followed. */
        if (evtimer_pending(jobs->patience, NULL))
            continue_command(jobs);
        evtimer_del(jobs->patience);
        if (jobs->frontend->tui)
            tui_resume(jobs->frontend->tui);
    } else if (!evtimer_pending(jobs->patience, NULL)) {
        sandbox_signal(jobs->sandbox, SIGTSTP);
        evtimer_add(jobs->patience, &(struct timeval){.tv_usec = PATIENCE_MS * 1000L});
    }
}

static void on_patience_over(evutil_socket_t fd, short what, void *jobs)
{
    (void)fd, (void)what;
    suspend_job(jobs, getpid());
}

/* Whether the pty's foreground job is the command itself, with a SIGTSTP that it has not taken. */
static bool stop_is_pending(const struct sandbox *sandbox)
{
    OWNED char *path = xasprintf("/proc/%d/status", tcgetpgrp(sandbox->pty));
    OWNED char *parent = xasprintf("\nPPid:\t%d\n", sandbox->init_pid);
    OWNED_FD fd = open(path, O_RDONLY | O_CLOEXEC);
    char status[8192] = "";
    if (fd < 0 || read(fd, status, sizeof status - 1) < 0 || !strstr(status, parent))
        return false;
    const char *pending = strstr(status, "\nShdPnd:");
    return pending && (strtoull(strchr(pending, ':') + 1, NULL, 16) >> (SIGTSTP - 1) & 1);
}

static void on_check(evutil_socket_t fd, short what, void *arg)
{
    (void)fd, (void)what;
    struct jobs *jobs = arg;
    if (stop_is_pending(jobs->sandbox) && may_stop_group())
        suspend_job(jobs, 0);
}

void jobs_stop_typed(struct jobs *jobs)
{
    if (!evtimer_pending(jobs->check, NULL))
        evtimer_add(jobs->check, &(struct timeval){.tv_usec = CHECK_MS * 1000L});
}

bool jobs_start(struct jobs *jobs, struct err *e)
{
    struct sigaction now;
    sigset_t set = mask_stop(SIG_BLOCK);
    if (sigaction(SIGTSTP, NULL, &now) == 0 && now.sa_handler == SIG_IGN)
        sigemptyset(&set);
    sigaddset(&set, SIGCONT); /* blocked, it still continues us */
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    OWNED_FD fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    if (fd < 0)
        return err_set(e, errno, "create a signalfd");
    jobs->requests = event_new(jobs->loop, fd, EV_READ | EV_PERSIST, on_request, jobs);
    if (!jobs->requests)
        return err_set(e, ENOMEM, "watch for SIGTSTP");
    fd_take(&fd);

    jobs->reports =
        event_new(jobs->loop, jobs->sandbox->control, EV_READ | EV_PERSIST, on_report, jobs);
    jobs->patience = evtimer_new(jobs->loop, on_patience_over, jobs);
    jobs->check = evtimer_new(jobs->loop, on_check, jobs);
    if (!jobs->check || !jobs->reports || !jobs->patience || event_add(jobs->requests, NULL) < 0 ||
        event_add(jobs->reports, NULL) < 0)
        return err_set(e, errno, "watch for the command to stop");
    return true;
}

void jobs_stop(struct jobs *jobs)
{
    if (!jobs->requests)
        return;
    int fd = event_get_fd(jobs->requests);
    struct event *events[] = {TAKE(jobs->requests), TAKE(jobs->reports), TAKE(jobs->patience),
                              TAKE(jobs->check)};
    for (size_t i = 0; i < COUNT(events); i++)
        if (events[i])
            event_free(events[i]);
    close(fd);
    mask_stop(SIG_UNBLOCK);
}
