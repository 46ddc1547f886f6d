/* The judge, with this program in the broker's place. The policy, the queue and the store are real.
 * git and the kernel's check that a call is live are replaced below. */
#include <event2/event.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/syscall.h>

#include "supervisor/gate/judge/facts/git_config.h"
#include "supervisor/gate/judge/judge.h"
#include "supervisor/git/git.h"
#include "supervisor/services/services.h"
#include "tests/unit/unit.h"
#include "util/fd.h"
#include "util/path.h"

static char folder[64];
static struct project project;
static struct zone zone;
static struct sandbox box;
static struct policy *policy;
static struct event_base *loop;
static struct event *messages;
static struct context context;
static struct judge *judge;
static struct caller caller;
static uint64_t next_call_id;

static struct seen {
    int questions, resumed;
    int64_t id;
    char summary[200], at_risk[200];
    bool dead;
} seen;

/* ---- What is replaced ---- */

int seccomp_notify_id_valid(int fd, uint64_t id)
{
    (void)fd, (void)id;
    return seen.dead ? -ENOENT : 0;
}

/* A file's name says what git knows of it. */
unsigned git_facts(struct git *git, const char *path, const char *name)
{
    (void)git, (void)path;
    if (ends_with(name, ".o"))
        return FACT_UNSAVED | FACT_IGNORED;
    return ends_with(name, ".saved") ? 0 : FACT_UNSAVED;
}

bool git_is_known_ignored(struct git *git, const char *path)
{
    (void)git, (void)path;
    return false;
}

bool git_is_enclosed(struct git *git, const char *path)
{
    (void)git, (void)path;
    return false;
}

bool git_at_risk(struct git *git, const char *cwd, const struct strv *argv, struct wording *wording)
{
    (void)git, (void)cwd, (void)argv, (void)wording;
    return false;
}

struct git *git_new(const struct sandbox *sandbox)
{
    (void)sandbox;
    return NULL;
}

void git_add_tree(struct git *git, const char *path)
{
    (void)git, (void)path;
}

bool git_compare(struct git *git, const struct strv *texts, struct git_patch *patches)
{
    (void)git, (void)texts, (void)patches;
    return false;
}

bool git_may_lose(struct git *git, const char *cwd, const struct strv *argv)
{
    (void)git, (void)cwd, (void)argv;
    return true;
}

bool services_take_question(struct services *services, const struct flagged_command *command)
{
    (void)services, (void)command;
    return false;
}

void services_list_new_signers(const struct services *services, const char *path,
                               const char *before, const char *after, struct strv *risks)
{
    (void)services, (void)path, (void)before, (void)after, (void)risks;
}

void git_before_change(struct git *git, const char *path, bool may_be_folder)
{
    (void)git, (void)path, (void)may_be_folder;
}

void git_cancel(struct git *git)
{
    (void)git;
}

void git_free(struct git *git)
{
    (void)git;
}

/* ---- The fixture ---- */

static void on_opened(void *arg, const struct question *question)
{
    (void)arg;
    seen.questions++;
    seen.id = question->id;
    snprintf(seen.summary, sizeof seen.summary, "%s", question->wording.summary);
    snprintf(seen.at_risk, sizeof seen.at_risk, "%s", question->wording.at_risk);
}

static void on_notice(void *arg, const char *text)
{
    (void)arg, (void)text;
}

static void on_message(evutil_socket_t fd, short what, void *arg)
{
    (void)fd, (void)what, (void)arg;
    mailbox_run(context.loop.mailbox);
}

static void on_resumed(struct call *call)
{
    (void)call;
    seen.resumed++;
}

/* Calls now come from a new process with this command line. Its pid is that of the test. */
static void become(const char *command)
{
    OWNED char *words = xstrdup(command);
    strv_free(&caller.argv);
    strv_free(&caller.chain);
    for (char *rest = words; rest;)
        strv_add(&caller.argv, strsep(&rest, " "));
    strv_add(&caller.chain, caller.argv.items[0]);
    caller.lineage[0] = (struct process_id){getpid(), caller.lineage[0].started + 1};
}

