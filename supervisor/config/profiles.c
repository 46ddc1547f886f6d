#include "supervisor/config/profiles.h"

#include <fcntl.h>
#include <strings.h>

#include "policy/pattern/hosts.h"
#include "policy/tables/table.h"
#include "policy/texts.h"
#include "supervisor/config/host_command.h"
#include "supervisor/config/policy_file.h"
#include "supervisor/config/symlink_chain.h"
#include "util/fd.h"
#include "util/path.h"
#include "util/text.h"

#define URLS_MAX 32 /* from one settings file */
#define NAME_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

USE_TABLE(moved_folders);

/* A profile's name becomes part of a path, so it may not hold a slash or begin with a dot. */
static bool is_name(const char *name)
{
    return *name && *name != '.' && !name[strspn(name, NAME_BYTES)] && strlen(name) <= 64;
}

bool profiles_add_layer(struct policy *policy, const struct options *options,
                        const struct project *project, struct err *e)
{
    const char *name = options->profile;
    if (!name)
        name = options->command ? path_base(options->command) : "none";
    if (streq(name, "none"))
        return true;
    OWNED char *file = xasprintf("profiles/%s.policy", name);
    OWNED char *path = path_join(project->config_dir, file);
    struct stat st;
    if (is_name(name) && (lstat(path, &st) == 0 || (errno != ENOENT && errno != ENOTDIR))) {
        OWNED_BUF text = {0};
        if (!fd_read_file(AT_FDCWD, path, 0, POLICY_FILE_MAX, &text))
            return err_set(e, errno, "read the profile %s (a file of at most 1 MiB)", path);
        return policy_add_profile(policy, name, path, buf_str(&text), text.len, e);
    }
    const struct policy_text *own = policy_text_find(file);
    if (own)
        return policy_add_profile(policy, name, file, own->text, own->length, e);
    if (!options->profile)
        return true;
    OWNED_BUF known = {0};
    for (const struct policy_text *each = policy_texts; each->name; each++)
        if (starts_with(each->name, "profiles/"))
            buf_printf(&known, "%.*s, ", (int)strcspn(path_base(each->name), "."),
                       path_base(each->name));
    return err_set(e, 0, "no profile '%.64s': choose %snone, or write %s/profiles/NAME.policy",
                   name, buf_str(&known), project->config_dir);
}

/* Where `path` lies if `variable` has moved `folder` elsewhere. NULL if it is not affected. */
static char *moved_by(const char *variable, const char *folder, const char *path)
{
    const char *below = path_below(path, folder);
    const char *place = below && variable ? getenv(variable) : NULL;
    return place && *place == '/' ? path_clean(place, below) : NULL;
}

char *profiles_host_path(const struct profile *profile, const char *home, const char *path)
{
    char *moved = NULL;
    PROFILE_EACH (state, profile, PROFILE_STATE)
        if ((moved = moved_by(state->extra, state->subject, path)))
            return moved;
    const char *below = path_below(path, home);
    TABLE_EACH (row, table_moved_folders)
        if (below && (moved = moved_by(row->cells[1], row->cells[0], below)))
            return moved;
    return xstrdup(path);
}

/* The value that the variable will have in the sandbox, or NULL. */
static const char *value_inside(const struct settings *settings, const char *name)
{
    const char *value = NULL;
    for (size_t i = 0; i < settings->env.count; i++) {
        const char *line = settings->env.items[i];
        if (starts_with(line, name) && line[strlen(name)] == '=')
            value = line + strlen(name) + 1;
        else if (streq(line, name) && getenv(name))
            value = getenv(name);
    }
    return value;
}

/* Add a rule that allows the host and port of an http or https URL, which may have other text after
 * it. Returns false for anything else. */
