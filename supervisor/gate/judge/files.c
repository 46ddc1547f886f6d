/* supervisor/gate/judge/files.c - judge the changes to files in a gated tree. */
#include <stdio.h>

#include "supervisor/gate/judge/facts/git_config.h"
#include "supervisor/gate/judge/facts/git_folder.h"
#include "supervisor/gate/judge/facts/git_program.h"
#include "supervisor/gate/judge/facts/scope.h"
#include "supervisor/gate/judge/file_question.h"
#include "supervisor/gate/judge/judge.h"
#include "supervisor/gate/judge/prescan.h"

static struct change change_at(enum kind kind, const struct resolved_path *file)
{
    return (struct change){kind, file->path, file->link, .st = file->exists ? &file->st : NULL};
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
    return deletes_persons ? allow_quiet_delete(review) : JUDGE_ALLOW;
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

/* git saves its config by writing config.lock and renaming it, so such a rename is judged by the
 * settings that it changes. The content is read once, and kept while the call waits. False if this
 * is no such rename. Otherwise *at_risk names the settings that matter, or is NULL. */
static bool review_git_config(struct review *review, const struct resolved_path *from,
                              const struct resolved_path *to, char **at_risk)
{
    char **content = &review->status.judged_content;
    bool applies = git_folder_is_config(review->call->context, to->path) &&
                   !(review->call->flags & RENAME_EXCHANGE) && resolved_is(from, S_IFREG) &&
                   judge_is_own(review, &from->st);
    OWNED char *before = !applies ? NULL : to->exists ? git_config_read(to) : xstrdup("");
    if (!before)
        free(TAKE(*content));
    else if (!*content)
        *content = git_config_read(from);
    if (!*content)
        return false;

    OWNED_STRV risks = {0};
    unsigned how = !to->exists || judge_is_own(review, &to->st) ? CONFIG_FRESH : 0;
    if (strv_has(&review->call->caller->chain, "git submodule--helper"))
        how |= CONFIG_BY_SUBMODULE;
    git_config_risks(before, *content, how, &risks);
    OWNED char *list = strv_join(&risks, ", ");
    *at_risk = risks.count ? xasprintf("git obeys this later on the host: %.2000s", list) : NULL;
    return true;
}

/* Whether the rename gives a protected file the bytes and the mode that it has already. */
static bool review_same_content(struct review *review, const struct resolved_path *from,
                                const struct resolved_path *to, const struct change *target)
{
    if (target->kind != KIND_OVERWRITE || (review->call->flags & RENAME_EXCHANGE) ||
        from->st.stx_size != to->st.stx_size || from->st.stx_mode != to->st.stx_mode)
        return false;
    struct request write = {KIND_WRITE, to->path, .chain = review->call->caller->chain};
    OWNED_MATCH match = {0};
    match_request(review->call->context, &write, 0, &match);
    OWNED char *before = match.protected ? git_config_read(to) : NULL;
    OWNED char *after = before ? git_config_read(from) : NULL;
    if (after && streq(before, after))
        review->status.judged_content = TAKE(after);
    return review->status.judged_content;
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
    OWNED char *at_risk = NULL;
    if (review_git_config(review, from, to, &at_risk) ||
        review_same_content(review, from, to, &target)) {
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
    prescan_free(prescan);
    return judgement;
}
