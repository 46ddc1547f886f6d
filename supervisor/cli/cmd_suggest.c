/* supervisor/cli/cmd_suggest.c - `agentsup suggest`: few rules that cover a session's approvals.
 * It takes the candidate that covers most, the narrowest of equals, until none adds anything. */
#include <stdio.h>

#include "policy/decide.h"
#include "supervisor/cli/cli.h"
#include "supervisor/cli/output.h"
#include "supervisor/tuning/candidates.h"
#include "supervisor/tuning/past_policy.h"
#include "util/path.h"

#define WANTS_MAX 1000

struct suggest {
    const char *session, *json;
    struct db *db;
    struct past_policy past;
    struct policy *policy;
    struct wants approved, denied;
    struct proposals proposals;
    size_t left_out;            /* questions past the limit */
    bool settled[WANTS_MAX];    /* for each approved want: covered, or given up */
    int64_t blocker[WANTS_MAX]; /* the denial that ruled out a rule for it, or 0 */
    bool covered[WANTS_MAX];
};

/* ---- Reading the record ---- */

static bool may_ask_as(const struct suggest *suggest, const struct db_decision *row, enum kind kind)
{
    struct request guess;
    bool asks = false;
    for (size_t i = 0; policy_guess_facts(&row->subject.request, i, &guess); i++) {
        guess.kind = kind;
        asks |= policy_match_kind(suggest->policy, &guess).verdict == VERDICT_ASK;
    }
    return asks;
}

static void take_approval(void *arg, const struct db_decision *row)
{
    struct suggest *suggest = arg;
    enum kind kind = row->subject.kind;
    if (!past_policy_has_request(row))
        return;
    if (suggest->approved.count + 2 * (row->subject.scope.count + 1) > WANTS_MAX) {
        suggest->left_out++;
        return;
    }
    bool as_write = kind < KIND_WRITE && may_ask_as(suggest, row, KIND_WRITE);
    if (!as_write || may_ask_as(suggest, row, kind))
        wants_add(&suggest->approved, row, kind);
    if (as_write)
        wants_add(&suggest->approved, row, KIND_WRITE);
}

static void take_workspace(void *workspace, const struct db_session *session)
{
    *(char **)workspace = xstrdup(session->workspace);
}

/* A relative rule applies in every worktree, so a denial in another counts as if made in this. */
static void take_denial(void *arg, const struct db_decision *row)
{
    struct suggest *suggest = arg;
    size_t first = suggest->denied.count;
    if (!past_policy_has_request(row))
        return;
    wants_add(&suggest->denied, row, row->subject.kind);
    OWNED char *workspace = NULL;
    struct err ignored;
    if (row->subject.kind >= KIND_EXEC || row->session == suggest->past.id ||
        !db_sessions(suggest->db, row->session, take_workspace, &workspace, &ignored) || !workspace)
        return;
    for (size_t i = first; i < suggest->denied.count; i++) {
        char **path = &suggest->denied.items[i].request.path;
        const char *rest = path_below(*path, workspace);
        OWNED char *there = rest ? *path : NULL;
        if (there)
            *path = path_clean(suggest->past.project.workspace, rest);
    }
}

/* ---- Choosing ---- */

static bool adds(const struct suggest *suggest, const struct proposal *proposal, size_t want)
{
    return !suggest->settled[want] && proposal_covers(proposal, &suggest->approved.items[want]);
}

static size_t gain(const struct suggest *suggest, const struct proposal *proposal)
{
    size_t count = 0;
    for (size_t i = 0; i < suggest->approved.count; i++)
        count += adds(suggest, proposal, i);
    return count;
}

static int64_t find_conflict(const struct suggest *suggest, const struct proposal *proposal)
{
    for (size_t i = 0; i < suggest->denied.count; i++)
        if (proposal_touches(proposal, &suggest->denied.items[i]))
            return suggest->denied.items[i].row;
    return 0;
}

/* No rule for a part of a tree that was denied as a whole. */
static void give_up_denied_trees(struct suggest *suggest)
{
    for (size_t d = 0; d < suggest->denied.count; d++)
        for (size_t i = 0; i < suggest->approved.count; i++)
            if (want_holds(&suggest->denied.items[d], &suggest->approved.items[i])) {
                suggest->settled[i] = true;
                suggest->blocker[i] = suggest->denied.items[d].row;
            }
}

/* The first file of a tree is no reason for a rule when the tree itself can have none. */
static void give_up_half_measures(struct suggest *suggest)
{
    const struct wants *wants = &suggest->approved;
    for (size_t t = 0; t < wants->count; t++) {
        bool possible = !wants->items[t].tree;
        for (size_t p = 0; !possible && p < suggest->proposals.count; p++)
            possible = adds(suggest, &suggest->proposals.items[p], t) &&
                       !find_conflict(suggest, &suggest->proposals.items[p]);
        for (size_t i = 0; !possible && i < wants->count; i++)
            if (wants->items[i].row == wants->items[t].row && !wants->items[i].tree)
                suggest->settled[i] = true;
    }
}

