/* Exec rules, the built-in list of commands, and program names. No command is run. */
#include "tests/unit/policy_fixture.h"

TEST(patterns)
{
    static const struct match_case cases[] = {
        {"deny exec rm -rf", "exec rm -f a -vr", true},
        {"deny exec rm -rf", "exec rm -r -- -f", false},
        {"deny exec find -delete", "exec find . -name a -delete", true},
        {"deny exec find -delete", "exec find . -depth -ls", false},
        {"deny exec kubectl -n prod delete", "exec kubectl delete pod -nprod", true},
        {"deny exec kubectl -n prod delete", "exec kubectl -n dev delete pod", false},
        {"deny exec tool --env=prod*", "exec tool --env production", true},
        {"deny exec tool --env=prod*", "exec tool --env=dev", false},
        {"deny exec tool go", "exec tool --odd value go", true},
        {"allow exec tool go", "exec tool --odd value go", false},
        {"deny exec ./bin/*.sh now", "exec sh /home/u/w/bin/a.sh now", true},
        {"deny exec /usr/bin/git", "exec /opt/git", false},
        {"deny exec python3", "exec python3 a.py", true},
        {"deny exec echo 'if'", "exec echo if", true},
        {"allow exec git push", "exec git push origin my-fixes", true},
        {"allow exec git push", "exec git push -o +a --follow-tags", true},
        {"allow exec git push", "exec git push -uf", false},
        {"allow exec git push", "exec git push --force-w=main", false},
        {"allow exec git push", "exec git push origin -- +main", false},
        {"allow exec git push", "exec git push origin :main", false},
        {"allow exec git push", "exec git push --del origin main", false},
        {"allow exec git", "exec git -c a=b push --mirror", false},
        {"allow exec git-push", "exec git-push -f", false},
        {"allow exec git push --force|-f", "exec git push -f", true},
        {"allow exec git clean -f", "exec git clean -qf a", true},
        {"allow exec git clean -f", "exec git clean -fdx", false},
        {"allow exec git clean -fd", "exec git clean -f -d -X", false},
        {"allow exec git clean -fdx", "exec git clean -xdf", true},
        {"allow exec git clean", "exec git clean -fdx", true},
        {"allow exec git push -f", "exec git push -f --mirror", false},
        {"allow exec git push --force-with-lease", "exec git push --force-with-lease -f", false},
    };
    check_cases(cases, COUNT(cases));
}

/* A flagged command, and the rule that is suggested first. */
static const char *const flagged[][2] = {
    {"git push origin my-fixes", "git push"},
    {"git push -n --no-dry-run", "git push"},
    {"git -c a=b push -uf origin main", "git push -f"},
    {"git push --force-with-lease=main:abc", "git push --force-with-lease"},
    {"git push --mirr", "git push --mirr"},
    {"git push origin +main", "git push origin +main"},
    {"git push origin :main", "git push origin :main"},
    {"/usr/lib/git-core/git-push -f", "git push -f"},
    {"git -C dir --no-pager reset HEAD~ --hard", "git reset --hard"},
    {"git clean -fdx", "git clean -f -d -x"},
    {"git clean -f -e -n", "git clean -f"},
    {"git checkout .", "git checkout ."},
    {"git checkout -- .", "git checkout -- ."},
    {"git checkout HEAD -- 'a *'", "git checkout HEAD -- 'a '\\*"},
    {"git checkout -qf main", "git checkout -f"},
    {"git restore .", "git restore"},
    {"git restore -SW a", "git restore -W"},
    {"git stash drop", "git stash drop"},
    {"git branch -D a", "git branch -D"},
    {"git branch -df a", "git branch -d -f"},
    {"npm --prefix a publish", "npm publish"},
    {"npm publish --dry-run=false", "npm publish"},
    {"node --no-warnings /usr/lib/node_modules/npm/bin/npm-cli.js publish", "npm publish"},
    {"node /usr/bin/npx -y vercel@latest rm app", "vercel rm"},
    {"node node_modules/prisma/build/index.js migrate reset", "prisma migrate reset"},
    {"python3.11 -m twine upload a.whl", "twine upload"},
    {"python3 manage.py flush", "manage.py flush"},
    {"cargo +nightly publish", "cargo +nightly publish"},
    {"gh -R a/b pr merge 1", "gh pr merge"},
    {"gh api -XDELETE repos/a/b", "gh api -XDELETE"},
    {"terraform -chdir=a destroy -auto-approve", "terraform destroy"},
    {"kubectl -n prod delete pod a", "kubectl delete"},
    {"aws --profile p ec2 terminate-instances", "aws ec2 terminate-instances"},
    {"gcloud compute instances delete a", "gcloud compute instances delete"},
    {"psql -c 'DROP TABLE a'", "psql 'DROP TABLE a'"},
    {"rails db:drop", "rails db:drop"},
    {"pkill -9 node", "pkill node"},
    {"busybox killall node", "killall node"},
};

TEST(flagged_commands_ask_and_suggest_no_more_than_their_form)
{
    OWNED_POLICY policy = builtin_policy(false);
    assert_int_equal(policy_warnings(policy)->count, 0);
    for (size_t i = 0; i < COUNT(flagged); i++) {
        OWNED char *line = xasprintf("exec %s", flagged[i][0]);
        OWNED_REQUEST request = request_of(line);
        if (policy_decide(policy, NULL, &request).verdict != VERDICT_ASK)
            fail_msg("%s does not ask", line);
        OWNED char *suggestions = suggestions_for(policy, &request, NULL);
        OWNED char *all = xasprintf("%s ;", suggestions);
        OWNED char *first = xasprintf(">exec %s ;", flagged[i][1]);
        if (!strstr(all, first))
            fail_msg("%s suggests %s", line, all);
    }
}

