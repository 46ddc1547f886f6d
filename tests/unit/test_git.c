/* tests/unit/test_git.c - the real helper, on repositories that git makes in a temp folder. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "policy/policy.h"
#include "supervisor/git/git.h"
#include "supervisor/sandbox/plan/plan.h"
#include "tests/unit/unit.h"
#include "util/fd.h"
#include "util/path.h"

enum {
    SAVED = 0,
    UNSAVED = FACT_UNSAVED,
    IGNORED = FACT_IGNORED | FACT_UNSAVED,
    UNVERSIONED = FACT_UNVERSIONED | FACT_UNSAVED,
};

static char *base, *top;
static struct zone zone;
static struct sandbox sandbox;
static struct git *git;

static int status_of(const char *script)
{
    int status = -1;
    pid_t pid = fork();
    if (pid == 0) {
        execl("/bin/sh", "sh", "-ec", script, NULL);
        _exit(127);
    }
    waitpid(pid, &status, 0);
    return status;
}

#define sh(script) assert_int_equal(status_of(script), 0)

static int set_up(void **state)
{
    (void)state;
    char folder[] = "/tmp/agentsup-git-XXXXXX";
    assert_non_null(mkdtemp(folder));
    base = realpath(folder, NULL);
    top = path_join(base, "work");
    clearenv();
    setenv("PATH", "/usr/local/bin:/usr/bin:/bin", 1);
    setenv("HOME", base, 1);
    setenv("GIT_CONFIG_NOSYSTEM", "1", 1);
    assert_int_equal(mkdir(top, 0700) || chdir(top), 0);
    sh("git config --global user.name test; git config --global user.email test@example.org;"
       "git init -qb main; mkdir src; echo a >src/a.c; echo b >src/b.c; echo n >notes;"
       "ln -s notes link; printf '*.o\\n!keep.o\\n/out/\\n' >.gitignore;"
       "git add .; git commit -qm first");
    zone = (struct zone){top, ZONE_GATED};
    sandbox = (struct sandbox){.root = open("/", O_PATH | O_CLOEXEC),
                               .zones = &zone,
                               .zone_count = 1,
                               .plan.git_excludes = "*.swp\n"};
    git = git_new(&sandbox);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    OWNED char *script = xasprintf("rm -rf '%s'", base);
    git_free(git);
    close(sandbox.root);
    free(base);
    free(top);
    return chdir("/") || status_of(script);
}

static unsigned facts_as(const char *file, const char *name)
{
    OWNED char *path = path_clean(top, file);
    OWNED char *full_name = path_clean(top, name);
    return git_facts(git, path, full_name) & ~(unsigned)FACT_UNTRACKED;
}

static bool is_untracked(const char *file)
{
    OWNED char *path = path_clean(top, file);
    return git_facts(git, path, path) & FACT_UNTRACKED;
}

#define expect(file, facts) assert_int_equal(facts_as(file, file), facts)

static void before_change(const char *file)
{
    OWNED char *path = path_join(top, file);
    git_before_change(git, path, true);
}

static size_t expect_at_risk(const char *command, const char *at_risk)
{
    OWNED char *copy = xstrdup(command);
    OWNED_STRV argv = {0};
    struct wording wording = {0};
    for (char *rest = copy; rest;)
        strv_add(&argv, strsep(&rest, " "));
    assert_string_equal(git_at_risk(git, top, &argv, &wording) ? wording.at_risk : "", at_risk);
    size_t details = wording.details.count;
    wording_free(&wording);
    return details;
}

TEST(saved_follows_the_index_and_the_objects)
{
    expect("src/a.c", SAVED);
    expect("link", SAVED);
    sh("echo x >src/a.c; echo new >new; echo b >copy; ln -sf other link; mkfifo pipe");
    expect("src/a.c", UNSAVED);
    expect("new", UNSAVED);
    expect("link", UNSAVED);
    expect("pipe", UNSAVED);
    expect("missing", UNSAVED);
    expect("copy", SAVED);
    expect(".git/HEAD", UNSAVED);
    sh("git add -N new");
    expect("new", UNSAVED);
    sh("git add new; git gc -q");
    expect("new", SAVED);
    sh("git rm -qf --cached new; git gc -q --prune=now");
    expect("new", UNSAVED);
    sh("mv notes ../moved");
    assert_int_equal(facts_as("../moved", "notes"), SAVED);
}

TEST(a_change_that_git_overlooks_is_unsaved)
{
    sh("git update-index --assume-unchanged src/a.c; git update-index --skip-worktree src/b.c;"
       "echo x >src/a.c; echo y >src/b.c; touch -r notes ../time; echo z >notes;"
       "touch -r ../time notes");
    expect("src/a.c", UNSAVED);
    expect("src/b.c", UNSAVED);
    expect("notes", UNSAVED);
}

TEST(a_filtered_file_is_saved_by_stat_while_its_blob_exists)
{
    sh("echo C >low; touch -d 2020-01-01 low; echo 'low filter=low' >.gitattributes;"
       "git -c filter.low.clean='tr C c' add low");
    expect("low", SAVED);
    /* An index that is no newer than the file proves nothing by its stat data. */
    sh("touch -d 2019-01-01 .git/index");
    expect("low", UNSAVED);
    sh("touch .git/index; rm -f .git/objects/$(git rev-parse :low | sed 's|..|&/|')");
    expect("low", UNSAVED);
}

