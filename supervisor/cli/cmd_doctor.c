/* supervisor/cli/cmd_doctor.c - `agentsup doctor`: can this host run agentsup, and if not, what is
 * the fix? */
#include <stdio.h>

#include "supervisor/cli/cli.h"
#include "supervisor/cli/output.h"
#include "supervisor/verify/doctor.h"

static void print_check(void *json, const char *check, enum doctor_result result,
                        const char *detail)
{
    static const struct result_name names[] = {
        [DOCTOR_OK] = {"ok", "ok"},
        [DOCTOR_LIMITED] = {"limited", "limited"},
        [DOCTOR_FAILED] = {"failed", "FAILED"},
        [DOCTOR_UNCHECKED] = {"unchecked", "not checked"},
    };
    output_check(json, check, &names[result], detail);
}

int cli_doctor(int argc, char **argv)
{
    const char *json = NULL;
    const struct flag flags[] = {{"--json", NULL, "one object a check", &json}};
    const struct syntax syntax = {"doctor [--json]",
                                  "Try each feature that agentsup needs of this host, and name the "
                                  "fix for any that is missing.",
                                  flags, COUNT(flags), 0};
    args_parse(&syntax, argc, argv, NULL);
    bool ready = doctor_run(print_check, (void *)json);
    if (!json)
        puts(ready ? "\nThis host can run agentsup. `agentsup verify` tests the boundary."
                   : "\nagentsup cannot run here until what FAILED is mended.");
    return ready ? STATUS_OK : STATUS_NEGATIVE;
}
