/* The language, file and connect rules, layers, and suggested rules. */
#include "tests/unit/policy_fixture.h"

#include <stdio.h>

#include "policy/pattern/glob.h"
#include "util/text.h"

TEST(file_patterns)
{
    static const struct match_case cases[] = {
        {"ask delete *.c", "delete a.c", true},
        {"ask delete *.c", "delete .a.c", true},
        {"ask delete *.c", "delete src/a.c", false},
        {"ask delete *", "delete .", false},
        {"ask delete **/*.c", "delete a.c", true},
        {"ask delete **.c", "delete x/y/a.c", true},
        {"ask delete **/*.c", "delete /srv/a.c", true},
        {"ask delete ./**", "delete /srv/a.c", false},
        {"ask delete **/u/**", "delete a.c", false},
        {"ask delete src/**", "delete src", true},
        {"ask delete src/**", "delete src2/a", false},
        {"ask delete src/**", "delete /home/u/w2/src/a", false},
        {"ask delete ./src//", "delete src/a/b", true},
        {"ask delete src/**/", "delete src", true},
        {"ask delete src", "delete src/a", false},
        {"ask delete a/**/b", "delete a/b", true},
        {"ask delete a/**/b", "delete a/xb", false},
        {"ask delete **/.git/**", "delete x/.git", true},
        {"ask delete ~/notes/", "delete /home/u/notes/a", true},
        {"ask delete ~/**", "delete a", true},
        {"ask delete /", "delete a", true},
        {"ask delete ../other/*", "delete /home/u/other/a", true},
        {"ask delete ?.c", "delete \xc3\xa9.c", true},
        {"ask delete a?b", "delete a/b", false},
        {"ask delete *.{c,h{,pp}}", "delete a.hpp", true},
        {"ask delete *.{c,h}", "delete a.o", false},
        {"ask delete a\\*", "delete ab", false},
        {"ask delete 'a*'", "delete ab", false},
        {"ask delete 'a*'", "delete a*", true},
        {"ask delete \"my docs/**\"", "delete 'my docs/a'", true},
        {"ask delete $'a\\n\\xff\\u202e'", "delete $'a\\012\\377\\xe2\\x80\\xae'", true},
        {"ask delete a#b # why", "delete a#b", true},
        {"ask delete 'by'", "delete by", true},
        {"scratch build/", "overwrite build/a", true},
        {"\xef\xbb\xbf# note\r\n\r\n\tASK\tDelete ./a IF Saved\r\n", "delete a", true},
    };
    check_cases(cases, COUNT(cases));
}

TEST(connect_patterns)
{
    static const struct match_case cases[] = {
        {"allow connect Example.COM.", "connect example.com 443", true},
        {"allow connect example.com", "connect example.com 22", false},
        {"allow connect example.com:*", "connect example.com 22", true},
        {"allow connect *.example.com", "connect a.b.example.com 80", true},
        {"allow connect *.example.com", "connect example.com 80", false},
        {"allow connect *.example.com", "connect badexample.com 80", false},
        {"allow connect 10.0.0.0/9:22", "connect 10.127.0.1 22", true},
        {"allow connect 10.0.0.0/9:22", "connect 10.128.0.1 22", false},
        {"allow connect 10.0.0.1", "connect ::ffff:10.0.0.1 80", true},
        {"allow connect [2001:DB8::]/32:22", "connect 2001:db8::1 22", true},
        {"allow connect 2001:db8::/32", "connect 2001:db8::1 443", true},
        {"allow connect [::1]:22", "connect ::1 22", true},
        {"allow connect ::/0", "connect 10.0.0.1 80", false},
        {"allow connect *:*", "connect 10.0.0.1 22", true},
        {"allow connect *:*", "connect localhost 22", false},
        {"allow connect *:*", "connect a.localhost 22", false},
        {"allow connect *:*", "connect fe80::1 22", false},
        {"allow connect 0.0.0.0/0", "connect 169.254.1.1 80", false},
        {"allow connect 127.0.0.0/8", "connect 127.0.0.2 80", true},
        {"allow connect localhost:*", "connect localhost 22", true},
        {"deny connect *:*", "connect localhost 22", true},
    };
    check_cases(cases, COUNT(cases));
}

