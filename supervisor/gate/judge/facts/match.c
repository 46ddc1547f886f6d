#include "supervisor/gate/judge/facts/match.h"

#include "policy/decide.h"
#include "supervisor/gate/call/zones.h"
#include "supervisor/gate/judge/facts/ownership.h"
#include "util/path.h"

#define FACTS_AT_HAND (FACTS_ALL & ~(FACTS_FROM_GIT | FACT_CHAIN))

/* A request whose strings are borrowed, and the means to learn more about it. */
struct inquiry {
    const struct fact_source *source;
    const struct change *change;
    struct request request;
    bool stalled;
};

static bool learn(struct inquiry *q, unsigned needs)
{
    const struct fact_source *a = q->source;
    unsigned facts = 0;
    if (q->stalled)
        return false;
    if (needs & FACT_CHAIN) {
        q->request.chain = *a->chain(a->arg);
        q->request.known |= FACT_CHAIN;
    } else if (a->git(a->arg, q->change, q->request.path, &facts)) {
        q->request.known |= FACTS_FROM_GIT;
        q->request.facts |= facts;
    } else {
        q->stalled = true;
    }
    return !q->stalled;
}

static void decide(struct inquiry *q, enum kind kind, struct finding *finding)
{
    const struct gate_config *config = &q->source->gate->config;
    struct match match;
    q->request.kind = kind;
    do {
        match = policy_decide(config->policy, NULL, &q->request);
        bool asks = match.verdict == VERDICT_ASK;
        if (asks)
            match = policy_decide(config->policy, approvals_lock_remembered(config->approvals),
                                  &q->request);
        enum layer layer = match.rule ? rule_layer(match.rule) : LAYER_USER;
        *finding = (struct finding){
            .verdict = match.verdict,
            .by = layer == LAYER_REMEMBERED ? BY_REMEMBERED : BY_RULE,
            .rule = match.rule ? xstrdup(rule_text(match.rule)) : NULL,
            .rule_kind = match.kind,
            .builtin = layer == LAYER_BUILTIN,
            .of_profile = layer == LAYER_PROFILE,
            .protected = match.protected,
            .known = q->request.known,
            .facts = q->request.facts,
        };
        if (asks)
            approvals_unlock_remembered(config->approvals);
    } while (match.needs && learn(q, match.needs));
    finding->name = xstrdup(q->request.path);
}

/* The old name holds this run's new version, as with an editor's F~, or still this very file. */
static bool is_backup(const struct fact_source *a, const struct change *change)
{
    pid_t mover = 0;
    struct statx successor;
    OWNED char *origin = ownership_moved_from(a->gate->ownership, change->path, &mover);
    if (!origin || !sandbox_stat_path(a->gate->config.sandbox, origin, &successor))
        return false;
    if (same_file(&successor, change->st))
        return change->kind == KIND_DELETE;
    return S_ISREG(successor.stx_mode) && ownership_is_made_here(a->gate->ownership, &successor) &&
           (successor.stx_size > 0 || mover == a->pid);
}

static unsigned facts_at_hand(const struct fact_source *a, const struct change *change)
{
    const struct statx *st = change->st;
    if (!st)
        return FACT_NEW | FACT_EMPTY | (change->folder ? FACT_FOLDER : 0);
    /* These hold nothing, and the broker does not see a socket being bound. */
    if (S_ISSOCK(st->stx_mode) || S_ISFIFO(st->stx_mode))
        return FACT_EMPTY | FACT_OWN | FACT_YOUNG;

    unsigned facts = ownership_facts(a->gate->ownership, st);
    if (S_ISDIR(st->stx_mode))
        return facts | FACT_FOLDER;
    if (st->stx_size == 0)
        facts |= FACT_EMPTY;
    if (S_ISREG(st->stx_mode) && (st->stx_mode & 0111))
        facts |= FACT_EXECUTABLE;
    if (change->kind != KIND_WRITE && !(facts & FACT_OWN) && is_backup(a, change))
        facts |= FACT_BACKUP;
    return facts;
}

