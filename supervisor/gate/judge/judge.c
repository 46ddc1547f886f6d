#include "supervisor/gate/judge/judge.h"

#include "supervisor/gate/judge/ask/answers.h"
#include "supervisor/gate/judge/ask/question_text.h"
#include "supervisor/gate/judge/facts/git_folder.h"
#include "supervisor/gate/judge/facts/git_lookup.h"
#include "supervisor/gate/judge/facts/ownership.h"
#include "supervisor/gate/judge/facts/scope.h"
#include "supervisor/gate/judge/facts/symlinks.h"
#include "supervisor/gate/judge/prescan.h"
#include "util/clock.h"
#include "util/path.h"

/* An answer to a process that may live all day lapses once its burst of calls is over. */
#define BURST_MS 10000
/* Calls this close together come from one loop, not from a model that has thought again. */
#define LOOP_MS 2000
#define OFFERED_PATHS_MAX 8

static const struct strv *caller_chain(void *arg)
{
    return &((struct call *)arg)->caller->chain;
}

struct fact_source judge_assessor(struct call *call)
{
    return (struct fact_source){call->gate, call->caller->tgid, call, caller_chain, lookup_git};
}

struct change change_at(enum kind kind, const struct resolved_path *file)
{
    return (struct change){kind, file->path, file->link, .st = file->exists ? &file->st : NULL};
}

void judge_tell_rule(struct call *call, const struct request *request,
                     const struct finding *finding)
{
    if (finding->of_profile) /* an agent's own errand, which no model is waiting for */
        return;
    OWNED char *by = xasprintf("the user's rule `%.300s`", finding->rule);
    OWNED char *line = denial_line(request, by, NULL);
    caller_tell(call->caller, line);
}

struct question *judge_question(struct call *call, const struct request *request,
                                const struct finding *finding, const struct strv *offer_scope)
{
    struct question *question = xcalloc(1, sizeof *question);
    subject_fill(&question->subject, call, request, finding);
    question->default_suggestion = policy_suggest_rules(
        call->gate->config.policy, &question->subject.request, offer_scope, &question->suggestions);
    return question;
}

static bool is_git_at_home(struct call *call, const char *path)
{
    return strstr(path, "/.git/") && caller_runs(call->caller, "git");
}

static bool discards_work(const struct request *git)
{
    static const char *const commands[] = {"reset",     "clean",        "checkout",  "restore",
                                           "switch",    "rm",           "read-tree", "worktree",
                                           "submodule", "filter-branch"};
    OWNED char *name = policy_chain_name(git->path, &git->argv);
    for (size_t i = 0; i < COUNT(commands); i++)
        if (starts_with(name, "git ") && streq(name + strlen("git "), commands[i]))
            return true;
    return false;
}

/* Whether changing files is what an allowed command was shown to be for. */
static bool is_expected_effect(const struct grant *grant, struct call *call,
                               const struct change *change)
{
    static const char *const file_tools[] = {"rm", "mv", "cp", "find", "truncate", "shred"};
    if (grant->state != GRANT_ALLOWED || !caller_runs(call->caller, grant->program))
        return false;
    if (streq(grant->program, "git"))
        return discards_work(&grant->request) &&
               (change->kind == KIND_DELETE || !strstr(change->path, "/.git/"));
    for (size_t i = 0; i < COUNT(file_tools); i++)
        if (streq(grant->program, file_tools[i]))
            return !grant->by_rule;
    return false;
}

static bool is_shared_state(const struct project *project, const char *path)
{
    const char *rest = project_is_linked(project) ? path_below(path, project->git.common) : NULL;
    return rest && !starts_with(rest, "hooks") && !starts_with(path_base(rest), "config");
}

/* git moves a ref through its lock, its log and packed-refs. One answer holds for them all. */
static bool is_same_ref_change(const struct grant *grant, struct call *call,
                               const struct change *change)
{
    const struct project *project = call->gate->config.project;
    if (!is_shared_state(project, change->path) || grant->state == GRANT_SURVEYED ||
        grant->request.kind == KIND_CONNECT || !caller_runs(call->caller, "git"))
        return false;
    if (grant->request.kind != KIND_EXEC)
        return caller_runs(call->caller, grant->program) &&
               is_shared_state(project, grant->request.path);
    OWNED char *name = policy_chain_name(grant->request.path, &grant->request.argv);
    return grant->state == GRANT_ALLOWED && !grant->by_rule && streq(name, "git branch");
}

