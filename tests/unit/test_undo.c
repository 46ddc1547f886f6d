/* tests/unit/test_undo.c - the undo journal, the plan and the restoring of files, in a temp folder.
 * The agent_* functions make a change and record it in the way that the broker does. Shell commands
 * that are run without them stand for the person. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "supervisor/undo/changes/past_tree.h"
#include "supervisor/undo/changes/planner.h"
#include "supervisor/undo/journal_writer.h"
#include "supervisor/undo/restore/restore.h"
#include "tests/unit/unit.h"
#include "util/clock.h"
#include "util/fd.h"
#include "util/path.h"

#define HEADER "agentsup-undo 1\n"
#define ROOM (1 << 20)
#define OUTSIDE "(it was changed from outside afterwards)"

static char *base, *work;
static struct strv paths; /* keeps the results of at() until the test ends */
static struct journal_writer *writer;
static int run_folder, undo_folder; /* of the agent's session, and of an undo of it */
static uint64_t ticket;             /* goes into the agent's entries */
static unsigned closes;             /* how many the writer has reported */
static struct undo_filter filter;
static struct err e;

static int status_of(const char *script)
{
    int status = -1;
    pid_t pid = fork();
    if (pid == 0) {
        if (chdir(work) == 0)
            execl("/bin/sh", "sh", "-ec", script, NULL);
        _exit(127);
    }
    waitpid(pid, &status, 0);
    return status;
}

#define sh(script) assert_int_equal(status_of(script), 0)

static void count_close(void *arg, const struct file_state *file)
{
    (void)arg, (void)file;
    closes++;
}

static int set_up(void **state)
{
    (void)state;
    char folder[] = "/tmp/agentsup-undo-XXXXXX";
    assert_non_null(mkdtemp(folder));
    base = realpath(folder, NULL);
    work = path_join(base, "work");
    umask(022);
    assert_int_equal(mkdir(work, 0755) || chdir("/proc/self/fd"), 0);
    sh("mkdir dir; printf A >a; printf B >b; printf C >dir/c");
    writer = journal_writer_new(
        &(struct journal_writer_config){base, "run", ROOM, .closed = count_close});
    run_folder = journal_folder(base, "run", true);
    undo_folder = journal_folder(base, "undo", true);
    filter = (struct undo_filter){.workspace = work};
    ticket = closes = 0;
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    journal_writer_free(writer);
    close(run_folder);
    close(undo_folder);
    int status = status_of("cd ..; chmod -R u+rwX .; rm -rf \"$PWD\"");
    strv_free(&paths);
    strv_free(&filter.paths);
    free(base);
    free(work);
    return status;
}

static const char *at(const char *name)
{
    strv_add_owned(&paths, path_join(work, name));
    return paths.items[paths.count - 1];
}

static struct file_state state_of(const char *name)
{
    struct file_state file;
    assert_true(file_state_at(at(name), &file));
    return file;
}

/* Files get their times from a clock that is coarser than that of the journal. */
static void wait_for_next_tick(void)
{
    for (int64_t now = clock_wall_ms(); clock_ms(CLOCK_REALTIME_COARSE) <= now;)
        usleep(1000);
}

/* The agent */

static void record(enum op op, const char *name, const char *other, bool with_copy)
{
    struct stat st = {0};
    struct journal_entry entry = {op, .ticket = ticket, .path = at(name), .other = other};
    if (op != OP_CREATE) {
        const char *path = op == OP_LINK ? other : entry.path;
        assert_true(file_state_at(path, &entry.state) && lstat(path, &st) == 0);
    }
    entry.flags = S_ISREG(st.st_mode) && st.st_nlink > 1 ? ENTRY_LINKED : 0;
    if (with_copy && S_ISREG(st.st_mode)) {
        int folder = -1;
        OWNED_FD from = open(entry.path, O_RDONLY | O_CLOEXEC);
        entry.copy = journal_writer_reserve(writer, COPY_FIRST, entry.state.size, &folder);
        assert_true(entry.copy && copy_make(folder, entry.copy, from));
    }
    assert_true(journal_writer_note(writer, &entry));
}

