#include "util/os/helper.h"

#include <fcntl.h>

#include "util/path.h"

int helper_open(const char *name, struct err *e)
{
    OWNED char *self = realpath("/proc/self/exe", NULL);
    OWNED char *beside = path_parent(self ? self : PKGLIBEXECDIR "/");
    OWNED char *moved = path_join(beside, "../libexec/agentsup");
    const char *folders[] = {beside, moved, PKGLIBEXECDIR};

    for (size_t i = 0; i < COUNT(folders); i++) {
        OWNED char *path = path_join(folders[i], name);
        int fd = open(path, O_PATH | O_CLOEXEC);
        if (fd >= 0)
            return fd;
    }
    err_format(e, 0, "%s is missing from %s; reinstall the package, or run `make install` again",
               name, PKGLIBEXECDIR);
    return -1;
}
