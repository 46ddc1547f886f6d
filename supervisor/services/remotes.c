#include "supervisor/services/remotes.h"

#include <fcntl.h>
#include <fnmatch.h>

#include "policy/pattern/words.h"
#include "policy/tables/table.h"
#include "supervisor/config/git_config_parse.h"
#include "util/fd.h"
#include "util/path.h"

#define CONFIG_BYTES_MAX (1U << 20)
#define URL_BYTES_MAX 2000
#define REMOTES_MAX 256

USE_TABLE(repository_settings);

/* ---- Settings ---- */

const char *git_settings_get(const struct git_settings *settings, const char *name)
{
    for (size_t i = settings->names.count; i-- > 0;)
        if (streq(settings->names.items[i], name))
            return settings->values.items[i];
    return NULL;
}

bool git_settings_is_true(const struct git_settings *settings, const char *name)
{
    const char *value = git_settings_get(settings, name);
    return value && *value && fnmatch("@(false|no|off|0)", value, FNM_EXTMATCH | FNM_CASEFOLD) != 0;
}

void git_settings_add(struct git_settings *settings, const char *name, const char *value)
{
    strv_add(&settings->names, name);
    strv_add(&settings->values, value);
}

/* ---- URLs ---- */

static bool is_plain_name(const char *name, const char *others)
{
    for (const char *at = name; *at; at++)
        if (!strchr(ALNUM "._-", *at) && !strchr(others, *at))
            return false;
    return *name && *name != '-';
}

/* `text` is [USER@]HOST[:PORT], with brackets around an IPv6 address. */
static bool parse_authority(struct remote_address *address, char *text, bool has_port)
{
    char *host = strrchr(text, '@'), *port = NULL;
    if (host)
        address->user = xstrndup(text, (size_t)(host - text));
    host = host ? host + 1 : text;
    char *end = *host == '[' ? strchr(host, ']') : NULL;
    if (has_port && (port = strchr(end ? end : host, ':')))
        *port++ = '\0';
    if (end && !end[1])
        host++, *end = '\0';
    address->host = xstrdup(host);
    unsigned long number = port ? strtoul(port, NULL, 10) : 0;
    address->port = (uint16_t)number;
    return is_plain_name(host, end ? ":" : "") &&
           (!address->user || is_plain_name(address->user, "@+%")) &&
           (!port || (!port[strspn(port, DIGITS)] && number && number <= UINT16_MAX));
}

static enum transport parse_url(struct remote_address *address, const char *url)
{
    const char *rest = strstr(url, "://"), *bracket = strchr(url, ']');
    const char *colon = strchr(bracket && strchr(url, '[') < strchr(url, ':') ? bracket : url, ':');
    if (starts_with(url, "file://") || !colon || memchr(url, '/', (size_t)(colon - url))) {
        address->path = xstrdup(starts_with(url, "file://") ? rest + 3 : url);
        return TRANSPORT_LOCAL;
    }
    if (rest != colon) { /* as scp writes it */
        OWNED char *authority = xstrndup(url, (size_t)(colon - url));
        address->path = xstrdup(colon + 1);
        return colon[1] != ':' && parse_authority(address, authority, false) ? TRANSPORT_SSH
                                                                             : TRANSPORT_OTHER;
    }
    bool https = starts_with(url, "https://");
    OWNED char *authority = xstrndup(rest + 3, strcspn(rest + 3, "/"));
    const char *path = rest + 3 + strlen(authority);
    address->path = xstrdup(path + (!https && starts_with(path, "/~")));
    if (!parse_authority(address, authority, true))
        return TRANSPORT_OTHER;
    if (!https)
        return fnmatch("@(ssh|git+ssh|ssh+git)://*", url, FNM_EXTMATCH) ? TRANSPORT_OTHER
                                                                        : TRANSPORT_SSH;
    for (size_t length = strlen(path); length && path[length - 1] == '/';)
        address->path[--length] = '\0';
    bool plain = is_plain_name(address->path, "/~%+@,=:") && !strstr(path, "/..") &&
                 !strcasestr(path, "%2e");
    return plain ? TRANSPORT_HTTPS : TRANSPORT_OTHER;
}

void remote_address_parse(struct remote_address *address, const char *url)
{
    *address = (struct remote_address){0};
    for (const char *at = url; *at; at++)
        if ((unsigned char)*at < ' ' || at - url > URL_BYTES_MAX)
            return;
    enum transport transport = parse_url(address, url);
    if (*address->path && *address->path != '-')
        address->transport = transport;
}