TEST(ordinary_commands_are_not_flagged)
{
    static const char *const quiet[] = {
        "rm -rf build",
        "git commit -m push",
        "git --no-pager log push",
        "git -C push status",
        "git stash push",
        "git push --dry-run",
        "git clean -fdn",
        "git reset --soft HEAD~",
        "git reset -- --hard",
        "git checkout -bfix",
        "git checkout main --",
        "git restore --staged a",
        "git branch -d a",
        "git reflog expire --all",
        "npm run publish",
        "npm publish --dry-run",
        "kubectl -n delete get pods",
        "terraform plan -destroy",
        "psql -c 'select 1'",
        "sh -c 'git push'",
        "echo git push",
    };
    OWNED_POLICY policy = builtin_policy(true);
    for (size_t i = 0; i < COUNT(quiet); i++) {
        OWNED char *line = xasprintf("exec %s", quiet[i]);
        if (matches(policy, line))
            fail_msg("%s is flagged", line);
    }
}

TEST(links_and_ancestors)
{
    OWNED_POLICY policy = builtin_policy(false);
    static const char *const links[] = {"exec g reset --hard", "exec git-reset --hard",
                                        "exec git clean --force -d :/",
                                        "exec git checkout --no-overlay abc -- :/"};
    for (size_t i = 0; i < COUNT(links); i++) {
        OWNED_REQUEST request = request_of(links[i]);
        free(request.path);
        request.path = xstrdup("/usr/bin/git");
        request.chain = split("sh 'git rebase'");
        assert_int_equal(policy_decide(policy, NULL, &request).verdict, VERDICT_ASK);
        strv_add(&request.chain, "git stash");
        assert_int_equal(policy_decide(policy, NULL, &request).verdict, VERDICT_ALLOW);
    }
}

TEST(odd_commands_still_get_a_suggested_rule)
{
    OWNED_POLICY policy = policy_of("ask exec *");
    OWNED_REQUEST request = request_of("exec tool");
    strv_free(&request.argv);
    OWNED char *bare = suggestions_for(policy, &request, NULL);
    assert_string_equal(bare, ">exec tool");
    for (int i = 0; i < 10000; i++)
        strv_add(&request.argv, "a");
    OWNED char *many = suggestions_for(policy, &request, NULL);
    assert_string_equal(many, ">exec tool a ; exec tool");
}

TEST(names)
{
    static const char *const cases[][4] = {
        {"/usr/bin/node", "node /usr/lib/node_modules/npm/bin/npm-cli.js", "npm", "npm"},
        {"/usr/bin/node", "'npm install a/b'", "npm", "npm"},
        {"/usr/bin/python3.11", "python3 fix.py", "python3", "python3"},
        {"/usr/bin/python3.11", "/v/bin/python /v/bin/pip install", "pip", "pip"},
        {"/usr/bin/dash", "sh ./configure", "sh", "sh"},
        {"/usr/bin/bash", "/bin/sh ./config.status", "sh", "config.status"},
        {"/usr/bin/bash", "-bash", "bash", "bash"},
        {"/usr/bin/x86_64-linux-gnu-as", "as", "as", "as"},
        {"/opt/claude/versions/2.1.0", "claude", "claude", "claude"},
        {"/usr/bin/busybox", "rm a", "rm", "rm"},
        {"/usr/bin/rm (deleted)", "git stash", "rm", "rm"},
        {"/usr/bin/git", "git -C a stash -u", "git", "git stash"},
        {"/usr/bin/git", "/usr/lib/git-core/git-stash pop", "git", "git stash"},
        {"/usr/bin/git", "g stash", "git", "git stash"},
        {"/usr/bin/git", "", "git", "git"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        OWNED_STRV argv = split(cases[i][1]);
        OWNED char *program = policy_program_name(cases[i][0], &argv);
        OWNED char *chain = policy_chain_name(cases[i][0], &argv);
        assert_string_equal(program, cases[i][2]);
        assert_string_equal(chain, cases[i][3]);
    }
}

/* The files are a.c and sub/b.c, and the folder is src. */
static bool is_path(void *arg, const char *path)
{
    (void)arg;
    OWNED char *clean = path_clean("/", path);
    return ends_with(path, "/") ? streq(clean, "/src")
                                : streq(clean, "/a.c") || streq(clean, "/sub/b.c");
}

TEST(file_operands_are_marked)
{
    static const char *const cases[][2] = {
        {"git checkout HEAD a.c", "git checkout HEAD -- a.c"},
        {"git checkout ./a.c", "git checkout -- ./a.c"},
        {"git -C sub checkout b.c", "git -C sub checkout -- b.c"},
        {"git checkout src/", "git checkout -- src/"},
        {"git checkout ./src", "git checkout -- ./src"},
        {"git checkout src"},
        {"git checkout b.c"},
        {"git checkout -b a.c"},
        {"git checkout -- a.c"},
        {"git log checkout a.c"},
        {"svn checkout a.c"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        OWNED char *line = xasprintf("exec %s", cases[i][0]);
        OWNED_REQUEST request = request_of(line);
        policy_mark_path_operands(&request, is_path, NULL);
        OWNED char *marked = strv_join(&request.argv, " ");
        assert_string_equal(marked, cases[i][cases[i][1] != NULL]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(patterns),
        cmocka_unit_test(flagged_commands_ask_and_suggest_no_more_than_their_form),
        cmocka_unit_test(ordinary_commands_are_not_flagged),
        cmocka_unit_test(links_and_ancestors),
        cmocka_unit_test(odd_commands_still_get_a_suggested_rule),
        cmocka_unit_test(names),
        cmocka_unit_test(file_operands_are_marked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
