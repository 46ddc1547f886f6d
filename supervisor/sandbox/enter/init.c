/* supervisor/sandbox/enter/init.c - agentsup-init, pid 1 of the sandbox. It reaps orphans,
 * forwards the supervisor's signals to the command, starts the person's shells, and exits when the
 * command does.
 * Runs in:  the sandbox's namespaces, with no capabilities, under Landlock but outside seccomp.
 * Trusts:   the control socket, and nothing inside. It is not dumpable, so the command cannot trace
 *           it or take its descriptors. It has no signal handlers, so the kernel drops signals sent
 *           from inside. Once running, it needs no memory or descriptor that a limit lowered by the
 *           command could deny.
 * Promises: when it exits, the kernel kills everything else inside. */
#include "supervisor/sandbox/enter/init.h"

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "supervisor/sandbox/enter/shell.h"

static bool from_terminal(int signal)
{
    return signal == SIGINT || signal == SIGQUIT || signal == SIGHUP || signal == SIGTSTP ||
           signal == SIGCONT || signal == SIGWINCH;
}

static void forward_signal(pid_t command, int signal)
{
    /* The group is looked up each time, because a shell may have moved itself to another. Group 1
     * is ruled out, since kill(-1) would mean every process. */
    pid_t group = from_terminal(signal) ? getpgid(command) : 0;
    kill(group > 1 ? -group : command, signal);
}

/* Collects every child that has ended, and tells the supervisor if the command has stopped. */
static void reap(pid_t command)
{
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL)) > 0;) {
        if (pid != command)
            continue;
        if (!WIFSTOPPED(status))
            _exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
        unsigned char signal = (unsigned char)WSTOPSIG(status);
        send(INIT_CONTROL_FD, &signal, 1, MSG_DONTWAIT | MSG_NOSIGNAL);
    }
}

static void read_signal(pid_t command, int signals)
{
    struct signalfd_siginfo info;
    if (read(signals, &info, sizeof info) != sizeof info)
        return;
    /* Pid 1 leads the session, so the pty's hang-up comes here. No process can forge SI_KERNEL. */
    if (info.ssi_signo == SIGHUP && info.ssi_code == SI_KERNEL) {
        forward_signal(command, SIGHUP);
        forward_signal(command, SIGCONT);
    }
}

static void read_control(pid_t command)
{
    unsigned char signal;
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof(int))];
    } control = {.bytes = ""};
    struct msghdr message = {.msg_iov = &(struct iovec){&signal, 1},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    if (recvmsg(INIT_CONTROL_FD, &message, MSG_CMSG_CLOEXEC) != 1)
        _exit(STATUS_FAILURE); /* agentsup is gone */
    if (control.header.cmsg_type == SCM_RIGHTS &&
        control.header.cmsg_len == CMSG_LEN(sizeof(int))) {
        int channel;
        memcpy(&channel, control.bytes + CMSG_LEN(0), sizeof channel);
        if (fork() == 0)
            shell_run(channel);
        close(channel);
    }
    forward_signal(command, signal);
    /* The echo lets the supervisor tell stops before its SIGCONT from stops after it. */
    if (signal == SIGCONT)
        send(INIT_CONTROL_FD, &signal, 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static int open_signals(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    sigaddset(&set, SIGHUP);
    if (sigprocmask(SIG_SETMASK, &set, NULL) < 0)
        return -1;
    return signalfd(-1, &set, SFD_NONBLOCK);
}

int main(int argc, char **argv)
{
    if (getpid() != 1 || argc < 2) {
        fputs(INIT_PROGRAM ": only agentsup starts this program\n", stderr);
        return STATUS_FAILURE;
    }
    pid_t command = (pid_t)strtol(argv[1], NULL, 10);
    int signals = open_signals();
    if (signals < 0 || prctl(PR_SET_DUMPABLE, 0) < 0 || prctl(PR_SET_NAME, INIT_PROGRAM) < 0 ||
        write(INIT_READY_FD, "", 1) != 1)
        return STATUS_FAILURE;
    close(INIT_READY_FD);

    for (;;) {
        reap(command);
        /* select is used because poll would fail if the command lowered pid 1's RLIMIT_NOFILE. */
        fd_set ready;
        FD_ZERO(&ready);
        FD_SET(INIT_CONTROL_FD, &ready);
        FD_SET(signals, &ready);
        if (TEMP_FAILURE_RETRY(select(signals + 1, &ready, NULL, NULL, NULL)) < 0)
            return STATUS_FAILURE;
        if (FD_ISSET(signals, &ready))
            read_signal(command, signals);
        if (FD_ISSET(INIT_CONTROL_FD, &ready))
            read_control(command);
    }
}