static void print_rule(const struct suggest *suggest, const char *text, const json_t *rows)
{
    if (suggest->json) {
        output_json(json_pack("{so sO}", "rule", output_json_string(text), "questions", rows));
        return;
    }
    size_t count = json_array_size(rows);
    printf("%-48s # %zu question%s\n", text, count, count == 1 ? "" : "s");
}

static void take_or_drop(struct suggest *suggest, const struct proposal *proposal)
{
    int64_t conflict = find_conflict(suggest, proposal), last = 0;
    json_t *rows = json_array();
    for (size_t i = 0; i < suggest->approved.count; i++) {
        if (!adds(suggest, proposal, i))
            continue;
        int64_t row = suggest->approved.items[i].row;
        suggest->blocker[i] = conflict;
        suggest->settled[i] = suggest->covered[i] = !conflict;
        if (row != last)
            json_array_append_new(rows, json_integer(row));
        last = row;
    }
    if (!conflict)
        print_rule(suggest, proposal->text, rows);
    json_decref(rows);
}

/* A gain can only fall, so one that was worked out earlier is a bound. */
static void choose(struct suggest *suggest)
{
    const struct proposals *all = &suggest->proposals;
    OWNED size_t *bounds = xcalloc(all->count + 1, sizeof *bounds);
    for (size_t i = 0; i < all->count; i++)
        bounds[i] = gain(suggest, &all->items[i]);
    for (;;) {
        size_t best = 0;
        for (size_t i = 1; i < all->count; i++)
            if (bounds[i] > bounds[best])
                best = i;
        if (!bounds[best])
            return;
        size_t now = gain(suggest, &all->items[best]);
        if (now == bounds[best]) {
            take_or_drop(suggest, &all->items[best]);
            now = 0;
        }
        bounds[best] = now;
    }
}

static void print_unsaved_question(const struct suggest *suggest, int64_t row, int64_t blocker)
{
    OWNED char *why =
        blocker ? xasprintf("a rule for it would cover %lld, which was denied", (long long)blocker)
                : xstrdup("a rule for it would be too wide");
    if (suggest->json)
        output_json(json_pack("{sn s[I] ss}", "rule", "questions", (json_int_t)row, "why", why));
    else
        printf("# Question %lld would still be asked: %s.\n", (long long)row, why);
}

static void print_rest(const struct suggest *suggest)
{
    const struct wants *wants = &suggest->approved;
    for (size_t i = 0; i < wants->count;) {
        int64_t row = wants->items[i].row, blocker = 0;
        bool saved = true;
        for (; i < wants->count && wants->items[i].row == row; i++) {
            saved &= suggest->covered[i];
            blocker = suggest->blocker[i] ? suggest->blocker[i] : blocker;
        }
        if (!saved)
            print_unsaved_question(suggest, row, blocker);
    }
    if (!wants->count && !suggest->left_out && !suggest->json)
        output_escaped("# No question was approved in session ", suggest->past.name, ".\n");
    if (suggest->left_out)
        say("%zu questions were left out, past the limit of %d paths and requests",
            suggest->left_out, WANTS_MAX);
}

static bool print_suggestions(struct db *db, const struct project *here, void *arg, struct err *e)
{
    (void)here;
    struct suggest *suggest = arg;
    struct past_policy *past = &suggest->past;
    suggest->db = db;
    if (!past_policy_open(past, db, suggest->session, e))
        return false;
    suggest->policy = past_policy_policy(past, db, e);
    struct db_filter approvals = {.session = past->id, .asked = true, .verdict = "allow"};
    struct db_filter denials = {.project = past->project.key, .verdict = "deny"};
    if (!suggest->policy || !db_decisions(db, &approvals, take_approval, suggest, e) ||
        !db_decisions(db, &denials, take_denial, suggest, e))
        return false;
    proposals_make(&suggest->proposals, &suggest->approved, suggest->policy, &past->project);
    give_up_denied_trees(suggest);
    give_up_half_measures(suggest);
    choose(suggest);
    print_rest(suggest);
    return true;
}

int cli_suggest(int argc, char **argv)
{
    struct suggest suggest = {0};
    const struct flag flags[] = {{"--json", NULL, "one object a line", &suggest.json}};
    const struct syntax syntax = {
        "suggest [SESSION] [--json]",
        "Print policy lines that would have saved the questions that were approved.\n"
        "None covers a request that was ever denied in the project.",
        flags, COUNT(flags), 1};
    int status = STATUS_OK;
    if (!args_parse(&syntax, argc, argv, &suggest.session, &status))
        return status;
    status = cli_with_store(print_suggestions, &suggest);
    proposals_free(&suggest.proposals);
    wants_free(&suggest.approved);
    wants_free(&suggest.denied);
    policy_free(suggest.policy);
    past_policy_free(&suggest.past);
    return status;
}
