/* supervisor/config/git_rules.c - rules for git folders by their real paths, whatever their names.
 */
#include "policy/pattern/words.h"
#include "supervisor/worktree/worktree.h"

/* %C is the common folder, %O the worktree's own, and %B its branch. */
static const char any_folder[] =
    "ask write %C/{remotes,branches}/*|%C/{,objects/}info/{alternates,attributes,grafts}\n"
    "ask write %C/rebase-merge/{git-rebase-todo,strategy}\n"
    "allow write %C/rebase-merge/* ancestor git\n"
    "ask write %C/{,modules/**/}{config,config.worktree,commondir,hooks,hooks/**}\n"
    "ask delete %C/**\n"
    "allow delete %C/**/*.lock if own\n";

static const char housekeeping[] = "allow delete %C/** by git|git-lfs\n"
                                   "allow delete %O/** if own\n"
                                   "allow delete %C/** if folder\n";

/* git locks packed-refs to delete any ref, its own CHERRY_PICK_HEAD included. From inside, every
 * other worktree looks abandoned, so gc would prune it. */
static const char linked[] =
    "ask write %C/**\n"
    "allow write %C/{objects,lfs,rr-cache}{,/**} by git|git-lfs\n"
    "allow write %C/objects/** if new\n"
    "allow write %C/objects/** if own\n"
    "ask write %C/objects/info/alternates\n"
    "allow write %C/{refs,logs}{,/**} if folder\n"
    "allow write %C/{config,packed-refs}.lock\n"
    "allow write %C/{gc.pid,gc.log,shallow}{,.lock}|%C/shallow_*|%C/info/refs{,_*} by git\n"
    "allow write %C/info if folder\n"
    "allow write %C/{,logs/}refs/{stash,stash.lock,remotes/**}\n"
    "allow write %C/packed-refs{,.new}|%C/refs/** by 'git pack-refs'\n"
    "allow write %C/{,worktrees/*/}{HEAD.lock,logs/**}|%C/refs/**/*.lock"
    " by 'git reflog' ancestor 'git gc'\n"
    "deny write %C/worktrees/** by 'git worktree' ancestor 'git gc'\n"
    "allow write %O/**\n"
    "ask write %O/**/rebase-merge/{git-rebase-todo,strategy}\n"
    "allow write %O/**/rebase-merge/* ancestor git\n"
    "ask write %O/modules/**/{hooks,info/alternates}\n"
    "allow write %O/modules/**/hooks if folder\n"
    "ask write %O/{gitdir,commondir,config.worktree}\n"
    "ask write %O/modules/**/{config,config.worktree,commondir,hooks/**}\n"
    "allow write %O/modules/**/hooks/*.sample\n";

static const char one_branch[] = "allow write %C/{,logs/}refs/heads/%B{,.lock}\n";
static const char any_branch[] = "allow write %C/{,logs/}refs/**|%C/packed-refs{,.new}\n";

static void add_filled(struct buf *out, const char *lines, const struct project *project)
{
    for (const char *at = lines; *at; at++) {
        if (*at != '%') {
            buf_putc(out, *at);
            continue;
        }
        at++;
        OWNED_BUF word = {0};
        word_add_literal(&word, *at == 'C'   ? project->git.common
                                : *at == 'O' ? project->git.own
                                             : project->branch);
        buf_puts(out, buf_str(&word));
    }
}

bool worktree_add_rules(struct policy *policy, const struct project *project, bool strict,
                        struct err *e)
{
    if (project->git_fault)
        policy_warn(policy, "git will not work inside: %s", project->git_fault);
    if (!project->git.common)
        return true;
    OWNED_BUF text = {0};
    add_filled(&text, any_folder, project);
    if (!strict)
        add_filled(&text, housekeeping, project);
    if (project_is_linked(project)) {
        add_filled(&text, linked, project);
        add_filled(&text, project->branch ? one_branch : any_branch, project);
    }
    return policy_add_text(policy, LAYER_BUILTIN, "builtin/worktree", text.data, text.len, e);
}
