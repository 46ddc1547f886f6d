/* supervisor/gate/judge/files.c - judge the changes to files in a gated tree. */
#include <stdio.h>

#include "supervisor/gate/judge/facts/git_config.h"
#include "supervisor/gate/judge/facts/git_folder.h"
#include "supervisor/gate/judge/facts/git_program.h"
#include "supervisor/gate/judge/facts/scope.h"
#include "supervisor/gate/judge/file_question.h"
#include "supervisor/gate/judge/judge.h"
#include "supervisor/gate/judge/prescan.h"
#include "supervisor/services/services.h"

static struct change change_at(enum kind kind, const struct resolved_path *file)
{
    return (struct change){kind, file->path, file->link, .st = file->exists ? &file->st : NULL};
}

static bool is_own_file(const struct review *review, const struct resolved_path *file)
{
    return resolved_is(file, S_IFREG) && judge_is_own(review, &file->st);
}

/* Asks although no rule does. */
static enum judgement ask_because(struct review *review, struct change change, const char *why)
{
    OWNED_MATCH match = {VERDICT_ASK, .rule_kind = change.kind, .name = xstrdup(change.path)};
    change.at_risk = why;
    return file_question_ask(review, &change, &match);
}

/* For an allowed delete. If the caller is deleting a whole tree, the rest of that is judged first.
 */
static enum judgement judge_rest_of_tree(struct review *review, const struct change *change)
{
    struct prescan *prescan = TAKE(review->prescan);
    enum judgement judgement = JUDGE_ALLOW;
    if (prescan && prescan->found) {
        struct change found = {KIND_DELETE, .path = prescan->found};
        judgement = file_question_ask_or_deny(review, &found, &prescan->match);
    } else if (prescan) {
        clean_scope_add(review, prescan);
    } else if (scope_is_deleted_whole(review->call) &&
               !clean_scope_find(review, change->path, &(int64_t){0})) {
        OWNED_STRV scope = {0};
        scope_find(review->call, change, &scope);
        if (!scope_is_one_file(&scope))
            judgement = prescan_deletes(review, &scope);
    }
    prescan_free(prescan);
    return judgement;
}

/* Whether a prescan has already asked git about this file of the person's, as it is now. */
static bool was_prescanned(struct review *review, const struct change *change)
{
    const struct statx *st = change->st;
    int64_t scanned_ms = 0;
    return clean_scope_find(review, change->path, &scanned_ms) && st && !change->from &&
           !S_ISDIR(st->stx_mode) &&
           st->stx_ctime.tv_sec * 1000 + st->stx_ctime.tv_nsec / 1000000 < scanned_ms &&
           !judge_is_own(review, st);
}

static enum judgement allow_quiet_delete(struct review *review)
{
    review->deletes_quietly = true;
    return JUDGE_ALLOW;
}

static enum judgement decide(struct review *review, const struct change *change)
{
    struct fact_source source = review_source(review);
    bool deletes = change->kind == KIND_DELETE;

    /* Two shortcuts spare asking git about each file of a tree. Neither passes a rule that denies.
     */
    struct earlier earlier =
        deletes ? file_question_find_delete(review, change) : (struct earlier){0};
    if (earlier.coverage &&
        (earlier.coverage->verdict != VERDICT_ALLOW || !match_may_deny(&source, change)))
        return earlier_follow(review, earlier);
    bool covered = earlier.coverage != NULL;
    if (deletes && !covered && was_prescanned(review, change) && !match_may_deny(&source, change) &&
        log_batch_continue(review))
        return allow_quiet_delete(review);

    OWNED_MATCH match = {0};
    enum judgement judgement = match_change(&source, change, &match);
    if (judgement != JUDGE_ALLOW)
        return judgement;
    if (match.verdict != VERDICT_ALLOW)
        return file_question_ask_or_deny(review, change, &match);
    if (change->kind == KIND_OVERWRITE &&
        (earlier = file_question_find_denial(review, change)).coverage)
        return earlier_follow(review, earlier);
    if (deletes && !covered && (judgement = judge_rest_of_tree(review, change)) != JUDGE_ALLOW)
        return judgement;

