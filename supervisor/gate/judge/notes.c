/* supervisor/gate/judge/notes.c - bring what the judge knows up to date after the broker has acted.
 */
#include <stdio.h>

#include "supervisor/config/host_obeyed.h"
#include "supervisor/gate/judge/ask/pending_question.h"
#include "supervisor/gate/judge/facts/git_folder.h"
#include "supervisor/gate/judge/facts/git_program.h"
#include "supervisor/gate/judge/facts/own_git.h"
#include "supervisor/gate/judge/facts/symlinks.h"
#include "supervisor/gate/judge/judge.h"
#include "supervisor/gate/judge/prescan.h"
#include "util/path.h"

void judge_note_created(struct review *review, const char *path, const struct statx *st)
{
    struct facts *facts = &review->judge->facts;
    /* What comes out of a stash may be the only copy of the person's work, so it is theirs. */
    if (!git_restores_stash(review->call, path))
        ownership_created(facts->ownership, path, st, review->call->caller->tgid);
    if (S_ISLNK(st->stx_mode))
        symlinks_note(facts, path);
    own_git_note_write(facts, review->call, path);
}

void judge_note_opened(struct review *review, const struct resolved_path *file)
{
    ownership_opened(review->judge->facts.ownership, &file->st);
    own_git_note_write(&review->judge->facts, review->call, file->path);
}

void judge_note_emptied(struct review *review, const struct resolved_path *file)
{
    ownership_emptied(review->judge->facts.ownership, &file->st);
}

void judge_note_closed(struct judge *judge, const struct file_state *file)
{
    ownership_closed(judge->facts.ownership, file);
}

/* The policy is fixed for the run, so a path that the host turns out to obey is protected as if it
 * lay among the hooks. */
static void protect_as_hooks(struct facts *facts, const char *hooks, const struct strv *paths)
{
    for (size_t i = 0; i < paths->count; i++)
        if (host_obeyed_is_exposed(facts->context->policy, paths->items[i]))
            ownership_symlinked(facts->ownership, hooks, paths->items[i]);
}

void judge_note_tree(struct judge *judge, const char *path)
{
    const struct context *context = judge->facts.context;
    OWNED char *hooks = path_join(context->project->workspace, ".git/hooks");
    OWNED_STRV paths = {0};
    host_obeyed_list_all(context->policy, context->project, &paths);
    protect_as_hooks(&judge->facts, hooks, &paths);
    git_add_tree(judge->facts.git, path);
}

void judge_note_removed(struct review *review, const struct resolved_path *file)
{
    if (review->deletes_quietly && !review->status.allowed_by_answer &&
        !git_is_caller(review->call))
        approvals_count_quiet_delete(review->call->context->approvals);
    /* git replaces a file by deleting it, and another git process may write the new one. */
    bool by_anybody = git_is_caller(review->call) && !judge_is_own(review, &file->st);
    ownership_removed(review->judge->facts.ownership, file->path, &file->st,
                      by_anybody ? 0 : review->call->caller->tgid);
}

void judge_note_linked(struct review *review, const struct resolved_path *from,
                       const struct resolved_path *to)
{
    ownership_moved(review->judge->facts.ownership, from->path, to->path, &from->st,
                    review->call->caller->tgid, true);
}

static void note_move(struct judge *judge, const char *from, const char *to)
{
    answers_note_move(judge, from, to);
    questions_note_move(judge, from, to);
    clean_scopes_note_move(judge, from, to);
}

/* What a config that was allowed during the run names is protected too. */
static void protect_configured(struct facts *facts, const char *config, const char *content)
{
    const struct context *context = facts->context;
    OWNED char *folder = path_parent(config);
    OWNED char *hooks = path_join(folder, "hooks");
    OWNED_STRV paths = {0};
    host_obeyed_list(context->policy, context->project, content, folder, &paths);
    protect_as_hooks(facts, hooks, &paths);
}

void judge_note_renamed(struct review *review, const struct resolved_path *from,
                        const struct resolved_path *to)
{
    struct facts *facts = &review->judge->facts;
    pid_t pid = review->call->caller->tgid;
    bool exchange = review->call->flags & RENAME_EXCHANGE;
    if (review->status.judged_content && review->status.allowed_by_answer &&
        git_folder_is_config(facts->context, to->path))
        protect_configured(facts, to->path, review->status.judged_content);
    /* In an exchange the person's file is noted first, so that the agent's is seen to replace it.
     */
    if (exchange && judge_is_own(review, &from->st)) {
        const struct resolved_path *own = from;
        from = to;
        to = own;
    }
    if (!judge_is_own(review, &from->st) || resolved_is(from, S_IFDIR)) {
        note_move(review->judge, from->path, to->path);
        if (exchange)
            note_move(review->judge, to->path, from->path);
    }
    if (exchange) {
        ownership_exchanged(facts->ownership, from->path, &from->st, to->path, &to->st, pid);
    } else {
        if (to->exists)
            ownership_removed(facts->ownership, to->path, &to->st, pid);
        ownership_moved(facts->ownership, from->path, to->path, &from->st, pid, false);
    }
    if (exchange && resolved_is(to, S_IFLNK))
        symlinks_note(facts, from->path);
    if (resolved_is(from, S_IFLNK))
        symlinks_note(facts, to->path);
}
