/* supervisor/git/git.h - what git can give back, from a confined, read-only helper.
 * The helper starts on first need and runs nothing that a repository names.
 * Trusts:   no repository, and so no answer beyond its bounds. Unknown means unsaved, not ignored.
 * Paths are absolute paths of the sandbox. Any thread; the questions block, so never the gate's. */
#pragma once

#include "policy/types/decision.h"
#include "supervisor/sandbox/sandbox.h"

struct git;

/* Cheap, and cannot fail. Both arguments outlive it. */
struct git *git_new(const struct project *project, const struct sandbox *sandbox);
/* Make every question, waiting or yet to come, return at once with the unknown answer. */
void git_cancel(struct git *git);
void git_free(struct git *git);

/* Those of FACTS_FROM_GIT that hold for the file now at `path`, were it called `name`. They differ
 * when the agent has moved it: its content is at `path`, and `name` need not exist. */
unsigned git_facts(struct git *git, const char *path, const char *name);

/* What running this git command in `cwd` would lose: sets wording->stake and adds details. False
 * when it has nothing to say. A slow answer does not hold up git_facts. */
bool git_at_risk(struct git *git, const char *cwd, const struct strv *argv,
                 struct wording *wording);

/* The agent is about to change, create, move or delete `path`. If that is an ignore file, what it
 * says now is kept: from then on a file is ignored only if both the kept and the current rules
 * ignore it; while the file is missing, the kept ones stand. Call it for both names of a rename or
 * a link, folders included. Quick, and meant for the gate's thread. */
void git_before_change(struct git *git, const char *path, bool may_be_folder);
