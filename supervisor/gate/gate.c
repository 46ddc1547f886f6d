#include "supervisor/gate/gate.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/capability.h>
#include <sys/epoll.h>

#include "supervisor/gate/broker/backup.h"
#include "supervisor/gate/broker/broker.h"
#include "supervisor/gate/syscall_table.h"
#include "util/clock.h"
#include "util/fd.h"

#ifndef SECCOMP_IOCTL_NOTIF_SET_FLAGS
#define SECCOMP_IOCTL_NOTIF_SET_FLAGS SECCOMP_IOW(4, __u64)
#define SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP 1UL
#endif

#define CLOSE_POLL_MS 100 /* for the open files that inotify has refused to watch */

/* A burst is this many calls in a row, each less than BURST_GAP_MS after the one before. */
#define BURST_CALLS 64
#define BURST_GAP_MS 10
#define BURST_END_MS 100 /* without a call */
#define CREATES_UNREAD 8

struct gate {
    struct context context;
    struct broker broker;
    pthread_t thread;
    int64_t last_call_ms;
    uint64_t calls_in_a_row;
    atomic_bool held; /* no call is received */
    /* The sandbox's, and then those of shells. One that has hung up stays open until another takes
     * its number, since a call that was set aside may yet be answered on it. */
    struct {
        int fd;
        bool hung_up;
    } listeners[1 + GATE_SHELLS_MAX];
    size_t listener_count;
    atomic_size_t shell_count; /* of those that have not hung up, or are on their way here */
};

struct new_shell {
    struct gate *gate;
    int listener;
};

static void count_calls(struct gate *gate, uint64_t in_a_row)
{
    gate->calls_in_a_row = in_a_row;
    if (gate->context.loop.burst != (in_a_row >= BURST_CALLS))
        broker_set_burst(&gate->broker, in_a_row >= BURST_CALLS);
}

/* The journal learns when the agent closes a file. In a burst, being woken for each close would
 * move this thread to another core, so closes are looked for before a call instead. A run of
 * creations needs no news of other files. */
static void catch_up_in_burst(struct gate *gate, const struct call *call)
{
    bool creates = call->type == CALL_MKDIR || (call->type == CALL_OPEN && (call->flags & O_CREAT));
    if (gate->context.loop.burst && (!creates || gate->calls_in_a_row % CREATES_UNREAD == 0))
        journal_writer_catch_up(gate->broker.journal);
}

static void receive(struct gate *gate, int listener)
{
    int64_t now = clock_steady_ms();
    count_calls(gate, gate->context.loop.burst || now - gate->last_call_ms < BURST_GAP_MS
                          ? gate->calls_in_a_row + 1
                          : 0);
    gate->last_call_ms = now;

    struct call call = {&gate->context, .listener = listener};
    /* Receiving fails when the caller has died or been interrupted since the poll. */
    if (seccomp_notify_receive(listener, &call.notif) != 0)
        return;
    int error = syscall_decode(&call);
    catch_up_in_burst(gate, &call);
    broker_begin(&gate->broker, &call, error);
}

/* Does the timed work that is due. Returns how long poll may sleep. */
static int tick(struct gate *gate)
{
    struct loop *loop = &gate->context.loop;
    if (journal_writer_is_unsettled(gate->broker.journal))
        loop_tick_within(loop, BURST_GAP_MS);
    else if (journal_writer_is_polling(gate->broker.journal))
        loop_tick_within(loop, CLOSE_POLL_MS);
    bool due = loop->tick_ms && loop->tick_ms <= clock_steady_ms();
    if (due) {
        loop->tick_ms = 0;
        if (clock_steady_ms() - gate->last_call_ms >= BURST_END_MS)
            count_calls(gate, 0);
        cpu_pin_free_gate(&gate->broker.pin);
        late_close_flush(&gate->broker.deleted, loop);
        folder_cache_drop_idle(&gate->context.folders, BURST_END_MS);
        calls_run(TAKE(gate->context.retries));
        judge_tick(gate->broker.judge);
        journal_writer_settle(gate->broker.journal);
    }
    if (due || !loop->burst)
        backup_flush(&gate->broker);
    if (loop->burst)
        loop_tick_within(loop, BURST_GAP_MS);
    int64_t left = loop->tick_ms ? loop->tick_ms - clock_steady_ms() : 0;
    return !loop->tick_ms ? -1 : left > 0 ? (int)left : 0;
}