/* With no finding, only an answer that holds for whatever the rules ask. */
static bool covers(const struct grant *grant, struct call *call, const struct change *change,
                   const struct finding *finding)
{
    enum kind kind = grant->request.kind;
    if (finding && finding->builtin && is_same_ref_change(grant, call, change))
        return true;
    if (kind == KIND_EXEC)
        return !change->at_risk && (!grant->by_rule || (finding && finding->builtin)) &&
               is_expected_effect(grant, call, change);
    if (kind == KIND_CONNECT || grant->state == GRANT_SURVEYED)
        return false;
    if (!finding) /* a denied git must still be able to take its lock files away */
        return kind == KIND_DELETE && scope_covers(&grant->scope, change->path) &&
               !is_git_at_home(call, change->path);

    bool same_kind = kind == KIND_DELETE ? change->kind == kind : finding->rule_kind != KIND_DELETE;
    bool same_stake =
        streq(grant->at_risk ? grant->at_risk : "", change->at_risk ? change->at_risk : "");
    return ((same_kind && same_stake) || grant->state == GRANT_DENIED) &&
           (scope_covers(&grant->scope, change->path) ||
            scope_covers(&grant->scope, finding->name));
}

static struct grant *find_grant(struct call *call, const struct change *change,
                                const struct finding *finding)
{
    struct grant *grant = NULL;
    while ((grant = grant_next(call, grant)) && !covers(grant, call, change, finding))
        continue;
    return grant;
}

static bool continues(const struct grant *earlier, const struct grant *grant)
{
    return earlier && earlier != grant && earlier->request.kind == grant->request.kind &&
           (earlier->state == GRANT_ALLOWED || earlier->state == GRANT_DENIED) &&
           clock_steady_ms() - earlier->used_ms < LOOP_MS &&
           streq(earlier->program, grant->program) &&
           (process_same(earlier->holder, grant->holder) ||
            (grant->parent.pid && (process_same(earlier->parent, grant->parent) ||
                                   process_same(earlier->holder, grant->parent))));
}

/* A second question from the same process or loop offers the folder that the two have in common.
 * Short of a whole tree, a plain answer covers that folder too. */
static void widen_for_loop(struct grant *grant, const char *path, struct strv *offer_scope)
{
    struct gate *gate = grant->gate;
    const struct grant *earlier = gate->grants;
    while (earlier && !continues(earlier, grant))
        earlier = earlier->next;
    if (!earlier && continues(gate->last_answered, grant))
        earlier = gate->last_answered;
    OWNED char *folder = earlier ? scope_common_folder(&earlier->scope, path) : NULL;
    if (!folder || !zones_is_gated(gate->zones, folder))
        return;

    scope_add(offer_scope, folder, true);
    OWNED char *parent = path_parent(folder);
    if (!zones_is_gated(gate->zones, parent) || grant->request.kind == KIND_WRITE)
        return;
    strv_free(&grant->scope);
    scope_add(&grant->scope, folder, true);
    grant->idle_ms = LOOP_MS;
    grant->program_only = !process_same(earlier->holder, grant->holder);
    if (grant->program_only)
        grant->holder = grant->parent;
}

static enum scope_source choose_scopes(struct grant *grant, struct call *call,
                                       const struct change *change, const struct finding *finding,
                                       struct strv *offer_scope)
{
    enum scope_source source = scope_find(call, change, &grant->scope);
    grant->idle_ms = source == SCOPE_OPERANDS || source == SCOPE_GIT ? 0 : BURST_MS;
    if (grant->scope.count == 1 && streq(grant->scope.items[0], change->path) && !change->from &&
        !finding->protected)
        widen_for_loop(grant, change->path, offer_scope);

    if (grant->scope.count > OFFERED_PATHS_MAX) {
        OWNED char *folder = scope_common_folder(&grant->scope, change->path);
        scope_add(offer_scope, folder, true);
    } else if (!offer_scope->count && source != SCOPE_GIT &&
               !(change->kind == KIND_WRITE && change->from && !change->folder)) {
        strv_extend(offer_scope, &grant->scope);
    }
    if (!scope_covers(offer_scope, finding->name))
        scope_add(offer_scope, finding->name, false);
    return source;
}

/* A folder rule leaves out what git cannot give back, until the person widens it. It must still
 * cover the request that it was made for, so that one file gets a line of its own. */
