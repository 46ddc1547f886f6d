#include "util/buf.h"

#include <stdarg.h>
#include <stdio.h>

static void reserve(struct buf *b, size_t extra)
{
    if (b->data && b->cap - b->len > extra)
        return;
    if (extra > SIZE_MAX / 4 - b->len)
        abort();
    b->cap = (b->len + extra) * 2 + 32;
    b->data = xreallocarray(b->data, b->cap, 1);
}

void buf_add(struct buf *b, const void *bytes, size_t count)
{
    reserve(b, count);
    if (count)
        memcpy(b->data + b->len, bytes, count);
    b->len += count;
    b->data[b->len] = '\0';
}

void buf_puts(struct buf *b, const char *text)
{
    buf_add(b, text, strlen(text));
}

void buf_putc(struct buf *b, char byte)
{
    if (b->cap - b->len < 2)
        reserve(b, 1);
    char *end = b->data + b->len++;
    end[0] = byte;
    end[1] = '\0';
}

void buf_printf(struct buf *b, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    int length = vsnprintf(NULL, 0, format, args);
    va_end(args);
    if (length < 0)
        abort();
    reserve(b, (size_t)length);
    va_start(args, format);
    vsnprintf(b->data + b->len, (size_t)length + 1, format, args);
    va_end(args);
    b->len += (size_t)length;
}

void buf_truncate(struct buf *b, size_t len)
{
    if (len >= b->len)
        return;
    b->len = len;
    b->data[len] = '\0';
}

void buf_consume(struct buf *b, size_t count)
{
    if (count < b->len)
        memmove(b->data, b->data + count, b->len - count);
    buf_truncate(b, count < b->len ? b->len - count : 0);
}

const char *buf_str(const struct buf *b)
{
    return b->data ? b->data : "";
}

char *buf_take(struct buf *b)
{
    char *text = b->data ? b->data : xstrdup("");
    *b = (struct buf){0};
    return text;
}

void buf_free(struct buf *b)
{
    free(b->data);
    *b = (struct buf){0};
}
