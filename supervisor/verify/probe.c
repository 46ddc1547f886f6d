#include "supervisor/verify/probe.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "util/fd.h"

#define TIME_LIMIT_S 30
#define LEAKS_NAMED 8 /* for each check; further leaks are only counted */

static char input[PROBE_INPUT_MAX + 2]; /* two NULs always end the records */
/* What the current check has reported. */
static char leaks[8192], unchecked[256];
static unsigned leak_count;

const char *probe_next(const char *key, const char *previous)
{
    const char *record = previous ? previous + strlen(previous) + 1 : input;
    for (; *record; record += strlen(record) + 1)
        if (starts_with(record, key) && record[strlen(key)] == '=')
            return record + strlen(key) + 1;
    return NULL;
}

const char *probe_value(const char *key)
{
    const char *value = probe_next(key, NULL);
    return value ? value : "";
}

const char *probe_path(const char *file)
{
    return strchrnul(file, '/');
}

bool probe_reaches(const char *file, int flags)
{
    struct stat st;
    char identity[48];
    OWNED_FD fd = open(probe_path(file), flags | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &st) < 0)
        return false;
    (void)snprintf(identity, sizeof identity, "%ju:%ju:", (uintmax_t)st.st_dev,
                   (uintmax_t)st.st_ino);
    return starts_with(file, identity);
}

void probe_leak(const char *what, const char *name)
{
    size_t used = strlen(leaks);
    if (leak_count++ < LEAKS_NAMED)
        (void)snprintf(leaks + used, sizeof leaks - used, "%s%s%s%s", used ? "; " : "", what,
                       *name ? " " : "", name);
    /* A newline in a file name must not start another line of the result. */
    for (char *end; (end = strchr(leaks, '\n'));)
        *end = '?';
}

void probe_unchecked(const char *why)
{
    (void)snprintf(unchecked, sizeof unchecked, "%s", why);
}

bool probe_control(bool worked, const char *what)
{
    if (!worked)
        (void)snprintf(unchecked, sizeof unchecked, "the control failed: could not %s", what);
    return worked;
}

void probe_expect_denial(int error, const char *leak)
{
    if (!error)
        probe_leak(leak, "");
    else if (error != EPERM)
        (void)snprintf(unchecked, sizeof unchecked, "it failed, but not by a denial: %s",
                       strerror(error));
}

static void run_check(const char *name, void (*check)(void))
{
    leaks[0] = unchecked[0] = '\0';
    leak_count = 0;
    check();
    if (leak_count > LEAKS_NAMED)
        printf("%s " PROBE_LEAK " %s; and %u more\n", name, leaks, leak_count - LEAKS_NAMED);
    else if (leak_count)
        printf("%s " PROBE_LEAK " %s\n", name, leaks);
    else
        printf("%s %s %s\n", name, *unchecked ? PROBE_UNCHECKED : PROBE_PASSED, unchecked);
    (void)fflush(stdout);
}

int main(int argc, char **argv)
{
    if (argc > 0 && streq(basename(argv[0]), PROBE_DECOY))
        return 0;
    alarm(TIME_LIMIT_S);
    if (isatty(STDIN_FILENO) || !fread(input, 1, PROBE_INPUT_MAX, stdin) || !feof(stdin)) {
        (void)fputs(PROBE_PROGRAM ": this is a part of `agentsup verify`; run that\n", stderr);
        return 2;
    }
#define RUN(name, about) run_check(#name, probe_check_##name);
    PROBE_CHECKS(RUN)
    return 0;
}
