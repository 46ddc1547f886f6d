#include "supervisor/secrets/keys_launch.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>

#include "policy/tables/table.h"
#include "supervisor/secrets/wire.h"
#include "util/fd.h"
#include "util/os/helper.h"

#define PASSED (KEYS_FD_END - KEYS_CHANNEL_FD)

USE_TABLE(helper_variables);

/* Of the person's variables, the helper gets only those about proxies and certificates. */
static void choose_variables(struct strv *variables)
{
    for (char **each = environ; *each; each++)
        if (table_matches(table_helper_variables, *each, FNM_CASEFOLD))
            strv_add(variables, *each);
    strv_add(variables, "LC_ALL=C");
}

/* `fds` become KEYS_CHANNEL_FD and the numbers after it. The helper inherits no other descriptor,
 * and its own session keeps the terminal's signals from it. Returns an errno, or 0. */
static int spawn(char *program, const int fds[static PASSED], pid_t *pid)
{
    OWNED_STRV variables = {0};
    choose_variables(&variables);
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawn_file_actions_init(&files);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
    int error = posix_spawn_file_actions_addchdir_np(&files, "/");
    OWNED_FD null = open("/dev/null", O_RDWR | O_CLOEXEC);
    int copies[KEYS_FD_END]; /* above the target numbers, so that no dup2 overwrites a source */
    for (int i = 0; i < KEYS_FD_END; i++) {
        int fd = i < KEYS_CHANNEL_FD ? -1 : fds[i - KEYS_CHANNEL_FD];
        copies[i] = fcntl(fd < 0 ? null : fd, F_DUPFD_CLOEXEC, KEYS_FD_END);
        if (!error)
            error = posix_spawn_file_actions_adddup2(&files, copies[i], i);
    }
    if (!error)
        error = posix_spawn_file_actions_addclosefrom_np(&files, KEYS_FD_END);
    if (!error)
        error = posix_spawn(pid, program, &files, &attributes, (char *[]){program, NULL},
                            variables.items);
    for (int i = 0; i < KEYS_FD_END; i++)
        fd_drop(&copies[i]);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return error;
}

int keys_launch(const struct keys_sockets *sockets, const char *config, pid_t *pid, struct err *e)
{
    OWNED_FD found = helper_open(KEYS_PROGRAM, e);
    if (found < 0)
        return -1;
    OWNED char *link = xasprintf("/proc/self/fd/%d", found);
    OWNED char *program = realpath(link, NULL);
    OWNED_FD file = program ? fd_holding(config) : -1;
    int ends[2];
    if (file < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0) {
        err_format(e, errno, "open the sockets of " KEYS_PROGRAM);
        return -1;
    }
    OWNED_FD channel = ends[0];
    int error = spawn(
        program,
        (int[]){ends[1], file, sockets->listener, sockets->calls, sockets->clients, sockets->gh},
        pid);
    close(ends[1]);
    if (error)
        err_format(e, error, "run %s", program);
    return error ? -1 : fd_take(&channel);
}
