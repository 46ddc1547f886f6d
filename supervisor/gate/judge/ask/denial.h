/* supervisor/gate/judge/ask/denial.h - what happens to a denied caller, apart from its EPERM. */
#pragma once

#include "supervisor/gate/judge/facts/match.h"

/* decision_denial, as a line that is safe to show. */
char *denial_line(const struct request *request, const char *by, const char *message);
/* Writes the line to the caller's stderr, if that can be done without waiting and without changing
 * a file on disk. */
void denial_tell(const struct call *call, const char *line);
void denial_tell_rule(const struct call *call, const struct request *request,
                      const struct gate_match *match);
/* Kills the caller's process and all its descendants, because the person asked for that. */
void denial_kill(const struct call *call);
