#include "util/path.h"

const char *path_below(const char *path, const char *folder)
{
    size_t length = folder[0] == '/' && !folder[1] ? 0 : strlen(folder);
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
    if (name[0] == '/')
        return xstrdup(name);
    char *joined = xreallocarray(NULL, strlen(folder) + strlen(name) + 2, 1);
    stpcpy(stpcpy(stpcpy(joined, folder), ends_with(folder, "/") ? "" : "/"), name);
    return joined;
}

char *path_clean(const char *folder, const char *name)
{
    OWNED char *joined = path_join(folder, name);
    char *clean = xreallocarray(NULL, strlen(joined) + 2, 1), *end = clean;
    for (const char *part = joined, *stop; *part; part = stop + (*stop == '/')) {
        stop = strchrnul(part, '/');
        size_t length = (size_t)(stop - part);
        if (length == 2 && starts_with(part, "..")) {
            while (end > clean && *--end != '/')
                continue;
        } else if (length > 1 || (length && *part != '.')) {
            *end++ = '/';
            end = mempcpy(end, part, length);
        }
    }
    stpcpy(end, end == clean ? "/" : "");
    return clean;
}
