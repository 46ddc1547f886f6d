#include "supervisor/git/channel.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "supervisor/git/wire.h"
#include "util/clock.h"
#include "util/fd.h"
#include "util/os/helper.h"

/* After this many faults in a row, requests fail at once for a while. Otherwise a repository that
 * always hangs the helper would cost a timeout for each of its files. */
#define FAULTS_BEFORE_PAUSE 3
#define PAUSE_MS 30000

void channel_init(struct channel *c, int root, int history, int cancelled)
{
    *c = (struct channel){root, history, cancelled, .socket = -1, .lifeline = -1};
    pthread_mutex_init(&c->lock, NULL);
}

/* Runs in the child of a process with threads, so it may only make system calls. `fds[n]` becomes
 * descriptor n; all are first moved out of that range, so that none overwrites another. The helper
 * gets no variable, and its own session keeps the terminal's signals from it. */
static _Noreturn void become_helper(int program, int fds[static WIRE_FD_END], char **argv)
{
    char *no_variables[] = {NULL};
    program = fcntl(program, F_DUPFD_CLOEXEC, WIRE_FD_END);
    for (int i = 0; i < WIRE_FD_END; i++)
        fds[i] = fcntl(fds[i], F_DUPFD_CLOEXEC, WIRE_FD_END);
    for (int i = 0; i < WIRE_FD_END; i++)
        if (fds[i] < 0 || dup2(fds[i], i) < 0)
            _exit(1);
    setsid();
    syscall(SYS_execveat, program, "", argv, no_variables, AT_EMPTY_PATH);
    _exit(1);
}

static bool start(struct channel *c)
{
    struct err e;
    int pair[2], lifeline[2];
    OWNED_FD program = helper_open(GIT_PROGRAM, &e);
    OWNED_FD null = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (program < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
        return false;
    c->socket = pair[0];
    OWNED_FD helper_socket = pair[1];
    const struct timeval patience = {.tv_sec = WIRE_SECONDS_MAX};
    if (setsockopt(c->socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) < 0 ||
        setsockopt(c->socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) < 0 ||
        pipe2(lifeline, O_CLOEXEC) < 0)
        return false;
    c->lifeline = lifeline[1];
    OWNED_FD helper_lifeline = lifeline[0];

    OWNED_STRV argv = {0};
    strv_add(&argv, GIT_PROGRAM);
    strv_extend(&argv, &c->trees);
    int fds[] = {null, null, null, helper_socket, c->root, c->history, helper_lifeline};
    c->pid = fork();
    if (c->pid == 0)
        become_helper(program, fds, argv.items);
    return c->pid > 0;
}

static void stop(struct channel *c)
{
    if (c->pid > 0) {
        kill(c->pid, SIGKILL);
        (void)TEMP_FAILURE_RETRY(waitpid(c->pid, NULL, 0));
    }
    c->pid = 0;
    fd_drop(&c->socket);
    fd_drop(&c->lifeline);
}

void channel_add_tree(struct channel *c, const char *path)
{
    pthread_mutex_lock(&c->lock);
    strv_add(&c->trees, path);
    stop(c);
    pthread_mutex_unlock(&c->lock);
}

static bool await_reply(const struct channel *c)
{
    struct pollfd fds[] = {{.fd = c->socket, .events = POLLIN},
                           {.fd = c->cancelled, .events = POLLIN}};
    return TEMP_FAILURE_RETRY(poll(fds, COUNT(fds), WIRE_SECONDS_MAX * 1000)) > 0 &&
           !fds[1].revents;
}

static bool deliver(struct channel *c, const struct buf *packet)
{
    if (c->pid > 0 && wire_send(c->socket, packet))
        return true;
    stop(c); /* a helper that died while idle is no reason to fail this request */
    bool cancelled = poll(&(struct pollfd){.fd = c->cancelled, .events = POLLIN}, 1, 0) > 0;
    return !cancelled && start(c) && wire_send(c->socket, packet);
}

bool channel_ask(struct channel *c, const struct strv *request,
                 bool (*valid)(const struct strv *reply), struct strv *reply,
                 struct channel_raw *raw)
{
    bool answered = false;
    OWNED_BUF packet = {0};
    if (!wire_pack(request, &packet)) /* too long, which is no fault of the helper's */
        return false;
    pthread_mutex_lock(&c->lock);
    if (clock_steady_ms() >= c->paused_until_ms) {
        answered = deliver(c, &packet) && (!raw || wire_send_raw(c->socket, &raw->sent)) &&
                   await_reply(c) && wire_receive(c->socket, reply) && valid(reply) &&
                   (!raw || wire_receive_raw(c->socket, strtoul(reply->items[0], NULL, 10),
                                             &raw->received));
        c->faults = answered ? 0 : c->faults + 1;
        if (!answered)
            stop(c);
        if (c->faults >= FAULTS_BEFORE_PAUSE)
            c->paused_until_ms = clock_steady_ms() + PAUSE_MS;
    }
    pthread_mutex_unlock(&c->lock);
    return answered;
}

void channel_close(struct channel *c)
{
    stop(c);
    strv_free(&c->trees);
    pthread_mutex_destroy(&c->lock);
}
