/* util/mask.h - put asterisks in place of secret values in a stream. Start from {0}.
 * Promises: the same bytes come out however the stream is split. */
#pragma once

#include "util/buf.h"

struct mask {
    struct buf *secrets;
    size_t count;
    /* The end of the stream so far, before and after masking. It is held back because a secret may
     * begin there. When the stream ends, the caller takes `masked` as its last piece. */
    struct buf raw, masked;
};

/* Add a secret. Each of its lines is matched separately, because a pty rewrites the line endings
 * between them. */
void mask_add(struct mask *m, const char *value, size_t length);
/* Also match the secrets so far as text_add_quoted spells them inside a word. */
void mask_add_quoted(struct mask *m);
/* Append the masked bytes to `out`, except those that must be held back. */
void mask_feed(struct mask *m, const char *bytes, size_t count, struct buf *out);
/* Mask a complete string that is not part of the stream, and the login of each URL in it. The
 * caller frees the result. */
char *mask_text(const struct mask *m, const char *text);
/* The same for a string that may have been cut short in the middle of a secret. */
char *mask_cut_text(const struct mask *m, const char *text);
/* Whether the text looks as if a login or a secret in it had been masked. */
bool mask_shows(const char *text);
void mask_free(struct mask *m);
