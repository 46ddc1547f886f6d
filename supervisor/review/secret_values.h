/* supervisor/review/secret_values.h - the values in a project's secret-looking files, so that what
 * is about to be shared can be searched for them. */
#pragma once

#include "util/buf.h"
#include "util/strv.h"

/* The two lists run in parallel. Start from {0}. */
struct secret_values {
    struct strv values;
    struct strv origins; /* such as "API_KEY in .env" */
    size_t longest;
};

/* Read the files as they are now, in a session's workspace and in its project's main checkout.
 * Warns on stderr if the workspace is gone. */
void secret_values_read(struct secret_values *secrets, const char *workspace, const char *checkout);
/* Put asterisks in place of each value in the text. */
void secret_values_mask(const struct secret_values *secrets, char *text);
void secret_values_free(struct secret_values *secrets);

#define OWNED_SECRET_VALUES __attribute__((cleanup(secret_values_free))) struct secret_values
