/* supervisor/tuning/candidates.h - the allow rules that `suggest` chooses from, and which past
 * requests each covers. Coverage is never worked out from a rule's text: the rule is parsed into a
 * policy of its own, and policy_decide is asked. */
#pragma once

#include "policy/policy.h"
#include "supervisor/config/project.h"
#include "supervisor/tuning/past_requests.h"

struct candidate {
    char *text;           /* one line of policy */
    struct policy *alone; /* a policy with only that line, less any `if tightened` */
    enum kind kind;
    bool whole_folder; /* the rule is about everything below a folder */
    bool tightened;    /* it answers what only an untrusted project file asks, and nothing else */
};

/* Set `policy` and `project`, which are the session's, and leave the rest zero. */
struct candidates {
    const struct policy *policy;
    const struct project *project;
    struct candidate *items;
    size_t count;
};

/* Add candidates for the approved requests, from narrow to wide.  */
void candidates_make(struct candidates *out, const struct past_requests *approved);
void candidates_free(struct candidates *candidates);

/* Whether the rule matches all of `past`, whatever the facts that were never looked up. */
bool candidate_covers(const struct candidate *candidate, const struct past_request *past);
/* Whether the rule could match `past`, for some value of the facts that were never looked up. */
bool candidate_may_match(const struct candidate *candidate, const struct past_request *past);
