/* supervisor/services/git_access.c - judge fetches and pushes, and word their questions. */
#include "policy/pattern/services.h"
#include "supervisor/services/state.h"

#define DESCRIBED_MAX 20 /* refs of a push; later ones count as forced unless they are new */
#define PLURAL(count) (count), (count) == 1 ? "" : "s"

static struct request request_for(const struct services *services, enum kind kind, const char *url)
{
    const struct remote *remote = remotes_find(&services->remotes, url);
    return (struct request){kind, .path = service_shown_url(remote ? remote->name : url),
                            .host = service_shown_url(remote ? remote->url : url)};
}

static void add_address(struct asking *asking)
{
    strv_add_owned(&asking->wording.details, xasprintf("remote: %s", asking->request.host));
}

bool git_access_judge(struct service_call *call, const char *url, const char *purpose,
                      const char *files)
{
    bool uploads = streq(purpose, "upload"), known = remotes_find(&call->services->remotes, url);
    struct err e;
    if (!remotes_check_url(&call->services->remotes, url, &e))
        return call_refuse(call, "%s", e.text);
    if (known && streq(purpose, "list"))
        return true; /* the push's question follows */
    OWNED_ASKING asking = {request_for(call->services, uploads ? KIND_PUSH : KIND_FETCH, url),
                           .holding = HOLD_FOR_COMMAND};
    const char *name = asking.request.path;
    asking.wording.summary =
        uploads ? xasprintf("Upload %.40s to %s", files, name) : xasprintf("Fetch from %s", name);
    asking.wording.at_risk = known ? xstrdup(asking.request.host)
                                   : xstrdup("with your login; it is no remote of this repository");
    add_address(&asking);
    return asking_judge(call, &asking);
}

bool serve_reach(struct service_call *call)
{
    const char *url = call_word(call, 0);
    OWNED char *start = xstrndup(url, strcspn(url, "?"));
    struct secret_origin origin;
    struct err e;
    bool open = false;
    if (!secret_check_url(start, &origin, &e))
        return call_refuse(call, "%s", e.text);
    if (!asking_may_connect(call, origin.host, origin.port, &open))
        return false;
    strv_add(&call->results, open ? "open" : "");
    return true;
}

/* A URL that the person did not configure is mostly a public one, which needs nothing of theirs. */
bool serve_route(struct service_call *call)
{
    OWNED_ADDRESS address;
    remote_address_parse(&address, call_word(call, 0));
    if (!call->services->serves_https || !logins_has_helper(call->services, &address))
        return call_refuse(call, "no credential helper of the user's serves this URL");
    strv_add(&call->results, remotes_find(&call->services->remotes, call_word(call, 0))
                                 ? call->lists_for_push ? "list" : "serve"
                                 : "probe");
    return true;
}

/* ---- A push ---- */

struct push {
    struct asking asking; /* its request has the refs that no rule allows */
    struct strv allowed;  /* the other refs */
    struct strv forced, phrases, losses;
    size_t described;
};

static const char *short_name(const char *ref)
{
    return starts_with(ref, "refs/heads/") ? ref + strlen("refs/heads/") : ref + strlen("refs/");
}

static char *phrase_of(const char *ref, bool deletes, bool forced, const struct git_update *update)
{
    const char *tag = starts_with(ref, "refs/tags/") ? ref + strlen("refs/tags/") : NULL;
    if (deletes)
        return xasprintf("Delete %s%s", tag ? "tag " : "", tag ? tag : short_name(ref));
    if (tag)
        return xasprintf("%s tag %s", forced ? "Move" : "Push", tag);
    if (!update)
        return xasprintf("%s to %s", forced ? "Force-push" : "Push", short_name(ref));
    return xasprintf("%s %zu commit%s to %s", forced ? "Force-push" : "Push",
                     PLURAL(update->gained), short_name(ref));
}

