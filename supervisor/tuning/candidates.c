#include "supervisor/tuning/candidates.h"

#include "policy/decide.h"
#include "util/path.h"

/* ---- What was wanted ---- */

static bool same_text(const char *a, const char *b)
{
    return a && b ? streq(a, b) : a == b;
}

static bool same_want(const struct want *a, const struct want *b)
{
    const struct request *x = &a->request, *y = &b->request;
    bool same = a->row == b->row && a->tree == b->tree && x->kind == y->kind;
    return same && same_text(x->path, y->path);
}

static void add_want(struct wants *wants, const struct want *want)
{
    for (size_t i = wants->count; i-- > 0 && wants->items[i].row == want->row;)
        if (same_want(&wants->items[i], want))
            return;
    wants->items = xreallocarray(wants->items, wants->count + 1, sizeof *wants->items);
    struct want *copy = &wants->items[wants->count++];
    *copy = (struct want){.row = want->row, .tree = want->tree};
    request_copy(&copy->request, &want->request);
}

/* Of the other files, the record has only what the question said about them. */
static bool showed_unsaved(const struct db_decision *row)
{
    return row->at_risk &&
           (strstr(row->at_risk, "not in git") || strstr(row->at_risk, "git history"));
}

void wants_add(struct wants *wants, const struct db_decision *row, enum kind kind)
{
    struct want want = {.row = row->id, .request = row->subject.request};
    want.request.kind = kind;
    add_want(wants, &want);

    want.request.facts &= FACTS_FROM_GIT;
    if (showed_unsaved(row) || row->verdict.result != DECISION_ALLOW) {
        want.request.known &= ~(unsigned)FACTS_FROM_GIT;
        want.request.facts = 0;
    }
    for (size_t i = 0; kind < KIND_EXEC && i < row->subject.scope.count; i++) {
        OWNED char *path = path_clean("/", row->subject.scope.items[i]);
        want.request.path = path;
        want.tree = ends_with(row->subject.scope.items[i], "/");
        add_want(wants, &want);
    }
}

void wants_free(struct wants *wants)
{
    for (size_t i = 0; i < wants->count; i++)
        request_free(&wants->items[i].request);
    free(wants->items);
}

bool want_holds(const struct want *outer, const struct want *inner)
{
    return outer->tree && outer->request.kind == inner->request.kind &&
           path_below(inner->request.path, outer->request.path);
}

/* ---- What a rule covers ---- */

/* For how many of the guesses at its facts the rule matches the request. */
static size_t count_matches(const struct proposal *proposal, const struct request *request,
                            size_t *guessed)
{
    struct request guess;
    size_t matches = 0;
    for (*guessed = 0; policy_guess_facts(request, *guessed, &guess); ++*guessed)
        matches += policy_match_kind(proposal->alone, &guess).rule != NULL;
    return matches;
}

bool proposal_covers(const struct proposal *proposal, const struct want *want)
{
    size_t guessed = 0;
    return proposal->kind == want->request.kind && (proposal->folder || !want->tree) &&
           count_matches(proposal, &want->request, &guessed) == guessed;
}

bool proposal_touches(const struct proposal *proposal, const struct want *want)
{
    struct request request = want->request;
    size_t guessed = 0;
    if (proposal->kind == KIND_WRITE && request.kind < KIND_EXEC)
        request.kind = KIND_WRITE;
    return proposal->kind == request.kind && count_matches(proposal, &request, &guessed) > 0;
}

/* ---- Candidates ---- */

struct maker {
    struct proposals *out;
    const struct policy *policy;
    const struct project *project;
};

static void add_offer(const struct maker *maker, enum kind kind, const char *suggestion,
                      const char *folder)
{
    struct proposals *out = maker->out;
    OWNED char *text = xasprintf("allow %s", suggestion);
    for (size_t i = 0; i < out->count; i++)
        if (streq(out->items[i].text, text))
            return;
    struct err ignored;
    struct policy *alone = policy_new(maker->project->workspace, maker->project->home);
    if (!policy_add_text(alone, LAYER_COMMAND_LINE, "suggest", text, strlen(text), &ignored)) {
        policy_free(alone);
        return;
    }
    out->items = xreallocarray(out->items, out->count + 1, sizeof *out->items);
    out->items[out->count++] = (struct proposal){TAKE(text), alone, kind, xstrdup(folder)};
}

/* The narrowest rule for a request; for a command, also the one that its question offered. */
static void propose_request(const struct maker *maker, const struct request *request)
{
    OWNED_STRV suggestions = {0};
    size_t first = policy_suggest_rules(maker->policy, request, NULL, &suggestions);
    for (size_t i = 0; i <= first && i < suggestions.count; i++)
        add_offer(maker, request->kind, suggestions.items[i], NULL);
}

static bool is_too_wide(const struct maker *maker, const char *folder)
{
    const struct strv *trees = &policy_settings(maker->policy)->rw;
    for (size_t i = 0; i < trees->count; i++)
        if (path_below(trees->items[i], folder))
            return true;
    return path_below(maker->project->workspace, folder) || ends_with(folder, "/.git");
}

/* A write asks because of a file's name, so a folder would let through names never asked about. */
static void propose_folder(const struct maker *maker, enum kind kind, char *folder)
{
    if (kind == KIND_WRITE || is_too_wide(maker, folder))
        return;
    OWNED_STRV scope = {0};
    strv_add_owned(&scope, xasprintf("%s/", folder));
    static const unsigned facts[] = {0, FACT_UNSAVED}; /* with `if saved`, then without */
    for (size_t i = 0; i < COUNT(facts); i++) {
        OWNED_STRV suggestions = {0};
        struct request request = {kind, folder, .known = FACTS_ALL, .facts = facts[i]};
        size_t first = policy_suggest_rules(maker->policy, &request, &scope, &suggestions);
        add_offer(maker, kind, suggestions.items[first], folder);
    }
}

static bool has_sibling(const struct wants *wants, const struct want *want, const char *parent)
{
    for (size_t i = 0; i < wants->count; i++) {
        const struct request *other = &wants->items[i].request;
        if (other->kind != want->request.kind || streq(other->path, want->request.path))
            continue;
        const char *rest = path_below(other->path, parent);
        if (rest && *rest && !strchr(rest, '/'))
            return true;
    }
    return false;
}

static void propose_parent(const struct maker *maker, const struct wants *wants,
                           const struct want *want)
{
    OWNED char *parent = path_parent(want->request.path);
    if (path_below(parent, maker->project->workspace) && !strstr(want->request.path, "/.git/") &&
        has_sibling(wants, want, parent))
        propose_folder(maker, want->request.kind, parent);
}

void proposals_make(struct proposals *out, const struct wants *wants, const struct policy *policy,
                    const struct project *project)
{
    const struct maker maker = {out, policy, project};
    for (size_t i = 0; i < wants->count; i++)
        if (!wants->items[i].tree)
            propose_request(&maker, &wants->items[i].request);
    for (size_t i = 0; i < wants->count; i++)
        if (wants->items[i].tree)
            propose_folder(&maker, wants->items[i].request.kind, wants->items[i].request.path);
    for (size_t i = 0; i < wants->count; i++)
        if (wants->items[i].request.kind < KIND_EXEC)
            propose_parent(&maker, wants, &wants->items[i]);
}

void proposals_free(struct proposals *proposals)
{
    for (size_t i = 0; i < proposals->count; i++) {
        free(proposals->items[i].text);
        free(proposals->items[i].folder);
        policy_free(proposals->items[i].alone);
    }
    free(proposals->items);
}
