/* supervisor/config/trust.h - the project's policy file, and whether the user has accepted it.
 * Trusts:   the file only while its bytes equal those in the store. An agent, or whoever wrote the
 *           repository, can change the file, but cannot reach the store.
 * Promises: a file that is not trusted can only forbid: just its deny and hide lines apply. */
#pragma once

#include "db/db.h"
#include "policy/policy.h"
#include "supervisor/config/project.h"
#include "util/buf.h"

#define PROJECT_FILE ".agentsup"

/* Add the project layer, with a warning if the file is not trusted. A missing file is fine. */
MUST_USE bool trust_add_project_file(struct policy *policy, const struct project *project,
                                     struct err *e);

/* Start from {0}. */
struct trust_review {
    struct buf text; /* the file as it is */
    char *trusted;   /* the text that was last accepted, or NULL */
    bool unchanged;
};

/* Read the file for the user to review. It fails if the file is missing or does not parse. */
MUST_USE bool trust_review(struct trust_review *review, struct db *db,
                           const struct project *project, struct err *e);
void trust_review_free(struct trust_review *review);
/* Pass the text that the user was shown. The file itself may have changed since. */
MUST_USE bool trust_accept(struct db *db, const struct project *project, const char *text,
                           struct err *e);
MUST_USE bool trust_forget(struct db *db, const struct project *project, struct err *e);
