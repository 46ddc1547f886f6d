/* The queue, the store and their subcommands together, with this program in the gate's place. */
#include <event2/event.h>
#include <fcntl.h>
#include <ftw.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "supervisor/approvals/approvals.h"
#include "supervisor/approvals/control.h"
#include "supervisor/cli/cli.h"
#include "tests/unit/unit.h"
#include "util/fd.h"

#define UNTIL(condition)                                                                           \
    while (!(condition))                                                                           \
    event_base_loop(loop, EVLOOP_ONCE)
#define CLI(function, ...) cli(function, (const char *[]){#function, __VA_ARGS__, NULL})
#define assert_shown(text) assert_non_null(strstr(buf_str(&output), text))

static char folder[64];
static struct project project;
static struct event_base *loop;
static struct buf output;
static struct seen {
    int opened, answered, notices;
    int64_t id, rule_id;
    struct answer answer;
} seen;

static void on_opened(void *arg, const struct question *question)
{
    (void)arg;
    seen.opened++;
    seen.id = question->id;
}

static void on_notice(void *arg, const char *text)
{
    (void)arg, (void)text;
    seen.notices++;
}

static void on_answered(void *arg, ticket_t ticket, const struct answer *answer)
{
    (void)arg, (void)ticket;
    seen.answered++;
    seen.answer = *answer;
}

static void on_listed(void *arg, const struct recent_decision *list, size_t count)
{
    (void)arg;
    seen.rule_id = count ? list[count - 1].rule_id : -1;
}

static struct approvals *start(int64_t timeout_ms, bool nobody)
{
    struct err e;
    struct approvals_config config = {
        .loop = loop,
        .project = &project,
        .argv = &(struct strv){0},
        .nobody_to_ask = nobody,
        .timeout_ms = timeout_ms,
        .view = {.opened = on_opened, .notice = on_notice},
    };
    struct approvals *approvals = approvals_start(&config, &e);
    if (!approvals)
        fail_msg("%s", e.text);
    return approvals;
}

static struct subject deletion(const char *name)
{
    char *path = xasprintf("%s/%s", project.workspace, name);
    return (struct subject){.target = path, .request = {.path = xstrdup(path)}};
}

static ticket_t ask(struct approvals *approvals, const char *name)
{
    struct question *question = xcalloc(1, sizeof *question);
    question->subject = deletion(name);
    strv_add(&question->suggestions, "delete a\ndelete b");
    return approvals_ask(approvals, question, on_answered, NULL);
}

static enum verdict recall(struct approvals *approvals, const char *name)
{
    struct subject subject = deletion(name);
    struct match match = policy_match_kind(approvals_lock_remembered(approvals), &subject.request);
    approvals_unlock_remembered(approvals);
    enum verdict verdict = match.rule ? match.verdict : VERDICT_ASK;
    subject_free(&subject);
    return verdict;
}

struct call {
    int (*function)(int argc, char **argv);
    const char **argv;
    _Atomic int status;
};

static void *make_call(void *arg)
{
    struct call *call = arg;
    int argc = 0;
    while (call->argv[argc])
        argc++;
    call->status = call->function(argc, (char **)call->argv);
    return NULL;
}

/* Runs a subcommand while the sessions go on, and keeps what it prints in `output`. */
static int cli(int (*function)(int argc, char **argv), const char **argv)
{
    fflush(stdout);
    OWNED_FD file = memfd_create("output", 0);
    OWNED_FD saved = dup(STDOUT_FILENO);
    dup2(file, STDOUT_FILENO);
    struct call call = {function, argv, -1};
    pthread_t thread;
    pthread_create(&thread, NULL, make_call, &call);
    while (call.status < 0) {
        event_base_loopexit(loop, &(struct timeval){.tv_usec = 2000});
        event_base_dispatch(loop);
    }
    pthread_join(thread, NULL);
    fflush(stdout);
    dup2(saved, STDOUT_FILENO);
    lseek(file, 0, SEEK_SET);
    buf_free(&output);
    assert_true(fd_read_all(file, 1 << 24, &output));
    return call.status;
}

static void overwrite_store(const void *bytes, size_t count, off_t offset)
{
    OWNED char *path = xasprintf("%s/agentsup.db", project.state_dir);
    OWNED char *wal = xasprintf("%s-wal", path);
    unlink(wal);
    OWNED_FD fd = open(path, O_WRONLY);
    assert_int_equal(pwrite(fd, bytes, count, offset), count);
}

