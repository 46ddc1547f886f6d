/* tests/unit/test_journal.c - the undo journal, its quota, and the watching of closes. */
#include "tests/unit/undo_fixture.h"

#define HEADER "agentsup-undo 1\n"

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

static int create_in_burst(const char *name, struct file_id folder)
{
    OWNED char *above = path_parent(at(name));
    OWNED_FD parent = open(above, O_PATH | O_CLOEXEC);
    journal_writer_set_burst(writer, true);
    record(OP_CREATE, name, NULL, false);
    int fd = open(at(name), O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
    struct file_state file = state_of(name);
    assert_true(journal_writer_created(writer, at(name), &file, fd, parent, &folder));
    return fd;
}

static bool is_closed(const char *name)
{
    struct file_state file = state_of(name);
    return journal_writer_is_as_closed(writer, &file);
}

TEST(a_close_under_an_old_name_is_not_that_of_its_next_file)
{
    close(create_in_burst("dir/new", state_of("dir").id));
    assert_int_equal(rename(at("dir/new"), at("dir/old")), 0);
    journal_writer_renamed(writer, at("dir/new"), at("dir/old"), false);
    int next = create_in_burst("dir/new", state_of("dir").id);
    assert_true(is_closed("dir/old") && !is_closed("dir/new"));
    close(next);
}

TEST(a_close_is_not_taken_for_that_of_a_file_that_was_moved_from_outside)
{
    int moved = create_in_burst("dir/new", state_of("dir").id);
    sh("mv dir/new away");
    close(create_in_burst("dir/new", state_of("dir").id));
    assert_true(is_closed("dir/new"));
    close(moved);
}

TEST(a_folder_may_get_the_id_of_one_that_is_gone)
{
    struct file_id id = state_of("dir").id;
    close(create_in_burst("dir/first", id));
    sh("rm -r dir; mkdir dir");
    journal_writer_catch_up(writer);
    close(create_in_burst("dir/new", id));
    assert_true(is_closed("dir/new"));
}

/* As on overlayfs, where a folder is born again when it is first written. */
TEST(a_folder_may_change_its_id)
{
    struct file_id id = state_of("dir").id;
    int first = create_in_burst("dir/first", id);
    id.born_ns++;
    close(create_in_burst("dir/second", id));
    close(first);
    assert_true(is_closed("dir/first") && is_closed("dir/second"));
}

TEST(each_of_many_files_that_left_their_folders_is_looked_at_again)
{
    int fds[100];
    for (size_t i = 0; i < COUNT(fds); i++) {
        const char *folder = i % 2 ? "dir" : ".";
        OWNED char *name = xasprintf("%s/%zu", folder, i);
        fds[i] = create_in_burst(name, state_of(folder).id);
    }
    journal_writer_set_burst(writer, false);
    for (size_t i = 0; i < COUNT(fds); i++)
        close(fds[i]);
    /* As if each close had been reported just before its file got a watch. */
    for (char events[4096]; read(journal_writer_fd(writer), events, sizeof events) > 0;)
        continue;
    journal_writer_settle(writer);
    assert_int_equal(closes, COUNT(fds));
}

/* The past tree and the plan */

int main(void)
{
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
        CASE(a_close_under_an_old_name_is_not_that_of_its_next_file),
        CASE(a_close_is_not_taken_for_that_of_a_file_that_was_moved_from_outside),
        CASE(a_folder_may_get_the_id_of_one_that_is_gone),
        CASE(a_folder_may_change_its_id),
        CASE(each_of_many_files_that_left_their_folders_is_looked_at_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
