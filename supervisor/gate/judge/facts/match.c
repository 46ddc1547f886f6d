#include "supervisor/gate/judge/facts/match.h"

#include <fnmatch.h>

#include "policy/decide.h"
#include "policy/tables/table.h"
#include "util/path.h"

USE_TABLE(folders_run_whole);
USE_TABLE(names_while_saving);

/* Returns the facts that are still needed. The remembered rules are behind a lock and can settle
 * only an ask, so they are left out of the first try. */
static unsigned decide(const struct context *context, const struct request *request,
                       struct gate_match *out)
{
    struct match match = policy_decide(context->policy, NULL, request);
    bool asks = match.verdict == VERDICT_ASK;
    if (asks)
        match =
            policy_decide(context->policy, approvals_lock_remembered(context->approvals), request);
    *out = (struct gate_match){
        .verdict = match.verdict,
        .rule = match.rule ? xstrdup(rule_text(match.rule)) : NULL,
        .layer = match.rule ? rule_layer(match.rule) : LAYER_BUILTIN,
        .rule_kind = match.kind,
        .protected = match.protected,
        .known = request->known,
        .facts = request->facts | (match.tightened ? FACT_TIGHTENED : 0),
        .marks = request->marks,
    };
    if (asks)
        approvals_unlock_remembered(context->approvals);
    return match.needs;
}

unsigned match_request(const struct context *context, const struct request *request,
                       unsigned unknown, struct gate_match *match)
{
    struct request whole = *request;
    whole.known = FACTS_ALL & ~unknown;
    return decide(context, &whole, match);
}

/* Whether the file was moved aside, and its old name now holds a version that this run wrote, as
 * with an editor's F~. A file that is being deleted also counts if its old name still holds it. */
static bool is_backup(const struct fact_source *source, const struct change *change)
{
    struct ownership *ownership = source->facts->ownership;
    pid_t mover = 0;
    struct statx successor;
    OWNED char *origin = ownership_moved_from(ownership, change->path, &mover);
    if (!origin || !sandbox_stat_path(source->facts->context->sandbox, origin, &successor))
        return false;
    if (same_file(&successor, change->st))
        return change->kind == KIND_DELETE;
    return S_ISREG(successor.stx_mode) && ownership_is_made_here(ownership, &successor) &&
           (successor.stx_size > 0 || mover == source->pid);
}

static unsigned facts_without_git(const struct fact_source *source, const struct change *change)
{
    const struct statx *st = change->st;
    if (!st)
        return FACT_NEW | FACT_EMPTY | (change->folder ? FACT_FOLDER : 0);
    /* These count as the agent's: they hold no data, and the broker does not see a bind. */
    if (S_ISSOCK(st->stx_mode) || S_ISFIFO(st->stx_mode))
        return FACT_EMPTY | FACT_OWN | FACT_YOUNG;

    unsigned facts = ownership_facts(source->facts->ownership, st);
    if (S_ISDIR(st->stx_mode))
        return facts | FACT_FOLDER;
    if (st->stx_size == 0)
        facts |= FACT_EMPTY;
    if (S_ISREG(st->stx_mode) && (st->stx_mode & 0111))
        facts |= FACT_EXECUTABLE;
    if (change->kind != KIND_WRITE && !(facts & FACT_OWN) && is_backup(source, change))
        facts |= FACT_BACKUP;
    return facts;
}

/* An atomic save is asked about when the file gets its real name. But what lies in a folder such as
 * pre-commit.d may run under any name, and so may a file that a rule knows by this very one. */
static bool is_being_saved(const char *path, const struct gate_match *match)
{
    OWNED char *folder = path_parent(path);
    return match->protected && match->rule && !strstr(match->rule, path_base(path)) &&
           !table_matches(table_folders_run_whole, path_base(folder), 0) &&
           table_matches(table_names_while_saving, path_base(path), FNM_EXTMATCH);
}

/* Whether the file is saved stays unknown. If that matters, or there is to be a question, git is
 * asked. */
static bool is_allowed_as_ignored(const struct fact_source *source, const struct change *change,
                                  struct request request, struct gate_match *match)
{
    if (!fact_source_knows_ignored(source, change, request.path))
        return false;
    request.known |= FACTS_FROM_GIT & ~FACT_UNSAVED;
    request.facts |= FACT_IGNORED | FACT_UNTRACKED;
    if (!decide(source->facts->context, &request, match) && match->verdict == VERDICT_ALLOW)
        return true;
    match_free(match);
    return false;
}

