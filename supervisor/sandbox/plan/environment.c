/* supervisor/sandbox/plan/environment.c - plan the command's variables.
 * Promises: the command starts from no variables. Of the host's it gets USER, SHELL, the folders of
 *           PATH that it can see, those that `env` and `follow env` lines name, and those in the
 * tables inherited_variables, ca_variables and toolchain_managers. */
#include <unistd.h>

#include "policy/tables/table.h"
#include "supervisor/sandbox/plan/plan.h"

USE_TABLE(inherited_variables);

void plan_set_variable(struct plan *plan, const char *name, const char *value)
{
    struct strv *env = &plan->env;
    if (!value)
        return;
    char *pair = xasprintf("%s=%s", name, value);
    for (size_t i = 0; i < env->count; i++) {
        if (strncmp(env->items[i], pair, strlen(name) + 1) == 0) {
            free(env->items[i]);
            env->items[i] = pair;
            return;
        }
    }
    strv_add_owned(env, pair);
}

/* Each item of `list` is NAME=VALUE, or NAME for the host's value. */
static void set_all(struct plan *plan, const struct strv *list)
{
    for (size_t i = 0; i < list->count; i++) {
        OWNED char *name = xstrdup(list->items[i]);
        char *value = name;
        strsep(&value, "=");
        plan_set_variable(plan, name, value ? value : getenv(name));
    }
}

/* Whether an `env` or `secret` line is about the variable. */
static bool has_line(const struct settings *settings, const char *name)
{
    for (size_t i = 0; i < settings->secrets.count; i++)
        if (streq(settings->secrets.items[i].name, name))
            return true;
    return strv_has(&settings->env, name);
}

/* These are settings like those in a file, and get the same filter. */
void plan_inherited(struct plan *plan)
{
    const struct settings *settings = plan->spec->settings;
    const struct profile_item *item = profile_find_followed(&settings->profile, "env");
    OWNED_FILTER filter = {.only = &item->words, .without = &item->except};
    const struct settings_filter missed = {.only = &item->lacking};
    for (char **each = environ; *each; each++) {
        OWNED char *name = xstrndup(*each, strcspn(*each, "="));
        OWNED_BUF value = {0};
        buf_puts(&value, strchr(*each, '=') ? strchr(*each, '=') + 1 : "");
        if (has_line(settings, name))
            continue;
        if (item->lacking.count && settings_filter_lists(&missed, name)) {
            strv_add(&filter.credentials, name);
        } else if ((settings_filter_lists(&filter, name) || plan_is_worth_naming(name)) &&
                   settings_filter_one(&filter, name, &value)) {
            plan_set_variable(plan, name, buf_str(&value));
            plan_named(plan, "the environment", name, buf_str(&value));
        }
    }
    plan_say_left_out(plan, item, "the environment", &filter);
}

void plan_environment(struct plan *plan)
{
    const struct sandbox_spec *spec = plan->spec;
    plan_set_variable(plan, "HOME", spec->project->home);
    plan_set_variable(plan, "PWD", spec->project->cwd);
    plan_set_variable(plan, "USER", plan->user);
    plan_set_variable(plan, "LOGNAME", plan->user);
    plan_set_variable(plan, "SHELL", plan->shell);
    plan_set_variable(plan, "TERM", spec->pty_size ? "xterm-256color" : "dumb");
    plan_set_variable(plan, "COLORTERM", spec->pty_size ? "truecolor" : NULL);
    TABLE_EACH (row, table_inherited_variables)
        plan_set_variable(plan, row->cells[0], getenv(row->cells[0]));

    /* The policy's `env` lines win over all the above, and placeholders for keys win over those. */
    set_all(plan, &spec->settings->env);
    set_all(plan, &spec->secrets->env);
}
