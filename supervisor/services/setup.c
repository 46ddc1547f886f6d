/* supervisor/services/setup.c - choose the services of a run, and point git and gh at them. */
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/socket.h>

#include "policy/decide.h"
#include "policy/tables/table.h"
#include "supervisor/config/load_policy.h"
#include "supervisor/sandbox/plan/program.h"
#include "supervisor/sandbox/settings/lines.h"
#include "supervisor/secrets/client_wire.h"
#include "supervisor/services/state.h"
#include "util/fd.h"
#include "util/os/helper.h"
#include "util/path.h"
#include "util/text.h"

#define GH_FOLDER SERVICES_FOLDER "/gh"
#define SETTINGS_BYTES_MAX (1U << 20)
#define SOCKET_FD_MIN 20 /* the sandbox's set-up reuses the low numbers */

USE_TABLE(gh_settings);
USE_TABLE(signing_formats);

struct setup {
    struct services *services;
    struct plan *plan;
    char *client;        /* the host's path of agentsup-client */
    struct buf *general; /* git's settings for every repository */
    struct buf own;      /* for the workspace's repository alone */
};

static bool has_setting(const struct git_settings *settings, const char *pattern)
{
    for (size_t i = 0; i < settings->names.count; i++)
        if (*settings->values.items[i] && fnmatch(pattern, settings->names.items[i], 0) == 0)
            return true;
    return false;
}

static void add_link(struct setup *setup, const char *name)
{
    OWNED char *path = path_join(SERVICES_FOLDER, name);
    plan_add(setup->plan, ENTRY_SYMLINK, path, CLIENT_PROGRAM);
}

static int add_socket(struct setup *setup, const char *path, int type)
{
    OWNED_FD first = socket(AF_UNIX, type | SOCK_CLOEXEC, 0);
    int fd = fcntl(first, F_DUPFD_CLOEXEC, SOCKET_FD_MIN);
    if (fd >= 0)
        plan_add(setup->plan, ENTRY_SOCKET, path, fd_name(fd).text);
    return fd;
}

/* Give the repository's own git folder more settings, and those below it that `inner` matches. */
static void add_include(struct setup *setup, const char *name, const struct buf *text,
                        const char *inner)
{
    OWNED char *path = path_join(SERVICES_FOLDER, name);
    OWNED_BUF condition = {0};
    if (!text->len)
        return;
    buf_puts(&condition, "gitdir:");
    text_add_as_pattern(&condition, setup->services->remotes.git_folder);
    plan_add(setup->plan, ENTRY_FILE, path, text->data);
    plan_git_setting(setup->general, "includeIf", condition.data, "path", path);
    buf_puts(&condition, inner);
    plan_git_setting(setup->general, "includeIf", condition.data, "path", path);
}

/* Read a file of the person's to carry it in, unless it is hidden or the agent could have written
 * or chosen it. */
static bool read_to_carry(const struct plan *plan, const char *path, struct buf *text)
{
    OWNED_SYMLINK_CHAIN chain = {0};
    return symlink_chain_find(&chain, path) && !plan_hides_chain(plan, &chain) &&
           !plan_link_left_by_any_run(plan, &chain) &&
           !host_command_agent_controls(plan->spec->settings, plan->spec->project, path) &&
           fd_read_file(AT_FDCWD, path, 0, SETTINGS_BYTES_MAX, text);
}

/* ---- Remotes ---- */

static void plan_ssh(struct setup *setup)
{
    struct services *services = setup->services;
    const struct project *project = services->config.project;
    OWNED char *folder = path_join(project->home, ".ssh");
    OWNED char *config = path_join(folder, "config");
    bool wanted = access(folder, F_OK) == 0 || getenv("SSH_AUTH_SOCK") ||
                  getenv("GIT_SSH_COMMAND") || has_setting(&services->settings, "core.sshcommand");
    for (size_t i = 0; i < services->remotes.count; i++)
        wanted |= services->remotes.items[i].address.transport == TRANSPORT_SSH;
    if (wanted && host_command_agent_controls(setup->plan->spec->settings, project, config)) {
        plan_notice(setup->plan,
                    "git cannot use your ssh keys here, since the agent can change ~/.ssh/config");
        return;
    }
    services->serves_ssh = wanted;
    if (!wanted)
        return;
    add_link(setup, "ssh");
    plan_git_setting(setup->general, "core", NULL, "sshCommand", SERVICES_FOLDER "/ssh");
}

