#include "supervisor/cli/print/markdown.h"

#include <stdio.h>

#include "util/text.h"

#define ITEMS_MAX 100 /* in a list, so that a report fits in a pull request's description */

static const char *word(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static long long number(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

/* Print the string, if there is one, after trusted text. The span's fence is longer than any run of
 * backticks in it, and a renderer takes one space off each end. */
static void print_span(const char *before, const json_t *object, const char *key)
{
    if (!word(object, key) || !*word(object, key))
        return;
    OWNED char *text = text_escaped(word(object, key));
    OWNED_BUF fence = {0};
    do
        buf_putc(&fence, '`');
    while (strstr(text, fence.data));
    const char *space = fence.len > 1 ? " " : "";
    printf("%s%s%s%s%s%s", before, fence.data, space, text, space, fence.data);
}

static void print_remarks(const json_t *item)
{
    if (number(item, "count") > 1)
        printf(", %lld times", number(item, "count"));
    if (json_is_true(json_object_get(item, "shell")))
        fputs(", in the person's shell", stdout);
}

static void print_file(const json_t *file)
{
    fputs(word(file, "change"), stdout);
    print_span(" ", file, "path");
    if (number(file, "added") || number(file, "removed"))
        printf(" (+%lld -%lld)", number(file, "added"), number(file, "removed"));
    if (json_is_true(json_object_get(file, "changed_since")))
        fputs(", with later changes from outside", stdout);
    if (json_is_true(json_object_get(file, "runs_on_host")))
        fputs(", **may run on the host later**", stdout);
}

static void print_request(const json_t *request)
{
    print_span("", request, "target");
    if (!streq(word(request, "verdict"), "allow"))
        fputs(streq(word(request, "verdict"), "deny") ? ", **denied**" : ", withdrawn", stdout);
    print_remarks(request);
}

static void print_question(const json_t *question)
{
    const char *verdict = word(question, "verdict");
    print_span("", question, "question");
    print_span(" from ", question, "command");
    printf(": **%s**", !verdict                  ? "open"
                       : streq(verdict, "allow") ? "allowed"
                       : streq(verdict, "deny")  ? "denied"
                                                 : "withdrawn");
    if (word(question, "by"))
        printf(" (%s)", word(question, "by"));
    if (word(question, "remember"))
        printf(", remembered (%s)", word(question, "remember"));
    print_span(", with the message ", question, "message");
    print_remarks(question);
}

static void print_list(const char *title, const json_t *items, void (*print)(const json_t *item))
{
    size_t count = json_array_size(items);
    printf("\n### %s (%zu)\n%s", title, count, count ? "\n" : "");
    for (size_t i = 0; i < count && i < ITEMS_MAX; i++) {
        fputs("- ", stdout);
        print(json_array_get(items, i));
        putchar('\n');
    }
    if (count > ITEMS_MAX)
        printf("- and %zu more, which `--json` lists\n", count - ITEMS_MAX);
}

static void print_item(const char *label, const json_t *report, const char *key)
{
    print_span(label, report, key);
    if (word(report, key) && *word(report, key))
        putchar('\n');
}

void markdown_print_report(const json_t *report)
{
    printf("## agentsup session %s\n\n", word(report, "session"));
    print_item("- Command: ", report, "command");
    print_item("- Branch: ", report, "branch");
    printf("- Started %s; %s after %s\n", word(report, "started"), word(report, "outcome"),
           word(report, "length"));
    if (word(report, "files_note"))
        printf("- **%s**\n", word(report, "files_note"));
    print_item("- Build output, not listed: ", report, "build");
    print_list("Files changed", json_object_get(report, "files"), print_file);
    print_list("Commands", json_object_get(report, "commands"), print_request);
    print_list("Hosts", json_object_get(report, "hosts"), print_request);
    print_list("Questions", json_object_get(report, "questions"), print_question);
}
