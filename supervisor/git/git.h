/* supervisor/git/git.h - ask what git could give back if a file or a command's work were lost.
 * Runs in:  the supervisor. The answers come from agentsup-git, a confined process that can only
 *           read, starts at first need, and runs no program that a repository names.
 * Trusts:   no repository, since the agent can write them, and so not the helper either: the size
 *           and form of every reply are checked.
 * Failure:  a file about which nothing is known is unsaved, and not ignored.
 * Paths are absolute paths of the sandbox. Any thread may call, but git_facts and git_at_risk
 * block, so the gate calls them on a worker. */
#pragma once

#include "policy/types/decision.h"
#include "supervisor/sandbox/sandbox.h"

struct git;

/* It starts no process, and cannot fail. `sandbox` must outlive the result. */
struct git *git_new(const struct sandbox *sandbox);
/* The same for the folder `root`, with the text of the global ignore rules or NULL. No repository
 * is found but in the trees that are added, which an idle helper must end for. */
struct git *git_open(int root, const char *excludes);
void git_add_tree(struct git *git, const char *path);
/* Whether the path is in a tree that lies inside a repository, whose top is out of sight. */
bool git_is_enclosed(struct git *git, const char *path);
/* Make git_facts and git_at_risk fail at once, both in calls that are waiting and in later ones. */
void git_cancel(struct git *git);
void git_free(struct git *git);

/* The FACTS_FROM_GIT that would hold if the file at `path` were called `name`. The two differ when
 * the agent has moved the file. Then its content is at `path`, and `name` need not exist. */
unsigned git_facts(struct git *git, const char *path, const char *name);
/* Whether a recent answer shows that a file, but not a folder, is ignored and untracked. It never
 * waits for git. See ignored_folder.h. */
bool git_is_known_ignored(struct git *git, const char *path);

/* Describe what this git command would lose if it ran in `cwd`: set wording->at_risk, and add to
 * wording->details. False when there is nothing to say. */
bool git_at_risk(struct git *git, const char *cwd, const struct strv *argv,
                 struct wording *wording);

/* False only if this git command is known to lose nothing. It blocks. */
bool git_may_lose(struct git *git, const char *cwd, const struct strv *argv);

/* What moving a remote's ref from one id to another would do. An id of zeros means no ref. */
struct git_update {
    size_t gained, lost;
    bool may_lose_more; /* the repository lacks a part of the history */
    struct strv lines;  /* about the first few of each */
};

/* False if the repository at `cwd` does not prove it. It blocks. */
bool git_describe_update(struct git *git, const char *cwd, const char *old_id, const char *new_id,
                         struct git_update *update);

/* Start from {0}. */
struct git_patch {
    struct buf hunks;      /* of a unified diff, escaped but for tabs and line ends */
    size_t added, removed; /* lines */
};

static inline void git_patch_free(struct git_patch *patch)
{
    buf_free(&patch->hunks);
}

#define OWNED_PATCH __attribute__((cleanup(git_patch_free))) struct git_patch

/* Compare the first text with the second, the third with the fourth, and so on, and fill in a patch
 * for each pair. It blocks, and fails if that takes too long. */
MUST_USE bool git_compare(struct git *git, const struct strv *texts, struct git_patch *patches);

/* Call before the agent changes, creates, moves or deletes `path`, folders included, and for both
 * names of a rename or a link. That keeps the agent from making a file count as ignored: see
 * ignore_history.h. It does not wait for the helper, so the gate's own thread may call it. */
void git_before_change(struct git *git, const char *path, bool may_be_folder);
