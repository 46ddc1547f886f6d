#include "util/err.h"

#include <stdarg.h>
#include <stdio.h>

#include "util/fd.h"
#include "util/text.h"

static void append_cause(struct err *e, const char *cause)
{
    size_t used = strlen(e->text);
    snprintf(e->text + used, sizeof e->text - used, ": %s", cause);
}

void err_format(struct err *e, int code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(e->text, sizeof e->text, format, args);
    va_end(args);
    e->code = code;
    if (code) {
        char scratch[128];
        append_cause(e, strerror_r(code, scratch, sizeof scratch));
    }
}

void err_prepend(struct err *e, const char *format, ...)
{
    struct err cause = *e;
    va_list args;
    va_start(args, format);
    vsnprintf(e->text, sizeof e->text, format, args);
    va_end(args);
    append_cause(e, cause.text);
}

void say(const char *format, ...)
{
    char text[4096];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);

    OWNED char *escaped = text_escaped(text);
    OWNED char *line = xasprintf("agentsup: %s\n", escaped);
    fd_write_all(STDERR_FILENO, line, strlen(line));
}