static void serve_listeners(struct gate *gate, const struct pollfd *fds, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (fds[i].revents & POLLIN) {
            receive(gate, fds[i].fd);
        } else if (fds[i].revents & POLLHUP) {
            gate->listeners[i].hung_up = true;
            gate->shell_count -= i > 0;
        }
    }
}

/* The listener is in a plain poll, because behind epoll the kernel would not wake this thread on
 * the caller's core. */
static void serve(struct gate *gate)
{
    struct loop *loop = &gate->context.loop;
    struct journal_writer *journal = gate->broker.journal;
    struct pollfd fds[3 + COUNT(gate->listeners)] = {
        {.fd = loop->epoll, .events = POLLIN},
        {.fd = mailbox_fd(loop->mailbox), .events = POLLIN},
        {.fd = -1, .events = POLLIN},
    };
    struct pollfd *watches = &fds[0], *messages = &fds[1], *closes = &fds[2], *calls = &fds[3];
    while (!loop->stopping) {
        int timeout = tick(gate);
        size_t count = gate->held ? 0 : gate->listener_count;
        for (size_t i = 0; i < count; i++)
            calls[i] =
                (struct pollfd){gate->listeners[i].hung_up ? -1 : gate->listeners[i].fd, POLLIN, 0};
        closes->fd = loop->burst ? -1 : journal_writer_fd(journal);
        if (fd_poll(fds, 3 + count, timeout) <= 0)
            continue;
        if (closes->revents) /* first, since the next call may rename the closed file */
            journal_writer_catch_up(journal);
        serve_listeners(gate, calls, count);
        if (watches->revents)
            watch_run_one(loop);
        if (messages->revents) {
            backup_flush(&gate->broker); /* going back a step reads the journal */
            mailbox_run(loop->mailbox);
        }
    }
    count_calls(gate, 0);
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

/* This is only a matter of speed, so a kernel before 6.6 may refuse. */
static void wake_on_callers_core(int listener)
{
    ioctl(listener, SECCOMP_IOCTL_NOTIF_SET_FLAGS, SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP);
}

static bool open_context(struct context *context, struct err *e)
{
    context->own_fds = open("/proc/self/fd", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (context->own_fds < 0)
        return err_set(e, errno, "open /proc/self/fd");
    context->loop.epoll = epoll_create1(EPOLL_CLOEXEC);
    if (context->loop.epoll < 0)
        return err_set(e, errno, "create the gate's epoll set");
    wake_on_callers_core(context->sandbox->listener);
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
    gate->listeners[gate->listener_count++].fd = config->sandbox->listener;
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

static void add_listener(void *arg)
{
    OWNED struct new_shell *shell = arg;
    struct gate *gate = shell->gate;
    OWNED_FD listener = shell->listener;
    size_t at = 1;
    while (at < gate->listener_count && !gate->listeners[at].hung_up)
        at++;
    wake_on_callers_core(listener);
    if (at == gate->listener_count && at < COUNT(gate->listeners))
        gate->listeners[gate->listener_count++].fd = fd_take(&listener);
    else if (at < gate->listener_count && dup3(listener, gate->listeners[at].fd, O_CLOEXEC) >= 0)
        gate->listeners[at].hung_up = false;
    else
        gate->shell_count--;
}

void gate_add_shell(struct gate *gate, int listener)
{
    struct new_shell *shell = xcalloc(1, sizeof *shell);
    *shell = (struct new_shell){gate, listener};
    gate->shell_count++;
    mailbox_post(gate->context.loop.mailbox, add_listener, shell);
}

size_t gate_shell_count(const struct gate *gate)
{
    return gate->shell_count;
}

void gate_rules_changed(struct gate *gate)
{
    mailbox_post(gate->context.loop.mailbox, judge_rules_changed, gate->broker.judge);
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
    worker_stop(&gate->broker.deleted.worker);
    calls_run(TAKE(gate->context.retries));
    callers_forget(&gate->context.callers, 0);
}

void gate_free(struct gate *gate)
{
    mailbox_free(gate->context.loop.mailbox); /* this runs the calls that workers and relay held */
    broker_free(&gate->broker);
    agent_commands_free(&gate->context.commands);
    zones_free(gate->context.zones);
    for (size_t i = 1; i < gate->listener_count; i++)
        fd_drop(&gate->listeners[i].fd);
    fd_drop(&gate->context.loop.epoll);
    fd_drop(&gate->context.own_fds);
    free(gate);
}
