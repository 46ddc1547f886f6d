/* supervisor/config/git_rules.h - the built-in rules for git folders outside the workspace. The
 * lines are in policy/tables/git_folders.table, and this module fills in the project's paths. */
#pragma once

#include "policy/policy.h"
#include "supervisor/config/project.h"

/* Add the rules to the built-in layer. An ordinary checkout needs none. */
MUST_USE bool git_rules_add(struct policy *policy, const struct project *project, bool strict,
                            struct err *e);
