#include "supervisor/sandbox/enter/stages.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "supervisor/sandbox/enter/exec.h"
#include "supervisor/sandbox/enter/feature_errors.h"
#include "supervisor/sandbox/enter/init.h"
#include "supervisor/sandbox/enter/landlock.h"
#include "supervisor/sandbox/enter/limits.h"
#include "supervisor/sandbox/enter/mounts.h"
#include "supervisor/sandbox/enter/report.h"
#include "util/fd.h"

#define FIRST_SPARE_FD (INIT_READY_FD + 1)

/* What the stages share. No stage need close these descriptors: exec or exit does. */
struct setup {
    struct launch launch;
    const struct sandbox_spec *spec;
    struct net_inside net;
    int stdio[3];
    int master, terminal; /* the two ends of the pty, or -1 */
    int ruleset, listener, root;
    struct sock_fprog filter;
    int ready[2];  /* the pipe on which agentsup-init says that it has started */
    pid_t command; /* after fork_command: 0 in the command's own process */
};

typedef bool stage(struct setup *s, struct err *e);

/* The kernel kills this process, and so the whole sandbox, when the supervisor dies. If it died
 * before the prctl, no signal will come, but poll finds the socket hung up. */
static bool die_with_supervisor(struct setup *s, struct err *e)
{
    struct pollfd peer = {.fd = s->launch.control};
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || poll(&peer, 1, 0) != 0)
        return err_set(e, errno, "tie the sandbox's life to agentsup's");
    return true;
}

/* Ignored and blocked signals survive exec, and the command must not inherit agentsup's. The raw
 * system call also reaches the signals that libc keeps for itself. */
static bool reset_signals(struct setup *s, struct err *e)
{
    (void)s;
    static const uint64_t default_action[4];
    sigset_t none;
    sigemptyset(&none);
    for (int signal = 1; signal < NSIG; signal++)
        syscall(SYS_rt_sigaction, signal, default_action, NULL, sizeof(uint64_t));
    return sigprocmask(SIG_SETMASK, &none, NULL) == 0 || err_set(e, errno, "unblock signals");
}

/* An inherited descriptor would lead out of the sandbox, so every one is marked close-on-exec. The
 * low numbers are later overwritten with dup2: what set-up needs is moved above them, and they are
 * kept occupied so that no later open lands there. */
static bool close_inherited_on_exec(struct setup *s, struct err *e)
{
    int *needed[] = {&s->launch.reports, &s->launch.control, &s->launch.init_program,
                     &s->stdio[0],       &s->stdio[1],       &s->stdio[2]};
    if (close_range(0, ~0U, CLOSE_RANGE_CLOEXEC) < 0)
        return err_set(e, errno, "close inherited descriptors");
    for (size_t i = 0; i < COUNT(needed); i++) {
        if (*needed[i] < 0)
            continue;
        int moved = fcntl(*needed[i], F_DUPFD_CLOEXEC, FIRST_SPARE_FD);
        if (moved < 0)
            return err_set(e, errno, "copy a descriptor");
        *needed[i] = moved;
    }
    for (int fd = 0; fd < FIRST_SPARE_FD; fd++)
        if (dup3(s->launch.init_program, fd, O_CLOEXEC) < 0)
            return err_set(e, errno, "reserve descriptor %d", fd);
    return true;
}

static bool write_text(const char *path, const char *text)
{
    OWNED_FD fd = open(path, O_WRONLY | O_CLOEXEC);
    return fd >= 0 && fd_write_all(fd, text, strlen(text));
}

/* Maps one user and one group, the caller's own, which the kernel allows without privilege once
 * setgroups is denied. The id inside is never 0, so no exec can bring capabilities back. The
 * process is made dumpable so that it may write its maps, and so that the gate can read the
 * arguments of the command's execve. Nothing untrusted runs inside yet. */
static bool map_identity(struct setup *s, struct err *e)
{
    OWNED char *uids = xasprintf("%u %u 1", s->launch.plan->uid, s->launch.host_uid);
    OWNED char *gids = xasprintf("%u %u 1", s->launch.plan->gid, s->launch.host_gid);
    if (prctl(PR_SET_DUMPABLE, 1) < 0 || !write_text("/proc/self/setgroups", "deny") ||
        !write_text("/proc/self/uid_map", uids) || !write_text("/proc/self/gid_map", gids) ||
        sethostname(PLAN_HOSTNAME, strlen(PLAN_HOSTNAME)) < 0)
        return feature_error_explain(e, FEATURE_CAPABILITIES, errno);
    return true;
}

