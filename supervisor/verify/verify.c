#include "supervisor/verify/verify.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "supervisor/verify/fixture.h"
#include "supervisor/verify/protocol.h"
#include "util/fd.h"

#define OUTPUT_MAX (1 << 20)

static _Noreturn void exec_run(const struct fixture *fixture, const sigset_t *signals,
                               const int stdio[3])
{
    for (int fd = 0; fd < 3; fd++)
        if (dup2(stdio[fd], fd) < 0)
            _exit(EXIT_FAILURE);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigprocmask(SIG_SETMASK, signals, NULL);
    execve("/proc/self/exe", fixture->command.items, fixture->environment.items);
    say("run /proc/self/exe: %s", strerror(errno));
    _exit(EXIT_FAILURE);
}

static bool read_back(int fd, struct buf *text)
{
    return lseek(fd, 0, SEEK_SET) == 0 && fd_read_all(fd, OUTPUT_MAX, text);
}

/* `signals` is the mask for the run. */
static bool run_probe(const struct fixture *fixture, const sigset_t *signals, struct buf *out,
                      struct buf *errors, struct err *e)
{
    OWNED_FD in_fd = memfd_create("in", MFD_CLOEXEC);
    OWNED_FD out_fd = memfd_create("out", MFD_CLOEXEC);
    OWNED_FD errors_fd = memfd_create("errors", MFD_CLOEXEC);
    if (in_fd < 0 || out_fd < 0 || errors_fd < 0 ||
        !fd_write_all(in_fd, fixture->input.data, fixture->input.len) ||
        lseek(in_fd, 0, SEEK_SET) < 0)
        return err_set(e, errno, "prepare the probe's input");
    pid_t pid = fork();
    if (pid == 0)
        exec_run(fixture, signals, (int[]){in_fd, out_fd, errors_fd});
    if (pid < 0 || TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0)) < 0 || !read_back(out_fd, out) ||
        !read_back(errors_fd, errors))
        return err_set(e, errno, "run the probe");
    return true;
}

/* Find the check's line in the probe's output, in which a newline comes before every line. */
static void report_check(const char *lines, const char *name, const char *about,
                         check_result_fn *each, void *arg)
{
    static const char *const words[] = {[VERIFY_PASSED] = PROBE_PASSED,
                                        [VERIFY_LEAK] = PROBE_LEAK,
                                        [VERIFY_UNCHECKED] = PROBE_UNCHECKED};
    for (enum check_result result = 0; result < COUNT(words); result++) {
        OWNED char *start = xasprintf("\n%s %s ", name, words[result]);
        const char *found = strstr(lines, start);
        if (!found)
            continue;
        found += strlen(start);
        OWNED char *detail = xstrndup(found, strcspn(found, "\n"));
        each(arg, name, result, result == VERIFY_PASSED ? about : detail);
        return;
    }
    each(arg, name, VERIFY_UNCHECKED, "the probe did not get this far");
}

bool verify_run(const struct strv *command, const struct project *project, check_result_fn *each,
                void *arg, struct buf *errors, struct err *e)
{
    /* Signals are held back until the fixture has been removed. The run gets the old mask, so
     * Ctrl-C still ends it at once. */
    sigset_t all, before;
    sigfillset(&all);
    sigdelset(&all, SIGTSTP);
    (void)signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &all, &before);
    struct fixture fixture = {0};
    strv_extend(&fixture.command, command);
    OWNED_BUF out = {0};
    bool ok = fixture_create(&fixture, project, e) && run_probe(&fixture, &before, &out, errors, e);
    fixture_remove(&fixture);
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (!ok)
        return false;
    OWNED char *lines = xasprintf("\n%s", buf_str(&out));
#define REPORT(name, about) report_check(lines, #name, about, each, arg);
    PROBE_CHECKS(REPORT)
    return true;
}
