/* The filter of settings: credentials stay out, and all else comes in unchanged. */
#include <fnmatch.h>

#include "supervisor/sandbox/settings/credentials.h"
#include "supervisor/sandbox/settings/filter.h"
#include "tests/unit/unit.h"

#define MASK CREDENTIAL_MASK

static bool all_right;

static int start(void **state __attribute__((unused)))
{
    all_right = true;
    return 0;
}

/* `wanted` is the whole result; NULL if that only must lack LEAK. The variable PASSED is passed. */
static void check(const char *path, char *pattern, const char *given, const char *wanted)
{
    char *variable = "PASSED";
    struct strv only = {&pattern, pattern != NULL, 0}, passed = {&variable, 1, 0};
    OWNED_FILTER filter = {.only = &only, .without = &(struct strv){0}, .passed = &passed};
    OWNED_BUF text = {0};
    buf_puts(&text, given);
    settings_filter(&filter, path, &text);
    OWNED char *said = strv_join(&filter.credentials, " ");
    if (wanted ? streq(buf_str(&text), wanted)
               : *said && !strstr(said, "LEAK") && !strstr(buf_str(&text), "LEAK"))
        return;
    print_error("%s\nbecame\n%s\n(%s)\n", given, buf_str(&text), said);
    all_right = false;
}

TEST(a_url_loses_only_its_token)
{
    static const char *const urls[][3] = {
        {"dl.cloudsmith.io/", "kQzTrWmXbNpLsVdA", "/acme/r/python/simple/"},
        {"dl.cloudsmith.io/", "abcdefghiouaeiou", "/acme/r/"},
        {"repo.fury.io/", "1a2b3c-4d5e6f7a8b9c0d1e2f3a", "/acme/"},
        {"a.example/", "0123456789abcdef0123456789abcdef", "/npm/"},
        {"a.example/", "kQzTrWmXbNpLsVdA", ""},
        {"www.myget.org/F/a/auth/", "0f8fad5b-d9cb-469f-a165-70867728950e", "/npm/"},
        {"conda.example/t/", "secret", "/main"},
        {"a.example/", "aB3ou-Ee7aXi_9oUa2eKi", "/raw/"},
        {"a.example/a/-/raw/0123456789abcdef0123456789abcdef01234567/x.json"},
        {"a.example/Team42-Mobile-SDK-Releases/MyCompanyNuGetFeed/"},
        {"dl.cloudsmith.io/public/acme/r/"},
        {"repo.fury.io/acme-2/"},
        {"a.example/Platform2024Packages/npm/registry/"},
        {"pkgs.dev.azure.com/a/0f8fad5b-d9cb-469f-a165-70867728950e/_packaging/b/npm/"},
        {"nexus.example/auth/npm/"},
        {"a.example/artifactory/api/pypi/ubuntu-22-04-x86-64-v2/thirdpartysnapshots/"},
    };
    for (size_t i = 0; i < COUNT(urls); i++) {
        const char *const *url = urls[i], *rest = url[1] ? url[2] : "";
        OWNED char *given = xasprintf("a=https://%s%s%s\n", url[0], url[1] ? url[1] : "", rest);
        OWNED char *wanted = xasprintf("a=https://%s%s%s\n", url[0], url[1] ? MASK : "", rest);
        check("rc", "a", given, wanted);
    }
    assert_true(all_right);
}

/* As git's alias, and as a hook in JSON and in TOML. */
static void check_command(const char *command)
{
    bool leaks = strstr(command, "LEAK");
    char *pattern = "*";
    OWNED_FILTER filter = {.only = &(struct strv){&pattern, 1, 0}, .without = &(struct strv){0}};
    OWNED_BUF text = {0};
    OWNED_BUF quoted = {0};
    buf_puts(&text, command);
    bool kept = settings_filter_one(&filter, "alias.a", &text);
    if (leaks ? kept && strstr(text.data, "LEAK") : !kept || !streq(text.data, command)) {
        print_error("alias %s\n", command);
        all_right = false;
    }
    for (const char *at = command; *at; at++)
        buf_printf(&quoted, "%s%c", strchr("\"\\", *at) ? "\\" : "", *at);
    OWNED char *json = xasprintf("{\"command\": \"%s\"}", quoted.data);
    OWNED char *toml = xasprintf("command = \"%s\"\n", quoted.data);
    check("a.json", NULL, json, leaks ? NULL : json);
    check("a.toml", NULL, toml, leaks ? NULL : toml);
}