static bool cap_processes(struct setup *s, struct err *e)
{
    return limits_apply(s->launch.plan, e);
}

/* Needs capabilities. The sockets belong to the new namespace, and hand_over gives them away. */
static bool open_network(struct setup *s, struct err *e)
{
    const struct settings *settings = s->spec->settings;
    struct standin_range range = standin_range(settings->standin_first, settings->standin_mask);
    return net_inside_open(&s->net, range, e);
}

/* After this stage, only what the plan names can be reached by a path. The command keeps the user's
 * umask. */
static bool enter_root(struct setup *s, struct err *e)
{
    mode_t original = umask(022);
    bool entered = mounts_enter(s->launch.plan, e);
    umask(original);
    return entered;
}

/* The ruleset is built while capabilities still open every folder. enforce_landlock applies it. */
static bool prepare_landlock(struct setup *s, struct err *e)
{
    return landlock_prepare(s->launch.plan, &s->ruleset, e);
}

/* A new session cuts off the user's own terminal, so that nothing inside can open it as /dev/tty or
 * inject keys into it. The pty comes from the sandbox's own devpts. Pid 1 leads the session, as a
 * shell would: if the command led it, the command's process group would be orphaned, and the kernel
 * would discard Ctrl-Z. */
static bool start_session(struct setup *s, struct err *e)
{
    if (setsid() < 0)
        return err_set(e, errno, "start a session");
    return !s->spec->pty_size || exec_open_pty(s->spec->pty_size, &s->master, &s->terminal, e);
}

/* Empties every capability set, the bounding set too, and locks the securebits. With no_new_privs,
 * no setuid bit or file capability can give any back. Both pid 1 and the command inherit this. */
