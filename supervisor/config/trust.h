/* supervisor/config/trust.h - the project's policy file, and whether the user has accepted it.
 * Trusts:   the file only while its bytes equal those in the store. An agent, or whoever wrote the
 *           repository, can change the file, but cannot reach the store.
 * Promises: a file that is not trusted can only forbid: just its deny, ask and hide lines apply. */
#pragma once

#include "policy/policy.h"
#include "supervisor/config/project.h"
#include "util/buf.h"

#define PROJECT_FILE ".agentsup"

/* Add the project layer, with a warning if the file is not trusted. A missing file is fine. */
MUST_USE bool trust_add_project_file(struct policy *policy, const struct project *project,
                                     struct err *e);

/* Read the file for the user to review, and print its warnings. It fails if the file is missing or
 * does not parse, so `text` holds no NUL. */
MUST_USE bool trust_read_for_review(const struct project *project, struct buf *text, struct err *e);