bool assess_change(const struct fact_source *source, const struct change *change,
                   struct finding *finding)
{
    struct ownership *ownership = source->gate->ownership;
    OWNED_STRV names = {0};
    strv_add(&names, change->path);
    unsigned facts = facts_at_hand(source, change);
    if (!(facts & FACT_OWN))
        ownership_former_names(ownership, change->path, &names);
    size_t own_names = names.count;
    ownership_link_names(ownership, change->path, &names);
    if (change->link)
        strv_add(&names, change->link);

    for (size_t i = 0; i < names.count; i++) {
        struct inquiry q = {
            source, change,
            .request = {.path = names.items[i], .known = FACTS_AT_HAND, .facts = facts}};
        struct finding found;
        q.request.marks = (change->vetted ? MARK_HARMLESS : 0) |
                          (change->suspect ? MARK_RUNS_ON_HOST : 0) |
                          (change->from ? MARK_RENAMED : 0);
        decide(&q, i < own_names ? change->kind : KIND_WRITE, &found);
        if (q.stalled) {
            finding_free(&found);
            return false;
        }
        bool stricter = i == 0 || found.verdict > finding->verdict;
        finding_free(stricter ? finding : &found);
        if (stricter)
            *finding = found;
    }
    return true;
}

bool assess_stake(const struct fact_source *source, const struct change *change,
                  struct finding *finding)
{
    unsigned facts = 0;
    if (change->kind == KIND_WRITE || !change->st || (finding->known & FACTS_FROM_GIT))
        return true;
    if (!source->git(source->arg, change, finding->name, &facts))
        return false;
    finding->known |= FACTS_FROM_GIT;
    finding->facts |= facts;
    return true;
}

struct guess {
    const struct fact_source *real;
    unsigned facts;
    bool used;
};

static const struct strv *guess_chain(void *arg)
{
    const struct guess *guess = arg;
    return guess->real->chain(guess->real->arg);
}

static bool guess_git(void *arg, const struct change *change, const char *name, unsigned *facts)
{
    (void)change, (void)name;
    struct guess *guess = arg;
    guess->used = true;
    *facts = guess->facts;
    return true;
}

bool assess_may_deny(const struct fact_source *source, const struct change *change)
{
    static const unsigned possible[] = {0, FACT_UNSAVED, FACT_IGNORED, FACT_IGNORED | FACT_UNSAVED,
                                        FACT_UNVERSIONED | FACT_UNSAVED};
    struct guess guess = {source, .used = true};
    struct fact_source guessing = {source->gate, source->pid, &guess, guess_chain, guess_git};
    for (size_t i = 0; i < COUNT(possible) && guess.used; i++) {
        OWNED_FINDING finding = {0};
        guess.facts = possible[i];
        guess.used = false;
        if (!assess_change(&guessing, change, &finding) || finding.verdict == VERDICT_DENY)
            return true;
    }
    return false;
}

static bool is_allowed_given(const struct fact_source *source, const struct change *change,
                             unsigned facts)
{
    struct guess guess = {source, facts, false};
    struct fact_source guessing = {source->gate, source->pid, &guess, guess_chain, guess_git};
    OWNED_FINDING finding = {0};
    return assess_change(&guessing, change, &finding) && finding.verdict == VERDICT_ALLOW;
}

bool assess_is_output_if_ignored(const struct fact_source *source, const struct change *change)
{
    return is_allowed_given(source, change, FACT_IGNORED | FACT_UNSAVED) &&
           !is_allowed_given(source, change, FACT_UNSAVED) && !is_allowed_given(source, change, 0);
}

void assess_request(const struct fact_source *source, const struct request *request,
                    struct finding *finding)
{
    struct inquiry q = {source, .request = *request};
    q.request.known = FACTS_ALL & ~FACT_CHAIN;
    decide(&q, request->kind, finding);
}

void finding_free(struct finding *finding)
{
    free(finding->rule);
    free(finding->name);
    *finding = (struct finding){0};
}
