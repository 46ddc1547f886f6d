/* supervisor/cli/cmd_verify.c - `agentsup verify`: run the probe as any command is run, and report.
 */
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "supervisor/cli/cli.h"
#include "supervisor/config/options.h"
#include "supervisor/verify/fixture.h"
#include "supervisor/verify/protocol.h"
#include "supervisor/verify/report.h"
#include "util/fd.h"

#define OUTPUT_MAX (1 << 20)

struct verification {
    bool json;
    struct strv words; /* the command line of the run */
    struct options options;
    struct project project;
    struct buf out, errors;
    sigset_t signals; /* the mask that we started with */
};

#define ROW(name, about) {#name, about},
static const struct check {
    const char *name, *about;
} checks[] = {PROBE_CHECKS(ROW)};

enum {
    PASSED,
    LEAK,
    UNCHECKED,
    RESULT_COUNT
};

static const struct {
    const char *word, *label;
} results[] = {[PASSED] = {PROBE_PASSED, "passed"},
               [LEAK] = {PROBE_LEAK, "LEAK"},
               [UNCHECKED] = {PROBE_UNCHECKED, "NOT CHECKED"}};

static int show_help(void)
{
    puts("Usage: agentsup verify [OPTION...]\n\n"
         "Try forbidden things, on canaries, in a real sandbox with these options.\n"
         "The status is 1 if anything leaks or could not be checked.\n");
    args_print_row("--json", "", "one object a check");
    args_print_options(OPTIONS_RUN);
    return STATUS_OK;
}

static bool parse(struct verification *v, char **argv, struct err *e)
{
    strv_add(&v->words, "agentsup");
    for (argv++; *argv; argv++) {
        if (streq(*argv, "--json"))
            v->json = true;
        else if (streq(*argv, "--worktree") || starts_with(*argv, "--worktree="))
            return err_set(e, 0, "verify makes no worktree; run it in one, without --worktree");
        else
            strv_add(&v->words, *argv);
    }
    if (!args_parse_options(&v->options, OPTIONS_RUN, (int)v->words.count, v->words.items, e))
        return false;
    if (v->options.operands.count || v->options.separated)
        return err_set(e, 0, "verify takes options, but no command; see `agentsup verify --help`");
    return project_find(&v->project, v->options.workspace, e) &&
           project_check_workspace(&v->project, e);
}

static _Noreturn void become_run(const struct verification *v, const struct fixture *fixture,
                                 const int stdio[3])
{
    for (int fd = 0; fd < 3; fd++)
        if (dup2(stdio[fd], fd) < 0)
            _exit(STATUS_FAILURE);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigprocmask(SIG_SETMASK, &v->signals, NULL);
    execve("/proc/self/exe", v->words.items, fixture->environment.items);
    say("run /proc/self/exe: %s", strerror(errno));
    _exit(STATUS_FAILURE);
}

static bool read_back(int fd, struct buf *text)
{
    return lseek(fd, 0, SEEK_SET) == 0 && fd_read_all(fd, OUTPUT_MAX, text);
}

static bool run_probe(struct verification *v, const struct fixture *fixture, struct err *e)
{
    OWNED_FD in = memfd_create("in", MFD_CLOEXEC);
    OWNED_FD out = memfd_create("out", MFD_CLOEXEC);
    OWNED_FD errors = memfd_create("errors", MFD_CLOEXEC);
    if (in < 0 || out < 0 || errors < 0 ||
        !fd_write_all(in, fixture->input.data, fixture->input.len) || lseek(in, 0, SEEK_SET) < 0)
        return err_set(e, errno, "prepare the probe's input");
    strv_extend(&v->words, &fixture->options);
    strv_add(&v->words, "--on-ask=deny");
    strv_add(&v->words, "--");
    strv_add(&v->words, fixture->probe);

    pid_t pid = fork();
    if (pid == 0)
        become_run(v, fixture, (int[]){in, out, errors});
    if (pid < 0 || TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0)) < 0 || !read_back(out, &v->out) ||
        !read_back(errors, &v->errors))
        return err_set(e, errno, "run the probe");
    return true;
}

/* Signals wait until the canaries are gone. Ctrl-C still ends the run itself. */
static bool try_everything(struct verification *v, struct err *e)
{
    struct fixture fixture = {0};
    sigset_t all;
    sigfillset(&all);
    sigdelset(&all, SIGTSTP);
    (void)signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &all, &v->signals);
    bool ok = fixture_set(&fixture, &v->project, e) && run_probe(v, &fixture, e);
    fixture_clear(&fixture);
    sigprocmask(SIG_SETMASK, &v->signals, NULL);
    return ok;
}

/* Prints the check's row, and returns its result. What the probe did not say is no pass. */
static int report_check(const struct verification *v, const struct check *check)
{
    OWNED char *lines = xasprintf("\n%s", buf_str(&v->out));
    for (int result = 0; result < RESULT_COUNT; result++) {
        OWNED char *start = xasprintf("\n%s %s ", check->name, results[result].word);
        const char *found = strstr(lines, start);
        if (!found)
            continue;
        found += strlen(start);
        OWNED char *detail = xstrndup(found, strcspn(found, "\n"));
        verify_report_row(v->json, check->name, results[result].word, results[result].label,
                          result == PASSED ? check->about : detail);
        return result;
    }
    verify_report_row(v->json, check->name, PROBE_UNCHECKED, results[UNCHECKED].label,
                      "the probe did not get this far");
    return UNCHECKED;
}

static void repeat_errors(struct buf *errors)
{
    for (char *rest = errors->data, *line; (line = strsep(&rest, "\n"));)
        if (*line)
            say("%s", line + (starts_with(line, "agentsup: ") ? strlen("agentsup: ") : 0));
}

static int report(struct verification *v)
{
    size_t counts[RESULT_COUNT] = {0};
    for (size_t i = 0; i < COUNT(checks); i++)
        counts[report_check(v, &checks[i])]++;
    if (!v->json)
        printf("\n%zu passed, %zu leaked, %zu could not be checked\n", counts[PASSED], counts[LEAK],
               counts[UNCHECKED]);
    (void)fflush(stdout);
    if (counts[UNCHECKED])
        repeat_errors(&v->errors);
    return counts[PASSED] == COUNT(checks) ? STATUS_OK : STATUS_NEGATIVE;
}

int cli_verify(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        if (streq(argv[i], "--help") || streq(argv[i], "-h"))
            return show_help();
    struct verification v = {0};
    struct err e = {0};
    bool parsed = parse(&v, argv, &e);
    int status = parsed ? STATUS_NEGATIVE : STATUS_USAGE;
    if (parsed && try_everything(&v, &e))
        status = report(&v);
    else
        say("%s", e.text);
    buf_free(&v.out);
    buf_free(&v.errors);
    project_free(&v.project);
    options_free(&v.options);
    strv_free(&v.words);
    return status;
}
