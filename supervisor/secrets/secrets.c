#include "supervisor/secrets/secrets.h"

#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "policy/decide.h"
#include "supervisor/secrets/from_command.h"
#include "supervisor/secrets/wire.h"
#include "util/fd.h"
#include "util/os/loop.h"

/* ---- Planning ---- */

static struct request request_of(struct secret_key *key)
{
    return (struct request){KIND_CONNECT, .port = key->origin.port, .known = FACTS_ALL,
                            .host = key->origin.loopback ? "localhost" : key->origin.host};
}

/* A profile's key is sent to the base URL that the user has set, in an `env` line or else on the
 * host. Any other key is sent to the URL on its own line. */
static const char *choose_url(const struct secret *secret, const struct settings *settings)
{
    const char *url = secret->of_profile ? getenv(secret->via) : NULL;
    for (size_t i = 0; secret->of_profile && i < settings->env.count; i++) {
        const char *line = settings->env.items[i];
        if (starts_with(line, secret->via) && line[strlen(secret->via)] == '=')
            url = line + strlen(secret->via) + 1;
    }
    return url && *url ? url : secret->url;
}

static bool plan_key(struct secrets *secrets, const struct secret *secret, struct policy *policy,
                     const struct project *project, struct err *e)
{
    const struct settings *settings = policy_settings(policy);
    struct secret_key *key = &secrets->keys[secrets->key_count++];
    key->url = choose_url(secret, settings);
    if (!secret_check_url(key->url, &key->origin, e))
        return err_wrap(e, "fix %s, or hand the agent its key with --env %s", secret->via,
                        secret->name);
    if (!value_source_find(&key->source, secret, settings, project, e))
        return false;
    struct request request = request_of(key);
    struct match match = policy_decide(policy, NULL, &request);
    if (match.verdict == VERDICT_DENY)
        key->denied_by = xstrdup(rule_text(match.rule));

    struct sandbox_secrets *inside = &secrets->inside;
    if (key->source.file)
        strv_add(&inside->kept_out, key->source.file);
    strv_add_owned(&inside->env, xasprintf("%s=" SECRET_PLACEHOLDER, secret->name, secret->name));
    OWNED char *base = secret_local_url(secret);
    strv_add_owned(&inside->env, xasprintf("%s=%s", secret->via, base));
    return true;
}

static bool plan_file(struct secrets *secrets, const struct secret *secret, struct policy *policy,
                      const struct project *project, struct err *e)
{
    __attribute__((cleanup(value_source_free))) struct value_source source = {0};
    struct sandbox_secret *file = &secrets->inside.files[secrets->inside.file_count++];
    file->name = secret->name;
    return value_source_find(&source, secret, policy_settings(policy), project, e) &&
           value_source_fetch(&source, &file->value, e);
}

bool secrets_plan(struct secrets *secrets, struct policy *policy, const struct project *project,
                  struct err *e)
{
    const struct secret_list *list = &policy_settings(policy)->secrets;
    for (const struct secret *each = list->items; each < list->items + list->count; each++) {
        if (secret_is_unset(each))
            continue;
        if (!(each->url ? plan_key : plan_file)(secrets, each, policy, project, e))
            return err_wrap(e, "secret %s", each->name);
    }
    return true;
}

/* ---- Running ---- */

static void log_use(struct secrets *secrets, struct secret_key *key)
{
    if (key->uses++) {
        approvals_count(secrets->approvals, key->row, key->uses);
        return;
    }
    struct request request = request_of(key);
    struct subject subject = {KIND_CONNECT, .target = request_target(&request), .cwd = xstrdup("/"),
                              .rule = key->denied_by
                                          ? xstrdup(key->denied_by)
                                          : xasprintf("secret %s", key->source.secret->name)};
    strv_add(&subject.argv, KEYS_PROGRAM);
    request_copy(&subject.request, &request);
    key->row = approvals_log(secrets->approvals, &subject,
                             key->denied_by ? DECISION_DENY : DECISION_ALLOW, BY_RULE, true);
}