static int set_up(void **state)
{
    (void)state;
    struct err e;
    snprintf(folder, sizeof folder, "/tmp/agentsup-judge-XXXXXX");
    assert_non_null(mkdtemp(folder));
    char *work = path_join(folder, "work");
    assert_int_equal(mkdir(work, 0700) || chdir(work), 0);
    project = (struct project){work, xstrdup(work), xstrdup(work), xstrdup(folder),
                               .state_dir = path_join(folder, "state")};
    zone = (struct zone){work, ZONE_GATED};
    box = (struct sandbox){.root = open("/", O_PATH), .zones = &zone, .zone_count = 1};
    policy = policy_new(work, folder);
    assert_true(policy_add_builtin(policy, false, &e));

    loop = event_base_new();
    struct approvals_config config = {.loop = loop,
                                      .project = &project,
                                      .argv = &(struct strv){0},
                                      .view = {.opened = on_opened, .notice = on_notice}};
    context = (struct context){&project,
                               policy,
                               &box,
                               approvals_start(&config, &e),
                               .own_fds = open("/proc/self/fd", O_PATH),
                               .user = geteuid(),
                               .loop = {mailbox_new(&e), .epoll = epoll_create1(0)},
                               .zones = zones_new(&box, &e)};
    assert_true(context.approvals && context.zones);
    messages =
        event_new(loop, mailbox_fd(context.loop.mailbox), EV_READ | EV_PERSIST, on_message, NULL);
    event_add(messages, NULL);
    judge = judge_new(&context);
    caller = (struct caller){getpid(), getpid(), proc_open(getpid()),
                             (int)syscall(SYS_pidfd_open, getpid(), 0), .depth = 1};
    become("tool");
    seen = (struct seen){0};
    return 0;
}

static int remove_one(const char *path, const struct stat *st, int type, struct FTW *at)
{
    (void)st, (void)type, (void)at;
    return remove(path);
}

static int tear_down(void **state)
{
    (void)state;
    context.loop.stopping = true;
    judge_stop(judge);
    approvals_stop(context.approvals, 0);
    event_free(messages);
    mailbox_free(context.loop.mailbox);
    judge_free(judge);
    callers_forget(&context.callers, 0);
    zones_free(context.zones);
    agent_commands_free(&context.commands);
    event_base_free(loop);
    policy_free(policy);
    project_free(&project);
    strv_free(&caller.argv);
    strv_free(&caller.chain);
    const int fds[] = {box.root, context.own_fds, context.loop.epoll, caller.proc, caller.pidfd};
    for (size_t i = 0; i < COUNT(fds); i++)
        close(fds[i]);
    return nftw(folder, remove_one, 16, FTW_DEPTH | FTW_PHYS);
}

static void rule(const char *text)
{
    struct err e;
    assert_true(policy_add_text(policy, LAYER_USER, "test", text, strlen(text), &e));
}

