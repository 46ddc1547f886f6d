/* policy/decide.h - decide a request as the gate would, without a run. */
#pragma once

#include "policy/policy.h"

/* `remembered` may be NULL. A fact that is not known is read from request->facts all the same, and
 * added to *consulted if some rule wanted it. */
struct match ruling_decide(const struct policy *policy, const struct policy *remembered,
                           const struct request *request, unsigned *consulted);

/* The request with every fact known. If git was not asked, there is one guess for each thing that
 * it could have said; else only one. False past the last. A guess borrows the request's strings. */
bool ruling_guess(const struct request *request, size_t index, struct request *guess);
