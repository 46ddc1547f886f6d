#include "supervisor/gate/judge/facts/git_config.h"

#include <fcntl.h>
#include <fnmatch.h>

#include "policy/tables/table.h"
#include "supervisor/config/git_config_parse.h"
#include "util/fd.h"

#define CONFIG_MAX (128U << 10)
#define SETTINGS_MAX 3000

USE_TABLE(harmless_git_settings);

/* Lists a setting as "name=value". One that is not plain is listed as "?" and its text. */
static void list_setting(const struct git_setting *setting, void *settings)
{
    if (((struct strv *)settings)->count > SETTINGS_MAX)
        return;
    if (setting->plain && !strchr(setting->name, '='))
        strv_add_owned(settings, xasprintf("%s=%s", setting->name, setting->value));
    else
        strv_add_owned(settings,
                       xasprintf("?%s %s", setting->name ? setting->name : "", setting->text));
}

static bool has_remote(const struct strv *settings, const char *name, size_t length)
{
    OWNED char *url = xasprintf("remote.%.*s.url=", (int)length, name);
    for (size_t i = 0; !memchr(name, '=', length) && i < settings->count; i++)
        if (starts_with(settings->items[i], url))
            return true;
    return false;
}

static bool may_be_added(const struct table_row *row, const char *key, const char *value,
                         const struct strv *settings, unsigned how)
{
    const char *when = row->cells[1], *pattern = row->cells[2];
    bool one_colon_at_most = strchr(value, ':') == strrchr(value, ':');
    if (*pattern && (!one_colon_at_most || fnmatch(pattern, value, FNM_EXTMATCH) != 0))
        return false;
    if (streq(when, "value-is-remote"))
        return streq(value, ".") || has_remote(settings, value, strlen(value));
    if (!streq(when, "subsection-is-remote"))
        return streq(when, "always") ||
               (streq(when, "by-submodule") && (how & CONFIG_BY_SUBMODULE));
    const char *name = strchr(key, '.') + 1;
    return has_remote(settings, name, (size_t)(strrchr(key, '.') - name));
}

/* `added_to` holds all settings of the new text, or is NULL for a setting that is removed. */
static bool is_harmless(const char *setting, const struct strv *added_to, unsigned how)
{
    /* A URL such as "ext::command" runs a program. */
    if (*setting == '?' || strstr(setting, "::"))
        return false;
    const char *equals = strchr(setting, '=');
    OWNED char *key = xstrndup(setting, (size_t)(equals - setting));
    TABLE_EACH (row, table_harmless_git_settings) {
        if (fnmatch(row->cells[0], key, FNM_EXTMATCH) != 0)
            continue;
        if (streq(row->cells[1], "new-submodule"))
            return how == (CONFIG_FRESH | CONFIG_BY_SUBMODULE);
        return (how & CONFIG_FRESH) || (added_to ? may_be_added(row, key, equals + 1, added_to, how)
                                                 : !streq(row->cells[1], "fresh"));
    }
    return false;
}

/* The settings that matter and are in both lists, in their order. git takes the last value of a key
 * and the first URL, so the same settings in another order can mean something new. */
static char *join_kept(const struct strv *settings, const struct strv *others, unsigned how)
{
    OWNED_STRV kept = {0};
    for (size_t i = 0; i < settings->count; i++)
        if (strv_has(others, settings->items[i]) && !is_harmless(settings->items[i], NULL, how))
            strv_add(&kept, settings->items[i]);
    return strv_join(&kept, "\n");
}

void git_config_risks(const char *before, const char *after, unsigned how, struct strv *risks)
{
    OWNED_STRV old = {0};
    OWNED_STRV new = {0};
    git_config_parse(before, list_setting, &old);
    git_config_parse(after, list_setting, &new);
    if (old.count > SETTINGS_MAX || new.count > SETTINGS_MAX) {
        strv_add(risks, "too many settings to compare");
        return;
    }
    for (size_t i = 0; i < new.count; i++)
        if (!strv_has(&old, new.items[i]) && !is_harmless(new.items[i], &new, how))
            strv_add(risks, new.items[i]);
    for (size_t i = 0; i < old.count; i++)
        if (!strv_has(&new, old.items[i]) && !is_harmless(old.items[i], NULL, how))
            strv_add_owned(risks, xasprintf("no more %s", old.items[i]));
    OWNED char *old_order = join_kept(&old, &new, how);
    OWNED char *new_order = join_kept(&new, &old, how);
    if (!streq(old_order, new_order))
        strv_add(risks, "settings repeated or in another order");
}

static char *read_whole(int fd)
{
    OWNED_BUF text = {0};
    bool whole =
        fd >= 0 && fd_read_all(fd, CONFIG_MAX, &text) && strlen(buf_str(&text)) == text.len;
    return whole ? buf_take(&text) : NULL;
}

char *git_config_read(const struct resolved_path *file)
{
    OWNED_FD fd = resolved_is(file, S_IFREG) ? resolved_open(file, O_RDONLY | O_NONBLOCK) : -1;
    return read_whole(fd);
}

bool git_config_is_harmless(const struct sandbox *sandbox, const char *path)
{
    struct statx st;
    OWNED_FD fd = sandbox_open(sandbox, path, O_RDONLY | O_NONBLOCK);
    bool has_no_writer = fd >= 0 && stat_at(fd, "", &st) && S_ISREG(st.stx_mode) &&
                         st.stx_nlink == 1 && fd_could_lease(fd, F_RDLCK);
    OWNED char *text = has_no_writer ? read_whole(fd) : NULL;
    OWNED_STRV risks = {0};
    if (text)
        git_config_risks("", text, CONFIG_FRESH, &risks);
    return text && !risks.count;
}
