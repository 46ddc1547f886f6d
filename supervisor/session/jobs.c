#include "supervisor/session/jobs.h"

#include <fcntl.h>
#include <sys/signalfd.h>

#include "util/fd.h"
#include "util/os/loop.h"
#include "util/os/thread.h"

/* How long the command has to act on a SIGTSTP. Its handler may need the gate, which stops with
 * agentsup. */
#define STOP_TIMEOUT_MS 500
/* How long after Ctrl-Z to look whether the command has taken the signal. */
#define STOP_CHECK_MS 150

static void continue_command(struct jobs *jobs)
{
    jobs->unconfirmed++;
    sandbox_signal(jobs->sandbox, SIGCONT);
}

/* Stop agentsup, or its whole process group if `whom` is 0, and return once it is continued. This
 * uses SIGTSTP because the kernel discards that signal in an orphaned process group, where no shell
 * would continue us. SIGSTOP would stop us there for good. */
static void suspend_job(struct jobs *jobs, pid_t whom)
{
    struct frontend *frontend = jobs->frontend;
    evtimer_del(jobs->stop_timeout);
    evtimer_del(jobs->stop_check);
    frontend_suspend(frontend);
    approvals_hold_store(frontend->approvals, true);
    kill(whom, SIGTSTP);
    thread_mask_signal(SIG_UNBLOCK, SIGTSTP); /* the pending signal stops us here */
    thread_mask_signal(SIG_BLOCK, SIGTSTP);
    approvals_hold_store(frontend->approvals, false);
    frontend_resume(frontend);
    continue_command(jobs);
}

/* Whether Ctrl-Z could stop us: our group has the terminal, and SIGTSTP is not ignored. */
static bool may_stop_group(void)
{
    struct sigaction now;
    OWNED_FD terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    return terminal >= 0 && tcgetpgrp(terminal) == getpgrp() &&
           sigaction(SIGTSTP, NULL, &now) == 0 && now.sa_handler != SIG_IGN;
}

/* Pid 1 has reported that the command stopped or was continued. If it stopped, stop with it. */
static void read_report(struct jobs *jobs)
{
    int signal = sandbox_stopped(jobs->sandbox);
    if (signal < 0) /* the socket stays readable for as long as the sandbox takes to end */
        event_del(jobs->reports);
    if (signal == SIGCONT && jobs->unconfirmed)
        jobs->unconfirmed--;
    /* While a SIGCONT of ours is on its way, a reported stop is about to be undone. A stop by
     * SIGTTIN or SIGTTOU is left alone, since the command would only stop again when continued. */
    if (jobs->unconfirmed || (signal != SIGTSTP && signal != SIGSTOP))
        return;
    if (evtimer_pending(jobs->stop_timeout, NULL))
        suspend_job(jobs, getpid());
    else if (may_stop_group())
        suspend_job(jobs, 0); /* as Ctrl-Z would: the shell may be waiting for a wrapper script */
    else
        continue_command(jobs);
}
LOOP_CALLBACK(read_report)

static void on_signal(evutil_socket_t fd, short what, void *arg)
{
    (void)what;
    struct jobs *jobs = arg;
    struct signalfd_siginfo info;
    if (read(fd, &info, sizeof info) != sizeof info)
        return;
    if (info.ssi_signo == SIGCONT) {
        /* If we are still waiting to stop, the shell has continued the job already: cancel the
         * stop. */
        if (evtimer_pending(jobs->stop_timeout, NULL))
            continue_command(jobs);
        evtimer_del(jobs->stop_timeout);
        frontend_resume(jobs->frontend);
    } else if (!evtimer_pending(jobs->stop_timeout, NULL)) {
        sandbox_signal(jobs->sandbox, SIGTSTP);
        loop_arm(jobs->stop_timeout, STOP_TIMEOUT_MS);
    }
}

/* The command has not stopped in time, so stop without it. */
static void stop_alone(struct jobs *jobs)
{
    suspend_job(jobs, getpid());
}
LOOP_CALLBACK(stop_alone)

/* Whether the pty's foreground job is the command itself, the child of pid 1, and has a SIGTSTP
 * pending. The jobs of a shell inside the sandbox are that shell's business. */
static bool stop_is_pending(const struct sandbox *sandbox)
{
    OWNED char *path = xasprintf("/proc/%d/status", tcgetpgrp(sandbox->pty));
    OWNED char *parent = xasprintf("\nPPid:\t%d\n", sandbox->init_pid);
    OWNED_BUF status = {0};
    if (!fd_read_file(AT_FDCWD, path, 0, 1 << 20, &status) || !strstr(buf_str(&status), parent))
        return false;
    const char *pending = strstr(status.data, "\nShdPnd:");
    return pending && (strtoull(strchr(pending, ':') + 1, NULL, 16) >> (SIGTSTP - 1) & 1);
}

static void check_stop(struct jobs *jobs)
{
    if (stop_is_pending(jobs->sandbox) && may_stop_group())
        suspend_job(jobs, 0);
}
LOOP_CALLBACK(check_stop)

void jobs_stop_typed(void *arg)
{
    struct jobs *jobs = arg;
    if (!evtimer_pending(jobs->stop_check, NULL))
        loop_arm(jobs->stop_check, STOP_CHECK_MS);
}

bool jobs_start(struct jobs *jobs, struct event_base *loop, struct err *e)
{
    struct sigaction now;
    sigset_t set;
    sigemptyset(&set);
    if (sigaction(SIGTSTP, NULL, &now) == 0 && now.sa_handler != SIG_IGN)
        sigaddset(&set, SIGTSTP);
    thread_mask_signal(SIG_BLOCK, SIGTSTP);
    sigaddset(&set, SIGCONT); /* SIGCONT continues a process even while it is blocked */
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    int fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    if (fd < 0)
        return err_set(e, errno, "create a signalfd");
    jobs->signals = loop_event(loop, fd, EV_READ | EV_PERSIST, on_signal, jobs);
    jobs->reports =
        loop_event(loop, jobs->sandbox->control, EV_READ | EV_PERSIST, on_read_report, jobs);
    jobs->stop_timeout = loop_event(loop, -1, 0, on_stop_alone, jobs);
    jobs->stop_check = loop_event(loop, -1, 0, on_check_stop, jobs);
    if (event_add(jobs->signals, NULL) < 0 || event_add(jobs->reports, NULL) < 0)
        return err_set(e, errno, "watch for the command to stop");
    return true;
}

void jobs_stop(struct jobs *jobs)
{
    if (!jobs->signals)
        return;
    loop_close(&jobs->signals);
    loop_drop(&jobs->reports);
    loop_drop(&jobs->stop_timeout);
    loop_drop(&jobs->stop_check);
    thread_mask_signal(SIG_UNBLOCK, SIGTSTP);
}