TEST(the_nearest_repository_answers)
{
    sh("git worktree add -q tree; git init -q inner; echo 1 >inner/x.o; echo 2 >tree/x.o;"
       "echo 3 >tree/x.ex; echo '*.ex' >.git/info/exclude; git clone -q . ../lib;"
       "git -c protocol.file.allow=always submodule -q add \"$HOME/lib\" sub");
    expect("inner/x.o", UNSAVED);
    expect("tree/x.o", IGNORED);
    expect("tree/x.ex", IGNORED);
    expect("tree/notes", SAVED);
    expect("sub/notes", SAVED);
    expect("../lib/notes", UNVERSIONED);
    sh("echo \"gitdir: $HOME/lib/.git\" >sub/.git");
    expect("sub/notes", UNSAVED);
    sh("rm -rf .git");
    expect("notes", UNVERSIONED);
}

TEST(ignore_rules_agree_with_git)
{
    static const char *const files[] = {
        "x.o",      "keep.o",     "out/keep.o", "src/out/f",   "d/e/f/g.t", "d/g.t",
        "g.t",      "all/x",      "all/y/z",    "p/q/cache",   "cache/f",   "#h",
        "sp ",      "trail",      "crlf",       "n1",          "nx",        "src/x.o",
        "src/only", "src/s/only", "dironly",    "t/dironly/f", "!bang",
    };
    sh("printf '%s\\n' 'd/**/*.t' 'all/**' '!all/x' '**/cache' '\\#h' 'sp\\ ' 'trail  ' 'n[0-9]'"
       " dironly/ '\\!bang' '# nx' / ! >>.gitignore; printf 'crlf\\r\\n' >>.gitignore;"
       "printf '\\357\\273\\277!x.o\\n/only' >src/.gitignore");
    for (size_t i = 0; i < COUNT(files); i++) {
        setenv("F", files[i], 1);
        sh("mkdir -p \"$(dirname \"$F\")\"; echo data >\"$F\"");
        unsigned wanted = status_of("git check-ignore -q \"$F\"") ? UNSAVED : IGNORED;
        if (facts_as(files[i], files[i]) != wanted)
            fail_msg("git disagrees about %s", files[i]);
    }
    expect("out", IGNORED);
    expect("x.swp", IGNORED);
    expect(".git/x.o", UNSAVED);
    sh("git add -f x.o out/keep.o; echo more >>x.o");
    expect("x.o", UNSAVED);
    expect("out", UNSAVED);
}

TEST(the_agent_can_narrow_the_rules_but_not_widen_them)
{
    expect("x.o", IGNORED);
    before_change(".gitignore");
    before_change("src/.gitignore");
    before_change(".git/info/exclude");
    sh("printf '*.o\\n*.db\\n' >.gitignore; echo '*' >src/.gitignore; echo 1 >.git/info/exclude;"
       "echo 2 >../list; git config core.excludesFile \"$HOME/list\"");
    expect("x.o", IGNORED);
    const char *files[] = {"x.db", "keep.o", "out/f", "src/new", "1", "2"};
    for (size_t i = 0; i < COUNT(files); i++)
        expect(files[i], UNSAVED);
}

TEST(rules_that_arrive_by_another_name_do_not_count)
{
    sh("mkdir -p venv/deep a b; echo '*' | tee venv/.gitignore venv/deep/.gitignore >all;"
       "ln -s ../all a/.gitignore; : >b/.gitignore; ln b/.gitignore alias; echo '*' >alias");
    expect("venv/f", IGNORED);
    expect("a/f", UNSAVED);
    expect("b/f", UNSAVED);
    before_change("venv");
    sh("mv venv data");
    expect("data/f", UNSAVED);
    expect("data/deep/f", UNSAVED);
    assert_int_equal(facts_as("data/f", "venv/f"), IGNORED);
}

