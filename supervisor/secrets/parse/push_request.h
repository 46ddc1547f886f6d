/* supervisor/secrets/parse/push_request.h - read the start of a request to git-receive-pack: the
 * refs that it would change, and its options. The pack that follows changes no ref.
 * Trusts:   no byte.
 * Promises: it accepts only what git reads in the same way. A result other than PUSH_INCOMPLETE
 *           stands whatever follows. */
#pragma once

#include "util/strv.h"

enum {
    PUSH_BYTES_MAX = 100 << 10, /* before the pack */
    PUSH_OPTIONS_MAX = 32,
};

enum push_state {
    PUSH_INCOMPLETE,
    PUSH_WHOLE,
    PUSH_REFUSED,
};

/* Start from {0}. */
struct push_request {
    struct strv words;   /* "OLD NEW REF" for each ref, then "-o OPTION" for each option */
    size_t length;       /* of all that was read */
    bool sideband;       /* the client wants its report in band 1 */
    const char *refusal; /* why it was refused */
};

/* Call it again from the start when more bytes have come. */
enum push_state push_request_parse(struct push_request *push, const char *bytes, size_t count);
void push_request_free(struct push_request *push);
#define OWNED_PUSH __attribute__((cleanup(push_request_free))) struct push_request
