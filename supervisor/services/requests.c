/* supervisor/services/requests.c - judge an HTTP request that carries a key or gh's login. */
#include "policy/pattern/glob.h"
#include "policy/pattern/services.h"
#include "policy/tables/table.h"
#include "supervisor/services/state.h"
#include "util/path.h"

enum {
    METHOD,
    ORIGIN,
    PATH,
    LOGIN,
    REACH,
    SUMMARY,
    DETAILS
};

/* If `path` is about the repository of one of the remotes, its part up to that repository's name.
 */
static char *own_repository(const struct remotes *remotes, const char *path)
{
    const char *start = path + (starts_with(path, "/api/v3/") ? strlen("/api/v3") : 0);
    for (size_t i = 0; starts_with(start, "/repos/") && i < remotes->count; i++) {
        const struct remote_address *address = &remotes->items[i].address;
        if (address->transport != TRANSPORT_SSH && address->transport != TRANSPORT_HTTPS)
            continue;
        const char *name = address->path + (*address->path == '/'),
                   *given = start + strlen("/repos/");
        size_t length = strlen(name) - (ends_with(name, ".git") ? strlen(".git") : 0);
        if (memchr(name, '/', length) && strncasecmp(given, name, length) == 0 &&
            strchr("/", given[length]))
            return xstrndup(path, (size_t)(given - path) + length);
    }
    return NULL;
}

/* One answer holds for all reads of the same reach, so the question is about that reach. */
static bool judge_read(struct service_call *call, struct asking *asking)
{
    const char *host = call_word(call, LOGIN);
    OWNED char *own = own_repository(&call->services->remotes, asking->request.path);
    OWNED char *everything = xasprintf("read %s", host);
    OWNED char *thing = xasprintf("read %s%s", host, own ? own : "");
    OWNED char *escaped = glob_escape(own ? own : "");
    OWNED char *pattern = xasprintf("%s%s{,/**}", asking->request.host, escaped);
    OWNED_BUF suggestion = {0};
    buf_puts(&suggestion, "request GET");
    word_add_pattern(&suggestion, pattern);
    asking->holding = HOLD_FOR_RUN;
    asking->thing = thing;
    asking->wider = everything;
    asking->suggestion = suggestion.data;
    asking->wording.summary =
        own ? xasprintf("Let gh read %s on %s", strstr(own, "/repos/") + strlen("/repos/"), host)
            : xasprintf("Let gh read all that your login can on %s", host);
    asking->wording.at_risk =
        xstrdup(own ? "this repository only, for the rest of the run"
                    : "every repository, private ones too, for the rest of the run");
    return asking_judge(call, asking);
}

/* Rules judge each field of a mutation. None can vouch for one that is unknown. */
static void add_fields(struct asking *asking)
{
    OWNED_STRV paths = {0};
    struct request part = asking->request;
    asking->always = strstr(path_base(part.path), API_UNKNOWN_FIELD);
    service_list_fields(&part, &paths);
    for (size_t i = 0; i < paths.count; i++) {
        part.path = paths.items[i];
        asking_add_part(asking, &part);
    }
}

bool serve_request(struct service_call *call)
{
    const char *login = call_word(call, LOGIN), *reach = call_word(call, REACH);
    struct secret_origin origin;
    struct err e;
    if (!secret_check_url(call_word(call, ORIGIN), &origin, &e))
        return call_refuse(call, "%s", e.text);
    if (*login && !strv_has(&call->services->gh_hosts, login))
        return call_refuse(call, "gh has no login for that host");
    OWNED_ASKING asking = {.request = {KIND_REQUEST, .path = path_clean("/", call_word(call, PATH)),
                                       .host = xstrdup(origin.host), .port = origin.port,
                                       .facts = *login ? FACT_LOGIN : 0}};
    strv_add(&asking.request.argv, call_word(call, METHOD));
    for (size_t i = CALL_FIRST + DETAILS; i < call->packet.words.count; i++)
        strv_add(&asking.wording.details, call->packet.words.items[i]);
    if (*login && !asking_may_connect(call, origin.host, origin.port, NULL))
        return false;
    if (streq(reach, "mutation"))
        add_fields(&asking);
    bool allowed = *login && streq(reach, "link") &&
                   asking_verdict(call->services, &asking.request) != VERDICT_DENY;
    if (!allowed && *login && cell_has("read link", reach)) {
        allowed = judge_read(call, &asking);
    } else if (!allowed) {
        asking.wording.summary = xstrdup(call_word(call, SUMMARY));
        asking.wording.at_risk =
            xasprintf("at %s, with your %s", origin.host, *login ? "login" : "key");
        allowed = asking_judge(call, &asking);
    }
    return allowed && (!*login || logins_add_gh_token(call, login));
}
