#include "tests/unit/unit.h"

#include <locale.h>
#include <wchar.h>

#include "tui/term/parser.h"
#include "tui/term/term.h"

static struct buf replies;

static void collect(void *arg, const char *bytes, size_t count)
{
    buf_add(arg, bytes, count);
}

static struct term *fresh(int rows, int cols)
{
    buf_free(&replies);
    return term_new(rows, cols, collect, &replies);
}

static void feed(struct term *t, const char *text)
{
    term_write(t, text, strlen(text));
}

static char *transcript(const struct term *t)
{
    struct buf out = {0};
    term_add_transcript(t, true, &out);
    return buf_take(&out);
}

static void assert_shows(const struct term *t, const char *expected)
{
    OWNED char *text = transcript(t);
    assert_string_equal(text, expected);
}

#define TEN_ONES "1;1;1;1;1;1;1;1;1;1;"

/* On 4 rows of 10 columns. */
static const struct {
    const char *input, *shown, *reply;
} cases[] = {
    {"one\r\ntwo", "one\ntwo\n", ""},
    {"0123456789abc", "0123456789abc\n", ""},
    {"0123456789\r\nabc", "0123456789\nabc\n", ""},
    {"1\r\n2\r\n3\r\n4\r\n5\r\n6", "1\n2\n3\n4\n5\n6\n", ""},
    {"1\r\n2\r\n3\r\n4\r\n5\033[3J", "2\n3\n4\n5\n", ""},
    {"\033[4Hend\033[1;2ra\r\nb\r\nc", "a\nb\nc\n\nend\n", ""},
    {"a\r\nb\033[H\033[M", "b\n", ""},
    {"abcd\r\033[2P\033[@", " cd\n", ""},
    {"a█日本e\xcc\x81", "a█日本e\xcc\x81\n", ""},
    {"日本\033[2Gx", " x本\n", ""},
    {"🫠\033[6n", "🫠\n", "\033[1;3R"},
    {"a\xffz\xe2\x82z", "a\xef\xbf\xbdz\xef\xbf\xbdz\n", ""},
    {"a\xc2\x9b\xc2\x85z", "az\n", ""},
    {"\033[5bx\033[2b", "xxx\n", ""},
    {"x日\033[5b", "x日日日日日日\n", ""},
    {"\033(0lqk\033(Bq", "┌─┐q\n", ""},
    {"\033[0;0;0;0;0;0;0;0;0;0;0;0;0;0;0;0;0;0;0;1mx", "\033[0;1mx\033[0m\n", ""},
    {"\033[2;3;9mx", "\033[0;2;3;9mx\033[0m\n", ""},
    {"\033[38:2::1:2:3;48;5;200mx", "\033[0;38;2;1;2;3;48;5;200mx\033[0m\n", ""},
    {"\033[38;2;1;2;3;101mx", "\033[0;38;2;1;2;3;101mx\033[0m\n", ""},
    {"\033[58;2;1;3;4m\033[4:3m\033[4:0mx", "x\n", ""},
    {"ab\033[s\r\ncd\033[ux", "abx\ncd\n", ""},
    {"a\033_Gpayload\033\\\033Pq\033\\\033]52;c;?\az", "az\n", ""},
    {"main\033[?1049hother\033[?1049l!", "main!\n", ""},
    {"\033[c\033[5n", "", "\033[?62;22c\033[0n"},
    {"\033[2;4r\033[?6h\033[2;2H\033[6n", "", "\033[2;2R"},
    {"\033[?2026$p\033[?9999$p", "", "\033[?2026;2$y\033[?9999;0$y"},
    {"\033]11;?\033\\\033]10;?\a", "", "\033]11;rgb:1010/2020/3030\033\\"},
    {"\033[>1u\033[>5u\033[?u\033[<u\033[?u\033[<9u\033[?u", "", "\033[?5u\033[?1u\033[?0u"},
    {"012345678e\xcc\x81z", "012345678e\xcc\x81z\n", ""},

    /* libvterm by itself crashes or hangs on these, */
    {"\033[2;3;1;1;1;1;1;1;1;1;1;1;1;1;1;1;1;1Hx", "\n  x\n", ""},
    {"\033[" TEN_ONES TEN_ONES TEN_ONES TEN_ONES TEN_ONES TEN_ONES TEN_ONES "mx", "x\n", ""},
    {"x日\033[4b", "x日日日日日\n", ""},
    {"\033[b\033[65535b", "", ""},
    {"\xc2\x80\xc2\x84\xc2\x90\xc2\x9d\xc2\x9fx", "x\n", ""},
    {"\033]2;title\033\\x\033]\033\\y", "xy\n", ""},
    /* and gets these wrong. */
    {"0123456789\033[Kx", "0123456789x\n", ""},
    {"\n\nold\033[H12345678日\033[J", "12345678日\n", ""},
    {"\033[2;3r\033[3H\033[5Aa\033[5Bb\033[5Fc\033[5Ed", "\nc\ndb\n", ""},
    {"\033[2;3r\033[Aa\033[4H\033[Bb\033[9Ac", "a\n c\n\nb\n", ""},
    {"\033[?7l012345678日", "012345678\n", ""},
    {"ab█╗🙂", "ab█╗🙂\n", ""},
    {"\033[2mx\033[22my", "\033[0;2mx\033[0my\n", ""},
    {"\033[38:2::10:20:30mx", "\033[0;38;2;10;20;30mx\033[0m\n", ""},
    {"\033[58;5;1mx\033[58:2::1:3:4my\033[59mz", "xyz\n", ""},
    {"ab\033[sc", "abc\n", ""},
    {"\033_Gi=31,a=q;AAAA\033\\x\033^pm\033\\\033Xsos\033\\", "x\n", ""},
    {"\033[?1000;1006h\033[?1000$p\033[?1006$p", "", "\033[?1000;1$y\033[?1006;1$y"},
    {"\033[?2026h\033[?2026$p\033[?2026l\033[?2026$p", "", "\033[?2026;1$y\033[?2026;2$y"},
    {"a\033[s\033[>1ub\033[<uc\033[?u", "abc\n", "\033[?0u"},
};