    bool deletes_persons = deletes && !(match.facts & (FACT_OWN | FACT_FOLDER)) &&
                           !git_writes_own_dir(review->call, change->path);
    if (deletes_persons || match_is_of(&match, LAYER_REMEMBERED))
        log_batch_add(review, change->kind, &match);
    /* An editor's backup goes at each save, while the file itself stays. */
    return deletes_persons && !(match.facts & FACT_BACKUP) ? allow_quiet_delete(review)
                                                           : JUDGE_ALLOW;
}

static enum judgement judge_change(struct review *review, struct change change)
{
    struct facts *facts = &review->judge->facts;
    if ((!change.st || change.from) && prescan_is_under_way(review->judge, change.path)) {
        call_retry_soon(review->call);
        return JUDGE_WAIT;
    }
    if (!change.at_risk && !(change.marks & MARK_HARMLESS))
        change.at_risk = git_folder_risk(facts, review->call, &change);
    if (change.at_risk)
        change.marks |= MARK_RUNS_ON_HOST;
    enum judgement judgement = decide(review, &change);
    /* git's ignore rules are kept as they were before the agent changed them. A folder that is
     * removed is not reported, since a note on it would stay for the whole run. */
    bool folder = change.kind != KIND_DELETE && change.st && S_ISDIR(change.st->stx_mode);
    if (judgement == JUDGE_ALLOW)
        git_before_change(facts->git, change.path, change.from || folder);
    return judgement;
}

enum judgement judge_file(struct review *review, enum kind kind, const struct resolved_path *file)
{
    if (file->zone != ZONE_GATED)
        return JUDGE_ALLOW;
    enum call_type type = review->call->type;
    struct change change = change_at(kind, file);
    change.folder = type == CALL_MKDIR;
    change.symlink = type == CALL_SYMLINK;
    change.own_file =
        file->exists ? is_own_file(review, file) : type == CALL_OPEN || type == CALL_OPENAT2;
    /* A new repository tests on its config file whether the file system keeps modes. */
    if ((type == CALL_CHMOD || type == CALL_FCHMOD) &&
        (ends_with(file->path, "/.git/config") ||
         (ends_with(file->path, "/config") && git_is_caller(review->call))))
        change.marks = MARK_HARMLESS;
    return judge_change(review, change);
}

enum judgement judge_without_backup(struct review *review, enum kind kind,
                                    const struct resolved_path *file, const char *why)
{
    return ask_because(review, change_at(kind, file), why);
}

/* A second name is a way to write to the first, so a link is a write to both. */
enum judgement judge_link(struct review *review, const struct resolved_path *from,
                          const struct resolved_path *to)
{
    if (to->zone != ZONE_GATED)
        return JUDGE_ALLOW;
    struct change source = change_at(KIND_WRITE, from), target = change_at(KIND_WRITE, to);
    source.from = target.from = from->st.stx_nlink > 0 ? from->path : NULL;
    source.to = target.to = to->path;
    target.symlink = resolved_is(from, S_IFLNK);
    enum judgement judgement = judge_change(review, target);
    return judgement == JUDGE_ALLOW && source.from ? judge_change(review, source) : judgement;
}

/* A new file renamed over an old one is an edit. A file of the person's deletes the other. */
enum kind judge_replacement_kind(const struct review *review, const struct resolved_path *from,
                                 const struct resolved_path *to)
{
    if (!to->exists || resolved_is(to, S_IFDIR))
        return KIND_WRITE;
    if (judge_is_own(review, &from->st))
        return KIND_OVERWRITE;
    return review->call->flags & RENAME_EXCHANGE ? KIND_WRITE : KIND_DELETE;
}

/* A rename that puts the agent's file at a name that asks is judged by its content. That is read
 * once, and kept while the call waits. NULL if this is no such rename, or the file is binary or
 * large. */
static const char *read_source(struct review *review, const struct resolved_path *from,
                               const struct resolved_path *to)
{
    const struct call *call = review->call;
    char **content = &review->status.judged_content;
    if ((call->flags & RENAME_EXCHANGE) || !is_own_file(review, from)) {
        free(TAKE(*content));
    } else if (!*content) {
        OWNED_MATCH match = {0};
        match_request(call->context,
                      &(struct request){KIND_WRITE, to->path, .chain = call->caller->chain}, 0,
                      &match);
        if (match.verdict == VERDICT_ASK || git_folder_is_config(call->context, to->path))
            *content = git_config_read(from);
    }
    return *content;
}

/* git saves its config by writing config.lock and renaming it, so such a rename is judged by the
 * settings that it changes. Returns those that matter, or NULL. */