static int agent_open(const char *name, bool with_copy)
{
    bool is_new = access(at(name), F_OK) < 0;
    record(is_new ? OP_CREATE : OP_WRITE, name, NULL, with_copy);
    int fd = open(at(name), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    struct file_state file = state_of(name);
    assert_true(is_new ? journal_writer_created(writer, at(name), &file, fd, -1)
                       : journal_writer_opened(writer, at(name), &file, fd));
    return fd;
}

static void agent_close(int fd, const char *content)
{
    assert_true(fd_write_all(fd, content, strlen(content)));
    close(fd);
    journal_writer_catch_up(writer);
    journal_writer_flush(writer);
}

static void agent_write(const char *name, const char *content)
{
    agent_close(agent_open(name, true), content);
}

static void agent_mkdir(const char *name)
{
    record(OP_CREATE, name, NULL, false);
    assert_int_equal(mkdir(at(name), 0755), 0);
    struct file_state file = state_of(name);
    assert_true(journal_writer_created(writer, at(name), &file, -1, -1));
}

static void agent_remove(const char *name)
{
    OWNED char *target = file_read_link(at(name));
    struct file_state file = state_of(name);
    record(OP_REMOVE, name, target, true);
    assert_int_equal(remove(at(name)), 0);
    journal_writer_gone(writer, &file.id);
}

static void agent_rename(const char *from, const char *to, unsigned flags)
{
    record(flags ? OP_EXCHANGE : OP_MOVE, from, at(to), false);
    assert_int_equal(renameat2(AT_FDCWD, at(from), AT_FDCWD, at(to), flags), 0);
    journal_writer_renamed(writer, at(from), at(to), flags);
}

/* The plan */

#define OWNED_PLAN __attribute__((cleanup(undo_plan_free))) struct undo_plan

static struct undo_plan plan_for(int folder)
{
    struct undo_plan plan;
    assert_true(planner_make(dup(folder), &filter, &plan, &e));
    return plan;
}

/* Each change is written as "NAME=" and then what undo would put there: a file's content, "/" for a
 * folder, "->TARGET" for a symlink, "-" for nothing, or in brackets why it is skipped. */
static void expect_plan(const char *expected)
{
    OWNED_PLAN plan = plan_for(run_folder);
    OWNED_BUF text = {0};
    for (size_t i = 0; i < plan.count; i++) {
        const struct path_change *change = &plan.changes[i];
        uint64_t mode = change->before.mode;
        OWNED_FD before = S_ISREG(mode) ? undo_plan_open_before(&plan, change) : -1;
        buf_printf(&text, "%s%s=", i ? " " : "", path_below(change->path, work));
        if (change->skip || change->by_git)
            buf_printf(&text, "(%s)", change->by_git ? "git" : change->skip);
        else if (S_ISREG(mode))
            assert_true(fd_read_all(before, ROOM, &text));
        else if (S_ISLNK(mode))
            buf_printf(&text, "->%s", change->source);
        else
            buf_puts(&text, mode ? "/" : "-");
    }
    assert_string_equal(buf_str(&text), expected);
}

/* The workspace's names with their content, in the notation of expect_plan. */
static void expect_files(const char *expected)
{
    sh("find . -mindepth 1 -printf '%P\\n' | LC_ALL=C sort | while read -r f; do"
       " if [ -L $f ]; then echo \"$f=->$(readlink $f)\"; elif [ -d $f ]; then echo $f=/;"
       " else echo \"$f=$(head -c 8 $f)\"; fi; done | paste -sd' ' | tr -d '\\n' >../listing");
    OWNED_BUF text = {0};
    assert_true(fd_read_file(AT_FDCWD, at("../listing"), 0, ROOM, &text));
    assert_string_equal(buf_str(&text), expected);
}

static void write_plan(int of_folder, int to_folder)
{
    OWNED_PLAN plan = plan_for(of_folder);
    assert_true(plan_file_write(to_folder, &plan, &e));
}

static void expect_restored(int folder, bool resuming, size_t expected_left)
{
    size_t left = 0;
    OWNED_STRV remarks = {0};
    assert_true(
        restore_run(&(struct restore){folder, folder, resuming, &left, .remarks = &remarks}, &e));
    assert_int_equal(left, expected_left);
    assert_false(plan_file_exists(folder));
}

/* The journal's format */

static bool read_bytes(const char *bytes, size_t size, struct journal_entries *entries)
{
    OWNED_FD fd = openat(run_folder, "given", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    assert_true(fd_write_all(fd, bytes, size));
    journal_entries_free(entries);
    return journal_read(run_folder, "given", entries, &e);
}

#define read_literal(text, entries) read_bytes(text, sizeof(text) - 1, entries)

/* Two entries in the form in which version 1 was released. */
#define REMOVAL                                                                                    \
    "D 19b5714e2a1 7 10 2 fe00000001 c0a3 18d0c1b2a3948576 81a4 a 18d0c1b2a3948577\0/w/a\0\0"
#define RENAME "M 19b5714e2a2 0 1 0 fe00000001 c0a4 0 41ed 1000 5\0/w/docs\0/w/manual\0"

TEST(released_entries_are_read)
{
    OWNED_ENTRIES entries = {0};
    assert_true(read_literal(HEADER REMOVAL RENAME, &entries));
    assert_int_equal(entries.count, 2);
    const struct journal_entry *removal = &entries.items[0], *rename = &entries.items[1];
    const struct file_state file = {
        {0xfe00000001, 0xc0a3, 0x18d0c1b2a3948576}, S_IFREG | 0644, 10, 0x18d0c1b2a3948577};
    assert_int_equal(removal->op, OP_REMOVE);
    assert_int_equal(removal->time_ms, 0x19b5714e2a1);
    assert_int_equal(removal->ticket, 7);
    assert_int_equal(removal->flags, ENTRY_LINKED);
    assert_int_equal(removal->copy, 2);
    assert_memory_equal(&removal->state, &file, sizeof file);
    assert_string_equal(removal->path, "/w/a");
    assert_string_equal(removal->other, "");
    assert_int_equal(rename->op, OP_MOVE);
    assert_int_equal(rename->flags, ENTRY_BY_GIT);
    assert_string_equal(rename->other, "/w/manual");
}

TEST(entries_are_written_as_released)
{
    const char ops[] = {OP_CREATE, OP_LINK,  OP_REMOVE, OP_MOVE,   OP_EXCHANGE,
                        OP_WRITE,  OP_CHMOD, OP_STATE,  OP_WANTED, 0};
    const char flags[] = {ENTRY_BY_GIT,   ENTRY_RECENT_COPY, ENTRY_OPEN,
                          ENTRY_IN_PLACE, ENTRY_LINKED,      0};
    assert_string_equal(ops, "CLDMXWHSP");
    assert_string_equal(flags, "\x01\x02\x04\x08\x10");

    struct journal_entry entry = {OP_WRITE, 0, 26, 2, 3, {{4, 5, 6}, 0100644, 0, UINT64_MAX},
                                  "/a",     0};
    OWNED_FD fd = journal_create(run_folder, "written");
    int64_t before = clock_wall_ms();
    assert_true(journal_append(fd, &entry));
    assert_in_range(entry.time_ms, before, clock_wall_ms());
    OWNED_BUF text = {0};
    OWNED_BUF expected = {0};
    static const char rest[] = " 1a 2 3 4 5 6 81a4 0 ffffffffffffffff\0/a\0";
    buf_printf(&expected, HEADER "W %llx", (unsigned long long)entry.time_ms);
    buf_add(&expected, rest, sizeof rest);
    assert_true(fd_read_file(run_folder, "written", 0, ROOM, &text));
    assert_int_equal(text.len, expected.len);
    assert_memory_equal(text.data, expected.data, text.len);
}

TEST(a_torn_last_entry_is_left_out)
{
    static const char whole[] = HEADER REMOVAL RENAME;
    const size_t first_end = sizeof(HEADER REMOVAL) - 1;
    OWNED_ENTRIES entries = {0};
    for (size_t size = 0; size < sizeof whole - 1; size++) {
        assert_true(read_bytes(whole, size, &entries));
        assert_int_equal(entries.count, size >= first_end);
        assert_int_equal(entries.length, size >= first_end ? first_end : strlen(HEADER));
    }
    assert_true(read_literal(HEADER REMOVAL "\0\0\0\0\0\0\0", &entries));
    assert_int_equal(entries.count, 1);
}

TEST(a_damaged_or_newer_journal_is_refused)
{
    OWNED_ENTRIES entries = {0};
    assert_false(read_literal("agentsup-undo 2\n" REMOVAL, &entries));
    assert_string_equal(e.text, "the undo given was written by a newer agentsup; upgrade it");
    assert_false(read_literal("something else", &entries));
    assert_string_equal(e.text, "the undo given is damaged");
    assert_false(read_literal(HEADER REMOVAL "Z 0 0 0 0 0 0 0 0 0 0\0/a\0\0", &entries));
    assert_string_equal(e.text, "the undo given is damaged at entry 2");
    assert_false(read_literal(HEADER "D 0 0 0 0 0 0 0 0 0\0/a\0\0", &entries));
    assert_false(read_literal(HEADER "D 0 0 0 0 0 0 0 0 0 0 0\0/a\0\0", &entries));
}

TEST(a_name_can_hold_any_byte)
{
    char name[256] = "";
    for (int i = 0; i < 255; i++)
        name[i] = (char)(i + 1);
    OWNED_FD fd = journal_create(run_folder, "odd");
    OWNED_ENTRIES entries = {0};
    assert_true(
        journal_append(fd, &(struct journal_entry){OP_MOVE, .path = name, .other = HEADER}));
    assert_true(journal_read(run_folder, "odd", &entries, &e));
    assert_int_equal(entries.count, 1);
    assert_string_equal(entries.items[0].path, name);
    assert_string_equal(entries.items[0].other, HEADER);
}

/* Writes past `size` in any file then fail with EFBIG, as they would on a full disk. */
static void limit_file_size(rlim_t size)
{
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    limit.rlim_cur = size < limit.rlim_max ? size : limit.rlim_max;
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &limit);
}

TEST(a_partial_write_is_cut_off_again)
{
    OWNED_FD fd = journal_create(run_folder, "full");
    OWNED_ENTRIES entries = {0};
    limit_file_size(strlen(HEADER) + 10);
    bool written = journal_append(fd, &(struct journal_entry){OP_CREATE, .path = "/lost"});
    int error = errno;
    limit_file_size(RLIM_INFINITY);
    assert_false(written);
    assert_int_equal(error, EFBIG);
    assert_true(journal_append(fd, &(struct journal_entry){OP_CREATE, .path = "/next"}));
    assert_true(journal_read(run_folder, "full", &entries, &e));
    assert_int_equal(entries.count, 1);
    assert_string_equal(entries.items[0].path, "/next");
}

/* The writer */

static uint64_t reserve(enum copy_rank rank, uint64_t charge)
{
    int folder = -1; /* every copy counts as 4 KiB more than its size */
    uint64_t number = journal_writer_reserve(writer, rank, charge - 4096, &folder);
    if (number && rank == COPY_VERSION)
        copy_quota_add_version(journal_writer_quota(writer), number, charge - 4096);
    return number;
}

TEST(versions_get_half_of_the_quota_and_give_way_to_first_copies)
{
    const struct copy_quota *quota = journal_writer_quota(writer);
    assert_int_equal(reserve(COPY_VERSION, ROOM / 2 + 1), 0);
    assert_int_equal(errno, EDQUOT);
    assert_int_equal(reserve(COPY_VERSION, ROOM / 2), 1);
    assert_int_equal(reserve(COPY_VERSION, ROOM / 4), 2);
    assert_false(copy_quota_holds(quota, 1));
    assert_int_equal(reserve(COPY_FIRST, ROOM / 2), 3);
    assert_int_equal(reserve(COPY_FIRST, ROOM / 2 + 1), 0);
    assert_int_equal(reserve(COPY_FIRST_DELETED, ROOM / 2), 0);
    assert_true(copy_quota_holds(quota, 2));
    assert_int_equal(reserve(COPY_FIRST, ROOM / 2), 4);
    assert_false(copy_quota_holds(quota, 2));
    assert_int_equal(reserve(COPY_VERSION, 4096), 0);
}

static bool is_fresh(const char *name, enum op op)
{
    struct file_state file = state_of(name);
    return journal_writer_advise(writer, &file, op, false, true).fresh;
}

TEST(a_file_that_was_just_copied_or_made_is_fresh)
{
    assert_false(is_fresh("a", OP_WRITE));
    agent_write("a", "1");
    assert_true(is_fresh("a", OP_WRITE));
    assert_false(is_fresh("a", OP_REMOVE));
    agent_write("new", "1");
    assert_true(is_fresh("new", OP_WRITE));
    assert_true(is_fresh("new", OP_REMOVE));
    agent_close(agent_open("b", false), "1");
    assert_false(is_fresh("b", OP_WRITE));

    wait_for_next_tick();
    sh("printf 2 >a; printf 2 >new");
    assert_false(is_fresh("a", OP_WRITE));
    assert_false(is_fresh("new", OP_REMOVE));
}

TEST(after_twenty_versions_a_copy_stays_fresh_for_longer)
{
    for (int i = 0; i < 20; i++)
        agent_write("a", "1");
    for (int i = 0; i < 19; i++)
        agent_write("b", "1");
    for (int64_t copied = clock_steady_ms(); clock_steady_ms() <= copied + 1000;)
        usleep(10000);
    assert_true(is_fresh("a", OP_WRITE));
    assert_false(is_fresh("b", OP_WRITE));
}

TEST(only_the_last_of_two_writers_closes_a_file)
{
    assert_int_equal(journal_writer_fd(writer), -1);
    int first = agent_open("a", true), second = agent_open("a", true);
    assert_true(journal_writer_fd(writer) >= 0);
    agent_close(first, "1");
    journal_writer_settle(writer);
    assert_int_equal(closes, 0);
    agent_rename("a", "moved", 0);
    agent_close(second, "22");
    assert_int_equal(closes, 1);

    OWNED_ENTRIES entries = {0};
    assert_true(journal_read(run_folder, JOURNAL_NAME, &entries, &e));
    const struct journal_entry *last = &entries.items[entries.count - 1];
    assert_int_equal(last->op, OP_STATE);
    assert_int_equal(last->flags, 0);
    assert_int_equal(last->state.size, 2);
}

TEST(a_file_can_be_removed_while_its_close_is_unsettled)
{
    int first = agent_open("a", true), second = agent_open("a", true);
    agent_close(first, "1");
    assert_true(journal_writer_is_unsettled(writer));
    agent_remove("a");
    journal_writer_settle(writer);
    agent_close(second, "2");
    assert_false(journal_writer_is_unsettled(writer));
    assert_int_equal(closes, 0);
}

/* The past tree and the plan */

TEST(the_past_tree_keeps_names_and_files_apart)
{
    __attribute__((cleanup(past_tree_free))) struct past_tree tree = {0};
    sh("ln a alias; ln -s dir link");
    struct past_name *a = past_tree_name(&tree, at("a")), *dir = past_tree_name(&tree, at("dir"));
    assert_non_null(a->file);
    assert_ptr_equal(past_tree_name(&tree, at("alias"))->file, a->file);
    assert_string_equal(past_tree_name(&tree, at("link"))->file->source, "dir");
    assert_null(past_tree_name(&tree, at("link/c"))->file);

    past_tree_swap(&tree, dir, past_tree_name(&tree, at("old")), (uint64_t)clock_wall_ms());
    assert_null(past_tree_name(&tree, at("dir/c"))->file);
    assert_string_equal(past_tree_name(&tree, at("old/c"))->file->source, at("dir/c"));
}

TEST(creations_writes_and_removals_are_planned)
{
    sh("ln -s a link");
    agent_mkdir("made");
    agent_write("made/f", "1");
    agent_write("a", "1");
    agent_write("a", "2");
    agent_remove("link");
    agent_remove("dir/c");
    agent_remove("dir");
    expect_plan("a=A dir=/ dir/c=C link=->a made=- made/f=-");
}

TEST(changes_that_failed_or_cancel_out_are_not_planned)
{
    record(OP_CREATE, "b", NULL, false);
    record(OP_REMOVE, "b", NULL, true);
    record(OP_MOVE, "b", at("elsewhere"), false);
    agent_write("temporary", "1");
    agent_remove("temporary");
    agent_write("a", "A");
    expect_plan("");
}

TEST(a_run_killed_during_a_creation_leaves_only_an_empty_file)
{
    record(OP_CREATE, "new", NULL, false);
    expect_plan("");
    sh(": >new");
    expect_plan("new=-");
    sh("printf mine >new");
    expect_plan("");
}

TEST(renames_are_planned)
{
    agent_rename("dir", "moved", 0);
    agent_write("moved/c", "1");
    agent_write("a.tmp", "1");
    agent_remove("a");
    agent_rename("a.tmp", "a", 0);
    expect_plan("a=A dir=/ dir/c=C moved=- moved/c=-");
}

TEST(a_file_added_to_a_renamed_folder_does_not_go_back_with_it)
{
    agent_rename("dir", "moved", 0);
    wait_for_next_tick();
    sh("printf mine >moved/later");
    /* Where the file system has no birth times, the later file cannot be told apart. */
    expect_plan(state_of("moved/later").id.born_ns
                    ? "dir=/ dir/c=C moved=- moved/c=-"
                    : "dir=/ dir/c=C dir/later=mine moved=- moved/c=- moved/later=-");
}

TEST(exchanges_are_planned)
{
    agent_rename("a", "dir", RENAME_EXCHANGE);
    expect_plan("a=A a/c=- dir=/ dir/c=C");
    agent_rename("a", "dir", RENAME_EXCHANGE);
    expect_plan("");
}

TEST(a_write_is_undone_under_every_hard_link)
{
    sh("ln a dir/alias");
    agent_write("a", "1");
    record(OP_LINK, "second", at("b"), false);
    sh("ln b second");
    expect_plan("a=A dir/alias=A second=-");
    write_plan(run_folder, undo_folder);
    expect_restored(undo_folder, false, 0);
    expect_files("a=A b=B dir=/ dir/alias=A dir/c=C");
    sh("test a -ef dir/alias");
}

TEST(the_persons_later_changes_are_skipped)
{
    agent_write("a", "1");
    agent_write("new", "1");
    agent_remove("b");
    agent_write("dir/c", "1");
    wait_for_next_tick();
    sh("printf 2 >a; printf longer >new; printf mine >b; touch -d 2001-01-01 dir/c");
    expect_plan("a=" OUTSIDE " b=" OUTSIDE " dir/c=C new=" OUTSIDE);
}

TEST(a_file_goes_back_only_as_far_as_the_persons_version)
{
    agent_write("a", "1");
    sh("printf mine >a");
    agent_write("a", "2");
    expect_plan("a=mine");
}

TEST(a_missing_or_short_copy_counts_as_not_kept)
{
    agent_write("a", "11");
    agent_remove("b");
    agent_close(agent_open("dir/c", false), "11");
    agent_rename("dir/c", "moved", 0);
    sh("cd ../sessions/run/undo; : >1; rm 2");
    expect_plan("a=(no copy was kept) b=(no copy was kept) dir/c=(no copy was kept) "
                "moved=(no copy was kept)");
}

TEST(a_filter_chooses_by_decision_time_or_path)
{
    agent_write("a", "1");
    wait_for_next_tick();
    uint64_t since_ms = (uint64_t)clock_wall_ms();
    ticket = 5;
    agent_remove("a");
    ticket = 0;
    agent_rename("b", "dir/b", 0);

    filter.ticket = 5;
    expect_plan("a=1");
    filter = (struct undo_filter){work, .since_ms = since_ms};
    expect_plan("a=1 b=B dir/b=-");
    filter.since_ms = 0;
    strv_add(&filter.paths, at("dir"));
    expect_plan("b=B dir/b=-");
}

TEST(a_plan_does_not_hold_after_a_save)
{
    agent_write("a", "1");
    OWNED_PLAN plan = plan_for(run_folder);
    assert_true(undo_plan_still_holds(&plan, &e));
    wait_for_next_tick();
    sh("printf 2 >a");
    assert_false(undo_plan_still_holds(&plan, &e));
}

/* Restoring */

TEST(an_undo_can_be_undone)
{
    sh("ln -s a link; chmod 640 b");
    agent_remove("link");
    agent_write("a", "1");
    agent_rename("dir", "moved", 0);
    record(OP_CHMOD, "b", NULL, false);
    sh("chmod 755 b");
    write_plan(run_folder, undo_folder);
    expect_restored(undo_folder, false, 0);
    expect_files("a=A b=B dir=/ dir/c=C link=->a");
    assert_int_equal(state_of("b").mode, S_IFREG | 0640);

    OWNED_FD redo_folder = journal_folder(base, "redo", true);
    write_plan(undo_folder, redo_folder);
    expect_restored(redo_folder, false, 0);
    expect_files("a=1 b=B moved=/ moved/c=C");
    assert_int_equal(state_of("b").mode, S_IFREG | 0755);
}

TEST(restoring_follows_no_symlink)
{
    agent_remove("dir/c");
    write_plan(run_folder, undo_folder);
    sh("rmdir dir; mkdir other; ln -s other dir");
    expect_restored(undo_folder, false, 1);
    expect_files("a=A b=B dir=->other other=/");
}

/* The agent deletes three files. An undo puts back "a" and "b", and has no room for "big". */
static void interrupt_an_undo(void)
{
    size_t left = 0;
    sh("yes X | tr -d '\\n' | head -c 65536 >big");
    agent_remove("a");
    agent_remove("b");
    agent_remove("big");
    write_plan(run_folder, undo_folder);
    limit_file_size(32768);
    OWNED_STRV remarks = {0};
    bool done = restore_run(
        &(struct restore){undo_folder, undo_folder, false, &left, .remarks = &remarks}, &e);
    limit_file_size(RLIM_INFINITY);
    assert_false(done);
    assert_int_equal(e.code, EFBIG);
    assert_true(plan_file_exists(undo_folder));
    expect_files("a=A b=B dir=/ dir/c=C");
}

TEST(an_interrupted_undo_goes_on_where_it_stopped)
{
    interrupt_an_undo();
    struct file_state restored = state_of("a");
    sh("rm -r ../sessions/run; printf 'D 19b' >>../sessions/undo/undo/journal");
    expect_restored(undo_folder, true, 0);
    expect_files("a=A b=B big=XXXXXXXX dir=/ dir/c=C");
    struct file_state after = state_of("a");
    assert_memory_equal(&after, &restored, sizeof after);
    assert_int_equal(state_of("big").size, 65536);

    OWNED_PLAN back = plan_for(undo_folder); /* so the torn entry is gone from the journal */
    assert_int_equal(back.undoable, 3);
}

TEST(a_resumed_undo_leaves_what_the_person_saved_since)
{
    interrupt_an_undo();
    wait_for_next_tick();
    sh("printf mine >a; printf also >big");
    expect_restored(undo_folder, true, 2);
    expect_files("a=mine b=B big=also dir=/ dir/c=C");
}

TEST(a_resumed_undo_replaces_the_empty_file_that_a_kill_left)
{
    agent_remove("a");
    write_plan(run_folder, undo_folder);
    OWNED_FD journal = journal_create(undo_folder, JOURNAL_NAME);
    assert_true(journal_append(journal, &(struct journal_entry){OP_CREATE, .path = at("a")}));
    wait_for_next_tick();
    sh(": >a");
    expect_restored(undo_folder, true, 0);
    expect_files("a=A b=B dir=/ dir/c=C");
}

int main(void)
{
#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        CASE(released_entries_are_read),
        CASE(entries_are_written_as_released),
        CASE(a_torn_last_entry_is_left_out),
        CASE(a_damaged_or_newer_journal_is_refused),
        CASE(a_name_can_hold_any_byte),
        CASE(a_partial_write_is_cut_off_again),
        CASE(versions_get_half_of_the_quota_and_give_way_to_first_copies),
        CASE(a_file_that_was_just_copied_or_made_is_fresh),
        CASE(after_twenty_versions_a_copy_stays_fresh_for_longer),
        CASE(only_the_last_of_two_writers_closes_a_file),
        CASE(a_file_can_be_removed_while_its_close_is_unsettled),
        CASE(the_past_tree_keeps_names_and_files_apart),
        CASE(creations_writes_and_removals_are_planned),
        CASE(changes_that_failed_or_cancel_out_are_not_planned),
        CASE(a_run_killed_during_a_creation_leaves_only_an_empty_file),
        CASE(renames_are_planned),
        CASE(a_file_added_to_a_renamed_folder_does_not_go_back_with_it),
        CASE(exchanges_are_planned),
        CASE(a_write_is_undone_under_every_hard_link),
        CASE(the_persons_later_changes_are_skipped),
        CASE(a_file_goes_back_only_as_far_as_the_persons_version),
        CASE(a_missing_or_short_copy_counts_as_not_kept),
        CASE(a_filter_chooses_by_decision_time_or_path),
        CASE(a_plan_does_not_hold_after_a_save),
        CASE(an_undo_can_be_undone),
        CASE(restoring_follows_no_symlink),
        CASE(an_interrupted_undo_goes_on_where_it_stopped),
        CASE(a_resumed_undo_leaves_what_the_person_saved_since),
        CASE(a_resumed_undo_replaces_the_empty_file_that_a_kill_left),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
