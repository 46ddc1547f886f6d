/* supervisor/tuning/past_requests.h - the requests that rows of the log were about. */
#pragma once

#include "db/db.h"

/* The request of a row, or another path that the same decision covered. */
struct past_request {
    int64_t row;
    struct request request;
    bool tree; /* it stands for everything below request.path */
};

/* Start from {0}. The requests of one row are next to each other. */
struct past_requests {
    struct past_request *items;
    size_t count;
};

/* Whether the row holds enough of its request to be decided again. */
bool past_requests_recorded(const struct db_decision *row);
/* Whether the gate asked without consulting a rule, as when there was no room for undo's copy. No
 * rule can save such a question. */
bool past_requests_asked_regardless(const struct db_decision *row);
/* The row's request, whose strings it borrows. The log does not store marks, so they are inferred
 * from the rule that the row names. */
struct request past_requests_marked(const struct db_decision *row);
/* Add the row's request and each path of its scope, all as requests of `kind`. */
void past_requests_add(struct past_requests *list, const struct db_decision *row, enum kind kind);
void past_requests_free(struct past_requests *list);