TEST(a_moved_folder_brings_no_rules_by_any_route)
{
    sh("mkdir -p venv sub/deep; echo '*' >venv/.gitignore");
    before_change("venv");
    sh("mv venv data");
    before_change("data/.gitignore");
    sh("rm data/.gitignore");
    expect("data/f", UNSAVED);

    before_change("sub");
    sh("mv sub aside");
    before_change("aside/deep/.gitignore");
    sh("echo '*' >aside/deep/.gitignore");
    before_change("aside");
    sh("mv aside sub");
    expect("sub/deep/f", UNSAVED);
}

/* pnpm links the files of its packages from a store. */
TEST(a_linked_ignore_file_does_not_undo_an_ignored_folder)
{
    sh("mkdir out; echo x >../stored; ln ../stored out/.gitignore");
    expect("out/f", IGNORED);
}

TEST(a_folder_stays_ignored_while_it_is_deleted)
{
    sh("mkdir venv; echo '*' >venv/.gitignore");
    before_change("venv/.gitignore");
    sh("rm venv/.gitignore");
    expect("venv/f", IGNORED);
}

TEST(untracked_means_that_the_index_lists_nothing_there)
{
    sh("mkdir -p out/deep src-gen; touch out/deep/f src-gen/f src/new; git init -q inner");
    assert_true(is_untracked("out") && is_untracked("src-gen") && is_untracked("src/new"));
    assert_true(is_untracked("inner/f") && is_untracked("../elsewhere"));
    assert_false(is_untracked("src") || is_untracked("notes") || is_untracked("inner"));
    assert_false(is_untracked(".") || is_untracked(".git") || is_untracked(".git/HEAD"));
    sh("git add -f out/deep/f");
    assert_false(is_untracked("out"));
}

TEST(an_unreadable_index_gives_the_worst_case)
{
    sh("echo garbage >.git/index");
    expect("x.o", UNSAVED);
    expect("notes", UNSAVED);
    assert_false(is_untracked("x.o"));
    sh("rm .git/index; mkfifo .git/index");
    expect("x.o", UNSAVED);
}

static char *planned_excludes(void)
{
    struct err e;
    struct policy *policy = policy_new(top, base);
    assert_true(policy_add_setup(policy, &e));
    struct sandbox_spec spec = {.project = &(struct project){.home = base, .workspace = top},
                                .settings = policy_settings(policy)};
    struct plan plan = {.spec = &spec, .host_pid_max = -1, .home_lock = -1};
    assert_true(plan_git(&plan, &e));
    policy_free(policy);
    char *excludes = TAKE(plan.git_excludes);
    plan_free(&plan);
    return excludes;
}

TEST(global_excludes_are_found_as_git_finds_them)
{
    assert_null(planned_excludes());
    sh("mkdir -p ../.config/git; echo usual >../.config/git/ignore; echo chosen >../list");
    OWNED char *usual = planned_excludes();
    assert_string_equal(usual, "usual\n");
    sh("git config --global core.excludesFile '~/list'");
    OWNED char *chosen = planned_excludes();
    assert_string_equal(chosen, "chosen\n");
}

TEST(what_is_at_risk_in_the_work_tree)
{
    expect_at_risk("git reset --hard", "nothing uncommitted is at stake");
    sh("echo x >src/a.c; echo y >notes; git add notes; mkdir out; touch new src/new out/f");
    const char *both = "2 files with uncommitted changes: notes src/a.c";
    const char *one = "1 file with uncommitted changes: src/a.c";
    expect_at_risk("git -c a=b reset --hard HEAD", both);
    expect_at_risk("git -C src checkout -f main", both);
    expect_at_risk("git checkout -f only-on-the-remote", both);
    expect_at_risk("git checkout HEAD -- .", both);
    expect_at_risk("git read-tree --reset -u HEAD", both);
    expect_at_risk("git checkout -- .", one);
    expect_at_risk("git -C src restore -s HEAD .", one);
    expect_at_risk("git rm -rf src", one);
    expect_at_risk("git restore *.c", one);
    expect_at_risk("git checkout src/b.c", "nothing uncommitted is at stake");
    expect_at_risk("git clean -fd", "2 untracked files: new src/new");
    expect_at_risk("git -C src clean -f", "1 untracked file: src/new");
    expect_at_risk("git clean -fdx", "3 untracked files and folders: new out/ src/new");
    expect_at_risk("git clean -fdX", "1 untracked folder: out/");
    expect_at_risk("git --git-dir=elsewhere reset --hard", "");
    expect_at_risk("git -C", "");
    sh("touch $(seq 100 399)");
    assert_int_equal(expect_at_risk("git clean -f", "302 untracked files: 100 101 102 +299"), 201);
}