static void persons_file(const char *name, const char *text)
{
    OWNED char *parent = strchr(name, '/') ? path_parent(name) : NULL;
    if (parent)
        mkdir(parent, 0700);
    OWNED_FD fd = open(name, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    assert_true(fd_write_all(fd, text, strlen(text)));
}

/* ---- One call ---- */

/* What the person does if the call asks. */
enum reaction {
    NO_QUESTION,
    APPROVES,
    DENIES,
    REMEMBERS
};

struct attempt {
    struct call call;
    struct review *review;
    enum kind kind;
    struct request command;
    void (*while_open)(void);
};

static enum judgement judge_once(struct attempt *attempt)
{
    const struct call *call = &attempt->call;
    OWNED_RESOLVED from = RESOLVED_INIT;
    OWNED_RESOLVED to = RESOLVED_INIT;
    if (call->type == CALL_EXEC)
        return judge_exec(attempt->review, &attempt->command);
    unsigned how = call->type == CALL_OPEN ? WALK_FOLLOW : WALK_NAME;
    assert_int_equal(resolve_path(call, &call->names[0], how, 0, &from), 0);
    if (call->type != CALL_RENAME)
        return judge_file(attempt->review, attempt->kind, &from);
    assert_int_equal(resolve_path(call, &call->names[1], how, 0, &to), 0);
    enum judgement judgement = judge_rename(attempt->review, &from, &to);
    if (judgement == JUDGE_ALLOW) {
        assert_int_equal(renameat(from.dir, from.name, to.dir, to.name), 0);
        judge_note_renamed(attempt->review, &from, &to);
    }
    return judgement;
}

/* Judges the call again after each wait, as the broker does. */
static enum judgement run(struct attempt attempt, enum reaction reaction)
{
    attempt.call.context = &context;
    attempt.call.caller = &caller;
    attempt.call.notif = (struct seccomp_notif){.id = ++next_call_id, .pid = (uint32_t)getpid()};
    attempt.call.run = on_resumed;
    attempt.review = review_new(judge, &attempt.call);
    int before = seen.questions, answered = before;
    enum judgement judgement;
    while (seen.resumed = 0, (judgement = judge_once(&attempt)) == JUDGE_WAIT) {
        assert_int_equal(seen.resumed, 0);
        while (!seen.resumed) {
            event_base_loop(loop, EVLOOP_ONCE);
            if (seen.questions == answered)
                continue;
            if (answered++ == before && attempt.while_open)
                attempt.while_open();
            struct answer answer = {
                reaction == APPROVES || reaction == REMEMBERS ? DECISION_ALLOW : DECISION_DENY,
                BY_PERSON, .remember = reaction == REMEMBERS ? REMEMBER_SESSION : REMEMBER_NOT};
            approvals_answer(context.approvals, seen.id, &answer);
        }
    }
    review_free(attempt.review);
    assert_int_equal(seen.questions > before, reaction != NO_QUESTION);
    return judgement;
}

static struct attempt on_file(enum kind kind, char *name)
{
    return (struct attempt){.call = {.type = kind == KIND_DELETE ? CALL_UNLINK : CALL_OPEN,
                                     .names = {{AT_FDCWD, name}}},
                            .kind = kind};
}

static enum judgement deleting(char *name, enum reaction reaction)
{
    return run(on_file(KIND_DELETE, name), reaction);
}

static enum judgement writing(char *name, enum reaction reaction)
{
    return run(on_file(KIND_WRITE, name), reaction);
}

static enum judgement moving(char *from, char *to, enum reaction reaction)
{
    return run((struct attempt){.call = {.type = CALL_RENAME,
                                         .names = {{AT_FDCWD, from}, {AT_FDCWD, to}}}},
               reaction);
}

/* The process stays the same across its exec. */
static enum judgement running(const char *command, enum reaction reaction)
{
    become(command);
    OWNED char *path = path_join("/usr/bin", caller.argv.items[0]);
    struct attempt attempt = {.call.type = CALL_EXEC,
                              .command = {KIND_EXEC, path, path, .argv = caller.argv}};
    return run(attempt, reaction);
}

static void agents_file(const char *name, const char *text)
{
    struct call call = {&context, .caller = &caller};
    struct review *review = review_new(judge, &call);
    OWNED char *path = path_join(project.workspace, name);
    struct statx st;
    persons_file(name, text);
    assert_true(stat_at(AT_FDCWD, name, &st));
    judge_note_created(review, path, &st);
    review_free(review);
}

/* ---- Tests ---- */

TEST(only_the_persons_files_ask_before_a_delete)
{
    persons_file("notes", "x");
    persons_file("main.o", "x");
    agents_file("draft", "x");
    assert_int_equal(deleting("draft", NO_QUESTION), JUDGE_ALLOW);
    assert_int_equal(deleting("main.o", NO_QUESTION), JUDGE_ALLOW);
    assert_int_equal(writing("notes", NO_QUESTION), JUDGE_ALLOW);
    assert_int_equal(deleting("notes", DENIES), JUDGE_DENY);
    assert_string_equal(seen.summary, "Delete notes");
    assert_string_equal(seen.at_risk, "this content is not in git");
}

TEST(a_rule_denies_without_a_question)
{
    rule("deny write key");
    persons_file("key", "x");
    assert_int_equal(writing("key", NO_QUESTION), JUDGE_DENY);
    assert_int_equal(deleting("key", NO_QUESTION), JUDGE_DENY);
}

TEST(an_answer_covers_the_commands_operands_and_no_more)
{
    persons_file("src/a", "x");
    persons_file("src/b", "x");
    persons_file("other", "x");
    become("rm -r src");
    assert_int_equal(deleting("src/a", APPROVES), JUDGE_ALLOW);
    assert_true(ends_with(seen.summary, " files in src/")); /* it may have been counted by now */
    assert_int_equal(deleting("src/b", NO_QUESTION), JUDGE_ALLOW);
    assert_int_equal(deleting("other", DENIES), JUDGE_DENY);
    become("rm -r src");
    assert_int_equal(deleting("src/b", DENIES), JUDGE_DENY);
    assert_int_equal(deleting("src/a", NO_QUESTION), JUDGE_DENY);
}

TEST(an_approval_does_not_pass_a_rule_that_denies)
{
    rule("deny delete src/b");
    persons_file("src/a", "x");
    persons_file("src/b", "x");
    become("rm -r src");
    assert_int_equal(deleting("src/a", APPROVES), JUDGE_ALLOW);
    assert_int_equal(deleting("src/b", NO_QUESTION), JUDGE_DENY);
}

TEST(a_denied_delete_also_holds_against_emptying_the_file)
{
    persons_file("notes", "x");
    become("sh");
    assert_int_equal(deleting("notes", DENIES), JUDGE_DENY);
    assert_int_equal(run(on_file(KIND_OVERWRITE, "notes"), NO_QUESTION), JUDGE_DENY);
}

TEST(deleting_a_tree_asks_before_its_first_harmless_file_goes)
{
    persons_file("src/a.o", "x");
    persons_file("src/work", "x");
    become("rm -r src");
    assert_int_equal(deleting("src/a.o", DENIES), JUDGE_DENY);
}

static void swap_notes(void)
{
    persons_file("newer", "y");
    assert_int_equal(rename("newer", "notes"), 0);
}

TEST(a_file_that_is_swapped_under_its_question_asks_again)
{
    persons_file("notes", "x");
    struct attempt attempt = on_file(KIND_DELETE, "notes");
    attempt.while_open = swap_notes;
    assert_int_equal(run(attempt, APPROVES), JUDGE_ALLOW);
    assert_int_equal(seen.questions, 2);
}

TEST(a_file_that_is_moved_into_an_approved_folder_asks)
{
    persons_file("src/a", "x");
    persons_file("notes", "x");
    become("rm -r src");
    assert_int_equal(deleting("src/a", APPROVES), JUDGE_ALLOW);
    assert_int_equal(moving("notes", "src/notes", NO_QUESTION), JUDGE_ALLOW);
    assert_int_equal(deleting("src/notes", DENIES), JUDGE_DENY);
}

TEST(a_moved_file_keeps_the_rules_of_its_former_name)
{
    persons_file("notes", "x");
    assert_int_equal(moving("notes", "notes.o", NO_QUESTION), JUDGE_ALLOW);
    assert_int_equal(deleting("notes.o", DENIES), JUDGE_DENY);
    assert_string_equal(seen.at_risk, "this content is not in git (was notes)");
}

TEST(a_file_that_replaces_the_persons_is_the_persons)
{
    persons_file("notes", "x");
    agents_file("notes.tmp", "y");
    assert_int_equal(moving("notes.tmp", "notes", NO_QUESTION), JUDGE_ALLOW);
    assert_int_equal(deleting("notes", DENIES), JUDGE_DENY);
}

TEST(a_protected_file_is_known_by_any_case_link_or_folder)
{
    persons_file("settings", "x");
    persons_file("app/.env", "x");
    assert_int_equal(symlink("settings", ".env"), 0);
    judge_begin(judge);
    assert_int_equal(writing("settings", DENIES), JUDGE_DENY);
    assert_string_equal(seen.at_risk, ".env holds secrets");
    assert_int_equal(writing(".ENVRC", DENIES), JUDGE_DENY);
    assert_int_equal(moving("app", "elsewhere", DENIES), JUDGE_DENY);
}

TEST(a_remembered_answer_holds_for_the_next_process)
{
    assert_int_equal(writing(".env", REMEMBERS), JUDGE_ALLOW);
    become("other");
    assert_int_equal(writing(".env", NO_QUESTION), JUDGE_ALLOW);
}

TEST(an_approved_git_command_may_do_what_it_was_shown_for)
{
    persons_file("notes", "x");
    assert_int_equal(running("git status", NO_QUESTION), JUDGE_ALLOW);
    assert_int_equal(running("git push", APPROVES), JUDGE_ALLOW);
    assert_string_equal(seen.summary, "Push commits to a remote");
    assert_int_equal(deleting("notes", DENIES), JUDGE_DENY);
    assert_int_equal(running("git clean -f", APPROVES), JUDGE_ALLOW);
    assert_int_equal(deleting("notes", NO_QUESTION), JUDGE_ALLOW);
}

TEST(nobody_is_asked_about_a_dead_callers_call)
{
    seen.dead = true;
    assert_int_equal(writing(".env", NO_QUESTION), JUDGE_DENY);
}

TEST(a_git_config_asks_by_the_settings_that_change)
{
    persons_file(".git/config", "[core]\n\tbare = false\n");
    agents_file(".git/config.lock", "[core]\n\tbare = false\n[user]\n\tname = A\n");
    assert_int_equal(moving(".git/config.lock", ".git/config", NO_QUESTION), JUDGE_ALLOW);
    agents_file(".git/config.lock", "[core]\n\tbare = false\n\tpager = evil\n");
    assert_int_equal(moving(".git/config.lock", ".git/config", DENIES), JUDGE_DENY);
    assert_string_equal(seen.at_risk, "git obeys this later on the host: core.pager=evil");
}

TEST(the_risks_of_a_git_config)
{
    static const char origin[] = "[remote \"origin\"]\nurl = a\n";
    static const struct {
        const char *added, *risk;
    } cases[] = {
        {"[branch \"b\"]\nremote = origin\n", ""},
        {"[branch \"b\"]\nremote = ../other\n", "branch.b.remote=../other"},
        {"fetch = +refs/heads/*:refs/remotes/origin/*\n", ""},
        {"fetch = +refs/heads/*:refs/heads/*\n", "remote.origin.fetch=+refs/heads/*:refs/heads/*"},
        {"fetch = a:refs/heads/b #:refs/remotes/c\n", "remote.origin.fetch=a:refs/heads/b"},
        {"url = b\n", "remote.origin.url=b"},
        {"[user]\nname = ext:\":\"run\n", "user.name=ext::run"},
        {"[user] name = A\n", "?user.name name = A"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        OWNED char *after = xasprintf("%s%s", origin, cases[i].added);
        OWNED_STRV risks = {0};
        git_config_risks(origin, after, 0, &risks);
        OWNED char *found = strv_join(&risks, ", ");
        assert_string_equal(found, cases[i].risk);
    }
}

int main(void)
{
#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        CASE(only_the_persons_files_ask_before_a_delete),
        CASE(a_rule_denies_without_a_question),
        CASE(an_answer_covers_the_commands_operands_and_no_more),
        CASE(an_approval_does_not_pass_a_rule_that_denies),
        CASE(a_denied_delete_also_holds_against_emptying_the_file),
        CASE(deleting_a_tree_asks_before_its_first_harmless_file_goes),
        CASE(a_file_that_is_swapped_under_its_question_asks_again),
        CASE(a_file_that_is_moved_into_an_approved_folder_asks),
        CASE(a_moved_file_keeps_the_rules_of_its_former_name),
        CASE(a_file_that_replaces_the_persons_is_the_persons),
        CASE(a_protected_file_is_known_by_any_case_link_or_folder),
        CASE(a_remembered_answer_holds_for_the_next_process),
        CASE(an_approved_git_command_may_do_what_it_was_shown_for),
        CASE(nobody_is_asked_about_a_dead_callers_call),
        CASE(a_git_config_asks_by_the_settings_that_change),
        CASE(the_risks_of_a_git_config),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