/* `line` is "OLD NEW REF". */
static bool add_update(struct service_call *call, struct push *push, const char *line)
{
    OWNED char *words = xstrdup(line);
    char *ref = words;
    const char *old_id = strsep(&ref, " "), *new_id = strsep(&ref, " ");
    if (!ref || !starts_with(ref, "refs/"))
        return call_refuse(call, "the push is malformed");
    bool creates = !old_id[strspn(old_id, "0")], deletes = !new_id[strspn(new_id, "0")];
    struct git_update update = {0};
    bool proved = push->described++ < DESCRIBED_MAX &&
                  git_describe_update(call->services->git, packet_word(&call->packet, CALL_CWD),
                                      old_id, new_id, &update);
    OWNED_STRV lines = update.lines;
    bool forced =
        deletes || (!creates && (!proved || update.lost || starts_with(ref, "refs/tags/")));

    struct request *request = &push->asking.request, one = *request;
    one.argv = *WORDS(ref);
    one.facts = forced ? FACT_FORCED : 0;
    enum verdict verdict = asking_verdict(call->services, &one);
    if (verdict == VERDICT_DENY)
        return asking_judge(call, &(struct asking){.request = one});
    strv_add(verdict == VERDICT_ALLOW ? &push->allowed : &request->argv, ref);
    if (forced)
        strv_add(&push->forced, ref);
    request->facts |= verdict == VERDICT_ALLOW ? 0 : one.facts;

    strv_add_owned(&push->phrases, phrase_of(ref, deletes, forced, proved ? &update : NULL));
    strv_add_owned(&push->asking.wording.details,
                   xasprintf("%s: %.8s -> %.8s", ref, old_id, new_id));
    for (size_t i = 0; i < lines.count; i++)
        strv_add_owned(&push->asking.wording.details, xasprintf("  %s", lines.items[i]));
    /* A remote deletes a ref unchecked if it does not have the old id, which the agent chose. */
    bool at_least = deletes || update.may_lose_more;
    if (forced && !proved)
        strv_add_owned(&push->losses, xasprintf("cannot tell how many commits of %s would be lost",
                                                short_name(ref)));
    else if (forced && (deletes || update.lost))
        strv_add_owned(&push->losses,
                       xasprintf("%s%zu commit%s of %s would be lost", at_least ? "at least " : "",
                                 PLURAL(update.lost), short_name(ref)));
    return true;
}

static void word_push(struct push *push, const struct strv *options)
{
    struct wording *wording = &push->asking.wording;
    const char *remote = push->asking.request.path;
    OWNED char *phrases = strv_join(&push->phrases, "; ");
    OWNED char *listed = strv_join(options, ", ");
    const char *first = push->forced.count ? "Force-push" : "Push";
    wording->summary = push->phrases.count <= 2
                           ? xasprintf("%s at %s", phrases, remote)
                           : xasprintf("%s %zu refs at %s", first, push->phrases.count, remote);
    if (options->count)
        strv_add_owned(&push->losses, xasprintf("with the options %s", listed));
    for (size_t i = 0; i < options->count; i++)
        strv_add_owned(&wording->details, xasprintf("option: %s", options->items[i]));
    wording->at_risk =
        push->losses.count ? strv_join(&push->losses, "; ") : xstrdup(push->asking.request.host);
    add_address(&push->asking);
}

/* The push of one ref alone. It borrows its strings. */
static struct request one_ref(const struct push *push, char **ref)
{
    struct request one = push->asking.request;
    one.argv = (struct strv){ref, 1, 0};
    one.facts = strv_has(&push->forced, *ref) ? FACT_FORCED : 0;
    return one;
}

static bool judge_push(struct service_call *call, struct push *push)
{
    OWNED_STRV options = {0};
    for (size_t i = 2; *call_word(call, i); i++) {
        if (starts_with(call_word(call, i), "-o "))
            strv_add(&options, call_word(call, i) + strlen("-o "));
        else if (!add_update(call, push, call_word(call, i)))
            return false;
    }
    struct request *request = &push->asking.request;
    /* An option can open or merge a pull request, which no rule about refs has allowed. */
    if (options.count && !request->argv.count)
        strv_extend(&request->argv, &push->allowed);
    word_push(push, &options);
    push->asking.always = true;
    /* One forced ref does not make the others forced. */
    for (size_t i = 0; (request->facts & FACT_FORCED) && i < request->argv.count; i++) {
        struct request one = one_ref(push, request->argv.items + i);
        asking_add_part(&push->asking, &one);
    }
    if (request->argv.count)
        return asking_judge(call, &push->asking);
    for (size_t i = 0; i < push->allowed.count; i++) /* for the log */
        if (!asking_judge(call,
                          &(struct asking){.request = one_ref(push, push->allowed.items + i)}))
            return false;
    return push->allowed.count || call_refuse(call, "the push is malformed");
}

/* A push that needs no login was judged as a command, unless that question was left to this one. */
bool serve_push(struct service_call *call)
{
    if (*call_word(call, 1) && !taken_questions_has(call)) {
        strv_add(&call->results, "keyless");
        return true;
    }
    struct push push = {.asking.request =
                            request_for(call->services, KIND_PUSH, call_word(call, 0))};
    bool allowed = judge_push(call, &push);
    asking_free(&push.asking);
    strv_free(&push.allowed);
    strv_free(&push.forced);
    strv_free(&push.phrases);
    strv_free(&push.losses);
    return allowed;
}
