/* supervisor/tuning/suggest.c - a greedy set cover: take the candidate that covers the most
 * approved requests, the narrowest of equals, until no candidate adds any. */
#include "supervisor/tuning/suggest.h"

#include "policy/decide.h"
#include "supervisor/tuning/candidates.h"
#include "util/path.h"

struct suggest {
    struct db *db;
    const struct past_policy *past;
    struct policy *policy;
    suggestion_fn *each;
    void *arg;
    struct past_requests approved, denied;
    size_t left_out;
    struct candidates candidates;
    struct {
        bool covered;                 /* a rule has been suggested for the request */
        bool given_up;                /* no rule is to be suggested for it */
        int64_t denial;               /* the denied row that ruled out a rule for it, or 0 */
    } progress[SUGGEST_REQUESTS_MAX]; /* of each approved request */
};

/* ---- Reading the log ---- */

/* Whether the rules of this kind ask about the row's request, under some guess at its facts. */
static bool may_ask_as(const struct suggest *suggest, const struct db_decision *row, enum kind kind)
{
    struct request request = past_requests_marked(row), guess;
    request.kind = kind;
    for (size_t i = 0; policy_guess_facts(&request, i, &guess); i++) {
        struct match match = policy_decide(suggest->policy, NULL, &guess);
        if (match.verdict == VERDICT_ASK && match.kind == kind)
            return true;
    }
    return false;
}

/* A delete or overwrite is also a write, so saving its question can take a rule of either kind, or
 * one of each. */
static void add_approval(void *arg, const struct db_decision *row)
{
    struct suggest *suggest = arg;
    enum kind kind = row->subject.kind;
    if (!past_requests_recorded(row))
        return;
    if (suggest->approved.count + 2 * (row->subject.scope.count + 1) > SUGGEST_REQUESTS_MAX) {
        suggest->left_out++;
        return;
    }
    bool as_write = kind < KIND_WRITE && may_ask_as(suggest, row, KIND_WRITE);
    if (!as_write || may_ask_as(suggest, row, kind))
        past_requests_add(&suggest->approved, row, kind);
    if (as_write)
        past_requests_add(&suggest->approved, row, KIND_WRITE);
}

static void copy_workspace(void *workspace, const struct db_session *session)
{
    *(char **)workspace = xstrdup(session->workspace);
}

/* A relative rule applies in every worktree of the project, so a path that was denied in another
 * worktree is moved into this session's workspace. */
static void add_denial(void *arg, const struct db_decision *row)
{
    struct suggest *suggest = arg;
    size_t first = suggest->denied.count;
    if (!past_requests_recorded(row))
        return;
    past_requests_add(&suggest->denied, row, row->subject.kind);
    OWNED char *workspace = NULL;
    struct err ignored;
    if (row->subject.kind >= KIND_EXEC || row->session == suggest->past->id ||
        !db_sessions(suggest->db, row->session, copy_workspace, &workspace, &ignored) || !workspace)
        return;
    for (size_t i = first; i < suggest->denied.count; i++) {
        char **path = &suggest->denied.items[i].request.path;
        const char *rest = path_below(*path, workspace);
        OWNED char *replaced = rest ? *path : NULL;
        if (replaced)
            *path = path_clean(suggest->past->project.workspace, rest);
    }
}

/* ---- Choosing ---- */

/* Whether the approved request at `index` still wants a rule, and the candidate covers it. */
static bool adds(const struct suggest *suggest, const struct candidate *candidate, size_t index)
{
    return !suggest->progress[index].covered && !suggest->progress[index].given_up &&
           candidate_covers(candidate, &suggest->approved.items[index]);
}

static size_t gain(const struct suggest *suggest, const struct candidate *candidate)
{
    size_t count = 0;
    for (size_t i = 0; i < suggest->approved.count; i++)
        count += adds(suggest, candidate, i);
    return count;
}

/* The first denied row that the candidate could match, or 0. */
static int64_t find_denial(const struct suggest *suggest, const struct candidate *candidate)
{
    for (size_t i = 0; i < suggest->denied.count; i++)
        if (candidate_may_match(candidate, &suggest->denied.items[i]))
            return suggest->denied.items[i].row;
    return 0;
}

/* A request gets no rule if it lies in a tree that was denied as a whole. */
static void give_up_in_denied_trees(struct suggest *suggest)
{
    for (size_t d = 0; d < suggest->denied.count; d++) {
        const struct past_request *denied = &suggest->denied.items[d];
        for (size_t i = 0; denied->tree && i < suggest->approved.count; i++) {
            const struct request *request = &suggest->approved.items[i].request;
            if (request->kind == denied->request.kind &&
                path_below(request->path, denied->request.path)) {
                suggest->progress[i].given_up = true;
                suggest->progress[i].denial = denied->row;
            }
        }
    }
}

/* If no rule may cover the tree that a question was about, a rule for the question's single files
 * would save nothing. */
