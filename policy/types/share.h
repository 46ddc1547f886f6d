/* policy/types/share.h - the person's request to share a path, from the screen or from `grant`. */
#pragma once

#include "util/err.h"

/* A path to show in the running sandbox. */
struct share_request {
    const char *path; /* as typed */
    enum share_kind {
        SHARE_READ_ONLY,
        SHARE_GATED,
        SHARE_COPY, /* of one file, read-only */
    } kind;
    bool always; /* in the project's later runs too */
};

/* On success too, *e says what was done. */
typedef bool share_fn(void *arg, const struct share_request *request, struct err *e);
