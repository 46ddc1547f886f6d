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
    char text[1024];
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

void plan_say_left_out(struct plan *plan, const struct profile_item *item, const char *source,
                       const struct settings_filter *filter)
{
    OWNED char *name = plan_short_path(plan, source);
    OWNED char *subject = plan_short_path(plan, item->subject);
    OWNED char *credentials = plan_short_list(&filter->credentials);
    OWNED char *unlisted = plan_short_list(&filter->unlisted);
    const char *secret = path_base(subject) + (*path_base(subject) == '.');
    if (*credentials && item->variable)
        plan_notice(plan,
                    "%s comes in without its credentials (%s); to hand them over: `secret %s from "
                    "file %s` and `env %s=/run/secrets/%s`",
                    name, credentials, secret, name, item->variable, secret);
    else if (*credentials)
        plan_notice(plan,
                    "%s comes in without its credentials (%s); a line such as `secret NAME from "
                    "env` or `env NAME` supplies one",
                    name, credentials);
    if (*unlisted)
        plan_notice(plan, "%s comes in without %s; to add one: follow %s only NAME", name, unlisted,
                    subject);
}
