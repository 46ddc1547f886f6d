#include "supervisor/verify/report.h"

#include <stdio.h>

#include "supervisor/cli/output.h"
#include "util/text.h"

void verify_report_row(bool json, const char *check, const char *result, const char *label,
                       const char *detail)
{
    if (json) {
        output_json(json_pack("{s:s, s:s, s:o}", "check", check, "result", result, "detail",
                              output_json_string(detail)));
        return;
    }
    OWNED char *inert = text_escaped(detail);
    printf("%-11s %-15s %s\n", label, check, inert);
}
