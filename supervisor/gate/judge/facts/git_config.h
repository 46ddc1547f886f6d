/* supervisor/gate/judge/facts/git_config.h - judge a new git config file by the keys that it
 * changes. git writes config.lock and renames it. Whoever wrote it may still hold it open, so what
 * is installed is the broker's own copy of the bytes that were judged. */
#pragma once

#include "supervisor/gate/call/resolve.h"

/* Add the settings that differ between two texts and could make git run or send something. A line
 * that is not plainly understood counts as one. In a `fresh` repository a few more are harmless. */
void git_config_risks(const char *before, const char *after, bool fresh, struct strv *risks);
/* Whether the file would do for a fresh repository, and can change only by a new call on `path`. */
bool git_config_is_harmless(const struct gate *gate, const char *path);

/* For the rename of `from` over `to`. False when this is not a config file that can be judged by
 * content. Otherwise call->config holds the content, and *stake names the risks or is NULL. */
bool git_config_review(struct call *call, const struct resolved_path *from,
                       const struct resolved_path *to, char **at_risk);
/* Put a copy of call->config in the place of `from`. False with errno set. */
MUST_USE bool git_config_seal(struct call *call, struct resolved_path *from);