static bool allow_url(struct policy *policy, const char *origin, const char *url)
{
    bool plain = strncasecmp(url, "http://", strlen("http://")) == 0;
    if (!plain && strncasecmp(url, "https://", strlen("https://")) != 0)
        return false;
    url = strchr(url, '/') + 2;
    OWNED char *authority = xstrndup(url, strcspn(url, "/?#\\\"' \t\r\n"));
    const char *at = strrchr(authority, '@'), *host = at ? at + 1 : authority;
    bool has_port = strchr(host, ':') && !ends_with(host, "]");
    OWNED char *target = xasprintf("%s%s", host, has_port ? "" : plain ? ":80" : ":443");
    struct err e;
    uint16_t port = 0;
    OWNED char *name = hosts_parse_destination(target, &port, &e);
    if (!name)
        return false;
    /* The gate calls every loopback address "localhost" when it asks the policy. */
    bool loopback = streq(name, "::1") || streq(name, "0.0.0.0") || ends_with(name, ".localhost") ||
                    (starts_with(name, "127.") && !name[strspn(name, "0123456789.")]);
    OWNED char *line = loopback ? xasprintf("allow connect localhost:%u", port)
                                : xasprintf("allow connect %s", target);
    return policy_add_text(policy, LAYER_PROFILE, origin, line, strlen(line), &e);
}

/* `text` begins with "base". If it goes on like `base_url = "URL"` or `"baseURL": "URL"`, return
 * the text from the URL on, and otherwise "". */
static const char *url_after(const char *text)
{
    text += strlen("base");
    text += strspn(text, "_-");
    if (strncasecmp(text, "url", strlen("url")) != 0)
        return "";
    text += strlen("url");
    return text + strspn(text, "\"':= \t");
}

/* A base URL in the agent's settings file wins over the local one that agentsup gives it. Requests
 * then bypass the helper that replaces a placeholder by the real key, so the agent needs the key.
 */
static void pass_keys(struct policy *policy, const char *file)
{
    const struct secret_list *secrets = &policy_settings(policy)->secrets;
    for (size_t i = secrets->count; i-- > 0;) {
        const struct secret *each = &secrets->items[i];
        if (!each->of_profile || !each->url || each->source != SECRET_ENV || secret_is_unset(each))
            continue;
        OWNED char *why = xasprintf("%s names a base URL, so the agent gets %s itself; to keep the "
                                    "key outside, use %s instead",
                                    file, each->name, each->via);
        OWNED_BUF lines = {0};
        buf_printf(&lines, "env %s\nnotice ", each->name);
        word_add_quoted(&lines, why);
        struct err e;
        if (!policy_add_text(policy, LAYER_PROFILE, file, lines.data, lines.len, &e))
            policy_warn(policy, "%s", e.text);
    }
}

/* Allow the base URLs in a settings file. The user's own file is read, never the agent's copy, or
 * the agent could allow itself a host. Comment lines are skipped. */
static void allow_urls_in(struct policy *policy, const struct project *project, const char *path)
{
    OWNED char *source = profiles_host_path(&policy_settings(policy)->profile, project->home, path);
    OWNED_SYMLINK_CHAIN chain = {0};
    OWNED_BUF text = {0};
    if (!symlink_chain_find(&chain, source))
        return;
    /* The file is ignored if an agent can write it, or replace a symlink on the way to it. */
    for (size_t i = 0; i < chain.links.count; i++)
        if (host_command_in_agents_tree(policy_settings(policy), project, chain.links.items[i]))
            return;
    if (host_command_in_agents_tree(policy_settings(policy), project, chain.real) ||
        !fd_read_file(AT_FDCWD, chain.real, O_NOFOLLOW, POLICY_FILE_MAX, &text))
        return;
    size_t found = 0;
    for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));) {
        if (strchr("#/", line[strspn(line, " \t")]))
            continue;
        for (const char *at = line; found < URLS_MAX && (at = strcasestr(at, "base")); at++)
            found += allow_url(policy, source, url_after(at));
    }
    if (found)
        pass_keys(policy, source);
}

void profiles_allow_endpoints(struct policy *policy, const struct project *project)
{
    const struct settings *settings = policy_settings(policy);
    PROFILE_EACH (item, &settings->profile, PROFILE_ENDPOINT) {
        const char *url = value_inside(settings, item->subject);
        if (item->subject[0] == '/')
            allow_urls_in(policy, project, item->subject);
        else if (url && *url && !allow_url(policy, item->subject, url))
            policy_warn(policy, "%s is no http or https URL, so its host will ask", item->subject);
    }
}

/* Whether the flag is among the words before "--", as --flag, --flag=VALUE or -fVALUE. */
static bool has_flag(char *const *words, const char *flag)
{
    for (; *words && !streq(*words, "--"); words++)
        if (starts_with(*words, flag) &&
            (strchr("=", (*words)[strlen(flag)]) || (flag[0] == '-' && strlen(flag) == 2)))
            return true;
    return false;
}

