#include "supervisor/tuning/candidates.h"

#include "policy/decide.h"
#include "policy/pattern/glob.h"
#include "util/mask.h"
#include "util/path.h"

/* ---- What a candidate covers ---- */

/* Whether the rule matches (or, with `matches` false, misses) under some guess at the facts. */
static bool for_some_guess(const struct candidate *candidate, const struct request *request,
                           bool matches)
{
    struct request guess;
    for (size_t i = 0; policy_guess_facts(request, i, &guess); i++)
        if ((policy_decide(candidate->alone, NULL, &guess).rule != NULL) == matches)
            return true;
    return false;
}

static bool is_tightened(const struct request *request)
{
    return request->facts & FACT_TIGHTENED;
}

bool candidate_covers(const struct candidate *candidate, const struct past_request *past)
{
    return candidate->kind == past->request.kind && (candidate->whole_folder || !past->tree) &&
           candidate->tightened == is_tightened(&past->request) &&
           !for_some_guess(candidate, &past->request, false);
}

bool candidate_may_match(const struct candidate *candidate, const struct past_request *past)
{
    /* Write rules have a say in deletes and overwrites too. */
    struct request request = past->request;
    if (candidate->kind == KIND_WRITE && request.kind < KIND_EXEC)
        request.kind = KIND_WRITE;
    return candidate->kind == request.kind && for_some_guess(candidate, &request, true);
}

/* ---- Making candidates ---- */

static void add_candidate(struct candidates *out, const struct request *asked,
                          const char *suggestion, bool whole_folder)
{
    OWNED_STRV lines = {0};
    OWNED char *plain = xasprintf("allow %s", suggestion);
    strv_add(&lines, plain);
    policy_limit_suggestions(asked, &lines);
    const char *text = lines.items[0];
    for (size_t i = 0; i < out->count; i++)
        if (streq(out->items[i].text, text))
            return;
    struct err ignored;
    struct policy *alone = policy_new(out->project->workspace, out->project->home);
    if (!policy_add_text(alone, LAYER_COMMAND_LINE, "suggest", plain, strlen(plain), &ignored)) {
        policy_free(alone);
        return;
    }
    out->items = xreallocarray(out->items, out->count + 1, sizeof *out->items);
    out->items[out->count++] =
        (struct candidate){xstrdup(text), alone, asked->kind, whole_folder, is_tightened(asked)};
}

/* Add the narrowest rule for a request and, for a command, the rule that its question suggested. A
 * rule that names a masked word would not match the real one. */
static void add_for_request(struct candidates *out, const struct request *request)
{
    OWNED_STRV suggestions = {0};
    size_t first = policy_suggest_rules(out->policy, request, NULL, &suggestions);
    for (size_t i = 0; i <= first && i < suggestions.count; i++) {
        OWNED char *plain = glob_unescape(suggestions.items[i]);
        if (request->kind < KIND_EXEC || !mask_shows(plain))
            add_candidate(out, request, suggestions.items[i], false);
    }
}

/* No rule may cover the whole of the workspace, of an rw tree or of a repository. */
static bool is_too_wide(const struct candidates *out, const char *folder)
{
    const struct strv *trees = &policy_settings(out->policy)->rw;
    for (size_t i = 0; i < trees->count; i++)
        if (path_below(trees->items[i], folder))
            return true;
    return path_below(out->project->workspace, folder) || ends_with(folder, "/.git");
}

static void add_for_folder(struct candidates *out, const struct request *asked, char *folder)
{
    enum kind kind = asked->kind;
    /* A write asks because of the file's name. A rule for its folder would let through names that
     * the person was never asked about. */
    if (kind == KIND_WRITE || is_too_wide(out, folder))
        return;
    OWNED_STRV scope = {0};
    strv_add_owned(&scope, xasprintf("%s/", folder));
    static const unsigned facts[] = {0, FACT_UNSAVED}; /* the rule with `if saved`, then without */
    /* `if tightened` passes only what is allowed anyway, and must also pass the folders. */
    for (size_t i = is_tightened(asked); i < COUNT(facts); i++) {
        OWNED_STRV suggestions = {0};
        struct request request = {kind, folder, .known = FACTS_ALL, .facts = facts[i]};
        size_t first = policy_suggest_rules(out->policy, &request, &scope, &suggestions);
        add_candidate(out, asked, suggestions.items[first], true);
    }
}

/* Add the request's folder, if the same was approved for another name in that folder. */
static void add_for_parent(struct candidates *out, const struct past_requests *approved,
                           const struct request *request)
{
    OWNED char *parent = path_parent(request->path);
    if (!path_below(parent, out->project->workspace) || strstr(request->path, "/.git/"))
        return;
    for (size_t i = 0; i < approved->count; i++) {
        const struct request *other = &approved->items[i].request;
        if (other->kind != request->kind || streq(other->path, request->path))
            continue;
        const char *rest = path_below(other->path, parent);
        if (rest && *rest && !strchr(rest, '/')) {
            add_for_folder(out, request, parent);
            return;
        }
    }
}

void candidates_make(struct candidates *out, const struct past_requests *approved)
{
    const struct past_request *items = approved->items;
    for (size_t i = 0; i < approved->count; i++)
        if (!items[i].tree)
            add_for_request(out, &items[i].request);
    for (size_t i = 0; i < approved->count; i++)
        if (items[i].tree)
            add_for_folder(out, &items[i].request, items[i].request.path);
    for (size_t i = 0; i < approved->count; i++)
        if (items[i].request.kind < KIND_EXEC)
            add_for_parent(out, approved, &items[i].request);
}

void candidates_free(struct candidates *candidates)
{
    for (size_t i = 0; i < candidates->count; i++) {
        free(candidates->items[i].text);
        policy_free(candidates->items[i].alone);
    }
    free(candidates->items);
}