/* The client takes the place of git-remote-https, so every URL stays as it is. */
static bool stand_in_for_https(struct setup *setup, const char *git)
{
    static const char *const folders[] = {"../../lib/git-core", "../../libexec/git-core"};
    OWNED char *real = git ? realpath(git, NULL) : NULL;
    for (size_t i = 0; real && i < COUNT(folders); i++) {
        OWNED char *given = path_clean(real, folders[i]);
        OWNED char *folder = realpath(given, NULL);
        OWNED char *path = folder ? path_join(folder, "git-remote-https") : NULL;
        if (path && access(path, X_OK) == 0 && plan_shows(setup->plan, folder) &&
            !plan_gated_tree(setup->plan, folder)) {
            plan_add(setup->plan, ENTRY_STAND_IN, path, setup->client);
            return true;
        }
    }
    return false;
}

static void plan_https(struct setup *setup)
{
    struct services *services = setup->services;
    if (!has_setting(&services->settings, "credential*.helper"))
        return;
    OWNED char *git = program_find(setup->plan, "git");
    bool system = stand_in_for_https(setup, "/usr/bin/git");
    services->serves_https = stand_in_for_https(setup, git) || system;
    if (services->serves_https)
        add_link(setup, "askpass");
    for (size_t i = 0; services->serves_https && i < services->remotes.count; i++) {
        const struct remote *remote = &services->remotes.items[i];
        OWNED char *url = xasprintf(GRANT_URL, SECRET_PORT, i);
        if (logins_has_helper(services, &remote->address) &&
            remotes_find(&services->remotes, remote->name) == remote)
            plan_git_setting(&setup->own, "remote", remote->name, "lfsurl", url);
    }
}

/* The folder of a local remote that the sandbox cannot reach by itself, or NULL. */
static char *find_repository(const struct plan *plan, const char *path)
{
    const struct project *project = plan->spec->project;
    static const char *const forms[] = {"", ".git"};
    for (size_t i = 0; i < COUNT(forms); i++) {
        OWNED char *base = path_join(project->workspace, path);
        OWNED char *whole = xasprintf("%s%s", base, forms[i]);
        OWNED_SYMLINK_CHAIN chain = {0};
        if (symlink_chain_find(&chain, whole) && !plan_untrusted_link(plan, &chain) &&
            (git_layout_mode(chain.real, "HEAD") || git_layout_mode(chain.real, ".git/HEAD")) &&
            !plan_shows(plan, chain.real) && !plan_hides(plan, chain.real) &&
            !path_below(project->home, chain.real) && !path_below(project->workspace, chain.real) &&
            !path_below(chain.real, project->state_dir))
            return xstrdup(chain.real);
    }
    return NULL;
}

static void plan_local(struct setup *setup)
{
    struct remotes *remotes = &setup->services->remotes;
    OWNED_STRV named = {0};
    for (struct remote *remote = remotes->items; remote && remote < remotes->items + remotes->count;
         remote++) {
        if (remote->address.transport == TRANSPORT_LOCAL)
            remote->repository = find_repository(setup->plan, remote->address.path);
        if (!remote->repository || strv_has(&named, remote->name))
            continue;
        strv_add(&named, remote->name);
        setup->services->serves_local = true;
        add_link(setup, "git-upload-pack");
        add_link(setup, "git-receive-pack");
        plan_git_setting(&setup->own, "remote", remote->name, "uploadpack",
                         SERVICES_FOLDER "/git-upload-pack");
        plan_git_setting(&setup->own, "remote", remote->name, "receivepack",
                         SERVICES_FOLDER "/git-receive-pack");
    }
}