/* Each piece is followed by a resize, unless `rows` is 0. */
static const struct {
    struct piece {
        const char *input;
        int rows, cols;
    } pieces[3];
    const char *shown;
} resizes[] = {
    /* A wide character in one column. */
    {{{"", 4, 1}, {"日本x", 0, 0}}, "日本x\n"},
    /* Save, shrink, restore. */
    {{{"\033[4;10H\0337\033[H", 2, 3}, {"\0338x", 0, 0}}, "\n  x\n"},
    {{{"\033[4;10H\033[s\033[H", 2, 3}, {"\033[ux", 0, 0}}, "\n  x\n"},
    {{{"1\r\n2\r\n3\r\n4\033[?1049h", 2, 3}, {"\033[?1049lx", 0, 0}}, "1\n2\n3\n4x\n"},
    /* Shrink to above a scroll region. */
    {{{"\033[3;4r", 2, 10}, {"a\r\nb\r\nc\033[S\033[T", 0, 0}}, "a\nb\n\nc\n"},
    {{{"\033[3;4r\033[?6h", 2, 10}, {"\033[Ha\r\nb\r\nc", 0, 0}}, "\na\nb\nc\n"},
    /* A line that is longer than the screen. */
    {{{TEN_ONES TEN_ONES TEN_ONES "end", 2, 2}, {"", 9, 80}, {"!", 0, 0}},
     TEN_ONES TEN_ONES TEN_ONES "end!\n"},
};

/* In two writes, or with a split of 0 byte by byte. */
static void feed_split(struct term *t, const char *text, size_t split)
{
    size_t length = strlen(text), head = split < length ? split : length;
    term_write(t, text, head);
    for (size_t step = split ? length - head : 1; head < length; head += step)
        term_write(t, text + head, step);
}

TEST(each_case_holds_wherever_it_is_split)
{
    for (size_t i = 0; i < COUNT(cases); i++) {
        for (size_t split = 0; split <= strlen(cases[i].input); split++) {
            struct term *t = fresh(4, 10);
            term_set_host(t,
                          &(struct term_host){.bg = COLOUR_RGB | 0x102030, .kitty_keyboard = true});
            feed_split(t, cases[i].input, split);
            assert_shows(t, cases[i].shown);
            assert_string_equal(buf_str(&replies), cases[i].reply);
            term_free(t);
        }
    }
}

