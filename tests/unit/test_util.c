#include "tests/unit/unit.h"

#include "util/err.h"
#include "util/fd.h"
#include "util/path.h"
#include "util/text.h"

TEST(active_text_is_escaped)
{
    static const char *const rows[][2] = {
        {"plain \xc3\xa9", "plain \xc3\xa9"},
        {"a\033[2Jb\n", "a\\x1b[2Jb\\n"},
        {"\xc2\x9b", "\\u009b"},
        {"\xe2\x80\xaex\xe2\x80\xac", "\\u202ex\\u202c"},
        {"\xff\xc0\xaf\xed\xa0\x80", "\\xff\\xc0\\xaf\\xed\\xa0\\x80"},
        {"\xe2\x80", "\\xe2\\x80"},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        OWNED char *once = text_escaped(rows[i][0]);
        OWNED char *twice = text_escaped(once);
        assert_string_equal(once, rows[i][1]);
        assert_string_equal(twice, once);
    }
}

TEST(commands_are_quoted_for_a_shell)
{
    char *words[] = {"rm", "a b", "it's", "", "x\n'\\", "--k=v"};
    OWNED char *line = text_command(&(struct strv){.items = words, .count = COUNT(words)});
    assert_string_equal(line, "rm 'a b' 'it'\\''s' '' $'x\\n\\'\\\\' --k=v");
}

TEST(paths_are_cleaned)
{
    static const char *const rows[][2] = {
        {"a/./b//", "/w/a/b"}, {"../../..", "/"}, {"/x/../y", "/y"}, {".", "/w"}};
    for (size_t i = 0; i < COUNT(rows); i++) {
        OWNED char *clean = path_clean("/w", rows[i][0]);
        assert_string_equal(clean, rows[i][1]);
    }
}

TEST(below_stops_at_a_slash)
{
    assert_string_equal(path_below("/w/src/a", "/w"), "src/a");
    assert_string_equal(path_below("/w", "/w"), "");
    assert_string_equal(path_below("/w", "/"), "w");
    assert_null(path_below("/work", "/w"));
}

TEST(errors_keep_their_trail)
{
    struct err e;
    assert_false(err_set(&e, ENOENT, "open %s", "x"));
    assert_false(err_wrap(&e, "start"));
    assert_string_equal(e.text, "start: open x: No such file or directory");
    assert_int_equal(e.code, ENOENT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(active_text_is_escaped),
        cmocka_unit_test(commands_are_quoted_for_a_shell),
        cmocka_unit_test(paths_are_cleaned),
        cmocka_unit_test(below_stops_at_a_slash),
        cmocka_unit_test(errors_keep_their_trail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
