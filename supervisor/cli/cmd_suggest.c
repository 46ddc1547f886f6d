/* supervisor/cli/cmd_suggest.c - `agentsup suggest`: print rules that cover what was approved. */
#include <stdio.h>

#include "supervisor/cli/cli.h"
#include "supervisor/cli/print/output.h"
#include "supervisor/tuning/suggest.h"

struct command {
    const char *session, *json;
    bool printed;
};

static void print_suggestion(void *arg, const struct suggestion *suggestion)
{
    struct command *command = arg;
    const char *rule = suggestion->rule;
    OWNED char *why = suggestion->denial
                          ? xasprintf("a rule for it would cover %lld, which was denied",
                                      (long long)suggestion->denial)
                          : xstrdup("a rule for it would be too wide");
    command->printed = true;
    if (command->json) {
        json_t *ids = json_array();
        for (size_t i = 0; i < suggestion->count; i++)
            json_array_append_new(ids, json_integer(suggestion->questions[i]));
        output_json(json_pack("{so so ss* sb ss?}", "rule", output_json_string(rule), "questions",
                              ids, "why", rule ? NULL : why, "one_off", suggestion->count == 1,
                              "risk", suggestion->risk));
    } else if (rule) {
        printf("%-48s # %zu question%s%s%s\n", rule, suggestion->count,
               suggestion->count == 1 ? ", a one-off" : "s", suggestion->risk ? "; RISKY: " : "",
               suggestion->risk ? suggestion->risk : "");
    } else {
        printf("# Question %lld would still be asked: %s.\n", (long long)*suggestion->questions,
               why);
    }
}

static bool print_suggestions(struct db *db, const struct project *here, void *arg, struct err *e)
{
    (void)here;
    struct command *command = arg;
    __attribute__((cleanup(past_policy_free))) struct past_policy past = {0};
    size_t left_out = 0;
    if (!past_policy_open(&past, db, command->session, e) ||
        !suggest_rules(db, &past, print_suggestion, command, &left_out, e))
        return false;
    if (left_out)
        say("%zu questions were left out, past the limit of %d paths and requests", left_out,
            SUGGEST_REQUESTS_MAX);
    else if (!command->printed && !command->json)
        output_escaped("# No question was approved in session ", past.name, ".\n");
    return true;
}

int cli_suggest(int argc, char **argv)
{
    struct command command = {0};
    const struct flag flags[] = {{"--json", NULL, "one object a line", &command.json}};
    const struct syntax syntax = {
        "suggest [SESSION] [--json]",
        "Print policy lines that would have saved the questions that were approved.\n"
        "None covers a request that was ever denied in the project.",
        flags, COUNT(flags), 1};
    args_parse(&syntax, argc, argv, &command.session);
    return cli_with_store(print_suggestions, &command);
}