static bool drop_privileges(struct setup *s, struct err *e)
{
    (void)s;
    if (cap_set_mode(CAP_MODE_NOPRIV) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return err_set(e, errno, "drop capabilities");
    return true;
}

/* The supervisor has built it meanwhile. It comes as one packet, so it is whole or missing. */
static bool receive_filter(struct setup *s, struct err *e)
{
    static struct sock_filter program[BPF_MAXINSNS];
    ssize_t size = TEMP_FAILURE_RETRY(recv(s->launch.control, program, sizeof program, MSG_TRUNC));
    if (size <= 0 || size > (ssize_t)sizeof program)
        return err_set(e, size < 0 ? errno : 0, "receive the seccomp filter");
    s->filter = (struct sock_fprog){(unsigned short)((size_t)size / sizeof *program), program};
    return true;
}

static bool fork_command(struct setup *s, struct err *e)
{
    if (pipe2(s->ready, O_CLOEXEC) < 0 || (s->command = fork()) < 0)
        return err_set(e, errno, "start the command's process");
    return true;
}

/* This process is a copy of the supervisor, with the host's environment and arguments in its memory
 * and in /proc/1. Executing a small program with no variables discards them. Pid 1 keeps the pty
 * open, so that the master hangs up only when everything inside has ended. */
static bool become_init(struct setup *s, struct err *e)
{
    OWNED char *pid = xasprintf("%d", s->command);
    char *argv[] = {INIT_PROGRAM, pid, NULL};
    char *no_variables[] = {NULL};
    int idle = s->terminal >= 0 ? s->terminal : open("/dev/null", O_RDWR | O_CLOEXEC);
    int kept[] = {idle, idle,
                  idle, [INIT_CONTROL_FD] = s->launch.control, [INIT_READY_FD] = s->ready[1]};
    for (int fd = 0; fd < (int)COUNT(kept); fd++)
        if (dup2(kept[fd], fd) < 0)
            return err_set(e, errno, "give pid 1 its descriptors");
    syscall(SYS_execveat, s->launch.init_program, "", argv, no_variables, AT_EMPTY_PATH);
    return err_set(e, errno, "run " INIT_PROGRAM " in the sandbox");
}

static bool become_foreground_job(struct setup *s, struct err *e)
{
    if (!exec_become_foreground(s->terminal))
        return err_set(e, errno, "put the command in the foreground");
    for (int fd = 0; fd < 3; fd++)
        if (dup2(s->stdio[fd] >= 0 ? s->stdio[fd] : s->terminal, fd) < 0)
            return err_set(e, errno, "give the command descriptor %d", fd);
    return true;
}

static bool enter_folder(struct setup *s, struct err *e)
{
    const char *cwd = s->spec->project->cwd;
    return chdir(cwd) == 0 || err_set(e, errno, "enter %s in the sandbox", cwd);
}

/* After this stage the command cannot write to a gated tree itself, even if the gate lets the
 * kernel carry out one of its calls. */
static bool enforce_landlock(struct setup *s, struct err *e)
{
    return landlock_enforce(s->ruleset, e);
}

/* Pid 1 and the person's shells stay in the outer domain. An agent that could trace a shell's
 * command could have its own calls pass for the person's. */
static bool nest_landlock(struct setup *s, struct err *e)
{
    (void)s;
    return landlock_nest(e);
}

/* Until it has become agentsup-init, pid 1 holds the supervisor's memory and descriptors, so the
 * command must not start before then. If pid 1 fails, the pipe closes without a byte. */
static bool await_init(struct setup *s, struct err *e)
{
    char byte;
    close(s->ready[1]);
    if (read(s->ready[0], &byte, 1) != 1)
        return err_set(e, 0, INIT_PROGRAM " did not start; run `make install` again");
    return true;
}

/* From here on a trapped call waits for the gate, which starts only after hand_over, so the stages
 * that follow must make no trapped call. */
static bool load_filter(struct setup *s, struct err *e)
{
    s->listener = exec_load_filter(&s->filter);
    return s->listener >= 0 || feature_error_explain(e, FEATURE_SECCOMP_NOTIFY, errno);
}

/* The supervisor resolves the command's paths from this descriptor, and so sees the same mounts. */
static bool open_root(struct setup *s, struct err *e)
{
    s->root = open("/", O_PATH | O_CLOEXEC);
    return s->root >= 0 || err_set(e, errno, "open the sandbox's root");
}

/* A command that held the seccomp listener could approve its own calls, so the descriptors are
 * closed here as soon as they are sent, besides being close-on-exec. */
static bool hand_over(struct setup *s, struct err *e)
{
    struct report report = {
        .fds = {[REPORT_LISTENER] = s->listener, [REPORT_ROOT] = s->root},
        .fd_count = REPORT_NET,
    };
    for (size_t i = 0; i < s->net.count; i++)
        report.fds[report.fd_count++] = s->net.fds[i];
    if (s->master >= 0)
        report.fds[report.fd_count++] = s->master;
    if (!report_send(s->launch.reports, &report))
        return err_set(e, errno, "hand the sandbox's descriptors to agentsup");
    for (size_t i = 0; i < report.fd_count; i++)
        close(report.fds[i]);
    return true;
}

static bool report_ready(struct setup *s, struct err *e)
{
    return report_send(s->launch.reports, &(struct report){0}) ||
           err_set(e, errno, "tell agentsup that the sandbox is ready");
}

static _Noreturn void fail(const struct setup *s, int status, const struct err *e)
{
    report_send(s->launch.reports, &(struct report){.status = status, .error = *e});
    _exit(status);
}

static void run_all(struct setup *s, stage *const *stages)
{
    struct err e = {0};
    for (; *stages; stages++)
        if (!(*stages)(s, &e))
            fail(s, STATUS_FAILURE, &e);
}

void stages_run(const struct launch *launch)
{
    /* In the first process, with capabilities until drop_privileges. */
    static stage *const shared[] = {
        die_with_supervisor, /* first, so that no later stage can outlive agentsup */
        reset_signals,
        close_inherited_on_exec,
        map_identity,  /* before any file is created, which needs a mapped owner */
        cap_processes, /* while the host's /proc, with a writable /proc/sys, is in view */
        open_network,
        enter_root,
        prepare_landlock, /* after enter_root: its rules name the sandbox's own folders */
        start_session,    /* after enter_root: the pty must be the sandbox's own */
        drop_privileges,
        enforce_landlock, /* before the fork, so that a later shell can signal the agent */
        receive_filter,   /* by then this process has back all the cores that it may use */
        fork_command,
        NULL,
    };
    /* In pid 1, which stays outside seccomp. become_init returns only on failure. */
    static stage *const init[] = {become_init, NULL};
    /* In the command's process. */
    static stage *const command[] = {
        become_foreground_job,
        enter_folder,
        open_root,
        nest_landlock,
        load_filter, /* after every stage that might make a trapped call */
        hand_over,
        await_init, /* late, so that pid 1 starts while the other stages run */
        report_ready,
        NULL,
    };
    struct setup s = {.launch = *launch, .spec = launch->plan->spec, .master = -1, .terminal = -1};
    memcpy(s.stdio, s.spec->stdio, sizeof s.stdio);
    run_all(&s, shared);
    run_all(&s, s.command ? init : command);
    struct err e;
    fail(&s, exec_command(s.spec->argv->items, launch->plan->env.items, &e), &e);
}
