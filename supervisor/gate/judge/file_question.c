#include "supervisor/gate/judge/file_question.h"

#include "policy/tables/table.h"
#include "policy/types/changes.h"
#include "supervisor/gate/judge/ask/denial.h"
#include "supervisor/gate/judge/ask/question_text.h"
#include "supervisor/gate/judge/facts/git_program.h"
#include "supervisor/gate/judge/facts/scope.h"
#include "util/clock.h"
#include "util/path.h"

/* An answer to a process that may live all day lapses once its burst of calls is over. */
#define BURST_MS 10000
#define SUGGESTED_PATHS_MAX 8
/* A file that the person let the agent write may be made executable for this long. */
#define JUST_ALLOWED_MS 120000
#define JUST_ALLOWED_MAX 64

USE_TABLE(git_temporary_files);
USE_TABLE(tools_that_change_files);

/* What is looked for among the earlier questions. */
struct wanted {
    const struct call *call;
    const struct change *change;
    const struct gate_match *match; /* NULL if the rules have not been consulted */
    bool own;                       /* the file is the agent's */
};

/* Whether the change is what an allowed command was shown to be for. If only a rule allowed the
 * command, nobody saw it, so it passes git's effects only, and only where a built-in rule asks. */
static bool is_expected_effect(const struct coverage *command, const struct wanted *wanted)
{
    const struct change *change = wanted->change;
    bool builtin = wanted->match && match_is_of(wanted->match, LAYER_BUILTIN);
    if (command->verdict != VERDICT_ALLOW || change->at_risk ||
        (command->exec.by_rule && !builtin) || !caller_runs(wanted->call->caller, command->program))
        return false;
    if (!git_is_caller(wanted->call))
        return !command->exec.by_rule &&
               table_find(table_tools_that_change_files, command->program);
    return git_command_is_for(&command->request, "discarding") &&
           (change->kind == KIND_DELETE || !strstr(change->path, "/.git/"));
}

/* git moves a ref by changing its lock, its log and packed-refs. One answer holds for them all. */
static bool is_same_ref_change(const struct coverage *earlier, const struct wanted *wanted)
{
    const struct project *project = wanted->call->context->project;
    if (!git_is_shared_state(project, wanted->change->path) || !git_is_caller(wanted->call) ||
        earlier->request.kind == KIND_CONNECT)
        return false;
    if (earlier->request.kind == KIND_EXEC)
        return earlier->verdict == VERDICT_ALLOW && !earlier->exec.by_rule &&
               git_command_is_for(&earlier->request, "refs");
    return caller_runs(wanted->call->caller, earlier->program) &&
           git_is_shared_state(project, earlier->request.path);
}

static bool is_chmod(const struct call *call)
{
    return call->type == CALL_CHMOD || call->type == CALL_FCHMOD;
}

static bool covers(const struct coverage *earlier, const void *arg)
{
    const struct wanted *wanted = arg;
    const struct change *change = wanted->change;
    const struct gate_match *match = wanted->match;
    const struct strv *scope = &earlier->files.scope;
    enum kind kind = earlier->request.kind;
    if (!coverage_reaches(earlier, match ? match->facts : 0))
        return false;
    if (match && match_is_of(match, LAYER_BUILTIN) && is_same_ref_change(earlier, wanted))
        return true;
    if (kind == KIND_EXEC || kind == KIND_CONNECT)
        return kind == KIND_EXEC && is_expected_effect(earlier, wanted);
    /* A program that was denied the person's files must still be able to clear up after itself. */
    if (!match && wanted->own && earlier->verdict == VERDICT_DENY &&
        (earlier->idle_ms ||
         table_matches(table_git_temporary_files, path_base(change->path), 0)) &&
        !scope_is_deleted_whole(wanted->call))
        return false;
    if (!match) /* a git that was denied must still be able to remove its lock files */
        return kind == KIND_DELETE && scope_covers(scope, change->path) &&
               !git_writes_own_dir(wanted->call, change->path);

    /* A denial holds for any change in its scope, and an approval only for what was shown. */
    bool same_kind = kind == KIND_DELETE ? change->kind == kind : match->rule_kind != KIND_DELETE;
    bool same_risk = streq(earlier->files.at_risk ? earlier->files.at_risk : "",
                           change->at_risk ? change->at_risk : "");
    bool same_content = !earlier->files.content || is_chmod(wanted->call) ||
                        (change->content && streq(earlier->files.content, change->content));
    return ((same_kind && same_risk && same_content) || earlier->verdict == VERDICT_DENY) &&
           (scope_covers(scope, change->path) || scope_covers(scope, match->name));
}

