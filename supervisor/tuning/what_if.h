/* supervisor/tuning/what_if.h - decide a past session's requests again, with and without one more
 * policy file, and report what the file changes. This is `agentsup replay --policy`. */
#pragma once

#include "supervisor/tuning/past_policy.h"

/* A row of the log whose verdict the file changes, or might. */
struct what_if_row {
    const struct db_decision *row;
    enum verdict before;
    unsigned after;          /* 1 << verdict, for each verdict that the file could lead to */
    const struct rule *rule; /* that gives a verdict other than `before`; or NULL */
    bool changed;            /* the verdict differs whatever the facts that the log lacks */
    bool partial;            /* the row also covered other files, which cannot be decided again */
};

/* Fill in the first group of members, and leave the rest zero. */
struct what_if {
    const char *session, *file; /* a NULL session is the project's last */
    void (*on_row)(const struct what_if *, const struct what_if_row *row);
    /* Called for each line of the file whose whole effect the log cannot show. */
    void (*on_unrecorded)(const struct what_if *, const char *text, const char *origin,
                          const char *why);
    bool json; /* only for the two functions above to read */

    struct past_policy past;
    struct policy *without, *with; /* the session's policy, and the same followed by the file */
    size_t first_line;             /* where the file's lines begin among those of `with` */
    bool bad_file;                 /* what_if_run failed because of the file */
    bool has_file_rules;           /* the file has a delete, overwrite or write rule */
    bool has_masked;               /* a word of some command was masked */
    size_t rows, changed, unknown; /* rows that were decided again, that change, and that might */
    size_t unexplained;            /* rows whose logged verdict `without` does not give */
};

/* Call what_if_free whatever the result. */
MUST_USE bool what_if_run(struct what_if *what_if, struct db *db, struct err *e);
void what_if_free(struct what_if *what_if);
