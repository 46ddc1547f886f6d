/* supervisor/tuning/past_policy.h - rebuild the policy that a past session had.
 * The store keeps no copy of a session's policy. What comes closest is today's layers for the same
 * workspace and command, followed by each rule that the session's rows name and the layers lack. */
#pragma once

#include "db/db.h"
#include "policy/policy.h"
#include "supervisor/config/project.h"

/* Start from {0}. */
struct past_policy {
    int64_t id, started_ms; /* of the session */
    char *name, *command;   /* the session's name, and the program that it ran */
    struct project project;
    struct policy *remembered; /* rules remembered before the session, and not forgotten since */
};

/* `word` names the session; NULL is the last run of the project around the current folder. */
MUST_USE bool past_policy_open(struct past_policy *past, struct db *db, const char *word,
                               struct err *e);
/* Returns a new policy, which the caller may add to and must free; or NULL. */
struct policy *past_policy_load(const struct past_policy *past, struct db *db, struct err *e);
void past_policy_free(struct past_policy *past);
