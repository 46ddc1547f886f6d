/* supervisor/verify/report.h - one row of what `verify` or `doctor` found. */
#pragma once

#include "util/base.h"

/* As text, `label` stands for the result. The detail is escaped. */
void verify_report_row(bool json, const char *check, const char *result, const char *label,
                       const char *detail);
