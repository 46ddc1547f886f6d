/* supervisor/worktree/summary.c - say how to finish with a worktree, once its run has ended. */
#include "supervisor/review/diff.h"
#include "supervisor/worktree/worktree.h"
#include "util/fd.h"
#include "util/os/packet.h"
#include "util/text.h"

/* Whether the git command would lose something in the worktree. If so, a line names it. */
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

void worktree_print_summary(const struct project *project)
{
    if (!project->branch)
        return;
    OWNED_BUF branch = {0};
    OWNED_BUF folder = {0};
    text_add_quoted(&branch, project->branch);
    text_add_quoted(&folder, project->workspace);
    say("the work is on the branch %s, in %s", branch.data, folder.data);

    OWNED_FD root = -1;
    struct git *git = diff_open_git(&root);
    bool changed = name_loss(git, project, WORDS("git", "reset", "--hard"), "not committed: ");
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
