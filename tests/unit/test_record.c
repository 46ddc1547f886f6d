#include "tests/unit/unit.h"

#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "tui/record/playhead.h"
#include "tui/record/recorder.h"
#include "tui/term/state.h"
#include "util/mask.h"
#include "util/path.h"

static uint32_t seed = 1;

static int below(size_t limit)
{
    seed = seed * 1664525 + 1013904223;
    return (int)((seed >> 8) % limit);
}

static void scribble(struct buf *out, int count)
{
    static const char *const pieces[] = {
        "a",        "word ",       "0123456789",  "日本",     "e\u0301",   "\r\n",
        "\r\n",     "\n",          "\t",          "\b",       "\033[31m",  "\033[44;1m",
        "\033[m",   "\033[K",      "\033[J",      "\033[2A",  "\033[3;7H", "\033[2;5r",
        "\033[r",   "\033[?1049h", "\033[?1049l", "\0337",    "\0338",     "\033[?6h",
        "\033[?6l", "\033[?7l",    "\033[?7h",    "\033[4h",  "\033[4l",   "\033[20h",
        "\033[20l", "\033H",       "\033[g",      "\033[3g",  "\033(0",    "\033(B",
        "\033[2P",  "\033[L",      "\033M",       "x\033[3b", "\033[?25l", "\033[?25h",
    };
    while (count-- > 0)
        buf_puts(out, pieces[below(COUNT(pieces))]);
}

/* Append a row's characters, without trailing blanks. */
static void add_text(const struct term *t, const struct row *row, struct buf *out)
{
    int length = row->used;
    while (length > 0 && row->cells[length - 1].code <= ' ' && !row->cells[length - 1].marks)
        length--;
    transcript_add_cells(t, row->cells, length, false, out);
}

static char *picture(const struct term *t)
{
    struct buf out = {0};
    buf_printf(&out, "%d,%d,%d\n", term_cursor(t).row, term_cursor(t).col,
               term_modes(t)->cursor_visible);
    for (int y = 0; y < term_rows(t); y++) {
        const struct row *row = term_row(t, y);
        add_text(t, row, &out);
        for (int x = 0; x < row->used; x++) {
            const struct cell *cell = &row->cells[x];
            if (cell->fg || cell->bg || cell->attrs)
                buf_printf(&out, " %d=%x/%x/%x", x, cell->fg, cell->bg, cell->attrs);
        }
        buf_putc(&out, '\n');
    }
    return buf_take(&out);
}

static void assert_same_screen(const struct term *a, const struct term *b)
{
    OWNED char *one = picture(a), *other = picture(b);
    assert_string_equal(one, other);
}

TEST(a_snapshot_shows_the_same_now_and_later)
{
    int taken = 0;
    for (int round = 0; round < 3000; round++) {
        struct term *live = term_new(7, 24, NULL, NULL), *copy = term_new(7, 24, NULL, NULL);
        OWNED_BUF before = {0};
        OWNED_BUF snapshot = {0};
        OWNED_BUF after = {0};
        scribble(&before, 60);
        scribble(&after, 20);
        term_write(live, before.data, before.len);
        if (term_add_snapshot(live, &snapshot)) {
            taken++;
            term_write(copy, snapshot.data, snapshot.len);
            assert_same_screen(live, copy);
            term_write(live, after.data, after.len);
            term_write(copy, after.data, after.len);
            assert_same_screen(live, copy);
        }
        term_free(live);
        term_free(copy);
    }
    assert_true(taken > 2500);
}

TEST(secrets_are_masked_however_they_are_split)
{
    static const char key[] = "{\n  abab\r\n}\n", text[] = "a ababab { hunter2hunter2 hunt";
    for (size_t step = 1; step < sizeof text; step++) {
        struct mask mask = {0};
        OWNED_BUF out = {0};
        mask_add(&mask, key, strlen(key));
        mask_add(&mask, "hunter2\n", 8);
        for (size_t at = 0; at < strlen(text); at += step)
            mask_feed(&mask, text + at, MIN(step, strlen(text) - at), &out);
        buf_puts(&out, buf_str(&mask.masked));
        assert_string_equal(out.data, "a ****** { ************** hunt");
        mask_free(&mask);
    }
}

