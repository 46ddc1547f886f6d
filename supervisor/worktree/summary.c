/* supervisor/worktree/summary.c - say how to finish with a worktree, once its run has ended. */
#include "supervisor/review/diff.h"
#include "supervisor/worktree/worktree.h"
#include "util/fd.h"
#include "util/os/packet.h"
#include "util/text.h"

#define ID_DIGITS 40

/* Whether the git command would lose, or list, something in the worktree. If so, a line names it.
 */
static bool name_loss(struct git *git, const struct project *project, const struct strv *command,
                      const char *label)
{
    struct wording wording = {0};
    bool known = git_at_risk(git, project->workspace, command, &wording);
    bool loses = !known || wording.details.count;
    if (loses)
        say("  %s%s", label, known ? wording.at_risk : "perhaps some; see `git status` there");
    wording_free(&wording);
    return loses;
}

/* Say where HEAD is, and set `branch` to the quoted name under which the work can be merged. False
 * if there is none, and so no safe advice. */
static bool say_where(const struct project *project, const char *folder, struct buf *branch)
{
    const char *own = project->git.own;
    OWNED char *current = project_read_branch(project);
    OWNED char *head = git_layout_read_line(own, "HEAD", "");
    if (git_layout_mode(own, "rebase-merge") || git_layout_mode(own, "rebase-apply")) {
        say("a rebase is unfinished in %s; `git status` there says how to go on", folder);
    } else if (current && worktree_is_branch_name(current)) {
        text_add_quoted(branch, current);
        say("the work is on the branch %s, in %s", branch->data, folder);
        if (!streq(current, project->branch))
            say("  the run began on %s, which may hold commits too", project->branch);
    } else if (head && strspn(head, "0123456789abcdef") >= ID_DIGITS) {
        OWNED char *fresh = xasprintf("%s-%.7s", project->branch, head);
        text_add_quoted(branch, fresh);
        say("the work is on no branch: HEAD is detached at %.7s, in %s", head, folder);
        say("  make a branch first, or a removal loses its commits:  git -C %s switch -c %s",
            folder, branch->data);
    } else {
        say("the work is in %s, whose HEAD names no branch or commit; see `git status` there",
            folder);
    }
    return branch->len;
}

void worktree_print_summary(const struct project *project)
{
    if (!project->branch)
        return;
    OWNED_BUF branch = {0};
    OWNED_BUF folder = {0};
    text_add_quoted(&folder, project->workspace);
    if (!say_where(project, folder.data, &branch))
        return;

    OWNED_FD root = -1;
    struct git *git = diff_open_git(&root);
    bool changed = name_loss(git, project, WORDS("git", "status"), "not committed: ");
    bool added = name_loss(git, project, WORDS("git", "clean", "-fd"), "not added: ");
    if (changed || added)
        say("  commit first, or a merge leaves that out:  git -C %s add -A && git -C %s commit",
            folder.data, folder.data);
    say("  review:  git log -p ..%s", branch.data);
    say("  merge:   git merge %s", branch.data);
    struct wording ignored = {0};
    if (git_at_risk(git, project->workspace, WORDS("git", "clean", "-fdX"), &ignored) &&
        ignored.details.count)
        say("  removing it also deletes what git ignores, %s", ignored.at_risk);
    say("  remove:  git worktree remove %s", folder.data);
    wording_free(&ignored);
    git_free(git);
}