TEST(each_resize_holds_wherever_it_is_split)
{
    for (size_t i = 0; i < COUNT(resizes); i++) {
        for (size_t split = 0; split < 70; split++) {
            struct term *t = fresh(4, 10);
            for (const struct piece *piece = resizes[i].pieces;; piece++) {
                feed_split(t, piece->input, split);
                if (!piece->rows)
                    break;
                term_resize(t, piece->rows, piece->cols);
            }
            assert_shows(t, resizes[i].shown);
            term_free(t);
        }
    }
}

TEST(a_title_and_the_colour_queries_survive_any_split)
{
    static const char input[] = "\033]0;日本\033\\\033]10;?\a\033]11;?\033\\";
    for (size_t split = 0; split < sizeof input; split++) {
        struct term *t = fresh(4, 10);
        term_set_host(t, &(struct term_host){.fg = COLOUR_RGB | 0xff8000, .bg = COLOUR_RGB});
        feed_split(t, input, split);
        assert_string_equal(term_modes(t)->title, "日本");
        assert_string_equal(buf_str(&replies),
                            "\033]10;rgb:ffff/8080/0000\a\033]11;rgb:0000/0000/0000\033\\");
        term_free(t);
    }
}

/* What libc does not know is shown as U+FFFD. */
TEST(every_character_is_as_wide_as_libc_says)
{
    assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
    struct term *t = fresh(4, 10);
    for (wchar_t code = 0xa0; code <= 0x10ffff; code++) {
        char text[16] = "\rx";
        size_t length = wcrtomb(text + 2, code, &(mbstate_t){0});
        if (length == (size_t)-1)
            continue;
        term_write(t, text, 2 + length);
        int width = wcwidth(code);
        assert_int_equal(term_cursor(t).col, 1 + abs(width));
        if (width)
            assert_int_equal(term_row(t, 0)->cells[1].code, width < 0 ? 0xfffd : code);
    }
    term_free(t);
    setlocale(LC_CTYPE, "C");
}

TEST(modes_are_kept_and_reset)
{
    struct term *t = fresh(4, 10);
    const struct term_modes *modes = term_modes(t);
    feed(t, "\033[?1000;1006;2004h\033[>4;2m\033[5 q\033[>1u\033]2;a\xc2\x9b\a");
    assert_true(modes->mouse == 1000 && modes->mouse_sgr && modes->paste);
    assert_true(modes->modify_other_keys == 2 && modes->cursor_shape == 5);
    assert_string_equal(modes->title, "a\\u009b");
    feed(t, "\033[?1049h");
    assert_int_equal(modes->kitty_flags, 0);
    feed(t, "\033[?1049l");
    assert_int_equal(modes->kitty_flags, 1);
    feed(t, "\033c");
    assert_true(!modes->mouse && !modes->kitty_flags && modes->cursor_visible);
    term_free(t);
}

TEST(resizing_keeps_the_text_and_the_cursor_on_it)
{
    struct term *t = fresh(4, 10);
    feed(t, "1\r\n2\r\n3\r\n4");
    term_resize(t, 2, 10);
    feed(t, "a");
    term_resize(t, 60, 20);
    feed(t, "b");
    assert_shows(t, "1\n2\n3\n4ab\n");
    assert_int_equal(term_history(t), 0);
    feed(t, "\033[30;50r\033[55;18H\0337");
    term_resize(t, 0, 1);
    feed(t, "\0338日\n\n");
    assert_true(term_rows(t) == 2 && term_cols(t) == 2 && term_cursor(t).row == 1);
    term_free(t);
}

TEST(a_new_width_wraps_lines_anew_and_loses_nothing)
{
    struct term *t = fresh(4, 10);
    feed(t, "0123456789abc\r\n日本語x日本\r\n\r\nshort\r\nprompt");
    static const int widths[] = {7, 30, 2, 3, 13, 5};
    for (size_t i = 0; i < COUNT(widths); i++) {
        term_resize(t, 4, widths[i]);
        assert_shows(t, "0123456789abc\n日本語x日本\n\nshort\nprompt\n");
    }
    term_resize(t, 4, 20);
    term_resize(t, 4, 4);
    feed(t, "!");
    assert_shows(t, "0123456789abc\n日本語x日本\n\nshort\nprompt!\n");
    assert_int_equal(term_cursor(t).col, 3);
    term_free(t);
}

