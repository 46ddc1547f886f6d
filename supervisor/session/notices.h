/* supervisor/session/notices.h - tell the person of a difference once for each project. */
#pragma once

#include "supervisor/config/project.h"
#include "util/strv.h"

/* Add to `fresh` the notices that no earlier run of the project has given, and record them in the
 * store. If they cannot be recorded, they are given again. */
void notices_choose_new(const struct project *project, const struct strv *notices,
                        struct strv *fresh);