static void offer_saved_first(const struct gate *gate, struct question *question,
                              const struct strv *offer_scope)
{
    struct request saved = question->subject.request;
    if (saved.kind == KIND_WRITE ||
        (saved.facts & (FACT_UNSAVED | FACT_UNVERSIONED)) != FACT_UNSAVED)
        return;
    OWNED_STRV file = {0};
    OWNED_STRV exact = {0};
    strv_add(&file, saved.path);
    size_t line = policy_suggest_rules(gate->config.policy, &saved, &file, &exact);

    saved.facts &= ~(unsigned)FACT_UNSAVED;
    strv_free(&question->suggestions);
    question->default_suggestion =
        policy_suggest_rules(gate->config.policy, &saved, offer_scope, &question->suggestions);
    for (size_t i = 0; i < question->suggestions.count; i++) {
        char **suggestion = &question->suggestions.items[i];
        OWNED char *without = strstr(*suggestion, " if saved") ? *suggestion : NULL;
        if (without)
            *suggestion = xasprintf("%s\n%s", without, exact.items[line]);
    }
}

static void ask(struct call *call, const struct change *change, const struct finding *finding)
{
    struct request request = {change->kind, finding->name, .chain = call->caller->chain,
                              .known = finding->known | FACT_CHAIN, .facts = finding->facts};
    struct grant *grant = grant_new(call, &request);
    grant->at_risk = xstrdup(change->at_risk);
    OWNED_STRV offer_scope = {0};
    enum scope_source source = choose_scopes(grant, call, change, finding, &offer_scope);

    struct question *question = judge_question(call, &request, finding, &offer_scope);
    offer_saved_first(call->gate, question, &offer_scope);
    free(question->subject.target);
    question->subject.target =
        scope_path(grant->scope.count == 1 ? grant->scope.items[0] : change->path);
    strv_extend(&question->subject.scope, &grant->scope);
    census_word(grant, change, finding, &question->wording);
    bool by_git = source == SCOPE_GIT && !change->at_risk;
    if (by_git) {
        free(question->wording.summary);
        question->wording.summary = xasprintf("Let git discard work, beginning with %s",
                                              census_name(call->gate, change->path));
    }
    OWNED char *summary = xstrdup(question->wording.summary);
    grant_ask(grant, call, question);
    if (call->question && by_git)
        census_start_git(grant, call->caller, &call->caller->argv, summary);
    else if (call->question && change->kind == KIND_DELETE && !change->at_risk)
        census_start(grant, call->caller);
}

/* Act on a finding that is not an allow. */
static bool resolve(struct call *call, const struct change *change, struct finding *finding)
{
    if (finding->verdict == VERDICT_DENY) {
        if (log_batch_change(call, change, finding))
            judge_tell_rule(call, &(struct request){change->kind, .path = finding->name}, finding);
        call_reply_errno(call, EPERM);
        return false;
    }
    struct grant *grant = find_grant(call, change, finding);
    if (grant)
        return grant_apply(grant, call);
    struct fact_source source = judge_assessor(call);
    if (assess_stake(&source, change, finding))
        ask(call, change, finding);
    return false;
}

static struct grant *find_surveyed(struct call *call, const char *path)
{
    for (struct grant *grant = NULL; (grant = grant_next(call, grant));)
        if (grant->state == GRANT_SURVEYED && scope_covers(&grant->scope, path)) {
            grant->used_ms = clock_steady_ms();
            return grant;
        }
    return NULL;
}

/* A command that sweeps away a whole tree must ask before anything goes, even when the first file
 * it comes to would go quietly. */
static bool clear_to_sweep(struct call *call, const struct change *change)
{
    struct prescan *prescan = TAKE(call->prescan);
    OWNED_STRV scope = {0};
    bool clear = true;
    if (prescan && prescan->found) {
        struct change found = {KIND_DELETE, .path = prescan->found};
        clear = resolve(call, &found, &prescan->finding);
    } else if (prescan) {
        struct grant *grant = grant_new(call, &(struct request){.kind = KIND_DELETE});
        strv_extend(&grant->scope, &prescan->scope);
        grant->idle_ms = BURST_MS;
        grant->surveyed_ms = prescan->unreadable ? 0 : prescan->begun_ms;
        grant_settle(grant, GRANT_SURVEYED);
    } else if (scope_is_swept(call) && !find_surveyed(call, change->path)) {
        scope_find(call, change, &scope);
        clear = scope.count == 1 && streq(scope.items[0], change->path);
        if (!clear)
            prescan_deletes(call, &scope);
    }
    prescan_free(prescan);
    return clear;
}

