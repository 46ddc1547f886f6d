#include "supervisor/sandbox/carry/places.h"

#include <ctype.h>
#include <unistd.h>

#include "policy/pattern/words.h"
#include "policy/tables/table.h"
#include "supervisor/config/profiles.h"
#include "util/path.h"

USE_TABLE(unfollowed_settings);

/* @cwd stands for the current folder's path with a - for each byte that is no letter or digit. */
static char *fill_in_cwd(const struct plan *plan, const char *path)
{
    if (!streq(path_base(path), "@cwd"))
        return xstrdup(path);
    OWNED_BUF filled = {0};
    buf_add(&filled, path, strlen(path) - strlen("@cwd"));
    for (const char *at = plan->spec->project->cwd; *at; at++)
        if ((*at & 0xc0) != 0x80) /* once for a character */
            buf_putc(&filled, strchr(ALNUM, *at) ? *at : '-');
    return buf_take(&filled);
}

/* A path that has a line of its own is left to that. */
static void add_place(const struct plan *plan, struct strv *paths, const char *folder,
                      const char *name)
{
    OWNED char *path = path_join(folder, name);
    if (!strv_has(paths, path) && !profile_find_followed(&plan->spec->settings->profile, path))
        strv_add(paths, path);
}

static void list_above(const struct plan *plan, const char *name, struct strv *paths)
{
    OWNED char *folder = xstrdup(plan->spec->project->workspace);
    for (char *slash; (slash = strrchr(folder, '/'));) {
        *slash = '\0';
        if (!plan_shows(plan, folder) && !plan_agent_can_write(plan, folder))
            add_place(plan, paths, *folder ? folder : "/", name);
    }
}

/* A version manager's installations are known by their files, which are covered so far. */
static void list_in_prefixes(const struct plan *plan, const char *name, struct strv *paths)
{
    OWNED char *ending = xasprintf("/%s", name);
    for (size_t i = 0; i < plan->prefixes.count; i++)
        add_place(plan, paths, plan->prefixes.items[i], name);
    for (size_t i = 0; i < plan->entry_count; i++)
        if (plan->entries[i].kind == ENTRY_EMPTY_FILE && ends_with(plan->entries[i].path, ending))
            add_place(plan, paths, "/", plan->entries[i].path);
}

void places_list(const struct plan *plan, const char *subject, struct strv *paths)
{
    if (starts_with(subject, PROFILE_ABOVE))
        list_above(plan, subject + strlen(PROFILE_ABOVE), paths);
    else if (starts_with(subject, PROFILE_PREFIX))
        list_in_prefixes(plan, subject + strlen(PROFILE_PREFIX), paths);
    else if (*subject == '/')
        strv_add_owned(paths, fill_in_cwd(plan, subject));
}

/* Some tools take a variable in lower case too. */
static const char *value_of(const char *variable)
{
    OWNED char *lower = xstrdup(variable);
    for (char *at = lower; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return getenv(getenv(variable) ? variable : lower);
}

char *places_source(const struct plan *plan, const struct profile_item *item, const char *path,
                    const char *inside)
{
    const struct project *project = plan->spec->project;
    const char *chosen = item->variable ? value_of(item->variable) : NULL;
    if (chosen && streq(chosen, "/dev/null"))
        return xstrdup("");
    if (chosen && *chosen)
        return starts_with(chosen, "~/") ? path_clean(project->home, chosen + strlen("~/"))
                                         : path_join(project->cwd, chosen);
    OWNED char *moved = profiles_host_path(&plan->spec->settings->profile, project->home, inside);
    return xstrdup(streq(moved, inside) || *item->subject == '@' ? path : moved);
}

char *places_in_default(const struct plan *plan, const char *text)
{
    const char *home = plan->spec->project->home, *tilde = strstr(text, "~/");
    OWNED char *path = tilde ? path_join(home, tilde + strlen("~/")) : NULL;
    OWNED char *moved =
        path ? profiles_host_path(&plan->spec->settings->profile, home, path) : NULL;
    const char *below = moved ? path_below(moved, home) : NULL;
    return below ? xasprintf("%.*s~/%s", (int)(tilde - text), text, below) : xstrdup(text);
}

void places_say_unfollowed(struct plan *plan)
{
    const struct profile *profile = &plan->spec->settings->profile;
    OWNED_STRV missing = {0};
    TABLE_EACH (row, table_unfollowed_settings) {
        OWNED_STRV paths = {0};
        if (*row->cells[0] == '@')
            places_list(plan, row->cells[0], &paths);
        else
            add_place(plan, &paths, plan->spec->project->home, row->cells[0]);
        for (size_t i = 0; i < paths.count; i++) {
            OWNED_SYMLINK_CHAIN chain = {0};
            if (access(paths.items[i], F_OK) == 0 && symlink_chain_find(&chain, paths.items[i]) &&
                !plan_shows(plan, chain.real) && !plan_hides_chain(plan, &chain) &&
                !profile_find_followed(profile, row->cells[0]))
                strv_add_owned(&missing, plan_short_path(plan, paths.items[i]));
        }
    }
    OWNED char *list = plan_short_list(&missing);
    if (missing.count)
        plan_notice(plan, "tools start without your %s; `ro PATH` shows a path as it is", list);
}
