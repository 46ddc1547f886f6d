#include "util/os/folders.h"

#include <errno.h>
#include <sys/stat.h>

#include "util/path.h"

static bool make_one(const char *path)
{
    return mkdir(path, 0700) == 0 || errno == EEXIST;
}

/* NOLINTNEXTLINE(misc-no-recursion): each parent is shorter */
bool folders_make(const char *path)
{
    if (make_one(path))
        return true;
    if (errno != ENOENT)
        return false;
    OWNED char *parent = path_parent(path);
    return strlen(parent) < strlen(path) && folders_make(parent) && make_one(path);
}

struct dirent *folders_next(DIR *listing)
{
    for (struct dirent *item; listing && (item = readdir(listing));)
        if (!streq(item->d_name, ".") && !streq(item->d_name, ".."))
            return item;
    return NULL;
}

void folders_close(DIR **listing)
{
    if (*listing)
        closedir(*listing);
}