void remote_address_free(struct remote_address *address)
{
    free(address->user);
    free(address->host);
    free(address->path);
}

static bool same_text(const char *a, const char *b)
{
    return a && b ? streq(a, b) : a == b;
}

static bool same_address(const struct remote_address *a, const struct remote_address *b)
{
    return a->transport && a->transport == b->transport && a->port == b->port &&
           same_text(a->user, b->user) && same_text(a->host, b->host) && streq(a->path, b->path);
}

/* ---- The repository's remotes ---- */

/* The URL after the longest prefix that a url.BASE.KEY setting replaces; NULL if none does. */
static char *rewrite(const struct git_settings *settings, const char *key, const char *url)
{
    char *best = NULL;
    for (size_t i = 0, longest = 0; i < settings->names.count; i++) {
        const char *name = settings->names.items[i], *prefix = settings->values.items[i];
        if (!starts_with(name, "url.") || !ends_with(name, key) || strlen(name) < strlen(key) + 4 ||
            !starts_with(url, prefix) || strlen(prefix) <= longest)
            continue;
        longest = strlen(prefix);
        free(best);
        best = xasprintf("%.*s%s", (int)(strlen(name) - strlen(key) - 4), name + 4, url + longest);
    }
    return best;
}

static void add_remote(struct remotes *remotes, const char *name, const char *url)
{
    if (!url || remotes->count >= REMOTES_MAX)
        return;
    remotes->items = xreallocarray(remotes->items, remotes->count + 1, sizeof *remotes->items);
    struct remote *remote = &remotes->items[remotes->count++];
    *remote = (struct remote){.name = xstrdup(name), .url = xstrdup(url)};
    remote_address_parse(&remote->address, url);
}

struct reading {
    struct git_settings *settings, urls; /* `urls` has the names of remotes */
};

static void on_setting(const struct git_setting *setting, void *arg)
{
    struct reading *reading = arg;
    const char *value = setting->value ? setting->value : "true";
    if (!setting->name)
        return;
    if (streq(setting->section, "remote") && setting->subsection &&
        cell_has("url pushurl", setting->key))
        git_settings_add(&reading->urls, setting->subsection, value);
    else if (table_matches(table_repository_settings, setting->name, 0))
        git_settings_add(reading->settings, setting->name, value);
}

void remotes_read(struct remotes *remotes, const struct project *project,
                  struct git_settings *settings)
{
    struct reading reading = {.settings = settings};
    OWNED_BUF text = {0};
    remotes->git_folder =
        project->git.common ? xstrdup(project->git.common) : path_join(project->workspace, ".git");
    OWNED char *path = path_join(remotes->git_folder, "config");
    if (fd_read_file(AT_FDCWD, path, O_NOFOLLOW, CONFIG_BYTES_MAX, &text))
        git_config_parse(buf_str(&text), on_setting, &reading);
    for (size_t i = 0; i < reading.urls.names.count; i++) {
        const char *name = reading.urls.names.items[i], *url = reading.urls.values.items[i];
        OWNED char *used = rewrite(settings, ".insteadof", url);
        OWNED char *pushed_to = rewrite(settings, ".pushinsteadof", url);
        add_remote(remotes, name, used ? used : url);
        add_remote(remotes, name, pushed_to);
    }
    strv_free(&reading.urls.names);
    strv_free(&reading.urls.values);
}

const struct remote *remotes_find(const struct remotes *remotes, const char *name_or_url)
{
    OWNED_ADDRESS address;
    remote_address_parse(&address, name_or_url);
    for (size_t i = 0; i < remotes->count; i++)
        if (same_address(&address, &remotes->items[i].address))
            return &remotes->items[i];
    for (size_t i = 0; i < remotes->count; i++)
        if (!strchr(name_or_url, ':') && streq(name_or_url, remotes->items[i].name))
            return &remotes->items[i];
    return NULL;
}

bool remotes_check_url(const struct remotes *remotes, const char *url, struct err *e)
{
    return remotes_find(remotes, url) ||
           !(strstr(url, "..") || strcasestr(url, "%2e") || strstr(url, "%25")) ||
           err_set(e, 0,
                   "a URL with .., %%2e or %%25 may lead anywhere on its host; write the plain "
                   "path, or the user can add it as a remote before the run");
}

void remotes_free(struct remotes *remotes)
{
    for (size_t i = 0; i < remotes->count; i++) {
        free(remotes->items[i].name);
        free(remotes->items[i].url);
        free(remotes->items[i].repository);
        remote_address_free(&remotes->items[i].address);
    }
    free(remotes->items);
    free(remotes->git_folder);
}