/* ---- Signing ---- */

static bool may_come_to_sign(const struct services_config *config, char *kind)
{
    struct request request = {KIND_SIGN, .path = kind, .known = FACTS_ALL};
    struct match match = policy_decide(config->policy, NULL, &request);
    if (match.rule && match.verdict != VERDICT_ASK) /* the built-in rules are not loaded yet */
        return match.verdict == VERDICT_ALLOW;
    if (!config->nobody_to_ask)
        return true;
    struct policy_in_force loaded = {.project = *config->project};
    struct err e;
    bool allowed = load_policy_remembered(&loaded, &e) &&
                   (match = policy_match_kind(loaded.remembered, &request)).rule &&
                   match.verdict == VERDICT_ALLOW;
    policy_free(loaded.remembered);
    return allowed;
}

/* The lists by which git checks a signature hold public keys, but often lie in ~/.ssh. */
static void plan_signer_lists(struct setup *setup)
{
    static const char *const keys[] = {"allowedsignersfile", "revocationfile"};
    const struct project *project = setup->services->config.project;
    for (size_t i = 0; i < COUNT(keys); i++) {
        OWNED char *name = xasprintf("gpg.ssh.%s", keys[i]);
        const char *given = git_settings_get(&setup->services->settings, name);
        if (!given)
            continue;
        OWNED char *path =
            starts_with(given, "~/") ? path_join(project->home, given + 2) : xstrdup(given);
        OWNED char *inside = path_join(SERVICES_FOLDER, keys[i]);
        OWNED_BUF text = {0};
        bool copies = *path == '/' && read_to_carry(setup->plan, path, &text) &&
                      !strstr(buf_str(&text), "PRIVATE KEY");
        if (copies)
            plan_add(setup->plan, ENTRY_FILE, inside, buf_str(&text));
        plan_git_setting(setup->general, "gpg", "ssh", keys[i], copies ? inside : given);
    }
}

static void plan_signing(struct setup *setup)
{
    static char *const kinds[] = {"commit", "tag"};
    struct services *services = setup->services;
    const char *key = git_settings_get(&services->settings, "user.signingkey");
    const char *format = git_settings_get(&services->settings, "gpg.format");
    bool usable =
        setup->client && signing_program(services) && (key || !format || !streq(format, "ssh"));
    OWNED_BUF automatic = {0};
    services->serves_signing = usable && key;
    for (size_t i = 0; i < COUNT(kinds); i++) {
        OWNED char *name = xasprintf("%s.gpgsign", kinds[i]);
        if (!git_settings_is_true(&services->settings, name))
            continue;
        services->serves_signing = usable;
        if (usable && may_come_to_sign(&services->config, kinds[i]))
            plan_git_setting(&automatic, kinds[i], NULL, "gpgSign", "true");
        else
            plan_notice(setup->plan, "%ss made in the sandbox will be unsigned: %s%s", kinds[i],
                        usable ? "your key signs only after an answer, or with the rule allow sign "
                               : "your settings name no key",
                        usable ? kinds[i] : "");
    }
    if (!services->serves_signing)
        return;
    const struct table_row *row = table_find(table_signing_formats, format ? format : "openpgp");
    OWNED char *program = path_join(SERVICES_FOLDER, row->cells[1]);
    add_link(setup, row->cells[1]);
    plan_git_setting(setup->general, "gpg", NULL, "format", row->cells[0]);
    plan_git_setting(setup->general, "gpg", row->cells[0], "program", program);
    if (key)
        plan_git_setting(setup->general, "user", NULL, "signingKey", key);
    add_include(setup, "signing.gitconfig", &automatic, "/");
}

/* ---- gh ---- */

