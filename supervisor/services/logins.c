/* supervisor/services/logins.c - get a login for agentsup-keys: from git's credential helper, from
 * gh, or from a `secret` line's command.
 * Promises: a login goes to agentsup-keys alone, and no error holds one. */
#include <fnmatch.h>
#include <utlist.h>

#include "supervisor/services/state.h"
#include "util/clock.h"
#include "util/text.h"

#define KEPT_MS 60000 /* so that one command does not run the helper for each of its requests */

struct kept_login {
    char *name, *value;
    int64_t fetched_ms;
    struct kept_login *next;
};

static bool add_kept(struct service_call *call, const char *name)
{
    struct kept_login *kept;
    pthread_mutex_lock(&call->services->lock);
    LL_FOREACH (call->services->logins, kept)
        if (streq(kept->name, name) && clock_steady_ms() - kept->fetched_ms < KEPT_MS)
            break;
    if (kept)
        strv_add(&call->results, kept->value);
    pthread_mutex_unlock(&call->services->lock);
    return kept;
}

static void forget_older(struct services *services, int64_t limit_ms)
{
    for (struct kept_login **link = &services->logins, *kept; (kept = *link);) {
        if (kept->fetched_ms >= limit_ms) {
            link = &kept->next;
            continue;
        }
        *link = kept->next;
        free(kept->name);
        free(kept->value);
        free(kept);
    }
}

static void add_and_keep(struct service_call *call, const char *name, const char *value)
{
    struct kept_login *kept = xcalloc(1, sizeof *kept);
    *kept = (struct kept_login){xstrdup(name), xstrdup(value), clock_steady_ms(), NULL};
    strv_add(&call->results, value);
    pthread_mutex_lock(&call->services->lock);
    forget_older(call->services, kept->fetched_ms - KEPT_MS);
    LL_PREPEND(call->services->logins, kept);
    pthread_mutex_unlock(&call->services->lock);
}

void logins_forget(struct services *services)
{
    forget_older(services, INT64_MAX);
}

/* Whether the setting is a helper that git may run for `wanted`, going by the host alone. */
static bool is_helper_for(const char *name, const char *wanted)
{
    if (fnmatch("credential*.helper", name, 0) != 0)
        return false;
    OWNED char *scope = xstrndup(name, strlen(name) - strlen(".helper"));
    char *host =
        strstr(scope, "://") ? strstr(scope, "://") + strlen("://") : strchrnul(scope, '.');
    host += *host == '.';
    host[strcspn(host, "/")] = '\0';
    host = strrchr(host, '@') ? strrchr(host, '@') + 1 : host;
    host[strcspn(host, ":")] = '\0';
    return !*host || fnmatch(host, wanted, FNM_CASEFOLD) == 0;
}

bool logins_has_helper(const struct services *services, const struct remote_address *address)
{
    const struct git_settings *settings = &services->settings;
    for (size_t i = 0; address->transport == TRANSPORT_HTTPS && i < settings->names.count; i++)
        if (*settings->values.items[i] && is_helper_for(settings->names.items[i], address->host))
            return true;
    return false;
}

/* git reads no file of settings, since one could lie where the agent writes. Another host's helper
 * is left out, so it need not be safe. */
static bool pass_credential_settings(struct service_call *call, const char *host,
                                     struct strv *variables)
{
    const struct git_settings *settings = &call->services->settings;
    size_t count = 0;
    for (size_t i = 0; i < settings->names.count; i++) {
        const char *name = settings->names.items[i], *value = settings->values.items[i];
        OWNED_COMMAND checked = {0};
        bool is_helper = ends_with(name, ".helper");
        if (!starts_with(name, "credential.") || (is_helper && !is_helper_for(name, host)))
            continue;
        OWNED char *line = xasprintf("%s%s", strchr("!/", *value) ? "" : "git-credential-", value);
        if (is_helper && !programs_find(call, &checked, line, WORDS("sh")))
            return false;
        strv_add_owned(variables, xasprintf("GIT_CONFIG_KEY_%zu=%s", count, name));
        strv_add_owned(variables, xasprintf("GIT_CONFIG_VALUE_%zu=%s", count++, value));
    }
    strv_add_owned(variables, xasprintf("GIT_CONFIG_COUNT=%zu", count));
    strv_extend(variables, WORDS("GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=/dev/null",
                                 "GIT_ASKPASS=", "SSH_ASKPASS"));
    return true;
}

static void add_field(struct buf *out, const char *lines, const char *start)
{
    const char *found = strstr(lines, start);
    if (found)
        buf_add(out, found + strlen(start), strcspn(found + strlen(start), "\n"));
}

/* If the helper has no login, the request goes without one, and the server says what it lacks. */
static bool add_git_login(struct service_call *call, const char *url, const char *host)
{
    OWNED char *input = xasprintf("url=%s\n\n", url);
    OWNED_COMMAND command = {0};
    OWNED_RUN run = {.input = input};
    OWNED_BUF pair = {0};
    OWNED_BUF header = {0};
    struct err e;
    if (!pass_credential_settings(call, host, &run.variables) ||
        !programs_find(call, &command, NULL, WORDS("git", "credential", "fill")))
        return false;
    if (programs_run(call, &command, &run, &e)) {
        add_field(&pair, buf_str(&run.output), "\nusername=");
        buf_putc(&pair, ':');
        add_field(&pair, buf_str(&run.output), "\npassword=");
        buf_puts(&header, "Basic ");
        text_add_base64(&header, pair.data, pair.len);
    }
    add_and_keep(call, url, buf_str(&header));
    return true;
}

bool serve_login(struct service_call *call)
{
    const char *url = call_word(call, 0);
    OWNED_ADDRESS address;
    remote_address_parse(&address, url);
    if (address.transport == TRANSPORT_SSH) /* for LFS, whose login the helper holds already */
        return git_access_judge(call, url, call_word(call, 1), call_word(call, 2));
    if (!call->services->serves_https || !logins_has_helper(call->services, &address))
        return call_refuse(call, "no credential helper of the user's serves this URL");
    return asking_may_connect(call, address.host, address.port ? address.port : 443, NULL) &&
           git_access_judge(call, url, call_word(call, 1), call_word(call, 2)) &&
           (add_kept(call, url) || add_git_login(call, url, address.host));
}

bool logins_add_gh_token(struct service_call *call, const char *host)
{
    OWNED_COMMAND command = {0};
    OWNED_RUN run = {0};
    struct err e;
    if (add_kept(call, host))
        return true;
    if (!programs_find(call, &command, NULL, WORDS("gh", "auth", "token", "--hostname", host)))
        return false;
    if (!programs_run(call, &command, &run, &e) || !from_command_trim(&run.output, &e))
        return call_refuse(
            call, "gh on the host has no login for %s; the user can run `gh auth login` there",
            host);
    add_and_keep(call, host, run.output.data);
    return true;
}

bool serve_key(struct service_call *call)
{
    const struct secrets *secrets = call->services->config.secrets;
    size_t index = strtoul(call_word(call, 0), NULL, 10);
    struct from_command_setting setting = FROM_COMMAND_PLAIN;
    OWNED_BUF value = {0};
    struct err e;
    setting.cancel = call->socket;
    if (index >= secrets->key_count || !secrets->keys[index].source.command.program)
        return call_refuse(call, "that key has no command");
    if (!from_command_run(&secrets->keys[index].source.command, &setting, &value, &e) ||
        !from_command_trim(&value, &e))
        return call_refuse(call, "%s", e.text);
    strv_add(&call->results, value.data);
    return true;
}
