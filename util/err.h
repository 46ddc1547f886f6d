/* util/err.h - an error is its cause plus the steps that led to it. It is shown once, by the
 * outermost caller.
 * err_set and err_wrap yield false, so that a failing function ends in `return err_set(...)`. */
#pragma once

#include "util/base.h"

struct err {
    int code; /* an errno, or 0 */
    char text[1024];
};

/* Set the text to "TEXT: strerror(code)", or to TEXT alone when `code` is 0. */
void err_format(struct err *e, int code, const char *format, ...) PRINTF_LIKE(3, 4);
/* Put the caller's step in front: "STEP: earlier text". */
void err_prepend(struct err *e, const char *format, ...) PRINTF_LIKE(2, 3);

static inline bool err_false(void)
{
    return false;
}

/* These are macros so that compilers and static analysers can see that the result is false. */
#define err_set(...) (err_format(__VA_ARGS__), err_false())
#define err_wrap(...) (err_prepend(__VA_ARGS__), err_false())

/* Write one line, beginning "agentsup: ", to stderr. The text is escaped first. */
void say(const char *format, ...) PRINTF_LIKE(1, 2);