TEST(a_password_in_a_command_is_told_from_a_mention)
{
    static const char *const commands[] = {
        "!curl -u me:LEAK1pass https://a.example",
        "curl -fsSu 'me:LEAK a' x",
        "curl --user=me:LEAK x; /usr/bin/curl -ume:LEAK x",
        "!sshpass -p LEAK6 git push",
        "openssl enc -aes-256-cbc -k LEAK8pass",
        "openssl enc -pass pass:LEAK9pass",
        "gpg --batch --passphrase \"a LEAK\" -c",
        "mysql -u me -pLEAK db",
        "docker login -u me -p LEAK",
        "curl -u LEAK: a --password='a(LEAK' --token %LEAK",
        "A_TOKEN=LEAK,LEAK&LEAK deploy",
        "curl -H \"X-API-Key: LEAK\" -H 'Cookie: a=LEAK; b=LEAK' x",
        "curl -H 'Authorization: token LEAK' -d '{\"password\": \"LEAK\"}'",
        "curl https://a.example/?a=1&tavilyApiKey=LEAK",
        "git push https://LEAK@a.example",
        "echo ghp_LEAK56789012345678901234567890123456 | gh auth login",
        "!SECRET_KEY_BASE=LEAK DB_PASSWORD_PROD=LEAK a --credentials LEAK --secret-value LEAK",
        "a --api-keys LEAK -H 'X-Thing: Bearer LEAK'",
        "!git push https://me:a[LEAK@a/ https://me:$aLEAK@a/ https://me:*LEAK@a/",
        "!psql postgres://me:a<LEAK@db postgres://me:a'LEAK@db postgres://me:12/LEAK@db",
        "!psql postgres://${U}:LEAK@db postgres://me:${A:-LEAK}@db",
        "!git push https://x-access-token:${T}@a/ https://me:$token@a/ http://a:81/@b/c",
        "!pip install git+https://a.example:8443/b@v1",
        "!git push origin fix-auth:main; npm run db-pass:unit",
        "!f() { pass=ok; git log --format='sig=%G?'; }; f",
        "node sk-learn-helper.js --disable-auth serve --password-file a",
        "!git branch | sort --key=2",
        "!open https://a.example/compare?expand=1",
        "!grep -E 'https?://[^:]+:[^@]+@'",
        "ghp_[0-9a-zA-Z]{36}|sk-ant-api03-[a-z]+",
        "curl -u \"me:$PW\" -H \"Authorization: Bearer $T\" --token=$1 x",
        "sshpass -f ~/pw ssh -p 2222 a; git add -p src; mysql -p db",
        "docker login --password-stdin a.example && docker run -p 80:80 a",
        "openssl enc -pass env:PW; openssl enc -pass file:/a",
        "grep -qE 'password=|token=.*|secret=[a-z]+' \"$f\" && echo \"found a token: remove it\"",
        "grep \"password=\" a || echo 'Bearer tokens are not allowed'",
        "node -e 'const token=process.env.A; sorted(a, key=len)'",
        "git -c credential.helper=store push -u origin a:b",
    };
    for (size_t i = 0; i < COUNT(commands); i++)
        check_command(commands[i]);
    assert_true(all_right);
}

TEST(an_agents_json_loses_only_credentials)
{
    static const char *const members[] = {
        "\"args\": [\"--figma-api-key=LEAK\", \"--access-token=sbp_LEAK\", \"--token\", \"LEAK\"]",
        "\"args\": [\"-e\", \"GITLAB_TOKEN=LEAK\", \"--header\", \"X-API-Key: LEAK\"]",
        "\"command\": \"sshpass\", \"args\": [\"-p\", \"a LEAK\"]",
        "\"args\": [\"postgres://me:LEAK@db/a\", \"--header\", \"Authorization:Bearer LEAK\"]",
        "\"DB_PASS\": \"LEAK\", \"MYSQL_PWD\": \"LEAK\", \"GPG_PASSPHRASE\": \"LEAK\"",
        "\"X-Auth\": \"LEAK\", \"apiKeys\": [\"LEAK\"], \"A_TOKEN\": \"${A:-LEAK}\"",
        "\"SENDGRID_KEY\": \"LEAK\", \"MINIMAX_API_KEY\": \"LEAK\", \"DOTENV_KEY\": \"LEAK\"",
        "\"key\": \"LEAK.aaaaaaaaaaaaaaaa.bbbbbbbbbbbbbbbbbb\"",
        "\"DB\": \"Server=a;User Id=b;Password=LEAK;\"",
        "\"A_HEADERS\": \"x-a: b\\nx-portkey-api-key: LEAK\"",
        "\"A_HEADERS\": \"a=b,Authorization=Basic LEAK\"",
        "\"primaryKey\": \"LEAKx9Qz7TrW3mXbN5pLs==\", \"token\": \"LEAK_9\"",
        "\"api-keys\": \"LEAK\", \"accessKeys\": \"LEAK\", \"API Key\": \"LEAK\"",
        "\"KEY\": \"aLEAKb\", \"HASH_KEY\": \"aLEAKb\"",
        "\"secrets\": [\"LEAK\"], \"PWD\": \"LEAK\", \"prompt\": \"Use API_KEY=LEAK\"",
        "\"PWD\": \"/srv/x\", \"MCP_AUTH\": \"oauth2\", \"forward_keys\": [\"HOME\"]",
        "\"primaryKey\": \"id\", \"sortKey\": \"createdAt\", \"key\": \"ctrl+a\"",
        "\"deny\": [\"Read(**/*secret*)\", \"Bash(a --token:*)\", \"Bash(export A_TOKEN=*)\"]",
        "\"secretPaths\": [\"a/b\"], \"submit_key\": [\"ctrl+s\"], \"apiKey\": \"PASSED\"",
        "\"read\": {\"*.key\": \"deny\", \"secrets\": \"ask\"}",
        "\"prompt\": \"Pass the --token flag. Password: never. Use Bearer auth.\"",
        "\"Authorization\": \"Bearer ${A}\", \"apiKey\": \"MY_API_KEY\"",
        "\"args\": [\"--token\", \"${A}\", \"-e\", \"A_TOKEN\", \"-p\", \"80\", \"--key\", \"a\"]",
        "\"url\": \"https://a.example/mcp?tools=a,b\", \"db\": \"postgres://me@db/a\"",
    };
    for (size_t i = 0; i < COUNT(members); i++) {
        OWNED char *json = xasprintf("{%s}", members[i]);
        check("a.json", NULL, json, strstr(json, "LEAK") ? NULL : json);
    }
    check("a.json", NULL, "{\"deny\": [\"Bash(a --token=b)\"], \"command\": \"a --token b -v\"}",
          "{\n  \"deny\": [\n    \"Bash(a --token=*)\"\n  ],\n"
          "  \"command\": \"a --token " MASK " -v\"\n}");
    assert_true(all_right);
}

