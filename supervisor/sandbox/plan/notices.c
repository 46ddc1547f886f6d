/* supervisor/sandbox/plan/notices.c - word what the person is told about the differences inside. */
#include <stdarg.h>
#include <stdio.h>

#include "policy/pattern/words.h"
#include "supervisor/sandbox/plan/plan.h"
#include "util/path.h"

#define NOTICES_MAX 40
#define LISTED_MAX 8

void plan_notice(struct plan *plan, const char *format, ...)
{
    char text[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    if (plan->notices.count < NOTICES_MAX && !strv_has(&plan->notices, text))
        strv_add(&plan->notices, text);
}

char *plan_short_path(const struct plan *plan, const char *path)
{
    const char *below = path_below(path, plan->spec->project->home);
    return below ? xasprintf("~/%s", below) : xstrdup(path);
}

char *plan_short_list(const struct strv *names)
{
    struct strv first = {names->items, names->count < LISTED_MAX ? names->count : LISTED_MAX, 0};
    OWNED char *list = strv_join(&first, ", ");
    return first.count == names->count
               ? TAKE(list)
               : xasprintf("%s and %zu more", list, names->count - first.count);
}

static void add_env_lines(struct strv *lines, const struct strv *names)
{
    for (size_t i = 0; i < names->count && i < LISTED_MAX; i++) {
        const char *name = names->items[i];
        name += starts_with(name, LOGIN_IN) ? strlen(LOGIN_IN) : 0;
        strv_add_owned(lines, xasprintf("`env %s`", name));
    }
}

/* The line that brings in the named settings as they are. */
static char *exempting_line(const char *subject, const struct strv *names)
{
    OWNED_BUF line = {0};
    buf_printf(&line, "`follow %s only", subject);
    for (size_t i = 0; i < names->count && i < LISTED_MAX; i++) {
        const char *name = names->items[i];
        const char *quote = name[strspn(name, ALNUM "._-/:@")] ? "'" : "";
        buf_printf(&line, " %s=%s%s", quote, name, quote);
    }
    buf_putc(&line, '`');
    return buf_take(&line);
}

/* The policy lines that hand over the credentials that were left out of `source`. */
static char *supplying_lines(const struct plan *plan, const struct profile_item *item,
                             const char *source, const struct settings_filter *filter)
{
    OWNED_STRV lines = {0};
    OWNED char *name = plan_short_path(plan, source);
    OWNED char *subject = plan_short_path(plan, item->subject);
    const char *secret = path_base(subject) + (*path_base(subject) == '.');
    add_env_lines(&lines, streq(subject, "env") ? &filter->credentials : &filter->variables);
    if (streq(subject, "env") || (lines.count && !filter->literals.count))
        return strv_join(&lines, " and ");
    if (item->variable)
        strv_add_owned(&lines, xasprintf("`secret %s from file %s` and `env %s=/run/secrets/%s`",
                                         secret, name, item->variable, secret));
    else if (item->words.count && filter->literals.count)
        strv_add_owned(&lines, exempting_line(subject, &filter->literals));
    else if (*source == '/' && !strchr(source, '*'))
        strv_add_owned(&lines, xasprintf("`ro %s`", name));
    return strv_join(&lines, " and ");
}

void plan_say_left_out(struct plan *plan, const struct profile_item *item, const char *source,
                       const struct settings_filter *filter)
{
    OWNED char *name = plan_short_path(plan, source);
    OWNED char *subject = plan_short_path(plan, item->subject);
    OWNED char *credentials = plan_short_list(&filter->credentials);
    OWNED char *unlisted = plan_short_list(&filter->unlisted);
    OWNED char *lines = *credentials ? supplying_lines(plan, item, source, filter) : NULL;
    if (lines)
        plan_notice(plan, "%s comes in without its credentials (%s)%s%s", name, credentials,
                    *lines ? "; to hand them over: " : "", lines);
    if (*unlisted)
        plan_notice(plan, "%s comes in without %s; to add one: follow %s only NAME", name, unlisted,
                    subject);
}
