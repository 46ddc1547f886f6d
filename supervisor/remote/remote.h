/* supervisor/remote/remote.h - the commands that work on running sessions from another terminal.
 * Trusts: the runs, which are the same user's and outside every sandbox, but no string from them.
 */
#pragma once

#include "db/db.h"
#include "policy/settings.h"
#include "supervisor/config/project.h"

/* In all_runs.c. Show the inbox until the person closes it. */
MUST_USE bool remote_inbox(struct db *db, const struct project *project,
                           const struct settings *settings, struct err *e);
/* In shell.c. Run the command, or if it is empty the person's shell, in the session's sandbox, and
 * set *status to its exit status. */
MUST_USE bool remote_shell(struct db *db, const struct project *project,
                           const struct settings *settings, const char *session, char **command,
                           int *status, struct err *e);
/* In stop.c. End the run, and wait until it has ended. */
MUST_USE bool remote_stop(const struct project *project, const char *session, struct err *e);