static int set_up(void **state)
{
    (void)state;
    struct err e;
    snprintf(folder, sizeof folder, "/tmp/agentsup-test-XXXXXX");
    if (!mkdtemp(folder) || chdir(folder) < 0)
        return -1;
    /* Longer than a socket's address can be. */
    OWNED char *state_home = xasprintf("%s/%0150d", folder, 0);
    setenv("XDG_STATE_HOME", state_home, 1);
    seen = (struct seen){0};
    loop = event_base_new();
    alarm(60);
    return project_find(&project, NULL, &e) ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static int tear_down(void **state)
{
    (void)state;
    event_base_free(loop);
    project_free(&project);
    buf_free(&output);
    return nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

TEST(a_rule_reaches_other_runs_and_can_be_forgotten)
{
    struct approvals *one = start(0, false), *other = start(0, false);
    ask(one, "a");
    UNTIL(seen.opened);
    assert_int_equal(CLI(cli_pending, "--json"), 0);
    assert_shown("{\"id\": 1, \"kind\": \"delete\"");
    assert_int_equal(CLI(cli_log, "--all"), 0);
    assert_int_equal(output.len, 0);
    assert_int_equal(CLI(cli_approve, "1", "--remember", "project"), 0);
    assert_int_equal(seen.answered, 1);
    assert_int_equal(seen.answer.result, DECISION_ALLOW);
    assert_int_equal(recall(other, "b"), VERDICT_ALLOW);
    assert_int_equal(recall(other, "c"), VERDICT_ASK);
    assert_int_equal(CLI(cli_deny, "1"), 1);
    approvals_list(one, on_listed, NULL);
    UNTIL(seen.rule_id);
    assert_int_equal(seen.rule_id, 1);
    approvals_stop(one, 0);

    one = start(0, false);
    assert_int_equal(recall(one, "a"), VERDICT_ALLOW);
    assert_int_equal(CLI(cli_rules, "--json"), 0);
    assert_shown("allow delete a\\nallow delete b");
    assert_int_equal(CLI(cli_rules, "forget", "1"), 0);
    assert_int_equal(recall(other, "a"), VERDICT_ASK);
    assert_int_equal(CLI(cli_rules, "forget", "1"), 1);
    approvals_stop(one, 0);
    approvals_stop(other, 0);
}

TEST(a_session_rule_ends_with_its_session)
{
    struct approvals *one = start(0, false);
    ask(one, "a");
    UNTIL(seen.opened);
    assert_int_equal(CLI(cli_deny, "1", "--remember=session", "--message", "keep it"), 0);
    struct approvals *other = start(0, false);
    assert_int_equal(recall(one, "a"), VERDICT_DENY);
    assert_int_equal(recall(other, "a"), VERDICT_ASK);
    approvals_stop(one, 0);
    approvals_stop(other, 0);
    assert_int_equal(CLI(cli_rules, "--json"), 0);
    assert_int_equal(output.len, 0);
    assert_int_equal(CLI(cli_log, "--all", "--verdict", "deny", "--grep", "KEEP"), 0);
    assert_shown("a  [remembered: session]  \"keep it\"");
}

TEST(unanswered_questions_are_denied_or_withdrawn)
{
    struct approvals *approvals = start(1, false);
    ask(approvals, "a");
    UNTIL(seen.answered == 1);
    assert_int_equal(seen.answer.by, BY_TIMEOUT);
    approvals_stop(approvals, 0);

    approvals = start(0, true);
    approvals_withdraw(approvals, ask(approvals, "b"));
    ask(approvals, "a");
    UNTIL(seen.answered >= 2);
    assert_int_equal(seen.answer.by, BY_NO_TERMINAL);
    approvals_stop(approvals, 0);

    approvals = start(0, false);
    seen = (struct seen){0};
    for (int i = 0; i <= APPROVALS_OPEN_MAX; i++)
        ask(approvals, "c");
    UNTIL(seen.answered);
    assert_int_equal(seen.answer.by, BY_ERROR);
    approvals_stop(approvals, 0);
    assert_int_equal(seen.answered, 1);
    assert_int_equal(CLI(cli_sessions, "--json"), 0);
    assert_shown("\"asked\": 1001, \"denied\": 1,");
}

/* Allow ticket argv[2] of session argv[1] from a new pid namespace, such as a sandbox has. Returns
 * 0 if the session refuses for that reason. */
static int allow_from_a_pid_namespace(int argc, char **argv)
{
    (void)argc;
    pid_t pid = fork();
    if (pid == 0 && (unshare(CLONE_NEWUSER | CLONE_NEWPID) < 0 || (pid = fork()) != 0)) {
        int status = 1;
        _exit(pid <= 0 || waitpid(pid, &status, 0) != pid || status != 0);
    }
    if (pid == 0) {
        struct err e = {0};
        char *rule = NULL;
        bool allowed = control_answer(project.state_dir, argv[1], strtoull(argv[2], NULL, 10),
                                      &(struct answer){.result = DECISION_ALLOW}, &rule, &e);
        _exit(allowed || !strstr(e.text, "inside a sandbox"));
    }
    int status = 1;
    return pid < 0 || waitpid(pid, &status, 0) != pid || status != 0;
}

TEST(an_answer_from_a_deeper_pid_namespace_is_refused)
{
    struct approvals *one = start(0, false);
    OWNED char *ticket = xasprintf("%llu", (unsigned long long)ask(one, "a"));
    UNTIL(seen.opened == 1);
    assert_int_equal(CLI(allow_from_a_pid_namespace, approvals_session(one), ticket), 0);
    assert_int_equal(seen.answered, 0);
    approvals_stop(one, 0);
}

TEST(a_killed_run_reads_as_ended)
{
    pid_t child = fork();
    if (child == 0) {
        loop = event_base_new();
        ask(start(0, false), "a");
        UNTIL(seen.opened);
        raise(SIGKILL);
    }
    waitpid(child, NULL, 0);
    /* First as the run left it, then after another has tidied up. */
    for (int round = 0; round < 2; round++) {
        assert_int_equal(CLI(cli_pending, "--json"), 0);
        assert_int_equal(output.len, 0);
        assert_int_equal(CLI(cli_log, "--since", "1h", "--verdict", "withdrawn"), 0);
        assert_shown("withdrawn");
        assert_int_equal(cli(cli_sessions, (const char *[]){"sessions", NULL}), 0);
        assert_shown("killed");
        approvals_stop(start(0, false), 0);
    }
}

TEST(eight_runs_race_to_create_the_store)
{
    for (int i = 0; i < 8; i++) {
        if (fork() == 0) {
            struct err e;
            struct db *db = db_open(project.state_dir, DB_RUN, &e);
            struct db_session session = {.project = "p", .workspace = "w"};
            _exit(!db || !db_session_begin(db, &session, &e));
        }
    }
    for (int i = 0, status = -1; i < 8; i++) {
        wait(&status);
        assert_int_equal(status, 0);
    }
}

TEST(odd_bytes_are_shown_inert)
{
    struct approvals *approvals = start(0, false);
    struct subject subject = deletion("\033[2J\xff\x7f\xe2\x80\xae");
    ticket_t ticket = approvals_log(approvals, &subject, DECISION_ALLOW, BY_RULE, true);
    approvals_count(approvals, ticket, 2);
    approvals_count(approvals, ticket, 7);
    approvals_stop(approvals, 0);
    assert_int_equal(CLI(cli_log, "last", "--follow", "--json", "--kind", "delete"), 0);
    assert_shown("/\\u001B[2J\\\\xff\\u007F\\u202E\"");
    assert_shown("\"count\": 7");
    assert_int_equal(CLI(cli_log, "last"), 0);
    assert_shown(" \\x1b[2J\\xff\\x7f\\u202e  x7");
    assert_int_equal(CLI(cli_log, "zz"), 1);
    assert_int_equal(CLI(cli_log, "--since", "2030-02-31"), 2);
}

TEST(a_damaged_store_is_kept_aside)
{
    approvals_stop(start(0, false), 0);
    overwrite_store("not a database at all", 21, 0);
    assert_int_equal(CLI(cli_log, "--all"), 1);
    approvals_stop(start(0, false), 0);
    assert_int_equal(seen.notices, 1);
    assert_int_equal(CLI(cli_log, "last"), 0);
}

TEST(a_newer_store_is_refused)
{
    enum {
        USER_VERSION_OFFSET = 60
    };
    struct err e;
    approvals_stop(start(0, false), 0);
    overwrite_store("\0\0\1\0", 4, USER_VERSION_OFFSET);
    assert_null(db_open(project.state_dir, DB_RUN, &e));
    assert_non_null(strstr(e.text, "newer agentsup"));
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_rule_reaches_other_runs_and_can_be_forgotten),
        CASE(a_session_rule_ends_with_its_session),
        CASE(unanswered_questions_are_denied_or_withdrawn),
        CASE(an_answer_from_a_deeper_pid_namespace_is_refused),
        CASE(a_killed_run_reads_as_ended),
        CASE(eight_runs_race_to_create_the_store),
        CASE(odd_bytes_are_shown_inert),
        CASE(a_damaged_store_is_kept_aside),
        CASE(a_newer_store_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
