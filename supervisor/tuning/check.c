#include "supervisor/tuning/check.h"

#include <ctype.h>
#include <sys/stat.h>
#include <unistd.h>

#include "policy/decide.h"
#include "policy/pattern/hosts.h"
#include "policy/pattern/services.h"
#include "policy/pattern/words.h"
#include "policy/tables/table.h"
#include "supervisor/sandbox/plan/plan.h"
#include "supervisor/services/remotes.h"
#include "util/path.h"

/* Besides what hosts_is_loopback knows, these lead to the loopback interface inside a sandbox. */
#define OTHER_LOOPBACK_HOSTS "0.0.0.0 :: ip6-localhost " PLAN_HOSTNAME

void check_record(struct check *check, enum verdict verdict, const char *reason, const char *target)
{
    if (check->reason && verdict <= check->verdict)
        return;
    free(check->reason);
    free(check->target);
    check->verdict = verdict;
    check->reason = xstrdup(reason);
    check->target = xstrdup(target);
}

void check_assume(struct check *check, const char *assumption)
{
    if (!strv_has(&check->assumed, assumption))
        strv_add(&check->assumed, assumption);
}

/* policy_decide, with the chain of callers that the options give. */
static struct match decide(struct check *check, struct request request)
{
    const struct options *options = &check->loaded->options;
    OWNED_STRV chain = {0};
    strv_add(&chain, options->by ? options->by : "");
    strv_extend(&chain, &options->ancestors);
    request.chain = chain;
    request.known |= options->by || options->ancestors.count ? FACT_CHAIN : 0;
    unsigned assumed = 0;
    struct match match;
    /* Nothing is looked up: a fact that a rule needs is taken from request.facts as it stands. */
    while (
        (match = policy_decide(check->loaded->policy, check->loaded->remembered, &request)).needs) {
        request.known |= match.needs;
        assumed |= match.needs;
    }
    bool command = request.kind == KIND_EXEC;
    if (assumed & FACTS_FROM_GIT)
        check_assume(
            check, command ? "it would lose something, as git was not asked; see --if saved"
                           : "unsaved and not ignored, as git was not asked; see --if saved, --if "
                             "ignored");
    if (assumed & FACT_CHAIN)
        check_assume(check, "a program that no rule names; see --by, --ancestor");
    if (assumed & FACT_TOOL)
        check_assume(check, "a program that is no installed development tool; see --if tool");
    if (assumed & (FACT_OWN | FACT_YOUNG | FACT_BACKUP | FACT_REWRITTEN))
        check_assume(
            check, command ? "your repository and your stash; see --if own"
                           : "your file, which the run did not make or rename; see --if own, --if "
                             "young, --if backup");
    return match;
}

struct match check_request(struct check *check, struct request request, const char *target)
{
    struct match match = decide(check, request);
    OWNED char *reason =
        match.rule ? xasprintf("%s  (%s)", rule_text(match.rule), rule_origin(match.rule))
        : match.verdict == VERDICT_ASK ? xstrdup("git on the host would obey this file")
                                       : xstrdup("no rule matches");
    check_record(check, match.verdict, reason, target);
    return match;
}

void check_free(struct check *check)
{
    free(check->reason);
    free(check->target);
    strv_free(&check->assumed);
}

/* ---- Commands ---- */

static bool can_run(const char *cwd, const char *program)
{
    struct stat st;
    OWNED char *path = path_join(cwd, program);
    return stat(path, &st) == 0 && S_ISREG(st.st_mode) && access(path, X_OK) == 0;
}

/* The path that execvp would give to execve for `name`, or NULL if there is no such program. */
static char *find_program(const char *cwd, const char *name)
{
    if (strchr(name, '/'))
        return can_run(cwd, name) ? xstrdup(name) : NULL;
    OWNED char *folders = xstrdup(getenv("PATH"));
    for (char *rest = folders; rest;) {
        OWNED char *folder = path_clean(cwd, strsep(&rest, ":"));
        if (can_run(folder, name))
            return path_join(folder, name);
    }
    return NULL;
}

static bool is_path(void *cwd, const char *relative)
{
    mode_t mode = git_layout_mode(cwd, relative);
    return mode && (!S_ISDIR(mode) || ends_with(relative, "/"));
}

static bool split_command(char *const *given, struct strv *argv, struct err *e)
{
    __attribute__((cleanup(words_free))) struct words words = {0};
    bool one_string = !given[1] && strchr(given[0], ' ') && access(given[0], F_OK) < 0;
    if (one_string && !words_split(&words, given[0], e))
        return false;
    for (size_t i = 0; i < words.count; i++)
        strv_add(argv, words.items[i].text);
    for (; !words.count && *given; given++)
        strv_add(argv, *given);
    return (argv->count && *argv->items[0]) || err_set(e, 0, "the program's name is empty");
}

