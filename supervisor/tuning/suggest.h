/* supervisor/tuning/suggest.h - find a few allow rules that would have saved the questions that the
 * person approved in a session.
 * Promises: no rule could match a request that was ever denied in the project, and none covers a
 *           whole workspace, rw tree or repository. */
#pragma once

#include "supervisor/tuning/past_policy.h"

#define SUGGEST_REQUESTS_MAX 1000 /* approved requests and paths; later questions are left out */

struct suggestion {
    const char *rule;         /* a line of policy; NULL for one question that no rule may save */
    const int64_t *questions; /* ids of rows in the log */
    size_t count;
    int64_t denial;   /* without a rule: the denied row that a rule would cover, or 0 if too wide */
    const char *risk; /* why the rule needs a second thought, or NULL; a constant */
};

typedef void suggestion_fn(void *arg, const struct suggestion *suggestion);

/* Call `each` for every rule, and then for every approved question that would still be asked.
 * *left_out is how many questions were past SUGGEST_REQUESTS_MAX. */
MUST_USE bool suggest_rules(struct db *db, const struct past_policy *past, suggestion_fn *each,
                            void *arg, size_t *left_out, struct err *e);
