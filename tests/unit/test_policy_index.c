/* A long list of rules is looked up by an index. It must find what trying each in turn finds. */
#include "tests/unit/policy_fixture.h"

#define LISTS 60
#define RULES 60
#define REQUESTS 60

/* Lines are made of a start and some pieces, each picked from words that are split by commas. */
struct grammar {
    const char *rule_starts, *rule_pieces, *rule_end;
    const char *request_starts, *request_pieces, *request_end;
};

static unsigned pick_number(unsigned below)
{
    static unsigned seed = 1;
    return (unsigned)rand_r(&seed) % below;
}

static void pick(struct buf *line, const char *words)
{
    unsigned count = 1;
    for (const char *at = words; *at; at++)
        count += *at == ',';
    for (unsigned skip = pick_number(count); skip > 0; skip--)
        words += strcspn(words, ",") + 1;
    buf_add(line, words, strcspn(words, ","));
}

static char *make_line(const char *starts, const char *pieces, const char *end)
{
    struct buf line = {0};
    pick(&line, starts);
    for (unsigned count = pick_number(4); count > 0; count--)
        pick(&line, pieces);
    pick(&line, end);
    return buf_take(&line);
}

static const char *text_of(struct match match)
{
    return match.rule ? rule_text(match.rule) : "no rule";
}

static size_t compare_one_list(const struct grammar *g)
{
    struct policy *alone[RULES];
    OWNED_POLICY together = policy_new(WORKSPACE, HOME);
    for (size_t i = 0; i < RULES; i++) {
        OWNED char *rule = make_line(g->rule_starts, g->rule_pieces, g->rule_end);
        alone[i] = policy_of(rule);
        add(together, LAYER_USER, rule);
    }
    size_t matched = 0;
    for (size_t round = 0; round < REQUESTS; round++) {
        OWNED char *line = make_line(g->request_starts, g->request_pieces, g->request_end);
        OWNED_REQUEST request = request_of(line);
        struct match wanted = {0}, found = policy_match_kind(together, &request);
        for (size_t i = RULES; i-- > 0 && !wanted.rule;)
            wanted = policy_match_kind(alone[i], &request);
        if (!streq(text_of(wanted), text_of(found)))
            fail_msg("%s: '%s' instead of '%s'", line, text_of(found), text_of(wanted));
        matched += wanted.rule != NULL;
    }
    for (size_t i = 0; i < RULES; i++)
        policy_free(alone[i]);
    return matched;
}

static void compare(const struct grammar *grammar)
{
    size_t matched = 0;
    for (size_t list = 0; list < LISTS; list++)
        matched += compare_one_list(grammar);
    assert_in_range(matched, LISTS * REQUESTS / 10, LISTS * REQUESTS - 1);
}

TEST(paths)
{
    compare(&(struct grammar){
        "deny write a,deny write b,deny write /a,deny write ~/a,deny write **/b,deny write ../w/c",
        "/a,/b,/c,b,/*,*,/**,?,/\\*,|c/a,|/home/u/w/b", ",,,/",
        "write a,write b,write c,write /a,write ../a", "/a,/b,/c,b,/*", ""});
}

TEST(hosts)
{
    compare(&(struct grammar){"deny connect a,deny connect *,deny connect *b,deny connect ?",
                              ".a,.b,a,.*,*", ".a,.b,a.c:*", "connect a,connect b,connect ab",
                              ".a,.b,a", ".a 443,.b 443,.c 22"});
    compare(&(struct grammar){"deny connect 10.0.0.1,deny connect 10.0.1.0/24,deny connect [::2]",
                              "", ":1,:2,:3,:4,:5,:6,:7,:8,:9",
                              "connect 10.0.0.1,connect 10.0.1.1,connect ::2,connect ::3", "",
                              " 1, 2, 3"});
}

TEST(commands)
{
    compare(&(struct grammar){
        "deny exec git a,allow exec git push,deny exec t|u b,deny exec t* c,deny exec ./bin/* a,"
        "deny exec /usr/bin/u,deny exec npx u",
        " a, b, a|c, b*, **, -f, -C a, --, \\*", "",
        "exec git,exec git-push,exec t,exec u,exec npx u,exec sh /home/u/w/bin/x",
        " a, b, c, bb, push, -f, -C, --, \\*", ""});
}

TEST(a_request_with_too_many_keys_meets_every_rule)
{
    OWNED_POLICY policy = builtin_policy(false);
    OWNED_REQUEST request = request_of("exec git");
    for (int i = 0; i < 300; i++)
        strv_add(&request.argv, "--no-pager");
    strv_add(&request.argv, "push");
    for (int i = 0; i < 300; i++)
        strv_add(&request.argv, "topic");
    assert_int_equal(policy_match_kind(policy, &request).verdict, VERDICT_ASK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(paths),
        cmocka_unit_test(hosts),
        cmocka_unit_test(commands),
        cmocka_unit_test(a_request_with_too_many_keys_meets_every_rule),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
