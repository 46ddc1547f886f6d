/* supervisor/cli/print/secret_values.h - the values of the policy's secrets and those in a
 * project's secret-looking files, so that what is about to be shared can be searched for them. */
#pragma once

#include "supervisor/config/project.h"
#include "util/mask.h"
#include "util/strv.h"

/* The two lists run in parallel. Start from {0}. */
struct secret_values {
    struct strv values;
    struct strv origins; /* such as "API_KEY in .env" */
    size_t longest;
    struct mask mask; /* of all the values, quoted or not */
};

/* Read them as they are now: the files in a session's workspace and in its project's main checkout,
 * and the policy in force `here`. No command is run for a secret. Warns on stderr if the workspace
 * is gone, or the policy does not load. */
void secret_values_read(struct secret_values *secrets, const struct project *here,
                        const char *workspace, const char *checkout);
void secret_values_free(struct secret_values *secrets);

#define OWNED_SECRET_VALUES __attribute__((cleanup(secret_values_free))) struct secret_values
