/* util/err.h - errors carry a cause and a trail, and are shown once, at the top.
 * The setters return false, so that a failing function ends in `return err_set(...)`. */
#pragma once

#include "util/base.h"

struct err {
    int code; /* an errno, or 0 */
    char text[1024];
};

/* "TEXT: strerror(code)", or TEXT alone when code is 0. */
void err_format(struct err *e, int code, const char *format, ...) PRINTF_LIKE(3, 4);
/* Put the caller's step in front: "STEP: earlier text". */
void err_prepend(struct err *e, const char *format, ...) PRINTF_LIKE(2, 3);

static inline bool err_false(void)
{
    return false;
}

/* Macros, so that compilers and analysers see the false. */
#define err_set(...) (err_format(__VA_ARGS__), err_false())
#define err_wrap(...) (err_prepend(__VA_ARGS__), err_false())

/* One line on stderr that begins "agentsup: ". The text is escaped first. */
void say(const char *format, ...) PRINTF_LIKE(1, 2);
