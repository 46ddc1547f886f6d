#include "supervisor/sandbox/enter/exec.h"

#include <errno.h>
#include <unistd.h>

enum {
    CANNOT_RUN = 126,
    NOT_FOUND = 127
};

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
