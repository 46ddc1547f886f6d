#include "supervisor/secrets/from_command.h"

#include <ctype.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "util/clock.h"
#include "util/fd.h"

#define KEY_LENGTH_MAX 16384

/* Reads until the command exits, not until the pipe closes: a daemon that the command started, such
 * as gpg-agent, may keep the pipe open. */
static bool collect(int output, int pidfd, const struct from_command_setting *setting,
                    struct buf *value, struct err *e)
{
    int64_t deadline = clock_steady_ms() + setting->seconds * INT64_C(1000);
    struct pollfd fds[] = {{output, POLLIN, 0}, {pidfd, POLLIN, 0}, {setting->cancel, POLLIN, 0}};
    if (setting->slow && poll(fds, COUNT(fds), FROM_COMMAND_SLOW_MS) == 0)
        setting->slow(setting->arg);
    while (value->len <= FROM_COMMAND_BYTES_MAX) {
        int64_t left = deadline - clock_steady_ms();
        if (left <= 0 || TEMP_FAILURE_RETRY(poll(fds, COUNT(fds), (int)left)) <= 0)
            return err_set(e, 0, "it ran for more than %d seconds", setting->seconds);
        if (fds[2].revents)
            return err_set(e, 0, "it is no longer needed");
        if (!fds[0].revents)
            return true;
        char bytes[4096];
        ssize_t count = read(output, bytes, sizeof bytes);
        if (count > 0)
            buf_add(value, bytes, (size_t)count);
        else
            fds[0].fd = -1;
    }
    return err_set(e, 0, "it printed more than %zu KiB", FROM_COMMAND_BYTES_MAX >> 10);
}

bool from_command_run(const struct host_command *command,
                      const struct from_command_setting *setting, struct buf *value, struct err *e)
{
    int ends[2], status = -1;
    pid_t pid;
    if (pipe2(ends, O_CLOEXEC) < 0)
        return err_set(e, errno, "make a pipe");
    OWNED_FD output = ends[0];
    int error =
        host_command_spawn(command, &setting->variables,
                           (int[]){setting->input, ends[1], setting->errors, setting->extra}, &pid);
    close(ends[1]);
    if (error)
        return err_set(e, error, "run %s", command->program);
    OWNED_FD pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
    bool ended =
        pidfd >= 0 ? collect(output, pidfd, setting, value, e) : err_set(e, errno, "watch it");
    if (!ended)
        kill(-pid, SIGKILL);
    (void)TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
    if (!ended)
        return err_wrap(e, "ended %s", command->program);
    return status == 0 ||
           err_set(e, 0, "%s failed with status %d; run it yourself to see why", command->program,
                   WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}

bool from_command_trim(struct buf *value, struct err *e)
{
    while (value->len && isspace((unsigned char)value->data[value->len - 1]))
        buf_truncate(value, value->len - 1);
    if (!value->len)
        return err_set(e, 0, "the value is empty");
    buf_consume(value, strspn(value->data, " \t\r\n"));
    bool fits = value->len <= KEY_LENGTH_MAX;
    for (size_t i = 0; i < value->len; i++)
        fits &= value->data[i] >= ' ' && value->data[i] <= '~';
    return fits ||
           err_set(e, 0, "with `for`, the value must be one line of ASCII, of at most %d bytes",
                   KEY_LENGTH_MAX);
}