bool check_command(struct check *check, char *const *words, struct err *e)
{
    char *cwd = check->loaded->project.cwd;
    const struct options *options = &check->loaded->options;
    __attribute__((cleanup(request_free))) struct request request = {
        KIND_EXEC, .known = (FACTS_ALL & ~(FACT_CHAIN | FACTS_OF_COMMANDS)) | options->stated,
        .facts = (FACT_UNSAVED & ~options->stated) | options->facts};
    if (!split_command(words, &request.argv, e))
        return false;
    const char *name = request.argv.items[0];
    request.invoked = find_program(cwd, name);
    if (request.invoked) {
        OWNED char *path = path_join(cwd, request.invoked);
        request.path = realpath(path, NULL);
    } else {
        check_assume(check, "a program that does not exist is there");
        request.invoked = strchr(name, '/') ? path_clean(cwd, name) : xstrdup(name);
    }
    if (!request.path)
        request.path = xstrdup(request.invoked);
    policy_mark_path_operands(&request, is_path, cwd);
    OWNED char *target = request_target(&request);
    check_request(check, request, target);
    return true;
}

/* ---- Destinations ---- */

bool check_destination(struct check *check, const char *destination, struct err *e)
{
    struct request request = {KIND_CONNECT, .known = FACTS_ALL & ~FACT_CHAIN};
    OWNED char *host = hosts_parse_destination(destination, &request.port, e);
    if (!host)
        return false;
    request.host = host;
    OWNED char *target = request_target(&request);

    /* A run judges every way to the loopback interface under the one name localhost. */
    char localhost[] = "localhost";
    if (hosts_is_loopback(host) || ends_with(host, ".localhost") ||
        cell_has(OTHER_LOOPBACK_HOSTS, host)) {
        check_assume(check, "a service of the host listens on this port, and none inside does");
        request.host = localhost;
    }
    enum verdict verdict = check_request(check, request, target).verdict;

    /* A run judges an allowed name again if the name turns out to lead to this machine. */
    request.facts = FACT_LOCAL;
    if (verdict == VERDICT_ALLOW && request.host == host && !hosts_probe(&request).is_address &&
        decide(check, request).verdict != VERDICT_ALLOW)
        check_assume(check, "the name does not lead to your own machine or link");
    if (verdict == VERDICT_ASK && !check->loaded->options.profile)
        check_assume(check, "a command that has no profile; see --profile");
    return true;
}

/* ---- The services that use the person's keys ---- */

static bool describe_http(struct check *check, struct request *request, char *const *words,
                          struct err *e)
{
    if (!words[1] || words[2] || strstr(words[1], "://"))
        return err_set(e, 0, "write check request METHOD HOST[:PORT]/PATH");
    OWNED char *origin = xstrndup(words[1], strcspn(words[1], "/"));
    OWNED char *path = xstrndup(words[1] + strlen(origin), strcspn(words[1] + strlen(origin), "?"));
    request->host = hosts_parse_destination(origin, &request->port, e);
    request->path = path_clean("/", path);
    strv_add(&request->argv, words[0]);
    for (char *at = request->argv.items[0]; *at; at++)
        *at = (char)toupper((unsigned char)*at);
    const struct secret_list *secrets = &policy_settings(check->loaded->policy)->secrets;
    struct secret_origin keyed;
    bool has_key = false;
    for (size_t i = 0; request->host && i < secrets->count; i++)
        has_key |= secrets->items[i].url && secret_check_url(secrets->items[i].url, &keyed, e) &&
                   streq(keyed.host, request->host);
    if (!has_key && !request->facts)
        check_assume(check, "gh sends it with your login, as no `secret` line has this host");
    request->facts |= has_key ? 0 : FACT_LOGIN;
    return request->host;
}

static bool describe_remote(struct check *check, struct request *request, char *const *words,
                            struct err *e)
{
    struct remotes remotes = {0};
    struct git_settings settings = {0};
    remotes_read(&remotes, &check->loaded->project, &settings);
    strv_free(&settings.names);
    strv_free(&settings.values);
    const struct remote *found = remotes_find(&remotes, words[0]);
    request->path = service_shown_url(found ? found->name : words[0]);
    request->host = service_shown_url(found ? found->url : words[0]);
    bool plain = remotes_check_url(&remotes, words[0], e);
    remotes_free(&remotes);
    while (*++words)
        strv_add_owned(
            &request->argv,
            xasprintf("%s%s", starts_with(*words, "refs/") ? "" : "refs/heads/", *words));
    if (request->kind == KIND_PUSH && !request->facts)
        check_assume(check, "the push loses no commit there; see --if forced");
    return plain;
}

bool check_service(struct check *check, char *const *words, struct err *e)
{
    __attribute__((cleanup(request_free))) struct request request = {
        check->kind, .known = FACTS_ALL, .facts = check->loaded->options.facts};
    if (check->kind == KIND_PUSH && !words[1])
        return err_set(e, 0, "write check push REMOTE BRANCH...");
    if (check->kind == KIND_FETCH && words[1])
        return err_set(e, 0, "write check fetch REMOTE");
    if (check->kind == KIND_SIGN && (words[1] || !cell_has("commit tag", words[0])))
        return err_set(e, 0, "write check sign commit, or check sign tag");
    if (check->kind == KIND_SIGN)
        request.path = xstrdup(words[0]);
    else if (!(check->kind == KIND_REQUEST ? describe_http : describe_remote)(check, &request,
                                                                              words, e))
        return false;
    OWNED char *target = request_target(&request);
    check_request(check, request, target);
    return true;
}