TEST(a_name_that_resolves_locally_needs_its_own_rule)
{
    OWNED_REQUEST request = request_of("connect a.example.com 443");
    request.facts = FACT_LOCAL;
    OWNED_POLICY policy = builtin_policy(false);
    add(policy, LAYER_USER, "allow connect *.example.com\nallow connect a.example.com:*");
    assert_int_equal(policy_decide(policy, NULL, &request).verdict, VERDICT_ASK);
    add(policy, LAYER_USER, "allow connect a.example.com:443");
    assert_int_equal(policy_decide(policy, NULL, &request).verdict, VERDICT_ALLOW);
}

TEST(errors_name_line_and_cause_and_change_nothing)
{
    static const char *const cases[][2] = {
        {"alow delete a", "did you mean 'allow'"},
        {"conceal .env", "unknown directive"},
        {"ask conect a", "did you mean 'connect'"},
        {"ask delete a if ignord", "did you mean 'ignored'"},
        {"ask delete a ancester b", "did you mean 'ancestor'"},
        {"ask delete", "pattern is missing"},
        {"ask delete ''", "empty"},
        {"ask delete a by", "needs a word"},
        {"ask delete a by x by y", "twice"},
        {"ask delete a if saved unsaved", "both"},
        {"ask exec a if new", "tests a file"},
        {"ask delete 'a", "closing '"},
        {"ask delete a\\", "backslash"},
        {"ask delete $'\\x00'", "bad escape"},
        {"ask delete {a,b", "closing }"},
        {"ask delete {a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}", "256 choices"},
        {"ask connect https://a.com", "URL"},
        {"ask connect a.com:65536", "bad port"},
        {"ask connect 10.*", "no address"},
        {"ask connect 10.0.0.0/33", "prefix length"},
        {"ask connect []", "no host name"},
        {"grace 10", "bad time"},
        {"ro my docs", "too many"},
        {"rw a/*", "not a pattern"},
        {"env 1A=b", "no variable name"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        OWNED_POLICY policy = policy_of("");
        OWNED char *text = xasprintf("ask delete a\r\n%s", cases[i][0]);
        struct err e = {0};
        if (policy_add_text(policy, LAYER_USER, "p", text, strlen(text), &e) ||
            !starts_with(e.text, "p:2: ") || !strstr(e.text, cases[i][1]))
            fail_msg("%s: %s", cases[i][0], e.text);
        assert_false(matches(policy, "delete a"));
    }
}

TEST(limits)
{
    size_t size = (4 << 20) + 1;
    OWNED char *text = memset(xcalloc(size, 1), 'a', size);
    OWNED_POLICY policy = policy_of("");
    struct err e;
    assert_false(policy_add_text(policy, LAYER_USER, "p", text, size, &e));
    assert_non_null(strstr(e.text, "4 MiB"));
    assert_false(policy_add_text(policy, LAYER_USER, "p", text, size - 1, &e));
    assert_non_null(strstr(e.text, "32 KiB"));
    assert_false(policy_add_text(policy, LAYER_USER, "p", "a\0s\0k", 5, &e));
    assert_non_null(strstr(e.text, "UTF-8"));
    text[4000] = '\0';
    assert_false(glob_match_path("**a*a**a*a**a*a**a*a**a*a**a*a**a**b", text));
}

TEST(settings_warnings_and_untrusted_text)
{
    OWNED_POLICY policy = policy_of("ro ~/docs/\nrw ../x\nenv A='b c'\nask delete 'a/**'");
    const struct settings *settings = policy_settings(policy);
    assert_string_equal(settings->ro.items[0], "/home/u/docs");
    assert_string_equal(settings->rw.items[0], "/home/u/x");
    assert_string_equal(settings->env.items[0], "A=b c");
    assert_int_equal(settings->grace_ms, 600000);
    assert_true(starts_with(policy_warnings(policy)->items[0], "p:4: a star"));
    add(policy, LAYER_USER, "grace 2H");
    assert_int_equal(settings->grace_ms, 7200000);

    const char *text = "rw /\nscratch a\nallow delete a\ndeny delete b";
    struct err e;
    assert_true(policy_add_denials(policy, LAYER_PROJECT, "p", text, strlen(text), &e));
    assert_int_equal(settings->rw.count, 1);
    assert_false(matches(policy, "delete a"));
    assert_true(matches(policy, "delete b"));
}

static const char *winner(const struct policy *policy, const char *line)
{
    OWNED_REQUEST request = request_of(line);
    return rule_text(policy_decide(policy, NULL, &request).rule);
}

TEST(layers_and_writes)
{
    OWNED_POLICY policy = policy_of("deny delete {a,b,c}\nallow delete b\nask write d|e");
    add(policy, LAYER_COMMAND_LINE, "allow delete c\nask delete e");
    add(policy, LAYER_PROJECT, "allow delete *");
    assert_string_equal(winner(policy, "delete a"), "deny delete {a,b,c}");
    assert_string_equal(winner(policy, "delete b"), "allow delete *");
    assert_string_equal(winner(policy, "delete c"), "allow delete c");
    assert_string_equal(winner(policy, "delete d"), "ask write d|e");
    assert_string_equal(winner(policy, "delete e"), "ask delete e");
}

TEST(a_missing_fact_denies)
{
    OWNED_POLICY policy = policy_of("allow delete ** if saved");
    OWNED_REQUEST request = request_of("delete a");
    request.known = 0;
    struct match match = policy_decide(policy, NULL, &request);
    assert_int_equal(match.needs, FACTS_FROM_GIT);
    assert_int_equal(match.verdict, VERDICT_DENY);
}

TEST(facts_are_asked_for_cheapest_first)
{
    OWNED_POLICY policy = policy_of("ask delete **\nallow delete *.o by make|git if ignored own\n"
                                    "allow delete other if backup");
    OWNED_REQUEST request = request_of("delete a.o");
    request.known = 0;
    request.facts = FACT_OWN | FACT_IGNORED;
    strv_add(&request.chain, "git stash");
    static const unsigned order[] = {FACT_OWN, FACT_CHAIN, FACTS_FROM_GIT, 0};
    for (size_t i = 0; i < COUNT(order); request.known |= order[i++])
        assert_int_equal(policy_decide(policy, NULL, &request).needs, order[i]);
    assert_int_equal(policy_decide(policy, NULL, &request).verdict, VERDICT_ALLOW);

    request.known = FACT_CHAIN;
    strv_free(&request.chain);
    request.chain = split("rm make");
    assert_int_equal(policy_decide(policy, NULL, &request).needs, 0);
    assert_int_equal(policy_decide(policy, NULL, &request).verdict, VERDICT_ASK);
}

static void check_suggestions(const char *line, unsigned facts, const char *paths,
                              const char *expected)
{
    OWNED_POLICY policy = policy_of("");
    OWNED_REQUEST request = request_of(line);
    OWNED_STRV scope = split(paths);
    request.facts = facts;
    OWNED char *all = suggestions_for(policy, &request, &scope);
    assert_string_equal(all, expected);
}

TEST(suggested_rules_widen)
{
    check_suggestions(
        "delete src/a", 0, WORKSPACE "/src/",
        ">delete src/** if saved ; delete src/** ; delete ./** if saved ; delete ./**");
    check_suggestions("delete src/a", FACT_UNSAVED, WORKSPACE "/src/",
                      ">delete src/** ; delete ./**");
    check_suggestions("write a/b", 0, WORKSPACE "/a/b " WORKSPACE "/c/",
                      ">write a/b\nwrite c/** ; write ./**");
    check_suggestions("write /srv/a/b/c", 0, "",
                      ">write /srv/a/b/c ; write /srv/a/b/** ; write /srv/a/**");
    check_suggestions("connect a.b.com 22", 0, "",
                      ">connect a.b.com:22 ; connect a.b.com:* ; connect *.b.com:22");
    check_suggestions("connect ::1 22", FACT_LOCAL, "", ">connect [::1]:22");
    check_suggestions("connect *.com 22", 0, "", ">connect ?.com:22 ; connect ?.com:*");
}

static unsigned draw(unsigned *seed, size_t count)
{
    *seed = *seed * 1103515245 + 12345;
    return (*seed >> 16) % (unsigned)count;
}

TEST(any_name_round_trips_and_names_only_itself)
{
    static const char *const parts[] = {
        "a", "*",    "**",   "?",  "{",     "}",        ",",           "|", "\\",
        "'", "\"",   " ",    "\n", "\r",    "~",        "$",           "#", "by",
        "[", "\033", "\xff", "!",  "$HOME", "\xc3\xa9", "\xe2\x80\xae"};
    OWNED_POLICY empty = policy_of("");
    for (unsigned round = 0, seed = 1; round < 3000; round++) {
        OWNED_BUF path = {0};
        buf_puts(&path, WORKSPACE "/");
        for (unsigned count = 1 + draw(&seed, 4); count > 0; count--)
            buf_puts(&path, parts[draw(&seed, COUNT(parts))]);
        struct request request = {.path = path.data, .known = FACTS_ALL};
        OWNED_STRV suggestions = {0};
        size_t first = policy_suggest_rules(empty, &request, NULL, &suggestions);
        OWNED_POLICY policy = remember(suggestions.items[first]);
        const struct rule *rule = policy_decide(policy, NULL, &request).rule;
        assert_non_null(rule);
        OWNED char *inert = text_escaped(rule_text(rule));
        assert_string_equal(inert + strlen("allow "), suggestions.items[first]);
        assert_false(matches(policy, "delete z") || matches(policy, "delete az"));
    }
}

/* The definition of a glob, by plain recursion. */
static bool slow_match(const char *glob, const char *path,
                       bool at_name) // NOLINT(misc-no-recursion)
{
    if (!*path && (!*glob || streq(glob, "/**")))
        return true;
    if (*glob != '*')
        return *path && *glob == *path && slow_match(glob + 1, path + 1, *glob == '/');
    size_t stars = strspn(glob, "*");
    bool folders = stars > 1 && at_name && glob[stars] == '/';
    for (const char *at = path;; at++) {
        if ((!folders || at == path || at[-1] == '/') &&
            slow_match(glob + stars + folders, at, folders))
            return true;
        if (!*at || (stars == 1 && *at == '/'))
            return false;
    }
}

TEST(the_matcher_and_its_shortcuts_agree_with_the_definition)
{
    static const char *const globs[] = {"a", "b", "*", "**", "a*", "*b", "a**", "**b", "*a*b"};
    static const char *const names[] = {"a", "b", "ab", "ba", "aab"};
    for (unsigned round = 0, seed = 1; round < 20000; round++) {
        OWNED_BUF glob = {0}, path = {0};
        for (unsigned count = 1 + draw(&seed, 4); count > 0; count--)
            buf_printf(&glob, "/%s", globs[draw(&seed, COUNT(globs))]);
        for (unsigned count = 1 + draw(&seed, 5); count > 0; count--)
            buf_printf(&path, "/%s", names[draw(&seed, COUNT(names))]);
        if (ends_with(glob.data, "/**/**"))
            continue;
        OWNED char *rule = xasprintf("ask delete %s", glob.data + 1);
        OWNED char *line = xasprintf("delete %s", path.data + 1);
        OWNED_POLICY policy = policy_of(rule);
        if (matches(policy, line) != slow_match(glob.data + 1, path.data + 1, true))
            fail_msg("'%s' is wrong about '%s'", rule, line);
    }
}

TEST(the_examples_in_the_manual_parse)
{
    OWNED char *path = path_join(getenv("srcdir") ? getenv("srcdir") : ".", "docs/guide/policy.md");
    FILE *manual = fopen(path, "r");
    assert_non_null(manual);
    OWNED_POLICY policy = policy_of("");
    char line[1024];
    size_t examples = 0;
    for (bool inside = false; fgets(line, sizeof line, manual);) {
        if (starts_with(line, "```")) {
            inside = streq(line, "```policy\n");
        } else if (inside) {
            add(policy, LAYER_USER, line);
            examples++;
        }
    }
    fclose(manual);
    assert_true(examples > 10);
    assert_int_equal(policy_warnings(policy)->count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(file_patterns),
        cmocka_unit_test(connect_patterns),
        cmocka_unit_test(a_name_that_resolves_locally_needs_its_own_rule),
        cmocka_unit_test(errors_name_line_and_cause_and_change_nothing),
        cmocka_unit_test(limits),
        cmocka_unit_test(settings_warnings_and_untrusted_text),
        cmocka_unit_test(layers_and_writes),
        cmocka_unit_test(a_missing_fact_denies),
        cmocka_unit_test(facts_are_asked_for_cheapest_first),
        cmocka_unit_test(suggested_rules_widen),
        cmocka_unit_test(any_name_round_trips_and_names_only_itself),
        cmocka_unit_test(the_matcher_and_its_shortcuts_agree_with_the_definition),
        cmocka_unit_test(the_examples_in_the_manual_parse),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