TEST(a_huge_write_fills_the_scrollback_and_no_more)
{
    struct term *t = fresh(4, 200);
    OWNED_BUF text = {0};
    while (text.len < 4 << 20)
        buf_puts(&text, "abcdefgh");
    feed(t, text.data);
    assert_int_equal(term_history(t), TERM_HISTORY);
    term_free(t);
}

static unsigned roll(unsigned sides)
{
    static uint64_t seed = 1;
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)(seed >> 33) % sides;
}

static void add_random_piece(struct buf *out)
{
    static const char *const pieces[] = {
        "text",     "日本",        "\xcc\x81",    "\n",      "\r",      "\t",
        "\b",       "\033M",       "\033H",       "\0337",   "\0338",   "\033[?6h",
        "\033[?6l", "\033[?7l",    "\033[?7h",    "\033[4h", "\033[4l", "\033[44m",
        "\033[m",   "\033[?1049h", "\033[?1049l", "\033[!p", "\033E",   "\033[20h",
    };
    static const char finals[] = "@ABCDEFGHIJKLMPSTXZ`abdefgrsu";
    if (roll(2))
        buf_puts(out, pieces[roll(COUNT(pieces))]);
    else if (roll(20))
        buf_printf(out, "\033[%u;%u%c", roll(roll(20) ? 8 : 99999), roll(30),
                   finals[roll(sizeof finals - 1)]);
    else
        buf_putc(out, (char)roll(256));
}

TEST(random_output_and_resizes_give_one_screen_however_split)
{
    struct term *whole = term_new(5, 9, NULL, NULL), *bytewise = term_new(5, 9, NULL, NULL);
    for (int round = 0; round < 2000; round++) {
        OWNED_BUF text = {0};
        buf_puts(&text, "\033[3J");
        for (int i = 0; i < 60; i++)
            add_random_piece(&text);
        term_write(whole, text.data, text.len);
        for (size_t i = 0; i < text.len; i++)
            term_write(bytewise, text.data + i, 1);
        OWNED char *expected = transcript(whole);
        assert_shows(bytewise, expected);
        int rows = (int)roll(25), cols = (int)roll(40);
        term_resize(whole, rows, cols);
        term_resize(bytewise, rows, cols);
    }
    term_free(whole);
    term_free(bytewise);
}

static void assert_same_row(const struct row *a, const struct row *b)
{
    assert_int_equal(a->used, b->used);
    assert_int_equal(a->wrapped, b->wrapped);
    assert_memory_equal(a->cells, b->cells, (size_t)a->used * sizeof a->cells[0]);
}

static struct row *copy_row(const struct row *row)
{
    size_t size = sizeof *row + (size_t)row->used * sizeof row->cells[0];
    return memcpy(xcalloc(1, size), row, size);
}

static void add_ordinary_piece(struct buf *out)
{
    static const char *const pieces[] = {
        "\r\n",   "\r\n",     "\r\n",    "\n",        "\t",       "\033[K", "\033[m",
        "\033[r", "\033[?6l", "\033[4l", "\033[?7h",  "\033[20l", "\033(0", "\033(B",
        "\033(B", "─",        "日",      "e\xcc\x81", "\033[2b",  "\033[g", "\033[6n",
    };
    if (roll(3) == 0)
        buf_puts(out, pieces[roll(COUNT(pieces))]);
    else if (roll(6) == 0)
        buf_printf(out, "\033[%u;%u8;2;%u;0;%um", roll(10), 3 + roll(2), roll(300), roll(256));
    else if (roll(5) == 0)
        add_random_piece(out);
    else if (roll(500) == 0)
        buf_puts(out, "\033c");
    else
        for (unsigned left = roll(roll(8) ? 8 : 200); left > 0; left--)
            buf_putc(out, (char)(' ' + roll(95)));
}

