/* util/buf.h - a growing run of bytes that is always NUL-terminated. Start from {0}.
 * A buffer has no size limit of its own: bound untrusted input before adding it. */
#pragma once

#include "util/base.h"

struct buf {
    char *data;
    size_t len, cap;
};

void buf_add(struct buf *b, const void *bytes, size_t count);
void buf_puts(struct buf *b, const char *text);
void buf_putc(struct buf *b, char byte);
void buf_printf(struct buf *b, const char *format, ...) PRINTF_LIKE(2, 3);
void buf_truncate(struct buf *b, size_t len);
void buf_consume(struct buf *b, size_t count); /* drop bytes from the front */
const char *buf_str(const struct buf *b);      /* never NULL */
char *buf_take(struct buf *b);                 /* empties b; the caller frees the string */
void buf_free(struct buf *b);

#define OWNED_BUF __attribute__((cleanup(buf_free))) struct buf
