/* supervisor/tuning/check.h - work out what a run would say to a request, without starting one.
 * This is `agentsup check`. It builds the request that the gate would build, and gives it to
 * policy_decide. tests/e2e/test_check_agrees.py compares the two.
 * Runs in:  the supervisor, on the host, with no sandbox.
 * Promises: it changes nothing, looks up no host name and starts no program. Above all it does not
 *           run git, which would obey configuration that an agent could have written. What it
 *           cannot know without doing so, it lists as an assumption. */
#pragma once

#include "supervisor/config/load_policy.h"

/* Set `loaded` and `kind`, and leave the rest zero. The rest describes the strictest verdict among
 * the targets that have been checked, and the first of equals. */
struct check {
    const struct policy_in_force *loaded;
    enum kind kind;
    enum verdict verdict;
    char *reason;        /* the rule and its origin, or why no rule has a say */
    char *target;        /* the target that has this verdict */
    struct strv assumed; /* a sentence for each assumption, about any target */
};

/* `words` is a command line, or one string that holds a whole command line. */
MUST_USE bool check_command(struct check *check, char *const *words, struct err *e);
/* `destination` is HOST or HOST:PORT. */
MUST_USE bool check_destination(struct check *check, const char *destination, struct err *e);
/* A fetch, push, sign or request, by the words that a rule would have after its kind. */
MUST_USE bool check_service(struct check *check, char *const *words, struct err *e);
/* Check a delete, overwrite or write of each path. `paths` ends in NULL. A relative path starts at
 * the current folder, and ~/ at the home folder. Deleting a folder deletes all that it holds. */
MUST_USE bool check_files(struct check *check, char *const *paths, struct err *e);
void check_free(struct check *check);

/* The rest is for check_files.c. */

/* Decide a request whose caller is given by --by and --ancestor, and record the verdict for
 * `target`. Each fact that a rule tests and request.known lacks is listed as an assumption. */
struct match check_request(struct check *check, struct request request, const char *target);
/* Keep the verdict if it is the first, or stricter than the one so far. */
void check_record(struct check *check, enum verdict verdict, const char *reason,
                  const char *target);
void check_assume(struct check *check, const char *assumption);