/* Whole writes take the fast paths for runs of text and of parameters, and single bytes do not. */
TEST(runs_of_text_act_as_they_do_in_libvterm)
{
    OWNED_BUF slow_replies = {0};
    struct term *fast = fresh(5, 9);
    struct term *slow = term_new(5, 9, collect, &slow_replies);
    for (int round = 0; round < 30000; round++) {
        OWNED_BUF text = {0};
        int64_t before = term_scrolled(fast);
        for (unsigned left = roll(20); left > 0; left--)
            add_ordinary_piece(&text);
        feed(fast, buf_str(&text));
        for (const char *at = buf_str(&text); *at; at++)
            term_write(slow, at, 1);
        assert_int_equal(term_cursor(fast).row, term_cursor(slow).row);
        assert_int_equal(term_cursor(fast).col, term_cursor(slow).col);
        assert_int_equal(term_scrolled(fast), term_scrolled(slow));
        for (int y = (int)(before - term_scrolled(fast)); y < term_rows(fast); y++)
            assert_same_row(term_row(fast, y), term_row(slow, y));
        if (roll(30))
            continue;
        int rows = (int)roll(14), cols = (int)roll(roll(2) ? 8 : 130);
        feed(fast, "\033[3J");
        feed(slow, "\033[3J");
        term_resize(fast, rows, cols);
        term_resize(slow, rows, cols);
    }
    assert_string_equal(buf_str(&replies), buf_str(&slow_replies));
    term_free(fast);
    term_free(slow);
}

TEST(a_run_of_text_ends_at_any_other_byte_in_any_place)
{
    for (int byte = 0; byte < 256; byte++) {
        for (size_t place = 0; place < 20; place++) {
            char text[] = " ~ ~~  ~a ~ ~~  ~a ~";
            text[place] = (char)byte;
            assert_int_equal(parser_plain_length(&(struct parser){0}, text, 20),
                             byte >= ' ' && byte <= '~' ? 20 : place);
        }
    }
}

/* Drawing skips a row whose count of edits is the same. */
TEST(no_cell_changes_without_an_edit_being_counted)
{
    enum {
        ROWS = 5,
        COLS = 20
    };
    struct term *t = term_new(ROWS, COLS, NULL, NULL);
    for (int round = 0; round < 50000; round++) {
        const struct row *rows[ROWS];
        struct row *before[ROWS];
        for (int y = 0; y < ROWS; y++)
            before[y] = copy_row(rows[y] = term_row(t, y));
        OWNED_BUF text = {0};
        (roll(2) ? add_ordinary_piece : add_random_piece)(&text);
        feed(t, buf_str(&text));
        for (int y = 0; y < ROWS; y++) {
            before[y]->wrapped = rows[y]->wrapped;
            if (rows[y]->edits == before[y]->edits)
                assert_same_row(rows[y], before[y]);
            free(before[y]);
        }
    }
    term_free(t);
}

TEST(a_row_is_the_same_in_the_scrollback_as_it_was_on_the_screen)
{
    struct term *t = term_new(3, TERM_MAX_SIZE, NULL, NULL);
    for (int round = 0; round < TERM_HISTORY + 500; round++) {
        OWNED_BUF text = {0};
        for (unsigned left = roll(12); left > 0; left--)
            add_ordinary_piece(&text);
        buf_puts(&text, "\030\033[?1049l\033[r\033[H");
        for (int col = 0; round % 1000 == 0 && col < TERM_MAX_SIZE; col++)
            buf_printf(&text, "\033[38;5;%dm─", col % 256);
        for (size_t i = 0; i < text.len; i++)
            if (text.data[i] == 'J') /* it might clear the scrollback */
                text.data[i] = 'K';
        term_write(t, text.data, text.len);
        OWNED struct row *copy = copy_row(term_row(t, 0));
        feed(t, "\033[S");
        assert_same_row(term_row(t, -1), copy);
    }
    assert_int_equal(term_history(t), TERM_HISTORY);
    term_free(t);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_case_holds_wherever_it_is_split),
        cmocka_unit_test(each_resize_holds_wherever_it_is_split),
        cmocka_unit_test(a_title_and_the_colour_queries_survive_any_split),
        cmocka_unit_test(every_character_is_as_wide_as_libc_says),
        cmocka_unit_test(modes_are_kept_and_reset),
        cmocka_unit_test(resizing_keeps_the_text_and_the_cursor_on_it),
        cmocka_unit_test(a_new_width_wraps_lines_anew_and_loses_nothing),
        cmocka_unit_test(a_huge_write_fills_the_scrollback_and_no_more),
        cmocka_unit_test(random_output_and_resizes_give_one_screen_however_split),
        cmocka_unit_test(runs_of_text_act_as_they_do_in_libvterm),
        cmocka_unit_test(a_run_of_text_ends_at_any_other_byte_in_any_place),
        cmocka_unit_test(no_cell_changes_without_an_edit_being_counted),
        cmocka_unit_test(a_row_is_the_same_in_the_scrollback_as_it_was_on_the_screen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
