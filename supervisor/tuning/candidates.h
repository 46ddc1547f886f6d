/* supervisor/tuning/candidates.h - the rules that could stand for an approval, and what each
 * covers. Only the real matcher says whether a rule covers something. */
#pragma once

#include "db/db.h"
#include "policy/policy.h"
#include "supervisor/config/project.h"

/* One thing that a question or a denial was about: its request, or another path in its scope. */
struct want {
    int64_t row;
    struct request request;
    bool tree; /* all that request.path holds */
};

struct wants {
    struct want *items;
    size_t count;
};

/* Add what the row was about, as requests of `kind`. */
void wants_add(struct wants *wants, const struct db_decision *row, enum kind kind);
void wants_free(struct wants *wants);

struct proposal {
    char *text;           /* one line */
    struct policy *alone; /* with only that line */
    enum kind kind;
    char *folder; /* that it covers as a whole, or NULL */
};

struct proposals {
    struct proposal *items;
    size_t count;
};

/* From narrow to wide. `policy` is the session's. */
void proposals_make(struct proposals *out, const struct wants *wants, const struct policy *policy,
                    const struct project *project);
void proposals_free(struct proposals *proposals);

/* All of it, whatever the facts that were never looked up. */
bool proposal_covers(const struct proposal *proposal, const struct want *want);
/* Any part of it, for any value of those facts. */
bool proposal_touches(const struct proposal *proposal, const struct want *want);
/* Whether the two are of one kind, and `inner` lies in the tree that `outer` is about. */
bool want_holds(const struct want *outer, const struct want *inner);
