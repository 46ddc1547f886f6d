/* policy/decide.h - the only function from a request to a verdict.
 * A run, `check`, `replay --policy` and `suggest` all call it, so they can differ only in the facts
 * that they know. It does no I/O and changes nothing: any thread may call it. */
#pragma once

#include "policy/policy.h"

/* What the policy says and, if that is ask, what the rules in `remembered` say. `remembered` may be
 * NULL. When the result has `needs`, look those facts up, mark them known, and call again. */
struct match policy_decide(const struct policy *policy, const struct policy *remembered,
                           const struct request *request);

/* Make guess number `index` at a request from the log: a copy with every fact marked known. If git
 * was not asked, there is one guess for each thing that git could have said; otherwise only one.
 * Returns false past the last. A guess borrows the request's strings. */
bool policy_guess_facts(const struct request *request, size_t index, struct request *guess);

/* Call this on an exec request before policy_decide. `git checkout FILE` looks like a change of
 * branch but discards work, so "--" is inserted into request->argv before the first operand that
 * is a file, and the rules see the `git checkout -- FILE` that it is.
 * `is_path` gets an operand joined to any -C folders, relative to the caller's current folder. It
 * does not follow a last symlink, and says whether the path names something that is not a folder,
 * or names a folder and ends in a slash. A bare folder name may just as well be a branch's. */
void policy_mark_path_operands(struct request *request,
                               bool (*is_path)(void *arg, const char *path), void *arg);
