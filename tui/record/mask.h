/* tui/record/mask.h - put asterisks in place of secret values in a stream. Start from {0}.
 * Promises: the same bytes come out however the stream is split. */
#pragma once

#include "util/buf.h"

struct mask {
    struct buf *secrets;
    size_t count;
    struct buf raw, masked; /* held back, because a secret may begin there */
};

/* Each line is looked for by itself, since a terminal rewrites what lies between them. */
void mask_add(struct mask *m, const char *value, size_t length);
void mask_feed(struct mask *m, const char *bytes, size_t count, struct buf *out);
/* At the end of the stream. */
void mask_flush(struct mask *m, struct buf *out);
/* A whole text that is no part of the stream. The caller frees the result. */
char *mask_text(const struct mask *m, const char *text);
void mask_free(struct mask *m);