static void give_up_uncoverable_trees(struct suggest *suggest)
{
    const struct past_requests *approved = &suggest->approved;
    for (size_t t = 0; t < approved->count; t++) {
        bool possible = !approved->items[t].tree;
        for (size_t c = 0; !possible && c < suggest->candidates.count; c++)
            possible = adds(suggest, &suggest->candidates.items[c], t) &&
                       !find_denial(suggest, &suggest->candidates.items[c]);
        for (size_t i = 0; !possible && i < approved->count; i++)
            if (approved->items[i].row == approved->items[t].row && !approved->items[i].tree)
                suggest->progress[i].given_up = true;
    }
}

/* A write that the rules allow was asked about for what the gate found in the file. */
static const char *find_risk(const struct suggest *suggest, const struct past_request *past)
{
    struct request request = past->request;
    request.known = FACTS_ALL;
    struct match match = policy_decide(suggest->policy, NULL, &request);
    if (request.kind == KIND_WRITE && (match.protected || match.verdict == VERDICT_ALLOW))
        return "the file holds secrets, or the host may run it";
    if (request.kind < KIND_WRITE && (request.facts & FACT_UNSAVED))
        return "git could not have given the content back";
    if (request.kind == KIND_EXEC && match.rule && rule_layer(match.rule) == LAYER_BUILTIN)
        return "the command can do what undo cannot take back";
    return request.kind > KIND_FETCH ? "it acts in your name, with your keys" : NULL;
}

/* Suggest the candidate, unless it could match a denied request. */
static void try_candidate(struct suggest *suggest, const struct candidate *candidate)
{
    int64_t denial = find_denial(suggest, candidate), rows[SUGGEST_REQUESTS_MAX];
    size_t count = 0;
    const char *risk = NULL;
    for (size_t i = 0; i < suggest->approved.count; i++) {
        if (!adds(suggest, candidate, i))
            continue;
        risk = risk ? risk : find_risk(suggest, &suggest->approved.items[i]);
        suggest->progress[i].denial = denial;
        suggest->progress[i].covered = !denial;
        if (!count || rows[count - 1] != suggest->approved.items[i].row)
            rows[count++] = suggest->approved.items[i].row;
    }
    if (!denial)
        suggest->each(suggest->arg,
                      &(struct suggestion){candidate->text, rows, count, .risk = risk});
}

/* A candidate's gain can only fall as others are taken. So a gain from an earlier round is an upper
 * bound, and only the best bound has to be worked out again. */
static void choose(struct suggest *suggest)
{
    const struct candidates *all = &suggest->candidates;
    OWNED size_t *bounds = xcalloc(all->count + 1, sizeof *bounds);
    for (size_t i = 0; i < all->count; i++)
        bounds[i] = gain(suggest, &all->items[i]);
    for (;;) {
        size_t best = 0;
        for (size_t i = 1; i < all->count; i++)
            if (bounds[i] > bounds[best])
                best = i;
        if (best == all->count || !bounds[best])
            return;
        size_t current = gain(suggest, &all->items[best]);
        if (current == bounds[best]) {
            try_candidate(suggest, &all->items[best]);
            current = 0;
        }
        bounds[best] = current;
    }
}

static void report_still_asked(const struct suggest *suggest)
{
    const struct past_requests *approved = &suggest->approved;
    for (size_t i = 0; i < approved->count;) {
        int64_t row = approved->items[i].row, denial = 0;
        bool covered = true;
        for (; i < approved->count && approved->items[i].row == row; i++) {
            covered &= suggest->progress[i].covered;
            denial = suggest->progress[i].denial ? suggest->progress[i].denial : denial;
        }
        if (!covered)
            suggest->each(suggest->arg, &(struct suggestion){NULL, &row, 1, .denial = denial});
    }
}

bool suggest_rules(struct db *db, const struct past_policy *past, suggestion_fn *each, void *arg,
                   size_t *left_out, struct err *e)
{
    struct suggest suggest = {db, past, past_policy_load(past, db, e), each, .arg = arg};
    struct db_filter approvals = {.session = past->id, .asked = true, .verdict = "allow"};
    struct db_filter denials = {.project = past->project.key, .verdict = "deny"};
    bool ok = suggest.policy && db_decisions(db, &approvals, add_approval, &suggest, e) &&
              db_decisions(db, &denials, add_denial, &suggest, e);
    if (ok) {
        suggest.candidates = (struct candidates){suggest.policy, .project = &past->project};
        candidates_make(&suggest.candidates, &suggest.approved);
        give_up_in_denied_trees(&suggest);
        give_up_uncoverable_trees(&suggest);
        choose(&suggest);
        report_still_asked(&suggest);
    }
    *left_out = suggest.left_out;
    candidates_free(&suggest.candidates);
    past_requests_free(&suggest.approved);
    past_requests_free(&suggest.denied);
    policy_free(suggest.policy);
    return ok;
}