static struct earlier find(struct review *review, covers_fn *test, const struct change *change,
                           const struct gate_match *match)
{
    struct judge *judge = review->judge;
    bool own = (judge->answers || judge->questions) && change->st &&
               ownership_is_own(judge->facts.ownership, change->st);
    return earlier_find(review, test, &(struct wanted){review->call, change, match, own});
}

struct earlier file_question_find_delete(struct review *review, const struct change *change)
{
    return find(review, covers, change, NULL);
}

/* A program that may not delete a file often writes over it instead, at once. */
static bool denies_fallback(const struct coverage *earlier, const void *arg)
{
    const struct wanted *wanted = arg;
    return earlier->verdict == VERDICT_DENY && earlier->request.kind < KIND_WRITE && !wanted->own &&
           caller_runs(wanted->call->caller, earlier->program) &&
           (!earlier->idle_ms || clock_steady_ms() - earlier->used_ms < LOOP_MS) &&
           scope_covers(&earlier->files.scope, wanted->change->path) &&
           !git_writes_own_dir(wanted->call, wanted->change->path);
}

struct earlier file_question_find_denial(struct review *review, const struct change *change)
{
    return find(review, denies_fallback, change, NULL);
}

/* A second question from the same process or loop suggests a rule for the folder that the two files
 * share. Unless that is a whole gated tree, a plain answer covers that folder too. */
static void widen_for_loop(const struct judge *judge, struct coverage *coverage, const char *path,
                           struct strv *suggested)
{
    const struct zones *zones = judge->facts.context->zones;
    const struct coverage *earlier = answers_find_loop(judge, coverage);
    OWNED char *folder = earlier ? scope_common_folder(&earlier->files.scope, path) : NULL;
    if (!folder || !zones_is_gated(zones, folder))
        return;

    scope_add(suggested, folder, true);
    OWNED char *parent = path_parent(folder);
    if (!zones_is_gated(zones, parent) || coverage->request.kind == KIND_WRITE)
        return;
    strv_free(&coverage->files.scope);
    scope_add(&coverage->files.scope, folder, true);
    coverage->idle_ms = LOOP_MS;
    coverage->program_only = !process_same(earlier->holder, coverage->holder);
    if (coverage->program_only)
        coverage->holder = coverage->parent;
}

/* Chooses the scope that the answer covers, and the one for which rules are `suggested`. */
static enum scope_source choose_scopes(struct review *review, const struct change *change,
                                       const struct gate_match *match, struct coverage *coverage,
                                       struct strv *suggested)
{
    struct strv *scope = &coverage->files.scope;
    enum scope_source source = scope_find(review->call, change, scope);
    coverage->idle_ms = source == SCOPE_OPERANDS || source == SCOPE_GIT ? 0 : BURST_MS;
    if (scope_is_one_file(scope) && !change->from && !match->protected)
        widen_for_loop(review->judge, coverage, change->path, suggested);

    if (scope->count > SUGGESTED_PATHS_MAX) {
        OWNED char *folder = scope_common_folder(scope, change->path);
        scope_add(suggested, folder, true);
    } else if (!suggested->count && source != SCOPE_GIT &&
               !(change->kind == KIND_WRITE && change->from && !change->folder)) {
        strv_extend(suggested, scope);
    }
    if (!scope_covers(suggested, match->name))
        scope_add(suggested, match->name, false);
    return source;
}

/* A rule for a folder is first suggested with `if saved`, so that it leaves out what git cannot
 * give back. It must still cover the unsaved file that asked, which therefore gets a line of its
 * own. */
static void suggest_saved_first(const struct policy *policy, struct question *question,
                                const struct strv *suggested)
{
    struct request saved = question->subject.request;
    if (saved.kind == KIND_WRITE ||
        (saved.facts & (FACT_UNSAVED | FACT_UNVERSIONED)) != FACT_UNSAVED)
        return;
    OWNED_STRV file = {0};
    OWNED_STRV exact = {0};
    strv_add(&file, saved.path);
    size_t line = policy_suggest_rules(policy, &saved, &file, &exact);

    saved.facts &= ~(unsigned)FACT_UNSAVED;
    strv_free(&question->suggestions);
    question->default_suggestion =
        policy_suggest_rules(policy, &saved, suggested, &question->suggestions);
    for (size_t i = 0; i < question->suggestions.count; i++) {
        char **rule = &question->suggestions.items[i];
        OWNED char *without_file = strstr(*rule, " if saved") ? *rule : NULL;
        if (without_file)
            *rule = xasprintf("%s\n%s", without_file, exact.items[line]);
    }
}

/* Whether the change gives content to a file, and a rule about writing to that file asks. */
static bool is_about_content(const struct call *call, const struct change *change,
                             const struct gate_match *match)
{
    bool writes = call->type == CALL_OPEN || call->type == CALL_OPENAT2 ||
                  (call->type == CALL_RENAME && (!change->from || streq(change->path, change->to)));
    return writes && match->rule_kind == KIND_WRITE && !change->folder && !change->symlink;
}