/* Whether the look before a sweep has already asked git about this file of the person's. */
static bool was_cleared(struct call *call, const struct change *change)
{
    const struct statx *st = change->st;
    const struct grant *surveyed = find_surveyed(call, change->path);
    return surveyed && st && !change->from && !S_ISDIR(st->stx_mode) &&
           st->stx_ctime.tv_sec * 1000 + st->stx_ctime.tv_nsec / 1000000 < surveyed->surveyed_ms &&
           !(ownership_facts(call->gate->ownership, st) & FACT_OWN);
}

static bool decide(struct call *call, const struct change *change)
{
    if ((!change->st || change->from) && prescan_holds(call->gate, change->path)) {
        call_retry_soon(call);
        return false;
    }
    struct fact_source source = judge_assessor(call);
    struct grant *grant = change->kind == KIND_DELETE ? find_grant(call, change, NULL) : NULL;
    if (grant && (grant->state != GRANT_ALLOWED || !assess_may_deny(&source, change)))
        return grant_apply(grant, call);

    if (change->kind == KIND_DELETE && !grant && was_cleared(call, change) &&
        !assess_may_deny(&source, change) && log_batch_continue(call))
        return true;

    OWNED_FINDING finding = {0};
    if (!assess_change(&source, change, &finding))
        return false;
    if (finding.verdict != VERDICT_ALLOW)
        return resolve(call, change, &finding);
    if (change->kind == KIND_DELETE && !grant && !clear_to_sweep(call, change))
        return false;

    bool quiet_delete = change->kind == KIND_DELETE &&
                        !(finding.facts & (FACT_OWN | FACT_FOLDER)) &&
                        !is_git_at_home(call, change->path);
    if (quiet_delete || finding.by == BY_REMEMBERED)
        log_batch_change(call, change, &finding);
    return true;
}

bool judge_change(struct call *call, const struct change *change)
{
    struct change marked = git_folder_mark(call, change);
    if (!decide(call, &marked))
        return false;
    /* A folder that is removed moves nowhere, and a note on it would stay for the whole run. */
    bool lasting_folder =
        change->kind != KIND_DELETE && change->st && S_ISDIR(change->st->stx_mode);
    git_before_change(call->gate->git, change->path, change->from || lasting_folder);
    return true;
}

void judge_created(struct call *call, const char *path, const struct statx *st)
{
    /* What comes out of a stash may be the only copy of the person's work. */
    if (strstr(path, "/.git/") || !strv_has(&call->caller->chain, "git stash"))
        ownership_created(call->gate->ownership, path, st, call->caller->tgid);
    if (S_ISLNK(st->stx_mode))
        symlinks_note(call->gate, path);
}

bool judge_place(struct call *call, enum kind kind, const struct resolved_path *file)
{
    struct change change = change_at(kind, file);
    return file->keeper != KEEPER_GATE || judge_change(call, &change);
}

bool judge_unkept(struct call *call, enum kind kind, const struct resolved_path *file,
                  const char *at_risk)
{
    struct change change = change_at(kind, file);
    change.at_risk = at_risk;
    return resolve(call, &change,
                   &(struct finding){VERDICT_ASK, .rule_kind = kind, .name = file->path});
}

bool judge_contents(struct call *call, const struct change *change, bool both)
{
    struct prescan *prescan = TAKE(call->prescan);
    bool allowed = false;
    if (!prescan || !streq(prescan->from, change->from) || !streq(prescan->to, change->to) ||
        !same_file(&prescan->st, change->st)) {
        OWNED_STRV scope = {0};
        scope_add(&scope, change->from, true);
        if (both)
            scope_add(&scope, change->to, true);
        prescan_rename(call, &scope, change);
    } else if (prescan->found) {
        allowed = resolve(call, change, &prescan->finding);
    } else if (prescan->unreadable) {
        struct change blind = *change;
        blind.at_risk = "part of it cannot be read, and may hold protected files";
        allowed =
            resolve(call, &blind,
                    &(struct finding){VERDICT_ASK, .rule_kind = KIND_WRITE, .name = prescan->from});
    } else {
        allowed = true;
    }
    prescan_free(prescan);
    return allowed;
}
