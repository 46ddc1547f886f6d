#include "supervisor/gate/gate.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/capability.h>
#include <sys/epoll.h>

#include "supervisor/gate/broker/broker.h"
#include "supervisor/gate/syscall_table.h"
#include "util/clock.h"
#include "util/fd.h"

#ifndef SECCOMP_IOCTL_NOTIF_SET_FLAGS
#define SECCOMP_IOCTL_NOTIF_SET_FLAGS SECCOMP_IOW(4, __u64)
#define SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP 1UL
#endif

/* A burst is this many calls in a row, each less than BURST_GAP_MS after the one before. */
#define BURST_CALLS 64
#define BURST_GAP_MS 10

struct gate {
    struct context context;
    struct broker broker;
    pthread_t thread;
    int64_t last_call_ms;
    uint64_t calls_in_a_row;
    atomic_bool held, hung_up; /* in either case, no call is received */
};

static void receive(struct gate *gate)
{
    int64_t now = clock_steady_ms();
    gate->calls_in_a_row = now - gate->last_call_ms < BURST_GAP_MS ? gate->calls_in_a_row + 1 : 0;
    gate->last_call_ms = now;

    struct call call = {.context = &gate->context};
    /* Receiving fails when the caller has died or been interrupted since the poll. */
    if (seccomp_notify_receive(gate->context.sandbox->listener, &call.notif) == 0)
        broker_begin(&gate->broker, &call, syscall_decode(&call));
}

/* Does the timed work that is due. Returns how long poll may sleep. */
static int tick(struct gate *gate)
{
    struct loop *loop = &gate->context.loop;
    if (journal_writer_is_unsettled(gate->broker.journal))
        loop_tick_within(loop, BURST_GAP_MS);
    if (loop->tick_ms && loop->tick_ms <= clock_steady_ms()) {
        loop->tick_ms = 0;
        calls_run(TAKE(gate->context.retries));
        judge_tick(gate->broker.judge);
        journal_writer_settle(gate->broker.journal);
    }
    journal_writer_flush(gate->broker.journal);
    int64_t left = loop->tick_ms ? loop->tick_ms - clock_steady_ms() : 0;
    return !loop->tick_ms ? -1 : left > 0 ? (int)left : 0;
}

/* The listener is in a plain poll, because behind epoll the kernel would not wake this thread on
 * the caller's core. */
static void serve(struct gate *gate)
{
    struct loop *loop = &gate->context.loop;
    struct journal_writer *journal = gate->broker.journal;
    struct pollfd fds[] = {
        {.fd = -1, .events = POLLIN},
        {.fd = loop->epoll, .events = POLLIN},
        {.fd = mailbox_fd(loop->mailbox), .events = POLLIN},
        {.fd = -1, .events = POLLIN},
    };
    struct pollfd *calls = &fds[0], *watches = &fds[1], *messages = &fds[2], *closes = &fds[3];
    while (!loop->stopping) {
        int timeout = tick(gate);
        calls->fd = gate->held || gate->hung_up ? -1 : gate->context.sandbox->listener;
        /* The journal learns when the agent closes a file. In a burst, being woken for each close
         * would move this thread to another core, so closes are looked for at each call instead. */
        bool burst = gate->calls_in_a_row >= BURST_CALLS && journal_writer_fd(journal) >= 0;
        closes->fd = burst ? -1 : journal_writer_fd(journal);
        if (burst && (timeout < 0 || timeout > BURST_GAP_MS))
            timeout = BURST_GAP_MS;
        int ready = fd_poll(fds, COUNT(fds), timeout);
        if (ready == 0)
            gate->calls_in_a_row = 0;
        if (ready <= 0)
            continue;
        if (burst || closes->revents) /* first, since the next call may rename the closed file */
            journal_writer_catch_up(journal);
        if (calls->revents & POLLIN)
            receive(gate);
        else if (calls->revents & POLLHUP)
            gate->hung_up = true;
        if (watches->revents)
            watch_run_one(loop);
        if (messages->revents)
            mailbox_run(loop->mailbox);
    }
}

/* The broker must not be able to do what the agent could not. So this thread drops every
 * capability, even under root, and takes a umask and a current folder of its own. Other threads
 * keep theirs. */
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
    /* The journal's writer needs /proc/self/fd as the current folder. */
    if (take_agents_rights() && fchdir(gate->context.own_fds) == 0) {
        judge_begin(gate->broker.judge);
        serve(gate);
    } else {
        say("cannot set up the broker's thread: %s", strerror(errno));
        sandbox_kill(gate->context.sandbox);
    }
    return NULL;
}

static bool open_context(struct context *context, struct err *e)
{
    context->own_fds = open("/proc/self/fd", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (context->own_fds < 0)
        return err_set(e, errno, "open /proc/self/fd");
    context->loop.epoll = epoll_create1(EPOLL_CLOEXEC);
    if (context->loop.epoll < 0)
        return err_set(e, errno, "create the gate's epoll set");
    /* Waking on the caller's core is only a matter of speed, so a kernel before 6.6 may refuse. */
    ioctl(context->sandbox->listener, SECCOMP_IOCTL_NOTIF_SET_FLAGS,
          SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP);
    return (context->loop.mailbox = mailbox_new(e)) &&
           (context->zones = zones_new(context->sandbox, e));
}

struct gate *gate_start(const struct gate_config *config, struct err *e)
{
    struct gate *gate = xcalloc(1, sizeof *gate);
    gate->context = (struct context){config->project,
                                     config->policy,
                                     config->sandbox,
                                     config->approvals,
                                     config->net,
                                     .own_fds = -1,
                                     .user = geteuid(),
                                     .services = config->services,
                                     .observer = config->observer,
                                     .loop.epoll = -1,
                                     .callers.init_pid = config->sandbox->init_pid};
    broker_init(&gate->broker, &gate->context);
    if (open_context(&gate->context, e) &&
        thread_start(&gate->thread, "gate", gate_thread, gate, e))
        return gate;
    gate_free(gate);
    return NULL;
}

static void wake(void *arg)
{
    (void)arg;
}

void gate_hold(struct gate *gate, bool held)
{
    gate->held = held;
    mailbox_post(gate->context.loop.mailbox, wake, NULL);
}

struct broker *gate_broker(struct gate *gate)
{
    return &gate->broker;
}

/* From here on, a call that is run again is dropped without an answer: its caller is dead. */
void gate_stop(struct gate *gate)
{
    gate->context.loop.stopping = true;
    mailbox_post(gate->context.loop.mailbox, wake, NULL);
    pthread_join(gate->thread, NULL);
    judge_stop(gate->broker.judge);
    worker_stop(&gate->broker.copy_worker);
    calls_run(TAKE(gate->context.retries));
    callers_forget(&gate->context.callers, 0);
}

void gate_free(struct gate *gate)
{
    mailbox_free(gate->context.loop.mailbox); /* this runs the calls that workers and relay held */
    broker_free(&gate->broker);
    agent_commands_free(&gate->context.commands);
    zones_free(gate->context.zones);
    fd_drop(&gate->context.loop.epoll);
    fd_drop(&gate->context.own_fds);
    free(gate);
}
