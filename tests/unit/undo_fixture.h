/* tests/unit/undo_fixture.h - a small tree and a journal's writer, in a temp folder.
 * The agent_* functions make a change and record it in the way that the broker does. Shell commands
 * that are run without them stand for the person. */
#pragma once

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

#define ROOM (1 << 20)

static char *base, *work;
static struct strv paths; /* keeps the results of at() until the test ends */
static struct journal_writer *writer;
static int run_folder, undo_folder; /* of the agent's session, and of an undo of it */
static uint64_t ticket;             /* goes into the agent's entries */
static unsigned closes;             /* how many the writer has reported */
static struct undo_filter filter;
static struct err e;

static inline int status_of(const char *script)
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

static inline void count_close(void *arg, const struct file_state *file)
{
    (void)arg, (void)file;
    closes++;
}

static inline int set_up(void **state)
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

static inline int tear_down(void **state)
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

static inline const char *at(const char *name)
{
    strv_add_owned(&paths, path_join(work, name));
    return paths.items[paths.count - 1];
}

static inline struct file_state state_of(const char *name)
{
    struct file_state file;
    assert_true(file_state_at(at(name), &file));
    return file;
}

/* Files get their times from a clock that is coarser than that of the journal. */
static inline void wait_for_next_tick(void)
{
    for (int64_t now = clock_wall_ms(); clock_ms(CLOCK_REALTIME_COARSE) <= now;)
        usleep(1000);
}

/* The agent */

static inline void record(enum op op, const char *name, const char *other, bool with_copy)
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

static inline int agent_open(const char *name, bool with_copy)
{
    bool is_new = access(at(name), F_OK) < 0;
    record(is_new ? OP_CREATE : OP_WRITE, name, NULL, with_copy);
    int fd = open(at(name), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    struct file_state file = state_of(name);
    assert_true(is_new ? journal_writer_created(writer, at(name), &file, fd, -1, NULL)
                       : journal_writer_opened(writer, at(name), &file, fd));
    return fd;
}

static inline void agent_close(int fd, const char *content)
{
    assert_true(fd_write_all(fd, content, strlen(content)));
    close(fd);
    journal_writer_catch_up(writer);
    journal_writer_flush(writer);
}

static inline void agent_write(const char *name, const char *content)
{
    agent_close(agent_open(name, true), content);
}

static inline void agent_mkdir(const char *name)
{
    record(OP_CREATE, name, NULL, false);
    assert_int_equal(mkdir(at(name), 0755), 0);
    struct file_state file = state_of(name);
    assert_true(journal_writer_created(writer, at(name), &file, -1, -1, NULL));
}

static inline void agent_remove(const char *name)
{
    OWNED char *target = file_read_link(at(name));
    struct file_state file = state_of(name);
    record(OP_REMOVE, name, target, true);
    assert_int_equal(remove(at(name)), 0);
    journal_writer_gone(writer, &file.id);
}

static inline void agent_rename(const char *from, const char *to, unsigned flags)
{
    record(flags ? OP_EXCHANGE : OP_MOVE, from, at(to), false);
    assert_int_equal(renameat2(AT_FDCWD, at(from), AT_FDCWD, at(to), flags), 0);
    journal_writer_renamed(writer, at(from), at(to), flags);
}

/* The plan */

/* Writes past `size` in any file then fail with EFBIG, as they would on a full disk. */
static inline void limit_file_size(rlim_t size)
{
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    limit.rlim_cur = size < limit.rlim_max ? size : limit.rlim_max;
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &limit);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
