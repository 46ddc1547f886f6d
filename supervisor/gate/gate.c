/* supervisor/gate/gate.c - the gate's thread and its loop. */
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/capability.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <utlist.h>

#include "supervisor/gate/call/worker.h"
#include "supervisor/gate/call/zones.h"
#include "supervisor/gate/judge/ask/answers.h"
#include "supervisor/gate/judge/facts/ownership.h"
#include "supervisor/gate/judge/facts/symlinks.h"
#include "supervisor/undo/journal_writer.h"
#include "util/clock.h"
#include "util/fd.h"
#include "util/os/landlock.h"
#include "util/os/thread.h"

#ifndef SECCOMP_IOCTL_NOTIF_SET_FLAGS
#define SECCOMP_IOCTL_NOTIF_SET_FLAGS SECCOMP_IOW(4, __u64)
#define SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP 1UL
#endif

#define RUSH_CALLS 64 /* in a row, */
#define LULL_MS 10    /* with no gap this long */

bool watch_start(struct gate *gate, struct watch *watch, pid_t pid)
{
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = watch};
    watch->pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (watch->pidfd >= 0 && epoll_ctl(gate->epoll, EPOLL_CTL_ADD, watch->pidfd, &event) < 0)
        fd_drop(&watch->pidfd);
    return watch->pidfd >= 0;
}

void watch_stop(struct gate *gate, struct watch *watch)
{
    if (watch->pidfd >= 0)
        epoll_ctl(gate->epoll, EPOLL_CTL_DEL, watch->pidfd, NULL);
    fd_drop(&watch->pidfd);
}

void gate_tick_within(struct gate *gate, int ms)
{
    int64_t due = clock_steady_ms() + ms;
    if (!gate->tick_ms || due < gate->tick_ms)
        gate->tick_ms = due;
}

static void retry_calls(struct gate *gate)
{
    struct call *due = NULL, *call, *next;
    DL_FOREACH_SAFE (gate->waiting, call, next) {
        if (call->retry) {
            call_unpark(call);
            DL_APPEND(due, call);
        }
    }
    calls_run(due);
}

/* Returns how long poll may sleep. */
static int tick(struct gate *gate)
{
    if (gate->tick_ms && gate->tick_ms <= clock_steady_ms()) {
        gate->tick_ms = 0;
        retry_calls(gate);
        grants_tick(gate);
        log_batches_report(gate);
        journal_writer_settle(gate->journal);
    }
    int64_t left = gate->tick_ms ? gate->tick_ms - clock_steady_ms() : 0;
    return !gate->tick_ms ? -1 : left > 0 ? (int)left : 0;
}

static void receive(struct gate *gate)
{
    int64_t now = clock_steady_ms();
    gate->streak = now - gate->called_ms < LULL_MS ? gate->streak + 1 : 0;
    gate->called_ms = now;

    struct seccomp_notif notif = {0};
    /* This fails when the caller died or was interrupted since the poll. */
    if (ioctl(gate->config.sandbox->listener, SECCOMP_IOCTL_NOTIF_RECV, &notif) == 0)
        call_begin(gate, &notif);
}

/* One at a time: ending one watch can free another. */
static void reap_watch(struct gate *gate)
{
    struct epoll_event event;
    if (epoll_wait(gate->epoll, &event, 1, 0) == 1) {
        struct watch *watch = event.data.ptr;
        watch->ended(watch);
    }
}

/* Plain poll, because the kernel's same-core wake-up of the listener is lost behind epoll. */
static void serve(struct gate *gate)
{
    struct pollfd fds[] = {
        {.fd = gate->epoll, .events = POLLIN},
        {.fd = mailbox_fd(gate->mailbox), .events = POLLIN},
        {.fd = gate->config.sandbox->listener, .events = POLLIN},
        {.fd = -1, .events = POLLIN},
    };
    while (!gate->stopping) {
        if (journal_writer_is_unsettled(gate->journal))
            gate_tick_within(gate, LULL_MS);
        int timeout = tick(gate);
        journal_writer_flush(gate->journal);
        /* A close would wake us on another core, just before the next call. In a rush, closes are
         * looked for at each call instead. */
        bool rushed = gate->streak >= RUSH_CALLS && journal_writer_fd(gate->journal) >= 0;
        fds[3].fd = rushed ? -1 : journal_writer_fd(gate->journal);
        if (rushed && (timeout < 0 || timeout > LULL_MS))
            timeout = LULL_MS;
        int ready = fd_poll(fds, COUNT(fds), timeout);
        if (ready == 0)
            gate->streak = 0;
        if (ready <= 0)
            continue;
        if (rushed || fds[3].revents) /* first: the next call may rename the file that was closed */
            journal_writer_catch_up(gate->journal);
        if (fds[2].revents & POLLIN)
            receive(gate);
        else if (fds[2].revents & POLLHUP)
            fds[2].fd = -1;
        if (fds[0].revents)
            reap_watch(gate);
        if (fds[1].revents)
            mailbox_run(gate->mailbox);
    }
}