static bool gh_has_own_login(const struct plan *plan)
{
    const struct settings *settings = plan->spec->settings;
    OWNED char *usual = path_join(plan->spec->project->home, ".config/gh/hosts.yml");
    const struct entry *home = plan_mount_of(plan, usual);
    for (size_t i = 0; i < settings->env.count; i++)
        if (fnmatch("G?(IT)H?(UB)_@(?(ENTERPRISE_)TOKEN|CONFIG_DIR)?(=*)", settings->env.items[i],
                    FNM_EXTMATCH) == 0)
            return true;
    return !home || home->kind != ENTRY_HOME ||
           (streq(home->path, plan->spec->project->home) &&
            git_layout_mode(home->source, ".config/gh/hosts.yml"));
}

static void read_gh_file(const struct plan *plan, const char *name, struct buf *text)
{
    const char *chosen = getenv("GH_CONFIG_DIR"), *xdg = getenv("XDG_CONFIG_HOME");
    OWNED char *path = chosen && *chosen ? path_join(chosen, name)
                       : xdg && *xdg
                           ? xasprintf("%s/gh/%s", xdg, name)
                           : xasprintf("%s/.config/gh/%s", plan->spec->project->home, name);
    if (!read_to_carry(plan, path, text))
        buf_truncate(text, 0);
}

static void add_gh_host(struct strv *hosts, const char *name, size_t length)
{
    OWNED char *host = xstrndup(name, length);
    if (length && !host[strspn(host, ALNUM ".-:")] && *host != '-' && !strv_has(hosts, host))
        strv_add(hosts, host);
}

static void plan_gh(struct setup *setup)
{
    struct strv *hosts = &setup->services->gh_hosts;
    OWNED_BUF logins = {0};
    OWNED_BUF inside = {0};
    OWNED_PARTS parts = {0};
    read_gh_file(setup->plan, "hosts.yml", &logins);
    parts_read(&parts, FORMAT_YAML, buf_str(&logins));
    for (size_t i = 0; i < parts.count; i++)
        if (parts.items[i].name && parts.items[i].heading == SIZE_MAX &&
            ends_with(parts.items[i].name, "."))
            add_gh_host(hosts, parts.items[i].name, strlen(parts.items[i].name) - 1);
    if (getenv("GH_TOKEN") || getenv("GITHUB_TOKEN"))
        add_gh_host(hosts, "github.com", strlen("github.com"));
    const char *named = getenv("GH_HOST");
    if (named && (getenv("GH_ENTERPRISE_TOKEN") || getenv("GITHUB_ENTERPRISE_TOKEN")))
        add_gh_host(hosts, named, strlen(named));
    if (!hosts->count || gh_has_own_login(setup->plan)) {
        strv_free(hosts);
        return;
    }
    for (size_t i = 0; i < hosts->count; i++) {
        buf_printf(&inside, "\"%s\":\n    oauth_token: " SECRET_PLACEHOLDER "\n", hosts->items[i],
                   "gh");
        for (const struct part *part = parts.items; part && part < parts.items + parts.count;
             part++)
            if (part->name && starts_with(part->name, hosts->items[i]) &&
                cell_has(".user .git_protocol", part->name + strlen(hosts->items[i])))
                buf_printf(&inside, "    %s", part->bare + strspn(part->bare, " "));
    }
    plan_add(setup->plan, ENTRY_FILE, GH_FOLDER "/hosts.yml", inside.data);

    OWNED_STRV listed = {0};
    OWNED_BUF config = {0};
    TABLE_EACH (row, table_gh_settings)
        strv_add(&listed, row->cells[0]);
    OWNED_FILTER filter = {.only = &listed, .without = &(struct strv){0}};
    read_gh_file(setup->plan, "config.yml", &config);
    settings_filter(&filter, "config.yml", &config);
    buf_puts(&config, "version: \"1\"\nhttp_unix_socket: " GH_FOLDER "/socket\n");
    plan_add(setup->plan, ENTRY_FILE, GH_FOLDER "/config.yml", config.data);
    plan_set_variable(setup->plan, "GH_CONFIG_DIR", GH_FOLDER);
    plan_set_variable(setup->plan, "GH_NO_UPDATE_NOTIFIER", "1");
    plan_set_variable(setup->plan, "GH_HOST", getenv("GH_HOST"));
    setup->services->sockets.gh =
        add_socket(setup, GH_FOLDER "/socket", SOCK_STREAM | SOCK_NONBLOCK);
}

