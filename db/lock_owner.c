/* db/lock_owner.c - name the process that keeps the store locked. */
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "db/sql.h"
#include "util/fd.h"

enum {
    STATUS_MAX = 4096
};

/* The pid that has a write lock on `path`, from /proc/locks, or 0. Asking with fcntl would need a
 * descriptor, and closing that descriptor would drop this process's own locks on the file.
 * A line reads "1: POSIX ADVISORY WRITE PID MAJOR:MINOR:INODE FIRST LAST". The line of a process
 * that is only waiting has "->". */
static long find_lock_owner(const char *path)
{
    struct stat status;
    FILE *locks = stat(path, &status) == 0 ? fopen("/proc/locks", "re") : NULL;
    if (!locks)
        return 0;
    OWNED char *file = xasprintf(" %02x:%02x:%llu ", major(status.st_dev), minor(status.st_dev),
                                 (unsigned long long)status.st_ino);
    long pid = 0;
    for (char line[256]; pid <= 0 && fgets(line, sizeof line, locks);) {
        const char *kind = strstr(line, " WRITE ");
        if (kind && strstr(line, file) && !strstr(line, "->"))
            pid = strtol(kind + strlen(" WRITE "), NULL, 10);
    }
    fclose(locks);
    return pid;
}

bool lock_owner_report(const struct db *db, struct err *e)
{
    OWNED char *index = db_path_with(db, "-shm");
    const char *locked[] = {index, db->path, db->state_dir};
    long pid = 0;
    for (size_t i = 0; i < COUNT(locked) && (pid <= 0 || pid == getpid()); i++)
        pid = find_lock_owner(locked[i]);

    OWNED char *path = xasprintf("/proc/%ld/stat", pid);
    OWNED_BUF status = {0};
    bool known = pid != getpid() && fd_read_file(-1, path, 0, STATUS_MAX, &status);
    const char *name = strchr(buf_str(&status), '('), *end = strrchr(buf_str(&status), ')');
    if (!known || !name || !end)
        return err_set(e, 0, "%s is locked by another program; close that program and try again",
                       db->path);
    return err_set(e, 0, "%s is locked by process %ld %.*s%s", db->path, pid, (int)(end - name + 1),
                   name,
                   starts_with(end, ") T") ? ", which is stopped; resume or end it, and try again"
                                           : "; let it finish or end it, and try again");
}
