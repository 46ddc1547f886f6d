#include "supervisor/gate/process/proc.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/statvfs.h>

#include "policy/policy.h"
#include "util/fd.h"
#include "util/path.h"

#define STATUS_MAX (1U << 20) /* the list of groups can be long */
#define CMDLINE_MAX (8U << 20)
#define PF_FORKNOEXEC 0x40

/* The fields of /proc/PID/stat, as proc(5) numbers them. */
enum field {
    FIELD_STATE = 3,
    FIELD_PARENT = 4,
    FIELD_FLAGS = 9,
    FIELD_STARTED = 22,
    FIELD_CODE_START = 26,
    FIELD_CODE_END = 27,
    FIELD_STACK = 28,
};

int proc_open(pid_t pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d", pid);
    return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static bool proc_read(int proc, const char *name, size_t most, struct buf *out)
{
    OWNED_FD fd = openat(proc, name, O_RDONLY | O_CLOEXEC);
    return fd >= 0 && fd_read_all(fd, most, out);
}

char *proc_link(int proc, const char *name)
{
    char target[PATH_MAX];
    ssize_t length = readlinkat(proc, name, target, sizeof target);
    return xstrndup(target, length < 0 ? 0 : (size_t)length);
}

bool proc_lacks_resources(void)
{
    return fd_ran_out(errno) || errno == ENOMEM;
}

/* The last number on a line of /proc/PID/status. A process cannot forge a line through its name,
 * since the kernel escapes newlines there. */
static long status_number(const char *status, const char *label, int base)
{
    const char *line = strstr(status, label);
    const char *end = line ? strchr(line + 1, '\n') : NULL;
    const char *tab = end ? memrchr(line, '\t', (size_t)(end - line)) : NULL;
    return tab ? strtol(tab, NULL, base) : -1;
}

bool proc_status_text(int proc, struct buf *out)
{
    return proc_read(proc, "status", STATUS_MAX, out);
}

bool proc_status(int proc, struct proc_status *out)
{
    OWNED_BUF status = {0};
    if (!proc_status_text(proc, &status))
        return false;
    long mask = status_number(buf_str(&status), "\nUmask:", 8);
    *out = (struct proc_status){
        .tgid = (pid_t)status_number(buf_str(&status), "\nTgid:", 10),
        .inner_tid = (pid_t)status_number(buf_str(&status), "\nNSpid:", 10),
        .inner_tgid = (pid_t)status_number(buf_str(&status), "\nNStgid:", 10),
        .umask = (mode_t)mask,
    };
    errno = ESRCH; /* a process that is ending has no umask */
    return mask >= 0;
}

bool proc_stat(int proc, struct proc_stat *out)
{
    char text[1024];
    OWNED_FD fd = openat(proc, "stat", O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? -1 : read(fd, text, sizeof text - 1);
    if (length < 0)
        return false;
    text[length] = '\0';

    /* The name in field 2 may hold anything, ")" included. */
    const char *fields[FIELD_STACK + 1], *at = strrchr(text, ')');
    for (size_t number = FIELD_STATE; at && number < COUNT(fields); number++)
        fields[number] = at = strchr(at + 1, ' ');
    errno = ESRCH;
    if (!at)
        return false;
    *out = (struct proc_stat){
        .parent = (pid_t)strtol(fields[FIELD_PARENT], NULL, 10),
        .started = strtoull(fields[FIELD_STARTED], NULL, 10),
        .only_forked = strtoul(fields[FIELD_FLAGS], NULL, 10) & PF_FORKNOEXEC,
        .image = {strtoull(fields[FIELD_CODE_START], NULL, 10),
                  strtoull(fields[FIELD_CODE_END], NULL, 10),
                  strtoull(fields[FIELD_STACK], NULL, 10)},
    };
    return true;
}

bool image_same(const struct image *a, const struct image *b)
{
    return a->stack && memcmp(a, b, sizeof *a) == 0;
}

/* Rules trust git with .git. So a program counts as git only if its file has that name and lies on
 * a read-only mount, where the agent cannot have put it. */
static char *check_git_name(int proc, const char *exe, const char *name)
{
    OWNED_FD file = openat(proc, "exe", O_PATH | O_CLOEXEC);
    if (file < 0 && proc_lacks_resources())
        return NULL;
    struct statvfs fs;
    bool installed = file >= 0 && fstatvfs(file, &fs) == 0 && (fs.f_flag & ST_RDONLY);
    return xstrdup(installed && starts_with(path_base(exe), "git") ? name : "not-git");
}

char *proc_program(int proc, struct strv *argv)
{
    OWNED_BUF cmdline = {0};
    if (proc_read(proc, "cmdline", CMDLINE_MAX, &cmdline))
        for (size_t at = 0; at < cmdline.len; at += strlen(cmdline.data + at) + 1)
            strv_add(argv, cmdline.data + at);
    else if (proc_lacks_resources())
        return NULL;
    OWNED char *exe = proc_link(proc, "exe");
    if (!argv->count)
        strv_add(argv, path_base(exe));

    OWNED char *name = policy_chain_name(exe, argv);
    bool git = streq(name, "git") || starts_with(name, "git ") || streq(name, "git-lfs");
    return git ? check_git_name(proc, exe, name) : TAKE(name);
}
