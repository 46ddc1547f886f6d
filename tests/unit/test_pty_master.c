/* A pty's master end with no screen attached. The tests play the program on the other end. */
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <termios.h>

#include "supervisor/session/pty_master.h"
#include "util/fd.h"
#include "util/os/loop.h"

enum {
    WATCHDOG_S = 60
};

struct fixture {
    int master, program;
    struct pty_master *pty;
    struct pty_handle handle;
};

static struct fixture open_pty(struct event_base *loop)
{
    struct fixture f = {.master = posix_openpt(O_RDWR | O_NOCTTY)};
    assert_int_equal(unlockpt(f.master), 0);
    f.program = ioctl(f.master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_NONBLOCK);
    struct termios raw;
    assert_int_equal(tcgetattr(f.program, &raw), 0);
    cfmakeraw(&raw);
    assert_int_equal(tcsetattr(f.program, TCSANOW, &raw), 0);
    f.pty = pty_master_new(loop, f.master, &(struct winsize){.ws_row = 5, .ws_col = 20}, NULL,
                           &(struct err){0});
    f.handle = pty_master_handle(f.pty);
    f.handle.set_host(f.handle.arg, &(struct term_host){0});
    return f;
}

static void close_pty(struct fixture *f)
{
    pty_master_free(f->pty);
    close(f->master);
    close(f->program);
}

/* Run the loop until the program has read `count` bytes, and append them. */
static void receive(struct event_base *loop, const struct fixture *f, size_t count, struct buf *out)
{
    while (out->len < count) {
        char bytes[4096];
        event_base_loop(loop, EVLOOP_NONBLOCK);
        ssize_t got = read(f->program, bytes, sizeof bytes);
        if (got > 0)
            buf_add(out, bytes, (size_t)got);
    }
}

TEST(two_ptys_each_keep_their_own_screen_and_answer_queries)
{
    static const char *const output[] = {"a\a\033[6n", "bcd\033[6n"};
    static const char *const replies[] = {"\033[1;2R", "\033[1;4R"};
    struct event_base *loop = event_base_new();
    struct fixture ptys[] = {open_pty(loop), open_pty(loop)};
    for (size_t i = 0; i < COUNT(ptys); i++)
        assert_true(fd_write_all(ptys[i].program, output[i], strlen(output[i])));
    for (size_t i = 0; i < COUNT(ptys); i++) {
        OWNED_BUF reply = {0};
        receive(loop, &ptys[i], strlen(replies[i]), &reply);
        assert_string_equal(buf_str(&reply), replies[i]);
        assert_int_equal(term_row(ptys[i].handle.term, 0)->cells[0].code, output[i][0]);
        close_pty(&ptys[i]);
    }
    event_base_free(loop);
}

TEST(a_resize_reaches_the_emulator_and_the_program)
{
    struct event_base *loop = event_base_new();
    struct fixture f = open_pty(loop);
    struct winsize size = {0};
    f.handle.resize(f.handle.arg, &(struct winsize){.ws_row = 7, .ws_col = 33});
    assert_int_equal(ioctl(f.program, TIOCGWINSZ, &size), 0);
    assert_int_equal(size.ws_col, 33);
    assert_int_equal(term_cols(f.handle.term), 33);
    close_pty(&f);
    event_base_free(loop);
}

static void note_full(void *flag, bool full)
{
    *(bool *)flag = full;
}

TEST(unread_input_is_kept_and_the_watcher_hears_when_it_is_too_much)
{
    const size_t count = 9 << 20;
    OWNED char *input = xcalloc(count, 1);
    for (size_t i = 0; i < count; i++)
        input[i] = (char)(i % 251);
    struct event_base *loop = event_base_new();
    struct fixture f = open_pty(loop);
    bool full = false;
    *f.handle.watcher = (struct pty_watcher){.arg = &full, .input_full = note_full};
    f.handle.send(f.handle.arg, input, count);
    assert_true(full);

    OWNED_BUF received = {0};
    receive(loop, &f, count, &received);
    assert_false(full);
    assert_memory_equal(received.data, input, count);
    close_pty(&f);
    event_base_free(loop);
}

int main(void)
{
    alarm(WATCHDOG_S); /* bytes that never arrive would keep receive() spinning */
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_ptys_each_keep_their_own_screen_and_answer_queries),
        cmocka_unit_test(a_resize_reaches_the_emulator_and_the_program),
        cmocka_unit_test(unread_input_is_kept_and_the_watcher_hears_when_it_is_too_much),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
