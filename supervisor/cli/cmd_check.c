/* supervisor/cli/cmd_check.c - `agentsup check`: print what a run would say to a request. */
#include <stdio.h>

#include "supervisor/cli/cli.h"
#include "supervisor/tuning/check.h"
#include "util/text.h"

static bool check_operands(struct check *check, const struct strv *operands, struct err *e)
{
    if (operands->count < 2)
        return err_set(e, 0, "name a kind and a target, as in `agentsup check exec git push`");
    if (!policy_parse_kind(operands->items[0], &check->kind, e))
        return false;
    unsigned possible = check->kind < KIND_EXEC       ? FACT_FORCED - 1
                        : check->kind == KIND_EXEC    ? FACTS_OF_COMMANDS
                        : check->kind == KIND_PUSH    ? FACT_FORCED
                        : check->kind == KIND_REQUEST ? FACT_LOGIN
                                                      : 0;
    if (check->loaded->options.stated & ~possible)
        return err_set(e, 0, "that --if describes %s, so it does not go with %s",
                       check->loaded->options.stated < FACT_FORCED ? "a file"
                                                                   : "a push or a request",
                       kind_name(check->kind));
    char *const *targets = operands->items + 1;
    if (check->kind > KIND_CONNECT)
        return check_service(check, targets, e);
    if (check->kind == KIND_EXEC)
        return check_command(check, targets, e);
    for (char *const *target = targets; *target; target++) {
        if (!**target || starts_with(*target, "--"))
            return err_set(e, 0, "'%s' is no target; options go before the kind", *target);
        if (check->kind == KIND_CONNECT && !check_destination(check, *target, e))
            return false;
    }
    return check->kind == KIND_CONNECT || check_files(check, targets, e);
}

static int run_check(const struct policy_in_force *loaded, struct err *e)
{
    __attribute__((cleanup(check_free))) struct check check = {.loaded = loaded};
    if (!check_operands(&check, &loaded->options.operands, e))
        return STATUS_USAGE;
    OWNED char *reason = text_escaped(check.reason);
    OWNED char *target = text_escaped(check.target);
    printf("%s  %s\n  for: %s %s\n", verdict_names[check.verdict], reason, kind_name(check.kind),
           target);
    for (size_t i = 0; i < check.assumed.count; i++)
        printf("  assumed: %s\n", check.assumed.items[i]);
    return check.verdict == VERDICT_ALLOW ? STATUS_OK : STATUS_NEGATIVE;
}

int cli_check(int argc, char **argv)
{
    static const struct policy_command command = {
        "check [OPTION...] delete|overwrite|write PATH...\n"
        "       agentsup check [OPTION...] exec COMMAND [ARG...]\n"
        "       agentsup check [OPTION...] connect HOST[:PORT]...\n"
        "       agentsup check [OPTION...] fetch REMOTE | push REMOTE BRANCH... | sign commit|tag\n"
        "       agentsup check [OPTION...] request METHOD HOST[:PORT]/PATH",
        "Print allow, ask or deny, and the rule that says so. Of several targets, the strictest.\n"
        "The status is 0 only for allow.",
        OPTIONS_CHECK, run_check};
    return cli_with_policy(&command, argc, argv);
}
