#include "supervisor/gate/judge/facts.h"

#include <ctype.h>

#include "supervisor/gate/call/zones.h"
#include "supervisor/gate/judge/ownership.h"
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

static struct match match(struct inquiry *q, enum kind kind)
{
    struct match ruling;
    q->request.kind = kind;
    do
        ruling = policy_match_kind(q->source->gate->config.policy, &q->request);
    while (ruling.needs && learn(q, ruling.needs));
    return ruling;
}

/* Lets a remembered rule decide. With `may_allow` false, only its denial counts. */
static bool recall(struct inquiry *q, enum kind kind, bool may_allow, struct finding *finding)
{
    OWNED char *rule = NULL;
    enum verdict verdict;
    unsigned needs = 0;
    q->request.kind = kind;
    do
        verdict = approvals_recall(q->source->gate->config.approvals, &q->request, &needs, &rule);
    while (needs && learn(q, needs));
    if (q->stalled || verdict == VERDICT_ASK || (verdict == VERDICT_ALLOW && !may_allow))
        return false;
    free(finding->rule);
    finding->rule = TAKE(rule);
    finding->verdict = verdict;
    finding->by = BY_REMEMBERED;
    finding->builtin = finding->of_profile = false;
    return true;
}

static bool is_builtin(struct match ruling)
{
    return ruling.rule && rule_layer(ruling.rule) == LAYER_BUILTIN;
}

static void adopt(struct finding *finding, struct match ruling, enum kind kind)
{
    *finding = (struct finding){
        .verdict = ruling.verdict,
        .by = BY_RULE,
        .rule = ruling.rule ? xstrdup(rule_text(ruling.rule)) : NULL,
        .rule_kind = kind,
        .builtin = is_builtin(ruling),
        .of_profile = ruling.rule && rule_layer(ruling.rule) == LAYER_PROFILE,
    };
}

/* Where the file system ignores case, .ENV is .env. So a name that no rule speaks of is as
 * protected as its lower case. */
static struct match match_write(struct inquiry *q)
{
    struct match ruling = match(q, KIND_WRITE);
    char *typed = q->request.path;
    const char *below = path_below(typed, q->source->gate->config.project->workspace);
    const char *capital =
        ruling.rule ? NULL : strpbrk(below ? below : typed, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    if (!capital)
        return ruling;
    OWNED char *lower = xstrdup(typed);
    for (char *at = lower + (capital - typed); *at; at++)
        *at = (char)tolower((unsigned char)*at);
    q->request.path = lower;
    struct match folded = match(q, KIND_WRITE);
    q->request.path = typed;
    return is_builtin(folded) && folded.verdict > ruling.verdict ? folded : ruling;
}

/* A delete or overwrite is also a write, and the stricter verdict wins. */
static void assess_name(struct inquiry *q, enum kind kind, struct finding *finding)
{
    struct match own = kind == KIND_WRITE ? match_write(q) : match(q, kind);
    struct match write = kind == KIND_WRITE ? own : match_write(q);
    /* Nothing of the person's goes, and nothing comes to run, when the agent's own file is deleted.
     */
    bool harmless = q->change->vetted ||
                    (kind == KIND_DELETE && !q->change->from && (q->request.facts & FACT_OWN));
    if (harmless && is_builtin(write))
        write = (struct match){.verdict = VERDICT_ALLOW};
    bool raised =
        q->change->suspect && write.verdict == VERDICT_ALLOW && (!write.rule || is_builtin(write));
    if (raised)
        write = (struct match){.verdict = VERDICT_ASK};
    if (kind == KIND_WRITE)
        own = write;

    bool as_write = write.verdict > own.verdict;
    adopt(finding, as_write ? write : own, as_write ? KIND_WRITE : kind);
    finding->protected = raised || (write.verdict == VERDICT_ASK && is_builtin(write));
    if (!q->stalled && finding->verdict == VERDICT_ASK && !recall(q, kind, true, finding) &&
        kind != KIND_WRITE && write.verdict == VERDICT_ASK)
        recall(q, KIND_WRITE, own.verdict == VERDICT_ALLOW, finding);
    finding->name = xstrdup(q->request.path);
    finding->known = q->request.known;
    finding->facts = q->request.facts;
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
        assess_name(&q, i < own_names ? change->kind : KIND_WRITE, &found);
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
    adopt(finding, match(&q, request->kind), request->kind);
    if (finding->verdict == VERDICT_ASK)
        recall(&q, request->kind, true, finding);
    finding->known = q.request.known;
    finding->facts = q.request.facts;
}

void finding_free(struct finding *finding)
{
    free(finding->rule);
    free(finding->name);
    *finding = (struct finding){0};
}