/* ---- Whole recordings ---- */

enum {
    STEPS = 1000
};

static struct {
    char state_dir[32];
    char *folder, *file, *index;
    int64_t now_ms;
    struct buf notices;
    char *pictures[STEPS];
} fixture;

static int64_t fixture_clock(void)
{
    return fixture.now_ms;
}

static void fixture_notice(void *arg, const char *text)
{
    (void)arg;
    buf_printf(&fixture.notices, "%s\n", text);
}

/* About 2 MiB, with a picture of the screen at every second. */
static void record_scene(int64_t cap)
{
    struct err e;
    snprintf(fixture.state_dir, sizeof fixture.state_dir, "/tmp/agentsup-record-XXXXXX");
    assert_non_null(mkdtemp(fixture.state_dir));
    fixture.folder = record_folder(fixture.state_dir, "s");
    fixture.file = path_join(fixture.folder, "recording");
    fixture.index = path_join(fixture.folder, "recording.index");
    struct recorder *r = recorder_start(
        &(struct recorder_config){fixture.folder, 7, 24, cap, fixture_clock, fixture_notice, NULL},
        &e);
    struct term *t = term_new(7, 24, NULL, NULL);
    for (int i = 0; i < STEPS; i++) {
        OWNED_BUF bytes = {0};
        fixture.now_ms = (int64_t)i * 1000;
        scribble(&bytes, 500);
        term_write(t, bytes.data, bytes.len);
        recorder_output(r, t, bytes.data, bytes.len);
        fixture.pictures[i] = picture(t);
    }
    recorder_finish(r);
    term_free(t);
}

static int clear_scene(void **state)
{
    (void)state;
    OWNED char *parent = path_parent(fixture.folder);
    const char *paths[] = {fixture.file, fixture.index, fixture.folder, parent, fixture.state_dir};
    for (size_t i = 0; i < COUNT(paths); i++)
        remove(paths[i]);
    for (int i = 0; i < STEPS; i++)
        free(fixture.pictures[i]);
    free(fixture.folder);
    free(fixture.file);
    free(fixture.index);
    buf_free(&fixture.notices);
    memset(&fixture, 0, sizeof fixture);
    return 0;
}

/* Returns the type of the last record. */
static int check_seeks(int seconds)
{
    struct recording r;
    struct err e;
    assert_true(recording_open(&r, fixture.state_dir, "s", &e));
    struct playhead head = {.recording = &r};
    for (int i = 0; i < 10; i++) {
        int second = i ? below((size_t)seconds) : seconds - 1;
        head.played = 0;
        playhead_seek(&head, (int64_t)second * 1000, INT64_MAX);
        OWNED char *shown = picture(head.term);
        assert_string_equal(shown, fixture.pictures[second]);
        assert_true(head.played < 300 << 10);
    }
    playhead_free(&head);
    recording_close(&r);
    return r.last_type;
}

TEST(a_seek_starts_at_a_keyframe_whatever_is_torn_or_lost)
{
    record_scene(RECORD_MAX_FILE);
    assert_int_equal(check_seeks(STEPS), RECORD_END);
    assert_int_equal(truncate(fixture.file, 1200001), 0);
    assert_int_equal(check_seeks(500), RECORD_OUTPUT);
    assert_int_equal(truncate(fixture.index, RECORD_INDEX_ENTRY + 3), 0);
    check_seeks(500);
    assert_int_equal(unlink(fixture.index), 0);
    check_seeks(500);
    assert_string_equal(buf_str(&fixture.notices), "");
}

TEST(the_cap_is_kept_and_said_once)
{
    record_scene(1 << 20);
    assert_string_equal(buf_str(&fixture.notices),
                        "recording stopped: it reached its cap of 1 MiB\n");
    assert_int_equal(truncate(fixture.file, 1 << 20), 0);
    assert_int_equal(check_seeks(400), RECORD_FULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_snapshot_shows_the_same_now_and_later),
        cmocka_unit_test(secrets_are_masked_however_they_are_split),
        cmocka_unit_test_teardown(a_seek_starts_at_a_keyframe_whatever_is_torn_or_lost,
                                  clear_scene),
        cmocka_unit_test_teardown(the_cap_is_kept_and_said_once, clear_scene),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
