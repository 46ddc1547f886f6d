/* supervisor/config/load_policy.h - read the layers of policy, in their order. */
#pragma once

#include "policy/policy.h"
#include "supervisor/config/options.h"
#include "supervisor/config/project.h"

/* Add the lines of a file that the user named. It may be a pipe, as with --policy <(...). */
MUST_USE bool load_policy_file(struct policy *policy, enum layer layer, const char *path,
                               struct err *e);

/* The policy of a run: built in, then the profile, the user's file, the project's file and the
 * command line. Returns NULL on failure. */
struct policy *load_policy(const struct options *options, const struct project *project,
                           struct err *e);
/* The two halves of load_policy, which may be called in either order. The built-in half has no
 * settings and denies no connection, so a sandbox can be started before it is loaded. */
MUST_USE bool load_policy_builtin(struct policy *policy, const struct options *options,
                                  const struct project *project, struct err *e);
MUST_USE bool load_policy_layers(struct policy *policy, const struct options *options,
                                 const struct project *project, struct err *e);

/* Look for mistakes in the layers that do not come from the workspace. A --policy that is no
 * regular file is passed over, since a pipe can be read only once. */
MUST_USE bool load_policy_try(const struct options *options, const struct project *project,
                              struct err *e);

/* What a run would go by if it started now with these options. */
struct policy_in_force {
    struct options options;
    struct project project;
    struct policy *policy;
    struct policy *remembered; /* the answers that are remembered for the project or globally */
};

/* Given `options`, fill in the other members, and print the policy's warnings. The caller frees
 * each member, after a failure too. */
MUST_USE bool load_policy_in_force(struct policy_in_force *loaded, struct err *e);
/* Given `project`, fill in only `remembered`. */
MUST_USE bool load_policy_remembered(struct policy_in_force *loaded, struct err *e);

/* The policy file with the paths that the person has shared with this project for good. It need not
 * exist. The caller frees the path. */
char *load_policy_shared_file(const struct project *project);
