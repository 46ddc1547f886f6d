/* supervisor/cli/cmd_rules.c - `agentsup rules`: list remembered answers, or forget one. */
#include <stdio.h>

#include "supervisor/approvals/control.h"
#include "supervisor/cli/cli.h"
#include "supervisor/cli/print/output.h"

static void print_json(void *arg, const struct db_rule *rule)
{
    (void)arg;
    OWNED char *verdict = xstrndup(rule->text, strcspn(rule->text, " "));
    output_json(json_pack(
        "{sI so so ss so so so}", "id", (json_int_t)rule->id, "rule",
        output_json_string(rule->text), "verdict", output_json_string(verdict), "remember",
        remember_names[rule->remember], "project",
        output_json_string(rule->remember == REMEMBER_GLOBAL ? NULL : rule->project), "session",
        output_json_string(rule->session_name), "time", output_json_time(rule->time_ms)));
}

static void print_plain(void *arg, const struct db_rule *rule)
{
    (void)arg;
    printf("%5lld  %s  %-7s", (long long)rule->id, output_local_time(rule->time_ms).text,
           remember_names[rule->remember]);
    if (rule->remember != REMEMBER_GLOBAL)
        output_escaped(
            " ", rule->remember == REMEMBER_SESSION ? rule->session_name : rule->workspace, "");
    putchar('\n');
    OWNED char *text = xstrdup(rule->text);
    for (char *rest = text; rest;)
        output_escaped("       ", strsep(&rest, "\n"), "\n");
}

static bool show_rules(struct db *db, const struct project *project, void *json, struct err *e)
{
    (void)project;
    return db_rules(db, 0, json ? print_json : print_plain, NULL, e);
}

bool cli_forget_rule(struct db *db, const struct project *project, void *arg, struct err *e)
{
    long long id = *(int64_t *)arg;
    bool found = false;
    if (!db_begin(db, true, e) || !db_finish(db, db_rule_forget(db, id, &found, e), e))
        return false;
    if (!found)
        return err_set(e, 0, "no remembered rule %lld; `agentsup rules` lists them", id);
    return control_reload(project->state_dir, NULL, e) ||
           err_wrap(e, "rule %lld is forgotten, but a running session has not confirmed it", id);
}

int cli_rules(int argc, char **argv)
{
    const char *json = NULL, *operands[2] = {0};
    const struct flag flags[] = {{"--json", NULL, "one object a line", &json}};
    const struct syntax syntax = {"rules [--json]\n       agentsup rules forget ID",
                                  "List remembered decisions, or forget one in every run at once.",
                                  flags, COUNT(flags), COUNT(operands)};
    args_parse(&syntax, argc, argv, operands);
    if (!operands[0])
        return cli_with_store(show_rules, (void *)json);
    if (!streq(operands[0], "forget"))
        cli_usage_error("%s is not something that `rules` does; see `agentsup rules --help`",
                        operands[0]);
    int64_t id = args_parse_id(operands[1], "rules");
    return cli_with_store(cli_forget_rule, &id);
}