static char *describe_content(struct review *review, const struct change *change)
{
    if (!change->content)
        return xstrdup(change->from ? DIFF_REMARK "The content cannot be shown beforehand. It is "
                                                  "shown once it is in place.\n"
                                    : DIFF_REMARK "The content is not written yet. It is shown "
                                                  "once it is.\n");
    OWNED_STRV texts = {0};
    OWNED_PATCH patch = {0};
    strv_add(&texts, change->old_content ? change->old_content : "");
    strv_add(&texts, change->content);
    if (!git_compare(review->judge->facts.git, &texts, &patch))
        return xstrdup(DIFF_REMARK "The content could not be compared.\n");
    return xasprintf("%s%s",
                     !change->old_content ? DIFF_REMARK "What it replaces cannot be shown.\n"
                     : patch.hunks.len    ? ""
                     : change->st         ? DIFF_REMARK "The content stays the same.\n"
                                          : DIFF_REMARK "The file is empty.\n",
                     buf_str(&patch.hunks));
}

static enum judgement ask(struct review *review, const struct change *change,
                          const struct gate_match *match)
{
    const struct call *call = review->call;
    struct request request = {change->kind,
                              match->name,
                              .chain = call->caller->chain,
                              .known = match->known | FACT_CHAIN,
                              .facts = match->facts,
                              .marks = match->marks};
    struct coverage *coverage = coverage_new(call->caller, &request);
    const struct strv *scope = &coverage->files.scope;
    coverage->files.at_risk = xstrdup(change->at_risk);
    coverage->files.content = xstrdup(change->content);
    OWNED_STRV suggested = {0};
    bool by_git =
        choose_scopes(review, change, match, coverage, &suggested) == SCOPE_GIT && !change->at_risk;
    coverage->holder_only = match->protected && scope_is_one_file(scope) && !git_is_caller(call);

    struct question *question = question_new(call, &request, match, &suggested);
    suggest_saved_first(call->context->policy, question, &suggested);
    free(question->subject.target);
    question->subject.target = scope_path(scope->count == 1 ? scope->items[0] : change->path);
    strv_extend(&question->subject.scope, scope);
    question->wording = word_change(call->context->project, change, match, scope, by_git);
    if (is_about_content(call, change, match))
        question->diff = describe_content(review, change);

    bool deletes_many =
        change->kind == KIND_DELETE && !change->at_risk && !scope_is_one_file(scope);
    return question_ask(review, question, coverage,
                        by_git         ? COUNT_GIT_LOSS
                        : deletes_many ? COUNT_DELETED_FILES
                                       : COUNT_NOTHING);
}

static void note_allowed(struct judge *judge, const char *path)
{
    int64_t now = clock_steady_ms();
    if (now - judge->just_allowed_ms > JUST_ALLOWED_MS ||
        judge->just_allowed.count >= JUST_ALLOWED_MAX)
        strv_free(&judge->just_allowed);
    strv_add(&judge->just_allowed, path);
    judge->just_allowed_ms = now;
}

static bool makes_allowed_file_executable(const struct review *review, const struct change *change)
{
    const struct call *call = review->call;
    return is_chmod(call) && !((call->value ^ change->st->stx_mode) & ALLPERMS & ~0111U) &&
           clock_steady_ms() - review->judge->just_allowed_ms <= JUST_ALLOWED_MS &&
           strv_has(&review->judge->just_allowed, change->path);
}

enum judgement file_question_ask(struct review *review, const struct change *change,
                                 struct gate_match *match)
{
    struct earlier earlier = find(review, covers, change, match);
    if (earlier.coverage && earlier.coverage->verdict == VERDICT_ALLOW && match->protected &&
        change->kind != KIND_DELETE)
        note_allowed(review->judge, change->path);
    if (earlier.answer && !change->content && is_about_content(review->call, change, match))
        review->status.content_unseen = true;
    if (earlier.coverage)
        return earlier_follow(review, earlier);
    if (makes_allowed_file_executable(review, change)) {
        log_batch_add(review, change->kind,
                      &(struct gate_match){VERDICT_ALLOW, .name = match->name});
        return JUDGE_ALLOW;
    }
    struct fact_source source = review_source(review);
    enum judgement known = match_add_git_facts(&source, change, match);
    return known == JUDGE_ALLOW ? ask(review, change, match) : known;
}

enum judgement file_question_ask_or_deny(struct review *review, const struct change *change,
                                         struct gate_match *match)
{
    if (match->verdict == VERDICT_ASK)
        return file_question_ask(review, change, match);
    if (log_batch_add(review, change->kind, match))
        denial_tell_rule(review->call, &(struct request){change->kind, .path = match->name}, match);
    return JUDGE_DENY;
}
