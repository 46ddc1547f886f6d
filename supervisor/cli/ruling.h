/* supervisor/cli/ruling.h - decide a request as the gate would, without a run. */
#pragma once

#include "policy/policy.h"

/* `remembered` may be NULL. A fact that is not known is read from request->facts all the same, and
 * added to *consulted if some rule wanted it. */
struct ruling ruling_decide(const struct policy *policy, const struct policy *remembered,
                            const struct request *request, unsigned *consulted);

/* The request with every fact known: once for each thing that git could have said if it was not
 * asked, else once. The guesses borrow the request's strings. Returns their number. */
#define RULING_GUESSES_MOST 4
size_t ruling_guesses(const struct request *request,
                      struct request guesses[static RULING_GUESSES_MOST]);