TEST(files_of_lines_are_filtered_member_by_member)
{
    check("a.toml", "s.*", "[s]\nc = { token = \"LEAK_9\", url = \"a\" }\n",
          "[s]\nc = { url = \"a\" }\n");
    check("a.toml", "r.*.index", "r = { b = { index = \"a,}\", x = [1, 2] }, c = { x = 1 } }\n",
          "r = { b = { index = \"a,}\" } }\n");
    check("a.yml", "s.a", "s:\n  a: { server: \"https://a\", npmAuthIdent: \"me:LEAK\" }\n",
          "s:\n  a: { server: \"https://a\" }\n");
    check("a.yml", "s.url", "s: {\n  url: https://a, # b\n  x: y\n}\nz: 1\n",
          "s: { url: https://a }\n");
    check("a.yml", "x", "a: \"${PASSED:-}\"\nb: ${PASSED:-LEAK}\nc: ${OTHER}\n",
          "a: \"${PASSED:-}\"\n");
    check("a.toml", NULL, "env_key=\"MYKEY\" # a\nenv = { A = \"1\", DB_PASS = \"LEAK\" }\n",
          "env_key=\"MYKEY\" # a\nenv = { A = \"1\" }\n");
    check("a.toml", NULL, "args = [\n \"--token\",\n \"a\", \"--token=\", \"b\"]\n",
          "args = [\n \"--token\",\n \"" MASK "\", \"--token=\", \"b\"]\n");
    check("a.toml", NULL, "# token = \"LEAK\"\na = 1 # password: LEAK\nb_keys = [\"LEAK\"]\n",
          NULL);
    check("a.yml", NULL,
          "- name: a\n  api_key: LEAK\n- token: LEAK\n  args:\n  - --token\n  - LEAK\n", NULL);
    static const char codex[] = "[a]\nenv_http_headers = { X-Api-Key = \"MINE\" }\n";
    check("a.toml", NULL, codex, codex);
    check("a.yml", NULL, "- description: a\n  api_key: LEAK\n", NULL);
    check("a.json", NULL, "{\"apiKey\":\"LEAK\"\n\"token\": \"LEAK\",\n", NULL);
    check("crushrc", NULL, "provider add a --api-key LEAK\nexport A_KEY=LEAK\n", NULL);
    assert_true(all_right);
}

TEST(a_credential_is_masked_wherever_it_stands)
{
    check("a.toml", NULL, "# old token: LEAK (work)\n# work api_key = \"LEAK\"\n", NULL);
    check("a.toml", NULL, "# old password: swordfish at work\na = 1\n", "a = 1\n");
    check("a.toml", NULL, "s = [{ a = \"b\", client_secret_value = \"LEAK\" }]\n", NULL);
    check("a.yml", NULL, "- a: b\n  credentials: LEAK\n  password: two LEAK\n", NULL);
    check("a.yml", NULL, "- api_key: &k LEAK\n- api_key: *k\n",
          "- api_key: &k " MASK "\n- api_key: *k\n");
    check("a.toml", NULL, "a = 'b --password -abc'\n", "a = 'b --password " MASK "'\n");
    check("a.toml", NULL, "a = 'https://token:LEAK@b/c'\n", "a = 'https://token:" MASK "@b/c'\n");
    check("rc", "a", "a=!curl https://b/?code=LEAK1\n", "a=!curl https://b/\n");
    assert_true(all_right);
}

