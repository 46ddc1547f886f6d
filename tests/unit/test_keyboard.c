/* The guards that tui/live/keyboard.h lists, with no terminal and no drawing. */
#include "tests/unit/unit.h"

#include "tui/live/keyboard.h"
#include "tui/live/mouse.h"

#define PREFIX "\x1c"
#define PASTE(text) "\033[200~" text "\033[201~"

static char *rules[] = {"delete notes.txt", NULL};
static const struct question first = {.id = 1, .suggestions = {rules, 1, 0}},
                             second = {.id = 2, .suggestions = {rules, 1, 0}};

static struct {
    struct term *term;
    struct screen screen;
    struct keyboard keyboard;
    struct buf to_agent;
    int64_t answered_id; /* the last question answered, or 0 */
} t;

static void on_answer(void *arg, int64_t id, const struct answer *answer)
{
    (void)arg;
    assert_int_equal(answer->by, BY_PERSON);
    t.answered_id = id;
}

static void route(void *arg, const struct input *in)
{
    (void)arg;
    if (in->type == INPUT_MOUSE)
        mouse_route(&t.screen, in, &t.to_agent);
    else if (keyboard_route(&t.keyboard, &t.screen, in))
        buf_add(&t.to_agent, in->bytes, in->count);
}

static void type(const char *bytes)
{
    struct keys keys = {.emit = route};
    keys_feed(&keys, bytes, strlen(bytes));
    keys_flush(&keys);
}

/* Close the first question, and draw the second in its place at `drawn_ms`. */
static void replace_first(int64_t drawn_ms)
{
    queue_remove(&t.screen.queue, first.id);
    queue_drawn(&t.screen.queue, &second, drawn_ms);
}

/* Two questions are open, and the first is on screen. */
static int set_up(void **state)
{
    static const struct view_hooks hooks = {.answer = on_answer};
    (void)state;
    memset(&t, 0, sizeof t);
    t.term = term_new(24, 80, NULL, NULL);
    t.screen = (struct screen){.hooks = &hooks, .term = t.term};
    keyboard_set_prefix(&t.keyboard, &t.screen, 0);
    queue_add(&t.screen.queue, &first);
    queue_add(&t.screen.queue, &second);
    queue_drawn(&t.screen.queue, &first, 0);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    queue_clear(&t.screen.queue);
    free(t.screen.flash);
    buf_free(&t.to_agent);
    term_free(t.term);
    return 0;
}

TEST(only_the_key_after_the_prefix_answers)
{
    type("y" PREFIX PREFIX "y");
    assert_int_equal(t.answered_id, 0);
    type(PREFIX "y");
    assert_int_equal(t.answered_id, first.id);
    assert_string_equal(buf_str(&t.to_agent), "y" PREFIX "y");
}

TEST(a_held_key_is_neither_a_prefix_nor_a_command)
{
    type("\033[92;5:2uy");
    type(PREFIX "\033[121;1:2u");
    assert_int_equal(t.answered_id, 0);
}

TEST(a_paste_cancels_the_prefix)
{
    type(PREFIX PASTE("y") "y");
    assert_int_equal(t.answered_id, 0);
    assert_string_equal(buf_str(&t.to_agent), "yy");
}

TEST(neither_a_paste_nor_the_mouse_completes_a_prompt)
{
    type(PREFIX "a" PASTE("\r") "\033[<0;1;1M\033[<64;1;1M");
    type(PREFIX "m" PASTE("\r"));
    assert_int_equal(t.answered_id, 0);
    type("\r");
    assert_int_equal(t.answered_id, first.id);
}

TEST(an_answer_does_not_move_to_the_next_question)
{
    type(PREFIX);
    replace_first(0);
    type("y");
    assert_int_equal(t.answered_id, 0);
}

TEST(a_question_that_has_just_replaced_another_is_not_answered)
{
    replace_first(clock_steady_ms() + 60000); /* ahead, so that a slow machine cannot outlast it */
    type(PREFIX "y" PREFIX "a");
    assert_int_equal(t.answered_id, 0);
    assert_null(t.screen.view);
}

TEST(a_prompt_answers_nothing_once_its_question_has_closed)
{
    type(PREFIX "a");
    replace_first(0);
    type("\r");
    assert_int_equal(t.answered_id, 0);
    assert_int_equal(t.to_agent.len, 0);
}

TEST(a_prompt_does_not_outlive_its_pin)
{
    type(PREFIX "a");
    replace_first(0);
    type(PREFIX "\t\r");
    assert_int_equal(t.answered_id, 0);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(only_the_key_after_the_prefix_answers),
        CASE(a_held_key_is_neither_a_prefix_nor_a_command),
        CASE(a_paste_cancels_the_prefix),
        CASE(neither_a_paste_nor_the_mouse_completes_a_prompt),
        CASE(an_answer_does_not_move_to_the_next_question),
        CASE(a_question_that_has_just_replaced_another_is_not_answered),
        CASE(a_prompt_answers_nothing_once_its_question_has_closed),
        CASE(a_prompt_does_not_outlive_its_pin),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