/* Shows a problem once, until a different one occurs, since clients retry. */
static void show_problem(struct secrets *secrets, struct secret_key *key, const char *problem)
{
    if (key->last_problem && streq(key->last_problem, problem))
        return;
    free(key->last_problem);
    key->last_problem = xstrdup(problem);
    approvals_notify(secrets->approvals, "%s", problem);
}

static void on_reports(evutil_socket_t fd, short what, void *arg)
{
    (void)what;
    struct secrets *secrets = arg;
    struct keys_report report;
    ssize_t count;
    while ((count = recv(fd, &report, sizeof report, MSG_DONTWAIT)) == sizeof report &&
           report.key < secrets->key_count) {
        report.problem[sizeof report.problem - 1] = '\0';
        struct secret_key *key = &secrets->keys[report.key];
        if (report.kind == KEYS_PROBLEM)
            show_problem(secrets, key, report.problem);
        else if (report.kind == KEYS_USE)
            log_use(secrets, key);
        else if (key->uses)
            approvals_traffic(secrets->approvals, key->row, report.sent, report.received,
                              report.duration_ms);
    }
    if (count == 0) {
        event_del(secrets->reports);
        show_problem(secrets, secrets->keys,
                     KEYS_PROGRAM
                     " has ended, so requests that need a key fail; start agentsup again");
    }
}

/* Fetches a key, and appends the object that load_key in helper/keyring.c reads. */
static bool add_key_config(const struct secret_key *key, json_t *list, struct err *e)
{
    const struct secret *secret = key->source.secret;
    OWNED_BUF value = {0};
    if (!key->denied_by &&
        (!value_source_fetch(&key->source, &value, e) || !from_command_trim(&value, e)))
        return err_wrap(e, "secret %s", secret->name);
    json_array_append_new(list,
                          json_pack("{ss ss ss ss ss sb sb sb sb}", "name", secret->name, "url",
                                    key->url, "via", secret->via, "header", secret->header, "value",
                                    buf_str(&value), "loopback", key->origin.loopback, "denied",
                                    key->denied_by != NULL, "optional", secret->of_profile,
                                    "renewable", key->source.command.program != NULL));
    return true;
}

bool secrets_launch(struct secrets *secrets, const struct keys_sockets *sockets, json_t *config,
                    struct event_base *loop, struct err *e)
{
    json_t *list = json_array();
    json_object_set_new(config, "keys", list);
    for (size_t i = 0; i < secrets->key_count; i++)
        if (!add_key_config(&secrets->keys[i], list, e))
            return false;
    OWNED char *text = json_dumps(config, JSON_COMPACT);
    int channel = keys_launch(sockets, text ? text : "", &secrets->helper, e);
    if (channel < 0)
        return false;
    secrets->reports = loop_event(loop, channel, EV_READ | EV_PERSIST, on_reports, secrets);
    return event_add(secrets->reports, NULL) == 0 || err_set(e, errno, "watch " KEYS_PROGRAM);
}

void secrets_stop(struct secrets *secrets)
{
    if (secrets->reports) {
        OWNED_FD channel = event_get_fd(secrets->reports);
        on_reports(channel, EV_READ, secrets);
        event_free(TAKE(secrets->reports));
    }
    if (secrets->helper > 0) {
        kill(secrets->helper, SIGKILL);
        (void)TEMP_FAILURE_RETRY(waitpid(secrets->helper, NULL, 0));
    }
}

void secrets_free(struct secrets *secrets)
{
    for (size_t i = 0; i < secrets->inside.file_count; i++)
        buf_free(&secrets->inside.files[i].value);
    strv_free(&secrets->inside.env);
    strv_free(&secrets->inside.kept_out);
    for (size_t i = 0; i < secrets->key_count; i++) {
        value_source_free(&secrets->keys[i].source);
        free(secrets->keys[i].denied_by);
        free(secrets->keys[i].last_problem);
    }
}