static char *find_config_risks(struct review *review, const struct change *target)
{
    OWNED_STRV risks = {0};
    unsigned how = !target->st || judge_is_own(review, target->st) ? CONFIG_FRESH : 0;
    if (strv_has(&review->call->caller->chain, "git submodule--helper"))
        how |= CONFIG_BY_SUBMODULE;
    git_config_risks(target->old_content, target->content, how, &risks);
    services_list_new_signers(review->call->context->services, target->path, target->old_content,
                              target->content, &risks);
    OWNED char *list = strv_join(&risks, ", ");
    return risks.count ? xasprintf("git obeys this later on the host: %.2000s", list) : NULL;
}

/* `prescan` is the one that has just finished for this call, or NULL. */
static enum judgement judge_folder_contents(struct review *review, const struct change *change,
                                            struct prescan *prescan)
{
    if (!prescan || !streq(prescan->from, change->from) || !streq(prescan->to, change->to) ||
        !same_file(&prescan->st, change->st))
        return prescan_rename(review, change);
    if (prescan->found)
        return file_question_ask_or_deny(review, change, &prescan->match);
    if (prescan->unreadable)
        return ask_because(review, *change,
                           "part of it cannot be read, and may hold protected files");
    return JUDGE_ALLOW;
}

/* The broker keeps a single file that is moved among output, but not a whole tree. */
static enum judgement judge_folder_as_output(struct review *review,
                                             const struct resolved_path *from,
                                             const struct resolved_path *to)
{
    bool becomes = false;
    enum judgement judgement =
        resolved_is(from, S_IFDIR) ? judge_becomes_output(review, from, to, &becomes) : JUDGE_ALLOW;
    if (judgement != JUDGE_ALLOW || !becomes)
        return judgement;
    struct change change = change_at(KIND_WRITE, from);
    change.from = from->path;
    change.to = to->path;
    change.folder = true;
    return ask_because(review, change,
                       "there your files pass for build output, which a later run may delete "
                       "without a copy");
}

/* A rename is a write to both names, and the end of the file that it replaces. */
enum judgement judge_rename(struct review *review, const struct resolved_path *from,
                            const struct resolved_path *to)
{
    if (from->zone != ZONE_GATED && to->zone != ZONE_GATED)
        return JUDGE_ALLOW;
    struct change source = change_at(KIND_WRITE, from);
    struct change target = change_at(judge_replacement_kind(review, from, to), to);
    source.from = target.from = from->path;
    source.to = target.to = to->path;
    source.folder = target.folder = resolved_is(from, S_IFDIR) || resolved_is(to, S_IFDIR);
    target.symlink = resolved_is(from, S_IFLNK);
    source.symlink = (review->call->flags & RENAME_EXCHANGE) && resolved_is(to, S_IFLNK);
    source.own_file = is_own_file(review, from) && !(review->call->flags & RENAME_EXCHANGE);
    source.content = target.content = read_source(review, from, to);
    OWNED char *old = !target.content ? NULL : to->exists ? git_config_read(to) : xstrdup("");
    target.old_content = old;
    bool is_config = old && git_folder_is_config(review->call->context, to->path);
    OWNED char *at_risk = is_config ? find_config_risks(review, &target) : NULL;
    if (is_config ||
        (old && to->exists && from->st.stx_mode == to->st.stx_mode && streq(old, target.content))) {
        target.marks = at_risk ? 0 : MARK_HARMLESS;
        target.at_risk = at_risk;
        target.from = NULL;
    }

    /* A scan is good only for this turn: new names could enter the folder during another wait. */
    struct prescan *prescan = TAKE(review->prescan);
    enum judgement judgement = judge_change(review, target);
    if (judgement == JUDGE_ALLOW)
        judgement = judge_change(review, source);
    if (judgement == JUDGE_ALLOW && source.folder)
        judgement = judge_folder_contents(review, &source, prescan);
    bool moves_persons = prescan && prescan->moves_persons;
    if (judgement == JUDGE_ALLOW && moves_persons)
        judgement = judge_folder_as_output(review, from, to);
    if (judgement == JUDGE_ALLOW && moves_persons && (review->call->flags & RENAME_EXCHANGE))
        judgement = judge_folder_as_output(review, to, from);
    prescan_free(prescan);
    return judgement;
}
