/* supervisor/secrets/parse/api_request.h - say what a request to an HTTP API would do.
 * Trusts:   no byte.
 * Promises: a GraphQL request counts as a read only if it can be read whole, and has no mutation.
 */
#pragma once

#include "util/strv.h"

#define API_BODY_BYTES_MAX (1U << 20) /* that is looked at */

struct api_request {
    bool writes;
    char *operation;     /* a mutation's fields, in letters, digits and _, joined by +; or NULL */
    char *summary;       /* "Create pull request: Fix the login" */
    struct strv details; /* what the body says */
};

/* `body` is NULL if it is longer than API_BODY_BYTES_MAX. `graphql` says that the path is that of a
 * GraphQL service, with no query. */
void api_request_parse(struct api_request *request, const char *method, const char *path,
                       bool graphql, const char *body, size_t length);
void api_request_free(struct api_request *request);
#define OWNED_API_REQUEST __attribute__((cleanup(api_request_free))) struct api_request
