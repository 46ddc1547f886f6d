#include "supervisor/sandbox/enter/shell.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "supervisor/sandbox/enter/exec.h"
#include "util/fd.h"
#include "util/os/packet.h"
#include "util/status.h"

enum {
    CHANNEL_FD = 3,
    FILTER = 0, /* among the descriptors of the supervisor's packet */
    CLIENT = 1,
};

struct leader {
    struct packet given, request; /* by the supervisor, and from the client */
    int master, terminal;
};

static _Noreturn void finish(const struct leader *leader, int status, const char *error)
{
    packet_send(leader->given.fds[CLIENT], WORDS(fd_name(status).text, error), NULL, 0);
    _exit(0);
}

static unsigned short number(const struct packet *packet, size_t index)
{
    return (unsigned short)strtoul(packet_word(packet, index), NULL, 10);
}

/* Pid 1's own descriptors are closed first, its socket to the supervisor among them. */
static bool receive_both(struct leader *leader, int channel)
{
    return dup3(channel, CHANNEL_FD, O_CLOEXEC) >= 0 && close_range(CHANNEL_FD + 1, ~0U, 0) == 0 &&
           packet_receive(CHANNEL_FD, &leader->given) &&
           fcntl(leader->given.fds[CLIENT], F_SETFL, 0) == 0 &&
           packet_receive(leader->given.fds[CLIENT], &leader->request);
}

/* With a pty, the one pipe that may come is for stderr. */
static bool open_streams(struct leader *leader, struct err *e)
{
    struct winsize size = {.ws_row = number(&leader->request, SHELL_WORD_ROWS),
                           .ws_col = number(&leader->request, SHELL_WORD_COLS)};
    const int *pipes = leader->request.fds;
    if (setsid() < 0)
        return err_set(e, errno, "start a session");
    if (size.ws_row && !exec_open_pty(&size, &leader->master, &leader->terminal, e))
        return false;
    int on_pty[] = {leader->terminal, leader->terminal, pipes[0] < 0 ? leader->terminal : pipes[0]};
    for (int fd = 0; fd < 3; fd++)
        if (dup2(size.ws_row ? on_pty[fd] : pipes[fd], fd) < 0)
            return err_set(e, errno, "give the command descriptor %d", fd);
    for (size_t i = 0; i < PACKET_FDS_MAX; i++)
        fd_drop(&leader->request.fds[i]);
    return true;
}

static bool enter_filter(struct leader *leader, struct err *e)
{
    OWNED_BUF program = {0};
    if (!fd_read_all(leader->given.fds[FILTER], BPF_MAXINSNS * sizeof(struct sock_filter),
                     &program))
        return err_set(e, errno, "read the seccomp filter");
    struct sock_fprog filter = {(unsigned short)(program.len / sizeof(struct sock_filter)),
                                (void *)program.data};
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
        return err_set(e, errno, "make a socket pair");
    close(pair[1]);
    OWNED_FD identity = pair[0];
    OWNED_FD listener = exec_load_filter(&filter);
    OWNED_FD channel = CHANNEL_FD;
    return (listener >= 0 && packet_send(channel, WORDS(""), (int[]){listener, identity}, 2)) ||
           err_set(e, errno, "put the shell under the gate");
}

/* The gate must be able to read the arguments of the execve, so the process becomes dumpable. By
 * then it holds nothing of the leader's. */
static _Noreturn void run_command(const struct leader *leader)
{
    struct err e;
    sigset_t none;
    sigemptyset(&none);
    environ = leader->given.words.items;
    char **word = leader->request.words.items + SHELL_WORD_COMMAND;
    for (; *word && **word; word++)
        putenv(*word);
    if (chdir(packet_word(&leader->request, SHELL_WORD_FOLDER)) < 0 &&
        chdir(packet_word(&leader->request, SHELL_WORD_DEFAULT_FOLDER)) < 0)
        finish(leader, STATUS_FAILURE, "the workspace cannot be entered");
    OWNED char *cwd = getcwd(NULL, 0);
    if (!*word || !word[1] || !cwd || setenv("PWD", cwd, true) < 0 ||
        !exec_become_foreground(leader->terminal) || sigprocmask(SIG_SETMASK, &none, NULL) < 0 ||
        close_range(STDERR_FILENO + 1, ~0U, 0) < 0 || prctl(PR_SET_DUMPABLE, 1) < 0)
        finish(leader, STATUS_FAILURE, "the command's process could not be set up");
    int status = exec_command(word + 1, environ, &e);
    say("%s", e.text);
    _exit(status);
}

/* SIGCHLD is blocked, as in pid 1. A command that stops is continued, since no shell is above it.
 */
static int await_command(const struct leader *leader, pid_t command, int signals)
{
    struct pollfd fds[] = {{signals, POLLIN, 0}, {leader->given.fds[CLIENT], POLLIN, 0}};
    for (int status = 0;;) {
        OWNED_PACKET(packet);
        char info[1024];
        pid_t changed = waitpid(command, &status, WNOHANG | WUNTRACED);
        if (changed < 0 || (changed && !WIFSTOPPED(status)))
            return changed < 0         ? STATUS_FAILURE
                   : WIFEXITED(status) ? WEXITSTATUS(status)
                                       : 128 + WTERMSIG(status);
        if (changed)
            kill(-command, SIGCONT);
        if (fd_poll(fds, COUNT(fds), -1) <= 0 ||
            (fds[0].revents && read(signals, info, sizeof info) > 0))
            continue;
        bool gone = !packet_receive(fds[1].fd, &packet);
        kill(-command, gone ? SIGHUP : number(&packet, 0));
        if (gone)
            _exit(0);
    }
}

void shell_run(int channel)
{
    struct leader leader = {
        .given.fds = {-1, -1, -1}, .request.fds = {-1, -1, -1}, .master = -1, .terminal = -1};
    struct err e;
    if (!receive_both(&leader, channel) || leader.request.words.count <= SHELL_WORD_COMMAND)
        _exit(0);
    char *title = program_invocation_name;
    strncpy(title, SHELL_LEADER, strlen(title));
    prctl(PR_SET_NAME, SHELL_LEADER);
    sigset_t ended;
    sigemptyset(&ended);
    sigaddset(&ended, SIGCHLD);
    if (!open_streams(&leader, &e) || !enter_filter(&leader, &e))
        finish(&leader, STATUS_FAILURE, e.text);
    int signals = signalfd(-1, &ended, SFD_NONBLOCK | SFD_CLOEXEC);
    if (signals < 0 || !packet_send(leader.given.fds[CLIENT], WORDS(SHELL_STARTED), &leader.master,
                                    leader.master >= 0))
        _exit(0);
    fd_drop(&leader.master);
    pid_t command = fork();
    if (command == 0)
        run_command(&leader);
    if (command < 0)
        finish(&leader, STATUS_FAILURE, "the sandbox has no room for another process");
    close_range(0, STDERR_FILENO, 0);
    finish(&leader, await_command(&leader, command, signals), "");
}
