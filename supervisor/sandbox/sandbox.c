#include "supervisor/sandbox/sandbox.h"

#include <sched.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "supervisor/sandbox/enter/feature_errors.h"
#include "supervisor/sandbox/enter/init.h"
#include "supervisor/sandbox/enter/landlock.h"
#include "supervisor/sandbox/enter/report.h"
#include "supervisor/sandbox/enter/stages.h"
#include "util/fd.h"
#include "util/os/helper.h"
#include "util/os/packet.h"
#include "util/os/thread.h"

/* The user namespace gives set-up the capabilities that it needs over the other six, and none over
 * the host. The network namespace starts empty, so the command has no route out. */
#define NAMESPACES                                                                                 \
    (CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS |     \
     CLONE_NEWCGROUP)

static const struct sandbox no_sandbox = {.init_pidfd = -1,
                                          .listener = -1,
                                          .root = -1,
                                          .pty = -1,
                                          .control = -1,
                                          .reports = -1,
                                          .plan = {.host_pid_max = -1, .home_lock = -1}};

static bool open_channel(int *outer, int *inner, struct err *e)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return err_set(e, errno, "make a socket pair");
    *outer = ends[0];
    *inner = ends[1];
    return true;
}

static bool spawn(struct sandbox *sandbox, struct err *e)
{
    OWNED_FD program = helper_open(INIT_PROGRAM, e);
    OWNED_FD reports = -1;
    OWNED_FD control = -1;
    if (program < 0 || !open_channel(&sandbox->reports, &reports, e) ||
        !open_channel(&sandbox->control, &control, e))
        return false;
    struct launch launch = {&sandbox->plan, geteuid(), getegid(), program, reports, control};
    (void)signal(SIGCHLD, SIG_DFL); /* if inherited as ignored, it would discard the exit status */

    /* This returns twice, like fork. It is not clone3, which container runtimes refuse. The child
     * may call malloc because no other thread exists whose locks it could inherit. The pidfd names
     * the child for good, so a signal can never reach a process that reused its number. */
    int pidfd = -1;
    pid_t pid = (pid_t)syscall(SYS_clone, NAMESPACES | CLONE_PIDFD | SIGCHLD, NULL, &pidfd, 0L, 0L);
    if (pid < 0)
        return feature_error_explain(e, FEATURE_NAMESPACES, errno);
    if (pid == 0) {
        /* The child must not hold our ends, or it would not see them close when we die. */
        close(sandbox->reports);
        close(sandbox->control);
        stages_run(&launch);
    }
    thread_move_to_another_core(pid); /* or set-up may take turns with the work that is left here */
    sandbox->init_pid = pid;
    sandbox->init_pidfd = pidfd;
    return true;
}

static bool await_report(const struct sandbox *sandbox, struct report *report, struct err *e)
{
    if (!report_receive(sandbox->reports, 0, report))
        return err_set(e, errno, "the sandbox ended while it was being set up");
    if (report->status)
        *e = report->error;
    return !report->status;
}

/* If set-up has failed already, sandbox_take_over tells why. */
bool sandbox_give_filter(const struct sandbox *sandbox, const struct sock_fprog *filter,
                         struct err *e)
{
    size_t size = filter->len * sizeof *filter->filter;
    return send(sandbox->control, filter->filter, size, MSG_NOSIGNAL) >= 0 || errno == EPIPE ||
           err_set(e, errno, "send the seccomp filter to the sandbox");
}

bool sandbox_await_ready(const struct sandbox *sandbox, struct err *e)
{
    struct report report;
    return await_report(sandbox, &report, e);
}

bool sandbox_take_over(struct sandbox *sandbox, struct err *e)
{
    struct report report;
    if (!await_report(sandbox, &report, e))
        return false;
    sandbox->listener = report.fds[REPORT_LISTENER];
    sandbox->root = report.fds[REPORT_ROOT];
    if (sandbox->has_pty)
        sandbox->pty = report.fds[--report.fd_count];
    for (size_t i = REPORT_NET; i < report.fd_count; i++)
        sandbox->net.fds[sandbox->net.count++] = report.fds[i];
    return true;
}

bool sandbox_start(struct sandbox *sandbox, const struct sandbox_spec *spec, struct err *e)
{
    struct plan *plan = &sandbox->plan;
    *sandbox = no_sandbox;
    if (!landlock_check(e) || !plan_make(plan, spec, e) || !spawn(sandbox, e)) {
        sandbox_free(sandbox);
        return false;
    }
    sandbox->has_pty = spec->pty_size != NULL;
    sandbox->zones = plan->zones;
    sandbox->zone_count = plan->zone_count;
    for (size_t i = 0; i < plan->entry_count; i++)
        if (entry_is_mount(&plan->entries[i]) && plan_gated_tree(plan, plan->entries[i].path))
            strv_add(&sandbox->pinned, plan->entries[i].path);
    fd_drop(&plan->host_pid_max);
    plan->spec = NULL; /* the caller need not keep it */
    return true;
}

void sandbox_signal(const struct sandbox *sandbox, int signal)
{
    unsigned char byte = (unsigned char)signal;
    send(sandbox->control, &byte, 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

bool sandbox_start_shell(const struct sandbox *sandbox, int channel)
{
    return packet_send(sandbox->control, WORDS(""), &channel, 1);
}

int sandbox_stopped(const struct sandbox *sandbox)
{
    unsigned char byte;
    ssize_t got = recv(sandbox->control, &byte, 1, MSG_DONTWAIT);
    return got == 1 ? byte : got == 0 ? -1 : 0;
}

/* When pid 1 of a pid namespace dies, the kernel kills every other process in it. */
void sandbox_kill(const struct sandbox *sandbox)
{
    syscall(SYS_pidfd_send_signal, sandbox->init_pidfd, SIGKILL, NULL, 0);
}

int sandbox_wait(struct sandbox *sandbox, struct err *e)
{
    siginfo_t end;
    struct report report;
    *e = (struct err){0};
    if (TEMP_FAILURE_RETRY(waitid(P_PIDFD, (id_t)sandbox->init_pidfd, &end, WEXITED)) < 0) {
        err_format(e, errno, "wait for the sandbox");
        return STATUS_FAILURE;
    }
    /* A report that is still unread says why the command could not be executed. */
    if (report_receive(sandbox->reports, MSG_DONTWAIT, &report)) {
        *e = report.error;
        return report.status;
    }
    return end.si_code == CLD_EXITED ? end.si_status : 128 + end.si_status;
}

void sandbox_free(struct sandbox *sandbox)
{
    if (sandbox->init_pid > 0) {
        /* If pid 1 was reaped already, both calls fail harmlessly. */
        sandbox_kill(sandbox);
        sandbox_wait(sandbox, &(struct err){0});
    }
    int *fds[] = {&sandbox->init_pidfd, &sandbox->listener, &sandbox->root,
                  &sandbox->pty,        &sandbox->control,  &sandbox->reports};
    for (size_t i = 0; i < COUNT(fds); i++)
        fd_drop(fds[i]);
    for (size_t i = 0; i < sandbox->net.count; i++)
        fd_drop(&sandbox->net.fds[i]);
    strv_free(&sandbox->pinned);
    plan_free(&sandbox->plan);
    *sandbox = no_sandbox;
}
