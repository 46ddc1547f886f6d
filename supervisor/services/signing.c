/* supervisor/services/signing.c - sign a commit or a tag with the person's key.
 * Trusts:   agentsup-keys to have checked the payload's form and its committer.
 * Promises: the person's settings choose the key, the program and the namespace. */
#include "policy/tables/table.h"
#include "supervisor/config/git_config_parse.h"
#include "supervisor/services/state.h"
#include "util/path.h"

#define DETAILS_MAX 40

USE_TABLE(signing_formats);

static const struct table_row *format_of(const struct services *services)
{
    const char *format = git_settings_get(&services->settings, "gpg.format");
    return table_find(table_signing_formats, format ? format : "openpgp");
}

const char *signing_program(const struct services *services)
{
    return format_of(services) ? format_of(services)->cells[1] : NULL;
}

/* Each name that the settings or the variables give, with each address. The last is the one in
 * force. */
void signing_list_identities(const struct services *services, struct strv *identities)
{
    const struct git_settings *settings = &services->settings;
    OWNED_STRV names = {0};
    OWNED_STRV addresses = {0};
    for (size_t i = 0; i < settings->names.count; i++) {
        if (cell_has("user.name committer.name", settings->names.items[i]))
            strv_add(&names, settings->values.items[i]);
        if (cell_has("user.email committer.email", settings->names.items[i]))
            strv_add(&addresses, settings->values.items[i]);
    }
    if (getenv("GIT_COMMITTER_NAME"))
        strv_add(&names, getenv("GIT_COMMITTER_NAME"));
    if (getenv("GIT_COMMITTER_EMAIL"))
        strv_add(&addresses, getenv("GIT_COMMITTER_EMAIL"));
    for (size_t i = 0; i < names.count; i++)
        for (size_t k = 0; k < addresses.count; k++)
            strv_add_owned(identities, xasprintf("%s <%s>", names.items[i], addresses.items[k]));
}

static void add_identity(const struct git_setting *setting, void *list)
{
    if (setting->name && setting->value && cell_has("user.name user.email", setting->name))
        strv_add_owned(list, xasprintf("%s=%s", setting->name, setting->value));
}

void services_list_new_signers(const struct services *services, const char *path,
                               const char *before, const char *after, struct strv *risks)
{
    if (!services || !services->serves_signing)
        return;
    OWNED char *real = realpath(services->remotes.git_folder, NULL);
    OWNED char *config = path_join(real ? real : services->remotes.git_folder, "config");
    if (!streq(path, config))
        return;
    const struct git_settings *settings = &services->settings;
    OWNED_STRV known = {0};
    OWNED_STRV given = {0};
    for (size_t i = 0; i < settings->names.count; i++)
        add_identity(&(struct git_setting){.name = settings->names.items[i],
                                           .value = settings->values.items[i]},
                     &known);
    git_config_parse(before, add_identity, &known);
    git_config_parse(after, add_identity, &given);
    for (size_t i = 0; i < given.count; i++)
        if (!strv_has(&known, given.items[i]))
            strv_add_owned(risks, xasprintf("%s (your key will sign as this)", given.items[i]));
}

static char *expand(const struct services *services, const char *path)
{
    return starts_with(path, "~/") ? path_join(services->config.project->home, path + 2)
                                   : xstrdup(path);
}

static bool find_signer(struct service_call *call, struct host_command *command,
                        struct program_run *run)
{
    const struct services *services = call->services;
    const struct table_row *format = format_of(services);
    const char *key = git_settings_get(&services->settings, "user.signingkey"), *chosen = NULL;
    for (size_t i = 2; i < 4 && !chosen; i++)
        chosen = git_settings_get(&services->settings, format->cells[i]);
    OWNED char *program = expand(services, chosen ? chosen : format->cells[1]);
    if (!streq(format->cells[0], "ssh")) {
        OWNED_STRV identities = {0};
        signing_list_identities(services, &identities);
        key = key ? key : identities.count ? identities.items[identities.count - 1] : "";
        return programs_find(call, command, NULL, WORDS(program, "--status-fd=2", "-bsau", key));
    }
    key = key ? key : "";
    OWNED char *file = expand(services, key);
    if (!starts_with(key, "key::") && !starts_with(key, "ssh-"))
        return programs_find(call, command, NULL,
                             WORDS(program, "-Y", "sign", "-n", "git", "-f", file));
    run->extra = key + (starts_with(key, "key::") ? strlen("key::") : 0);
    return programs_find(call, command, NULL,
                         WORDS(program, "-Y", "sign", "-n", "git", "-f", "/dev/fd/3"));
}

static void word_question(struct asking *asking, const char *payload)
{
    const char *gap = strstr(payload, "\n\n"), *subject = gap ? gap + 2 : "";
    OWNED char *first = xstrndup(subject, strcspn(subject, "\n"));
    asking->wording.summary = xasprintf("Sign a %s with your key", asking->request.path);
    asking->wording.at_risk = xasprintf("%.200s", first);
    OWNED char *lines = xstrdup(payload);
    for (char *rest = lines; rest && asking->wording.details.count < DETAILS_MAX;)
        strv_add_owned(&asking->wording.details, xstrndup(strsep(&rest, "\n"), 500));
}

bool serve_sign(struct service_call *call)
{
    const char *kind = call_word(call, 1), *payload = call_word(call, 2);
    if (!call->services->serves_signing ||
        !streq(call_word(call, 0), signing_program(call->services)) ||
        !cell_has("commit tag", kind))
        return call_refuse(call, "the user's settings have no signing key of this kind");
    OWNED_ASKING asking = {{KIND_SIGN, .path = xstrdup(kind)}, .holding = HOLD_FOR_COMMAND};
    OWNED_COMMAND command = {0};
    OWNED_RUN run = {.input = payload};
    struct err e;
    word_question(&asking, payload);
    if (!find_signer(call, &command, &run) || !asking_judge(call, &asking))
        return false;
    if (!programs_run(call, &command, &run, &e)) {
        approvals_notify(
            call->services->approvals,
            "signing failed; if your key needs a passphrase, unlock it outside, as with ssh-add");
        return call_refuse(
            call,
            "signing failed outside, where it cannot ask on the terminal; the user can "
            "unlock the key there: %s",
            run.errors.len ? run.errors.data : e.text);
    }
    strv_add(&call->results, buf_str(&run.output));
    return true;
}