TEST(a_long_value_is_read_to_its_end)
{
    static const char *const pieces[] = {"a=b/", "token=$/", "a://b:c,", ";a:b=c"};
    for (size_t i = 0; i < COUNT(pieces); i++) {
        OWNED_BUF text = {0};
        buf_puts(&text, "a = '");
        while (text.len < 1 << 16)
            buf_puts(&text, pieces[i]);
        buf_puts(&text, " --token LEAK'\n");
        check("a.toml", NULL, text.data, NULL);
    }
    assert_true(all_right);
}

TEST(patterns_match_as_in_fnmatch)
{
    static const char *const patterns[] = {
        "*",     "a*b",   "?",       "[!a]*",         "[a-b]\\*",      "*[-_]a",
        "+(ab)", "?(a)b", "*(a|b-)", "@(a|+([b*]))?", "?(*[-_])a?(b)", "*([!-])-+([!-])"};
    static const char bytes[] = "abB-*\xe9";
    for (size_t i = 0; i < COUNT(patterns); i++)
        for (size_t n = 0; n < COUNT(bytes) * COUNT(bytes) * COUNT(bytes) * COUNT(bytes); n++) {
            char text[5] = "";
            for (size_t at = 0, rest = n; at < 4; at++, rest /= COUNT(bytes))
                text[at] = bytes[rest % COUNT(bytes)];
            int flags = i % 2 ? FNM_CASEFOLD : 0;
            assert_int_equal(credential_fits(patterns[i], text, strlen(text), flags),
                             fnmatch(patterns[i], text, flags | FNM_EXTMATCH) == 0);
        }
}

TEST(a_file_without_a_suffix_has_its_format)
{
    check("/h/.bundle/config", "BUNDLE_*",
          "---\nBUNDLE_PATH: \"a\"\nBUNDLE_GEMS__EXAMPLE__COM: \"me:LEAK\"\n"
          "BUNDLE_HTTPS://A__COM/: \"LEAK\"\nBUNDLE_MIRROR__HTTPS://B__ORG/: \"https://c\"\n",
          "BUNDLE_PATH: \"a\"\nBUNDLE_MIRROR__HTTPS://B__ORG/: \"https://c\"\n");
    check("/h/.gemrc", "sources", "---\n:sources:\n- https://me:LEAK@a/\n:a: 1\n",
          ":sources:\n- https://a/\n");
    check("/h/.cargo/config", "a.b", "[a]\nb = [\n\"c\"]\n", "[a]\nb = [\n\"c\"]\n");
    assert_true(all_right);
}

TEST(xml_keeps_text_around_comments_and_a_server_with_its_login)
{
    check("a.xml", "a.*", "<a><b>c<!-- LEAK --></b><b><![CDATA[https://me:LEAK@d/&]]></b></a>",
          "<a><b>c</b>\n<b>https://d/&amp;</b>\n</a>\n");
    check(
        "a.xml", "x",
        "<settings><servers><server><id>a</id><password>${env.PASSED}</password></server>"
        "<server><username>LEAK</username><password>LEAK</password></server></servers></settings>",
        "<settings><servers><server><id>a</id>\n<password>${env.PASSED}</password>\n</server>\n"
        "</servers>\n</settings>\n");
    assert_true(all_right);
}

TEST(a_key_that_ends_in_a_dot_is_no_heading)
{
    OWNED_BUF text = {0};
    buf_puts(&text, "[alias]\n");
    for (int i = 0; i < 500000; i++)
        buf_puts(&text, ".\n");
    buf_puts(&text, "b = 1\n");
    check("a.toml", "alias.*", text.data, "[alias]\nb = 1\n");
    assert_true(all_right);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_url_loses_only_its_token, start),
        cmocka_unit_test_setup(a_password_in_a_command_is_told_from_a_mention, start),
        cmocka_unit_test_setup(an_agents_json_loses_only_credentials, start),
        cmocka_unit_test_setup(files_of_lines_are_filtered_member_by_member, start),
        cmocka_unit_test_setup(a_credential_is_masked_wherever_it_stands, start),
        cmocka_unit_test_setup(a_long_value_is_read_to_its_end, start),
        cmocka_unit_test_setup(a_key_that_ends_in_a_dot_is_no_heading, start),
        cmocka_unit_test(patterns_match_as_in_fnmatch),
        cmocka_unit_test_setup(a_file_without_a_suffix_has_its_format, start),
        cmocka_unit_test_setup(xml_keeps_text_around_comments_and_a_server_with_its_login, start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