TEST(what_is_at_risk_in_history)
{
    sh("echo 1 >notes; git stash -qm one; echo 2 >notes; git stash -qm two; git branch merged;"
       "git checkout -qb topic; git commit -q --allow-empty -m lone; git checkout -q main;"
       "git rev-parse --short=7 topic >../id;"
       "git remote add origin https://me:secret@example.org/r.git");
    expect_at_risk("git stash drop", "1 stash entry: stash@{0} On main: two");
    expect_at_risk("git stash drop stash@{1}", "1 stash entry: stash@{1} On main: one");
    expect_at_risk("git stash clear",
                   "2 stash entries: stash@{0} On main: two; stash@{1} On main: one");
    OWNED_BUF id = {0};
    assert_true(fd_read_file(AT_FDCWD, "../id", 0, 64, &id));
    OWNED char *lone = xasprintf("1 commit on no other branch or tag: %.7s lone", id.data);
    expect_at_risk("git branch -D topic", lone);
    expect_at_risk("git branch -D merged", "every commit is also on another branch or tag");
    const char *forced = "can discard commits on origin (https://example.org/r.git)";
    expect_at_risk("git push origin my-fixes",
                   "sends commits to origin (https://example.org/r.git)");
    expect_at_risk("git push -uf", forced);
    expect_at_risk("git push --force-with-lease=main", forced);
    expect_at_risk("git push -o x origin +main", forced);
    expect_at_risk("git push https://token@example.org/x :main",
                   "deletes branches or tags on https://example.org/x");
}

/* The helper is the only child of this thread. */
static pid_t helper_pid(void)
{
    OWNED_BUF text = {0};
    assert_true(fd_read_file(AT_FDCWD, "/proc/thread-self/children", 0, 64, &text));
    pid_t pid = (pid_t)strtol(buf_str(&text), NULL, 10);
    assert_true(pid > 0);
    return pid;
}

TEST(the_helper_is_confined_and_restarts)
{
    expect("notes", SAVED);
    pid_t pid = helper_pid();
    OWNED char *path = xasprintf("/proc/%d/status", pid);
    OWNED_BUF status = {0};
    assert_true(fd_read_file(AT_FDCWD, path, 0, 1 << 16, &status));
    assert_non_null(strstr(status.data, "Seccomp:\t2"));
    assert_non_null(strstr(status.data, "CapPrm:\t0000000000000000"));

    siginfo_t info;
    before_change(".gitignore");
    kill(pid, SIGKILL);
    waitid(P_PID, (id_t)pid, &info, WEXITED | WNOWAIT);
    sh("echo '*.db' >>.gitignore");
    expect("notes", SAVED);
    expect("x.db", UNSAVED);
}

TEST(a_hang_gives_the_unknown_answer)
{
    expect("notes", SAVED);
    kill(helper_pid(), SIGSTOP);
    expect("notes", UNSAVED);
    expect("notes", SAVED);
}

TEST(the_helper_dies_with_its_owner)
{
    int status;
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t owner = fork();
    if (owner == 0)
        _exit((int)facts_as("notes", "notes"));
    assert_int_equal(waitpid(owner, &status, 0), owner);
    assert_int_equal(status, SAVED);
    assert_true(wait(&status) > 0);
    prctl(PR_SET_CHILD_SUBREAPER, 0);
}

static void *cancel(void *unused)
{
    git_cancel(git);
    return unused;
}

TEST(cancelling_ends_every_question)
{
    pthread_t thread;
    sh("rm .git/index; mkfifo .git/index");
    pthread_create(&thread, NULL, cancel, NULL);
    expect_at_risk("git reset --hard", "");
    pthread_join(thread, NULL);
    expect("x.o", UNSAVED);
}

int main(void)
{
#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        CASE(saved_follows_the_index_and_the_objects),
        CASE(a_change_that_git_overlooks_is_unsaved),
        CASE(a_filtered_file_is_saved_by_stat_while_its_blob_exists),
        CASE(the_nearest_repository_answers),
        CASE(ignore_rules_agree_with_git),
        CASE(the_agent_can_narrow_the_rules_but_not_widen_them),
        CASE(rules_that_arrive_by_another_name_do_not_count),
        CASE(a_moved_folder_brings_no_rules_by_any_route),
        CASE(a_linked_ignore_file_does_not_undo_an_ignored_folder),
        CASE(a_folder_stays_ignored_while_it_is_deleted),
        CASE(untracked_means_that_the_index_lists_nothing_there),
        CASE(an_unreadable_index_gives_the_worst_case),
        CASE(global_excludes_are_found_as_git_finds_them),
        CASE(what_is_at_risk_in_the_work_tree),
        CASE(what_is_at_risk_in_history),
        CASE(the_helper_is_confined_and_restarts),
        CASE(a_hang_gives_the_unknown_answer),
        CASE(the_helper_dies_with_its_owner),
        CASE(cancelling_ends_every_question),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
