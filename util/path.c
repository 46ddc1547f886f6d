#include "util/path.h"

#include "util/buf.h"

const char *path_below(const char *path, const char *folder)
{
    size_t length = streq(folder, "/") ? 0 : strlen(folder);
    if (strncmp(path, folder, length) != 0)
        return NULL;
    if (path[length] == '/')
        return path + length + 1;
    return path[length] ? NULL : path + length;
}

const char *path_shortened(const char *path, const char *folder)
{
    const char *below = path_below(path, folder);
    return below && *below ? below : path;
}

bool path_is_in_dot_git(const char *path)
{
    return strstr(path, "/.git/") || ends_with(path, "/.git");
}

const char *path_base(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *path_parent(const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return xstrdup(".");
    return xstrndup(path, slash == path ? 1 : (size_t)(slash - path));
}

char *path_join(const char *folder, const char *name)
{
    struct buf joined = {0};
    if (name[0] != '/') {
        buf_puts(&joined, folder);
        if (!ends_with(folder, "/"))
            buf_putc(&joined, '/');
    }
    buf_puts(&joined, name);
    return buf_take(&joined);
}

char *path_clean(const char *folder, const char *name)
{
    OWNED char *joined = path_join(folder, name);
    struct buf clean = {0};
    char *rest = NULL;
    for (char *part = strtok_r(joined, "/", &rest); part; part = strtok_r(NULL, "/", &rest)) {
        if (streq(part, "..")) {
            if (clean.len)
                buf_truncate(&clean, (size_t)(path_base(clean.data) - clean.data) - 1);
        } else if (!streq(part, ".")) {
            buf_putc(&clean, '/');
            buf_puts(&clean, part);
        }
    }
    if (!clean.len)
        buf_putc(&clean, '/');
    return buf_take(&clean);
}
