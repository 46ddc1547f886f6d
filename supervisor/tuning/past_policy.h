/* supervisor/tuning/past_policy.h - the policy that a past session had, as far as the record tells:
 * today's layers for its workspace and command, then each rule that its rows name and they lack. */
#pragma once

#include "db/db.h"
#include "policy/policy.h"
#include "supervisor/config/project.h"

/* Start from {0}. */
struct hindsight {
    int64_t id, started_ms;
    char *name, *command;
    struct project project;
    struct policy *remembered; /* from before it began, and not forgotten since */
};

/* `word` names the session; NULL is the last of the project around the current folder. */
MUST_USE bool hindsight_open(struct hindsight *past, struct db *db, const char *word,
                             struct err *e);
/* A new policy for the caller to add to and free, or NULL. */
struct policy *hindsight_policy(const struct hindsight *past, struct db *db, struct err *e);
void hindsight_free(struct hindsight *past);

/* Whether the row holds enough of a request to match. */
bool hindsight_has_request(const struct db_decision *row);