/* ---- All of them ---- */

void services_plan(void *arg, struct plan *plan, const struct git_settings *trusted,
                   struct buf *git_config)
{
    struct services *services = arg;
    struct err e;
    OWNED_FD found = plan_mount_of(plan, SERVICES_FOLDER) ? -1 : helper_open(CLIENT_PROGRAM, &e);
    OWNED char *link = xasprintf("/proc/self/fd/%d", found);
    OWNED char *client = realpath(link, NULL);
    struct setup setup = {services, plan, client, git_config, {0}};
    strv_extend(&services->settings.names, &trusted->names);
    strv_extend(&services->settings.values, &trusted->values);
    remotes_read(&services->remotes, services->config.project, &services->settings);
    plan_signing(&setup);
    if (!client) {
        plan_notice(plan, "git and gh cannot use your keys: " CLIENT_PROGRAM
                          " is missing, or /run is shared");
        return;
    }
    plan_signer_lists(&setup);
    plan_ssh(&setup);
    plan_https(&setup);
    plan_local(&setup);
    plan_gh(&setup);
    add_include(&setup, "remotes.gitconfig", &setup.own, "/worktrees/*");
    buf_free(&setup.own);
    if (!services->serves_ssh && !services->serves_https && !services->serves_local &&
        !services->serves_signing)
        return;
    plan_add(plan, ENTRY_HOST, SERVICES_FOLDER "/" CLIENT_PROGRAM, client);
    services->sockets.clients = add_socket(&setup, CLIENT_SOCKET, SOCK_SEQPACKET);
}

/* A string that is no UTF-8 is left out. */
static json_t *list_of(const struct strv *list)
{
    json_t *array = json_array();
    for (size_t i = 0; i < list->count; i++)
        json_array_append_new(array, json_string(list->items[i]));
    return array;
}

/* Pairs of a URL's start and a file of certificates, of which the last that fits applies. */
static json_t *list_authorities(const struct services *services)
{
    const struct git_settings *settings = &services->settings;
    json_t *list = json_array();
    for (size_t i = 0; i < settings->names.count; i++) {
        const char *name = settings->names.items[i], *value = settings->values.items[i];
        if (fnmatch("http*.sslcainfo", name, 0) != 0)
            continue;
        OWNED char *start =
            xstrndup(name + strlen("http."),
                     strlen(name) - strlen("http.sslcainfo") - !streq(name, "http.sslcainfo"));
        OWNED char *file = starts_with(value, "~/")
                               ? path_join(services->config.project->home, value + 2)
                               : xstrdup(value);
        json_array_append_new(list, json_pack("[ss]", start, file));
    }
    if (getenv("GIT_SSL_CAINFO"))
        json_array_append_new(list, json_pack("[ss]", "", getenv("GIT_SSL_CAINFO")));
    return list;
}

void services_describe(const struct services *services, json_t *config)
{
    OWNED_STRV identities = {0};
    json_t *urls = json_array();
    bool judged = false;
    const struct policy_line *line;
    for (size_t i = 0; (line = policy_line(services->config.policy, i)); i++)
        judged |= line->rule && line->kind == KIND_REQUEST && line->layer != LAYER_BUILTIN;
    for (size_t i = 0; i < services->remotes.count; i++) {
        const struct remote *remote = &services->remotes.items[i];
        json_array_append_new(
            urls, json_string(remote->address.transport == TRANSPORT_HTTPS ? remote->url : ""));
    }
    signing_list_identities(services, &identities);
    json_object_set_new(config, "remotes", urls);
    json_object_set_new(config, "identities", list_of(&identities));
    json_object_set_new(config, "gh", list_of(&services->gh_hosts));
    json_object_set_new(config, "authorities", list_authorities(services));
    json_object_set_new(config, "judged", json_boolean(judged));
}
