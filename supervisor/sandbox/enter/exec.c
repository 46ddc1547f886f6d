#include "supervisor/sandbox/enter/exec.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/syscall.h>
#include <termios.h>
#include <unistd.h>

/* Newer than some kernel headers. */
#define FILTER_WAIT_KILLABLE_RECV 32U
#define FILTER_RESTART_BEFORE_RECV 64U

enum {
    CANNOT_RUN = 126,
    NOT_FOUND = 127
};

bool exec_open_pty(const struct winsize *size, int *master, int *terminal, struct err *e)
{
    struct termios modes;
    *master = open("/dev/ptmx", O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (*master < 0 || unlockpt(*master) < 0)
        return err_set(e, errno, "open a pty");
    *terminal = ioctl(*master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (*terminal < 0 || ioctl(*terminal, TIOCSCTTY, 0) < 0 ||
        ioctl(*terminal, TIOCSWINSZ, size) < 0 || tcgetattr(*terminal, &modes) < 0)
        return err_set(e, errno, "set up the pty");
    modes.c_iflag |= IUTF8;
    return tcsetattr(*terminal, TCSANOW, &modes) == 0 || err_set(e, errno, "set the pty's modes");
}

/* SIGTTOU is ignored for a moment because tcsetpgrp sends it to a caller in the background. */
bool exec_become_foreground(int terminal)
{
    (void)signal(SIGTTOU, SIG_IGN);
    return setpgid(0, 0) == 0 && (terminal < 0 || tcsetpgrp(terminal, getpid()) == 0) &&
           signal(SIGTTOU, SIG_DFL) != SIG_ERR;
}

/* With WAIT_KILLABLE_RECV, only a fatal signal interrupts a call that the gate has received, so the
 * broker never acts on a call that is then restarted. RESTART_BEFORE_RECV is optional, since older
 * kernels reject it. */
int exec_load_filter(const struct sock_fprog *filter)
{
    unsigned required = SECCOMP_FILTER_FLAG_NEW_LISTENER | FILTER_WAIT_KILLABLE_RECV;
    long listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                            required | FILTER_RESTART_BEFORE_RECV, filter);
    if (listener < 0 && errno == EINVAL)
        listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, required, filter);
    return (int)listener;
}

/* What is left of the PATH `search`, from the first folder that may hold `name`. Every execve is a
 * round trip to the gate and access() is not, so this saves start-up time. */
static const char *skip_misses(const char *search, const char *name)
{
    for (const char *colon; *search == '/' && (colon = strchr(search, ':')); search = colon + 1) {
        OWNED char *path = xasprintf("%.*s/%s", (int)(colon - search), search, name);
        if (access(path, F_OK) == 0 || errno != ENOENT)
            break;
    }
    return search;
}

int exec_command(char **argv, char **variables, struct err *e)
{
    environ = variables;
    const char *search = getenv("PATH");
    OWNED char *shorter = search ? xasprintf("PATH=%s", skip_misses(search, argv[0])) : NULL;
    environ = (char *[]){shorter, NULL}; /* execvpe searches this PATH, and passes on `variables` */
    execvpe(argv[0], argv, variables);
    environ = variables;
    if (errno != ENOENT && errno != ENOTDIR) {
        err_format(e, errno, "cannot run %s", argv[0]);
        return CANNOT_RUN;
    }
    err_format(e, 0,
               "%s: command not found; if it or its interpreter lies outside the system folders, "
               "share that folder with --ro",
               argv[0]);
    return NOT_FOUND;
}
