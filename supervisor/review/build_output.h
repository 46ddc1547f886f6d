/* supervisor/review/build_output.h - tell the changes that a review sums up in one line.
 * Those are to files that git ignores, and that are either new or scratch by a built-in rule. A
 * protected file is never among them, and neither is an ignored data file of the person's. */
#pragma once

#include "policy/policy.h"
#include "supervisor/git/git.h"
#include "supervisor/undo/changes/undo_plan.h"

/* Start from {0}. */
struct build_output {
    struct git *git;
    const char *workspace;
    struct policy *rules;
    const char
        *stand_in; /* a checkout whose ignore rules serve if the workspace is gone; or NULL */
    char *ignored; /* the last folder that git was found to ignore whole, or NULL */

    size_t added, changed, deleted; /* files */
    struct strv places;             /* the first few names at the top of the workspace */
    bool more_places;
};

/* `git` and `workspace` are borrowed. Call build_output_free whatever the result. */
MUST_USE bool build_output_start(struct build_output *output, struct git *git,
                                 const char *workspace, const char *home, struct err *e);
bool build_output_holds(struct build_output *output, const struct path_change *change);
void build_output_count(struct build_output *output, const struct path_change *change);
/* A line about what was counted, not escaped; or NULL for nothing. Counting then starts again. */
char *build_output_take_line(struct build_output *output);
void build_output_free(struct build_output *output);
