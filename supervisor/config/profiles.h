/* supervisor/config/profiles.h - choose the agent's profile, and apply the parts of it that take
 * effect on the host: its base URLs and its extra arguments.
 * Trusts:   the user's variables and settings files, unless an agent could have written the file.
 */
#pragma once

#include "policy/policy.h"
#include "supervisor/config/options.h"
#include "supervisor/config/project.h"

/* Add the profile that --profile names, or else the one named after the command, if there is one.
 * A file of the user's takes the place of a built-in profile of the same name. */
MUST_USE bool profiles_add_layer(struct policy *policy, const struct options *options,
                                 const struct project *project, struct err *e);
/* Allow the hosts of the base URLs that the user has set. Call it once every layer is loaded. */
void profiles_allow_endpoints(struct policy *policy, const struct project *project);
/* Add the profile's arguments to `command`, and a warning that sums up what the profile changes. */
void profiles_apply(struct policy *policy, const struct project *project, struct strv *command);
/* Where the user really keeps `path`, which a variable such as XDG_CONFIG_HOME may have moved. The
 * caller frees the result. */
char *profiles_host_path(const struct profile *profile, const char *home, const char *path);
