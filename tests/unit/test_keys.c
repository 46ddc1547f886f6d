#include "tests/unit/unit.h"

#include "tui/pane/queue.h"
#include "tui/tty/keys.h"
#include "util/buf.h"

enum {
    PREFIX = KEYS_CTRL | '\\'
};

struct seen {
    struct buf bytes, pasted;
    struct input last;
    int keys;
};

static void record(void *arg, const struct input *input)
{
    struct seen *seen = arg;
    buf_add(&seen->bytes, input->bytes, input->count);
    if (input->type == INPUT_PASTE)
        buf_add(&seen->pasted, input->bytes, input->count);
    seen->keys += input->type == INPUT_KEY;
    seen->last = *input;
}

static struct seen feed_split(const char *text, size_t split, bool pause)
{
    struct seen seen = {0};
    struct keys keys = {.emit = record, .arg = &seen};
    keys_feed(&keys, text, split);
    if (pause)
        keys_flush(&keys);
    keys_feed(&keys, text + split, strlen(text) - split);
    keys_flush(&keys);
    return seen;
}

static void forget(struct seen *seen)
{
    buf_free(&seen->bytes);
    buf_free(&seen->pasted);
}

TEST(keys_are_decoded_and_their_bytes_kept)
{
    static const struct {
        const char *bytes;
        enum input_type type;
        uint32_t key;
        bool release;
    } cases[] = {
        {"\x1c", INPUT_KEY, PREFIX, false},
        {"\033[92;5u", INPUT_KEY, PREFIX, false},
        {"\033[92;197u", INPUT_KEY, PREFIX, false},
        {"\033[92;5:3u", INPUT_KEY, PREFIX, true},
        {"\033[27;5;92~", INPUT_KEY, PREFIX, false},
        {"\033[92;7u", INPUT_KEY, PREFIX | KEYS_ALT, false},
        {"\033[121u", INPUT_KEY, 'y', false},
        {"\033y", INPUT_KEY, 'y' | KEYS_ALT, false},
        {"\033[47:63;2u", INPUT_KEY, '?', false},
        {"\033[57442;5u", INPUT_KEY, KEYS_MODIFIER, false},
        {"\033", INPUT_KEY, KEYS_ESCAPE, false},
        {"\033OA", INPUT_KEY, KEYS_UP, false},
        {"\033[5~", INPUT_KEY, KEYS_PAGE_UP, false},
        {"é", INPUT_KEY, 0xe9, false},
        {"\033[<0;3;4m", INPUT_MOUSE, 0, true},
        {"\033[I", INPUT_FOCUS, 0, false},
        {"\033[?2026;2$y", INPUT_REPLY, 0, false},
        {"\033]11;rgb:0/0/0\033\\", INPUT_REPLY, 0, false},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        for (size_t split = 0; split < strlen(cases[i].bytes); split++) {
            struct seen seen = feed_split(cases[i].bytes, split, false);
            assert_string_equal(buf_str(&seen.bytes), cases[i].bytes);
            assert_int_equal(seen.last.type, cases[i].type);
            assert_int_equal(seen.last.key, cases[i].key);
            assert_int_equal(seen.last.release, cases[i].release);
            forget(&seen);
        }
    }
}

TEST(a_paste_holds_no_keys_even_with_a_pause_in_its_markers)
{
    static const char text[] = "\033[200~\x1cy\r\033[20\033[92;5uy\033[201~";
    for (size_t split = 0; split < strlen(text); split++) {
        struct seen seen = feed_split(text, split, true);
        assert_string_equal(buf_str(&seen.pasted), "\x1cy\r\033[20\033[92;5uy");
        assert_int_equal(seen.last.type, INPUT_PASTE_MARKER);
        forget(&seen);
    }
}

TEST(an_end_marker_inside_a_paste_does_not_end_it)
{
    struct seen seen = feed_split("\033[200~a\033[201~\x1cy\033[201~", 0, false);
    assert_int_equal(seen.keys, 0);
    assert_string_equal(buf_str(&seen.pasted), "a\x1cy");
    forget(&seen);
}

static const struct question first = {.id = 1}, second = {.id = 2};

TEST(only_a_question_that_was_drawn_can_be_pinned)
{
    struct queue q = {0};
    queue_add(&q, &first);
    assert_int_equal(queue_pin(&q, 1000).id, 0);
    queue_drawn(&q, &first, 1000);
    queue_add(&q, &second);
    queue_remove(&q, first.id);
    assert_int_equal(queue_pin(&q, 1000).id, first.id);
    assert_false(queue_pin(&q, 1000).too_soon);
    queue_clear(&q);
}

TEST(a_replacement_is_guarded_even_after_an_empty_frame)
{
    for (int gap = 0; gap < 2; gap++) {
        struct queue q = {0};
        queue_drawn(&q, &first, 1000);
        if (gap)
            queue_drawn(&q, NULL, 4900);
        queue_drawn(&q, &second, 5000);
        assert_true(queue_pin(&q, 5000 + QUEUE_GUARD_MS - 1).too_soon);
        assert_false(queue_pin(&q, 5000 + QUEUE_GUARD_MS).too_soon);
    }
}

TEST(tab_is_not_guarded_but_the_next_in_line_is)
{
    struct queue q = {0};
    queue_add(&q, &first);
    queue_add(&q, &second);
    queue_drawn(&q, queue_current(&q), 1000);
    queue_next(&q);
    queue_drawn(&q, queue_current(&q), 1001);
    assert_int_equal(queue_pin(&q, 1002).id, second.id);
    assert_false(queue_pin(&q, 1002).too_soon);
    queue_answering(&q, second.id);
    queue_remove(&q, second.id);
    queue_drawn(&q, queue_current(&q), 1003);
    assert_int_equal(queue_pin(&q, 1004).id, first.id);
    assert_true(queue_pin(&q, 1004).too_soon);
    queue_clear(&q);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_are_decoded_and_their_bytes_kept),
        cmocka_unit_test(a_paste_holds_no_keys_even_with_a_pause_in_its_markers),
        cmocka_unit_test(an_end_marker_inside_a_paste_does_not_end_it),
        cmocka_unit_test(only_a_question_that_was_drawn_can_be_pinned),
        cmocka_unit_test(a_replacement_is_guarded_even_after_an_empty_frame),
        cmocka_unit_test(tab_is_not_guarded_but_the_next_in_line_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