/* The broker acts with the agent's rights: no capability, even under root, and a umask that it can
 * change without touching the other threads'. Both calls affect this thread alone. */
static bool take_agents_rights(void)
{
    cap_t none = cap_init();
    bool done = none && cap_set_proc(none) == 0 && unshare(CLONE_FS) == 0;
    cap_free(none);
    return done;
}

static void *gate_thread(void *arg)
{
    struct gate *gate = arg;
    if (take_agents_rights() && fchdir(gate->own_fds) == 0) {
        symlinks_scan(gate);
        serve(gate);
    } else {
        say("cannot set up the broker's thread: %s", strerror(errno));
        sandbox_kill(gate->config.sandbox);
    }
    return NULL;
}

static bool prepare(struct gate *gate, struct err *e)
{
    gate->own_fds = open("/proc/self/fd", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (gate->own_fds < 0)
        return err_set(e, errno, "open /proc/self/fd");
    gate->epoll = epoll_create1(EPOLL_CLOEXEC);
    if (gate->epoll < 0)
        return err_set(e, errno, "create the gate's epoll set");
    gate->kernel_guards_sockets = landlock_abi() >= LANDLOCK_ABI_SOCKETS;
    /* Only a matter of speed, so a kernel before 6.6 may refuse it. */
    ioctl(gate->config.sandbox->listener, SECCOMP_IOCTL_NOTIF_SET_FLAGS,
          SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP);
    return (gate->mailbox = mailbox_new(e)) && (gate->zones = zones_new(&gate->config, e));
}

static void on_closed(void *ownership, const struct file_state *file)
{
    ownership_closed(ownership, file);
}

struct gate *gate_start(const struct gate_config *config, struct err *e)
{
    struct gate *gate = xcalloc(1, sizeof *gate);
    *gate = (struct gate){.config = *config, .own_fds = -1, .epoll = -1};
    gate->ownership = ownership_new(policy_settings(config->policy)->grace_ms);
    gate->user = geteuid();
    gate->session = xstrdup(approvals_session(config->approvals));
    gate->journal = journal_writer_new(&(struct journal_writer_config){
        config->project->state_dir, gate->session, policy_settings(config->policy)->undo_bytes,
        on_closed, gate->ownership});
    gate->git = git_new(config->project, config->sandbox);
    if (prepare(gate, e) && thread_start(&gate->thread, "gate", gate_thread, gate, e))
        return gate;
    gate_free(gate);
    return NULL;
}

static void wake(void *arg)
{
    (void)arg;
}

void gate_stop(struct gate *gate)
{
    if (!gate)
        return;
    gate->stopping = true;
    mailbox_post(gate->mailbox, wake, NULL);
    pthread_join(gate->thread, NULL);
    git_cancel(gate->git);
    worker_stop(gate->copy_worker);
    worker_stop(gate->git_worker);
    worker_stop(gate->scan_worker);
    worker_stop(gate->count_worker);

    retry_calls(gate);
    struct call *call;
    DL_FOREACH (gate->waiting, call)
        connect_log(call);
    grants_free(gate);
    log_batches_free(gate);
    caller_forget(gate, 0);
}

void gate_free(struct gate *gate)
{
    if (!gate)
        return;
    mailbox_free(gate->mailbox);
    journal_writer_free(gate->journal);
    git_free(gate->git);
    free(gate->session);
    zones_free(gate->zones);
    ownership_free(gate->ownership);
    fd_drop(&gate->epoll);
    fd_drop(&gate->own_fds);
    free(gate);
}
