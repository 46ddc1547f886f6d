/* supervisor/config/profiles.h - choose the profile, and apply what it says outside the sandbox. */
#pragma once

#include "policy/policy.h"
#include "supervisor/config/options.h"
#include "supervisor/config/project.h"

/* The one that --profile names, or else the command's if it has one. */
MUST_USE bool profiles_add_layer(struct policy *policy, const struct options *options,
                                 const struct project *project, struct err *e);
/* Once every layer is in: allow the hosts of the base URLs that the user has set. */
void profiles_allow_endpoints(struct policy *policy, const struct project *project);
/* Add the arguments to `command`, and leave a notice of all that the profile changes. */
void profiles_apply(struct policy *policy, const struct project *project, struct strv *command);
