/* supervisor/tuning/past_policy.h - the policy that a past session had, as far as the record tells:
 * today's layers for its workspace and command, then each rule that its rows name and they lack. */
#pragma once

#include "db/db.h"
#include "policy/policy.h"
#include "supervisor/config/project.h"

/* Start from {0}. */
struct past_policy {
    int64_t id, started_ms;
    char *name, *command;
    struct project project;
    struct policy *remembered; /* from before it began, and not forgotten since */
};

/* `word` names the session; NULL is the last of the project around the current folder. */
MUST_USE bool past_policy_open(struct past_policy *past, struct db *db, const char *word,
                               struct err *e);
/* A new policy for the caller to add to and free, or NULL. */
struct policy *past_policy_policy(const struct past_policy *past, struct db *db, struct err *e);
void past_policy_free(struct past_policy *past);

/* Whether the row holds enough of a request to match. */
bool past_policy_has_request(const struct db_decision *row);