/* Copy the words of an `args` line. In a word that ends in =$VAR, $VAR becomes the local base URL
 * of the secret whose line says `via VAR`. Returns false if no such secret is in force. */
static bool fill_words(const struct profile_item *item, const struct secret_list *secrets,
                       struct strv *words)
{
    for (size_t i = 0; i < item->words.count; i++) {
        const char *word = item->words.items[i], *mark = strstr(word, "=$");
        OWNED char *url = NULL;
        for (size_t k = 0; mark && !url && k < secrets->count; k++) {
            const struct secret *each = &secrets->items[k];
            if (each->via && streq(each->via, mark + 2) && !secret_is_unset(each))
                url = secret_local_url(each);
        }
        if (mark && !url)
            return false;
        strv_add_owned(words,
                       url ? xasprintf("%.*s=%s", (int)(mark - word), word, url) : xstrdup(word));
    }
    return true;
}

/* Insert `words` right after the program's name, which may follow a launcher such as npx. Returns
 * false, and adds nothing, if the name is missing or the user gave a flag that makes them needless.
 */
static bool add_arguments(const struct profile_item *item, const struct strv *words,
                          struct strv *command)
{
    size_t at = 0;
    while (at < command->count && !streq(path_base(command->items[at]), item->subject))
        at++;
    if (at == command->count || has_flag(command->items + at + 1, item->words.items[0]))
        return false;
    for (size_t i = 0; i < item->except.count; i++)
        if (has_flag(command->items + at + 1, item->except.items[i]))
            return false;
    struct strv longer = {0};
    for (size_t i = 0; i < command->count; i++) {
        strv_add(&longer, command->items[i]);
        if (i == at)
            strv_extend(&longer, words);
    }
    strv_free(command);
    *command = longer;
    return true;
}

/* Append "VERB a, b" as one part of the notice, and empty the list. */
static void add_part(struct strv *parts, const char *verb, struct strv *list)
{
    OWNED char *joined = strv_join(list, ", ");
    if (list->count)
        strv_add_owned(parts, xasprintf("%s %s", verb, joined));
    strv_free(list);
}

static void describe_lines(const struct policy *policy, struct strv *parts)
{
    struct strv passed = {0};
    size_t hosts = 0, variables = 0;
    const struct policy_line *line;
    for (size_t i = 0; (line = policy_line(policy, i)); i++) {
        if (line->layer != LAYER_PROFILE)
            continue;
        hosts += starts_with(line->text, "allow connect ");
        if (!starts_with(line->text, "env "))
            continue;
        const char *name = line->text + strlen("env ");
        if (strchr(name, '='))
            variables++;
        else if (getenv(name))
            strv_add(&passed, name);
    }
    if (hosts)
        strv_add_owned(parts, xasprintf("allows %zu host%s", hosts, hosts == 1 ? "" : "s"));
    add_part(parts, "passes", &passed);
    if (variables)
        strv_add_owned(parts,
                       xasprintf("sets %zu variable%s", variables, variables == 1 ? "" : "s"));
}

void profiles_apply(struct policy *policy, const struct project *project, struct strv *command)
{
    const struct profile *profile = &policy_settings(policy)->profile;
    OWNED_STRV parts = {0};
    struct strv list = {0};
    PROFILE_EACH (item, profile, PROFILE_NOTE)
        strv_add(&parts, item->subject);
    PROFILE_EACH (item, profile, PROFILE_ARGS) {
        OWNED_STRV words = {0};
        if (fill_words(item, &policy_settings(policy)->secrets, &words) &&
            add_arguments(item, &words, command))
            strv_add_owned(&list, text_command(&words));
    }
    add_part(&parts, "adds", &list);
    PROFILE_EACH (item, profile, PROFILE_STATE)
        strv_add_owned(&list, xasprintf("~/%s", path_below(item->subject, project->home)));
    add_part(&parts, "has its own", &list);
    describe_lines(policy, &parts);
    OWNED char *text = strv_join(&parts, "; ");
    if (parts.count)
        policy_warn(policy, "profile %s: %s", profile->name ? profile->name : "none", text);
}