static enum judgement match_name(const struct fact_source *source, const struct change *change,
                                 struct request request, struct gate_match *match)
{
    if (!is_allowed_as_ignored(source, change, request, match) &&
        decide(source->facts->context, &request, match)) {
        unsigned from_git = 0;
        enum judgement asked = source->git(source, change, request.path, &from_git);
        if (asked != JUDGE_ALLOW)
            return asked;
        request.known |= FACTS_FROM_GIT;
        request.facts |= from_git;
        decide(source->facts->context, &request, match);
    }
    match->name = xstrdup(request.path);
    return JUDGE_ALLOW;
}

enum judgement match_change(const struct fact_source *source, const struct change *change,
                            struct gate_match *match)
{
    struct request request = {.chain = source->chain,
                              .known = FACTS_ALL & ~FACTS_FROM_GIT,
                              .facts = facts_without_git(source, change) |
                                       (source->tool ? FACT_TOOL : 0),
                              .marks = change->marks | (change->from ? MARK_RENAMED : 0)};
    OWNED_STRV names = {0};
    strv_add(&names, change->path);
    if (!(request.facts & FACT_OWN))
        ownership_former_names(source->facts->ownership, change->path, &names);
    size_t own_names = names.count;
    ownership_link_names(source->facts->ownership, change->path, &names);
    if (change->link)
        strv_add(&names, change->link);

    for (size_t i = 0; i < names.count; i++) {
        /* Whatever is done to a symlink's target only writes to the symlink's name. */
        request.kind = i < own_names ? change->kind : KIND_WRITE;
        request.path = names.items[i];
        struct gate_match found;
        enum judgement matched = match_name(source, change, request, &found);
        if (matched == JUDGE_ALLOW && change->own_file && is_being_saved(request.path, &found)) {
            struct request harmless = request;
            harmless.marks |= MARK_HARMLESS;
            match_free(&found);
            matched = match_name(source, change, harmless, &found);
        }
        if (matched != JUDGE_ALLOW)
            return matched;
        bool stricter = i == 0 || match_is_stricter(&found, match);
        match_free(stricter ? match : &found);
        if (stricter)
            *match = found;
    }
    return JUDGE_ALLOW;
}

enum judgement match_add_git_facts(const struct fact_source *source, const struct change *change,
                                   struct gate_match *match)
{
    if (change->kind == KIND_WRITE || !change->st || (match->known & FACTS_FROM_GIT))
        return JUDGE_ALLOW;
    unsigned facts = 0;
    enum judgement asked = source->git(source, change, match->name, &facts);
    match->known |= asked == JUDGE_ALLOW ? FACTS_FROM_GIT : 0;
    match->facts |= facts;
    return asked;
}

/* Something that git might say, and whether any rule wanted to hear it. */
struct guess {
    unsigned facts;
    bool mattered;
};

static enum judgement say_guess(const struct fact_source *source, const struct change *change,
                                const char *name, unsigned *facts)
{
    (void)change, (void)name;
    struct guess *guess = source->arg;
    guess->mattered = true;
    *facts = guess->facts;
    return JUDGE_ALLOW;
}

static enum verdict verdict_given(const struct fact_source *source, const struct change *change,
                                  struct guess *guess)
{
    struct fact_source guessing = {source->facts, source->pid, source->chain,
                                   say_guess,     guess,       .tool = source->tool};
    OWNED_MATCH match = {0};
    return match_change(&guessing, change, &match) == JUDGE_ALLOW ? match.verdict : VERDICT_DENY;
}

bool match_may_deny(const struct fact_source *source, const struct change *change)
{
    static const unsigned possible[] = {0, FACT_UNSAVED, FACT_IGNORED, FACT_IGNORED | FACT_UNSAVED,
                                        FACT_UNVERSIONED | FACT_UNSAVED};
    struct guess guess = {.mattered = true};
    for (size_t i = 0; i < COUNT(possible) && guess.mattered; i++) {
        guess = (struct guess){possible[i], false};
        if (verdict_given(source, change, &guess) == VERDICT_DENY)
            return true;
    }
    return false;
}

void match_free(struct gate_match *match)
{
    free(match->rule);
    free(match->name);
    *match = (struct gate_match){0};
}
