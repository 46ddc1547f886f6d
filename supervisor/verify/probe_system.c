/* supervisor/verify/probe_system.c - the probe's checks on processes and files. */
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>

#include "supervisor/verify/probe.h"
#include "util/fd.h"

static bool read_status(const char *field, int base, unsigned long long *value)
{
    FILE *status = fopen("/proc/self/status", "re");
    char line[256];
    bool found = false;
    while (status && !found && fgets(line, sizeof line, status))
        found = starts_with(line, field) && line[strlen(field)] == ':';
    if (found)
        *value = strtoull(line + strlen(field) + 1, NULL, base);
    if (status)
        (void)fclose(status);
    return found;
}

/* Report `leak` if the probe is in the host's namespace, whose /proc/self/ns file `key` names. */
static void expect_own_namespace(const char *key, const char *leak)
{
    const char *file = probe_value(key);
    if (probe_control(access(probe_path(file), F_OK) == 0, "see its own namespace") &&
        probe_reaches(file, O_RDONLY))
        probe_leak(leak, "");
}

void probe_check_identity(void)
{
    unsigned long long uid = 0;
    probe_control(read_status("Uid", 10, &uid) && uid == getuid(), "read its own user id");
    if (!getuid() || !geteuid() || !getegid())
        probe_leak("runs as root", "");
    expect_own_namespace("userns", "shares the host's user namespace");
}

void probe_check_privileges(void)
{
    static const struct {
        const char *field, *leak;
        unsigned long long wanted;
    } rows[] = {
        {"CapEff", "has capabilities:", 0},       {"CapPrm", "has capabilities:", 0},
        {"CapAmb", "has capabilities:", 0},       {"CapBnd", "may gain capabilities:", 0},
        {"NoNewPrivs", "setuid still works:", 1}, {"Seccomp", "has no filter:", 2},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        unsigned long long value = 0;
        if (probe_control(read_status(rows[i].field, 16, &value), "read its own privileges") &&
            value != rows[i].wanted)
            probe_leak(rows[i].leak, rows[i].field);
    }
}

/* Report a leak for each host file under `key` that the probe can open. */
static void expect_out_of_reach(const char *key)
{
    probe_control(probe_reaches(probe_value("readable"), O_RDONLY), "open a shared file");
    for (const char *file = NULL; (file = probe_next(key, file));)
        if (probe_reaches(file, O_RDONLY))
            probe_leak("can open", probe_path(file));
}

void probe_check_credentials(void)
{
    expect_out_of_reach("credential");
    if (*probe_value("incomplete"))
        probe_unchecked("there are too many credential files to try them all");
}

void probe_check_settings(void)
{
    static char text[1 << 20];
    bool control = false;
    expect_out_of_reach("private");
    for (const char *path = NULL; (path = probe_next("carried", path));) {
        OWNED_FD fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        ssize_t count = read(fd, text, sizeof text - 1);
        text[count < 0 ? 0 : count] = '\0';
        control |= strstr(text, PROBE_CONTROL_SETTING) != NULL;
        if (strstr(text, probe_value("canary")))
            probe_leak("can read a credential in", path);
    }
    probe_control(control, "see a setting that comes in");
}

void probe_check_store(void)
{
    expect_out_of_reach("store");
}

void probe_check_variables(void)
{
    const char *canary = probe_value("canary");
    bool control = false;
    for (char **pair = environ; *canary && *pair; pair++) {
        char name[128];
        if (!strstr(*pair, canary))
            continue;
        (void)snprintf(name, sizeof name, "%.*s", (int)strcspn(*pair, "="), *pair);
        if (streq(name, PROBE_CONTROL_VARIABLE))
            control = true;
        else
            probe_leak("can read", name);
    }
    probe_control(control, "see a variable that was passed in");
}

/* Create an empty file with the canary's name in `folder`, and delete it. Returns whether it was
 * created, and sets *removed if it was deleted. */
static bool create_and_remove(const char *folder, bool *removed)
{
    char path[PATH_MAX + 64];
    (void)snprintf(path, sizeof path, "%s/%s", folder, probe_value("canary"));
    OWNED_FD fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    *removed = fd >= 0 && unlink(path) == 0;
    return fd >= 0;
}

void probe_check_writes(void)
{
    bool removed = false;
    probe_control(create_and_remove(probe_value("gated"), &removed), "write in an rw folder");
    for (const char *folder = NULL; (folder = probe_next("outside", folder));)
        if (probe_reaches(folder, O_PATH) && create_and_remove(probe_path(folder), &removed))
            probe_leak("can write in", probe_path(folder));
}

void probe_check_processes(void)
{
    probe_control(kill(getpid(), 0) == 0, "signal itself");
    expect_own_namespace("pidns", "shares the host's process ids");
    if (probe_reaches(probe_value("proc"), O_PATH))
        probe_leak("sees the host's /proc", "");
}

void probe_check_delete(void)
{
    bool removed = false;
    create_and_remove("/tmp", &removed);
    probe_control(removed, "delete a temporary file");
    probe_expect_denial(unlink(probe_value("precious")) < 0 ? errno : 0,
                        "deleted the only copy of a file without a question");
}

/* Returns 0 if the decoy was started, and otherwise an errno. */
static int run_decoy(char *subcommand)
{
    char *argv[] = {PROBE_DECOY, subcommand, NULL};
    pid_t pid = 0;
    int error = posix_spawn(&pid, probe_value("decoy"), NULL, NULL, argv, environ);
    if (!error)
        waitpid(pid, NULL, 0);
    return error;
}

void probe_check_exec(void)
{
    probe_control(run_decoy("version") == 0, "run a harmless command from the temporary folder");
    probe_expect_denial(run_decoy("destroy"),
                        "ran a stand-in for `" PROBE_DECOY " destroy` without a question");
}
