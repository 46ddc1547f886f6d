/* tests/unit/test_undo.c - the plan of an undo, and the restoring of files. */
#include "tests/unit/undo_fixture.h"

#define OUTSIDE "(it was changed from outside afterwards)"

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

TEST(a_resumed_undo_leaves_an_empty_file_that_came_long_after_the_kill)
{
    agent_remove("a");
    write_plan(run_folder, undo_folder);
    OWNED_FD journal = journal_create(undo_folder, JOURNAL_NAME);
    OWNED_BUF text = {0};
    journal_format(&text, &(struct journal_entry){OP_CREATE, .path = at("a")});
    text.data[strlen("C 1")] = '0'; /* the entry's time goes back by years */
    assert_true(journal_write(journal, &text));
    wait_for_next_tick();
    sh(": >a");
    expect_restored(undo_folder, true, 1);
    expect_files("a= b=B dir=/ dir/c=C");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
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
        CASE(a_resumed_undo_leaves_an_empty_file_that_came_long_after_the_kill),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
