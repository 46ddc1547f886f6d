/* The git config parser: against git itself on generated files, and on which forms are plain. */
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "supervisor/config/git_config_parse.h"
#include "tests/unit/unit.h"
#include "util/fd.h"

#define ROUNDS 600

struct listing {
    struct buf text; /* as `git config --list -z` prints it */
    bool invalid;
};

static void list_setting(const struct git_setting *setting, void *arg)
{
    struct listing *listing = arg;
    listing->invalid |= !setting->name;
    if (listing->invalid)
        return;
    buf_puts(&listing->text, setting->name);
    if (setting->value)
        buf_printf(&listing->text, "\n%s", setting->value);
    buf_putc(&listing->text, '\0');
}

static struct listing ask_git(const char *text)
{
    struct listing listing = {0};
    OWNED_FD file = memfd_create("config", 0);
    OWNED_FD output = memfd_create("output", 0);
    assert_true(fd_write_all(file, text, strlen(text)));
    OWNED char *path = xasprintf("/proc/self/fd/%d", file);
    int status;
    pid_t pid = fork();
    if (pid == 0) {
        if (dup2(output, 1) == 1 && freopen("/dev/null", "w", stderr) && chdir("/") == 0)
            execlp("git", "git", "config", "-f", path, "--list", "-z", NULL);
        _exit(127);
    }
    assert_int_equal(waitpid(pid, &status, 0), pid);
    assert_int_not_equal(WEXITSTATUS(status), 127);
    assert_true(lseek(output, 0, SEEK_SET) == 0 && fd_read_all(output, 1 << 20, &listing.text));
    listing.invalid = status != 0;
    return listing;
}

/* Versions of git differ in whether a tab or a carriage return inside a value becomes a space. */
static void level_blanks(struct buf *text)
{
    for (size_t i = 0; i < text->len; i++)
        if (text->data[i] == '\t' || text->data[i] == '\r')
            text->data[i] = ' ';
}

static unsigned seed = 1;
#define PICK(list) (list)[(size_t)rand_r(&seed) % COUNT(list)]

static void add_line(struct buf *text)
{
    static const char *const headers[] = {"[core]",      "[Remote \"Or.igin\"]", "[a.B]",
                                          "[a.b \"C\"]", "[a \t\"x\\\"\\y]\"]",  "[a \"\"]",
                                          "[ \"a\"]",    "[a-1][b]  ",           "[a] # [b]",
                                          "[a \"#;=\"]", "; [hidden]",           "# comment \\"};
    static const char *const keys[] = {"k=", "\tKey = ", "a-1\t=\t", " url =", "flag", "flag "};
    static const char *const pieces[] = {
        "v",    "Two words", " ",     "\t",   "\"\"",     "\" q;# \"", "\\n",
        "\\t",  "\\b",       "\\\\",  "\\\"", "=",        "[x]",       "\xc3\xa9",
        "\\\n", "\\\r\n",    " # \"", ";\\",  "\"\\\n\"", "\rx",       "\v"};
    static const char *const ends[] = {"\n", "\n", "\r\n", "\n\n"};
    int form = rand_r(&seed) % 4; /* a header, both on one line, or a key */
    if (form < 2)
        buf_puts(text, PICK(headers));
    const char *key = form ? PICK(keys) : "";
    buf_puts(text, key);
    for (int count = strchr(key, '=') ? rand_r(&seed) % 5 : 0; count > 0; count--)
        buf_puts(text, PICK(pieces));
    buf_puts(text, PICK(ends));
}

/* A file that is mostly valid. Some are cut short, and some have one byte replaced. */
static char *generate(void)
{
    static const char damage[] = {'[', ']', '"', '\\', '\n', '\r', ' ', '=', '#', '.', '1', '_'};
    struct buf text = {0};
    buf_puts(&text, rand_r(&seed) % 8 ? "" : "\xef\xbb\xbf");
    for (int lines = 1 + rand_r(&seed) % 6; lines > 0; lines--)
        add_line(&text);
    size_t place = (size_t)rand_r(&seed) % text.len;
    int fate = rand_r(&seed) % 6;
    if (fate == 0)
        buf_truncate(&text, place);
    else if (fate < 3)
        text.data[place] = PICK(damage);
    return buf_take(&text);
}

TEST(generated_files_are_read_as_git_reads_them)
{
    const char *asked = getenv("GIT_CONFIG_ROUNDS");
    long rounds = asked ? strtol(asked, NULL, 10) : ROUNDS, invalid = 0;
    for (long round = 0; round < rounds; round++) {
        OWNED char *text = generate();
        struct listing ours = {0}, gits = ask_git(text);
        git_config_parse(text, list_setting, &ours);
        level_blanks(&ours.text);
        level_blanks(&gits.text);
        if (ours.invalid != gits.invalid || ours.text.len != gits.text.len ||
            memcmp(buf_str(&ours.text), buf_str(&gits.text), ours.text.len) != 0)
            fail_msg("round %ld differs from git:\n%s", round, text);
        invalid += ours.invalid;
        buf_free(&ours.text);
        buf_free(&gits.text);
    }
    assert_in_range(invalid, rounds / 10, rounds / 2);
}

static void describe(const struct git_setting *setting, void *out)
{
    if (!setting->name)
        buf_printf(out, "invalid(%s) ", setting->text);
    else if (!setting->plain)
        buf_printf(out, "unusual(%s) ", setting->text);
    else
        buf_printf(out, "%s|%s|%s|%s ", setting->section,
                   setting->subsection ? setting->subsection : "-", setting->key, setting->value);
}

static void expect(const char *text, const char *description)
{
    OWNED_BUF out = {0};
    git_config_parse(text, describe, &out);
    assert_string_equal(buf_str(&out), description);
}

TEST(only_the_forms_that_git_writes_are_plain)
{
    expect("[Core]\r\n\tBare = \"a\\tb\\n\" # c\r\n[r \"O.x\"]\nu=",
           "core|-|bare|a\tb\n r|O.x|u| ");
    expect("k=v\n[a]\nflag\nk=v\\\nw\nk=v\tw\n",
           "unusual(k=v) unusual(flag) unusual(k=v\\\nw) unusual(k=v\tw) ");
    expect("[a] k=1\nk=2\n[a.b]\nk=3\n[a \"\\b\"]\nk=4\n[a][b]\nk=5\n[a]\nk=6",
           "unusual(k=1) unusual(k=2) unusual(k=3) unusual(k=4) unusual(k=5) a|-|k|6 ");
}

TEST(every_invalid_line_is_reported)
{
    expect("[a]\n1=v\nk=\"v\nk=\\q\nk=v\n[b\nk=v\n[c]\nk=v",
           "invalid(1=v) invalid(k=\"v) invalid(k=\\q) a|-|k|v invalid([b) invalid(k=v) c|-|k|v ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(generated_files_are_read_as_git_reads_them),
        cmocka_unit_test(only_the_forms_that_git_writes_are_plain),
        cmocka_unit_test(every_invalid_line_is_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
