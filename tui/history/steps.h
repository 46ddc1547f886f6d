/* tui/history/steps.h - browse a past run's timeline, and the diffs of its steps. */
#pragma once

#include "policy/types/changes.h"

struct steps_source {
    const char *workspace;
    const struct steps *steps;
    const struct moments *questions;
    /* Returns a diff for a screen, which the browser frees. */
    char *(*compare)(void *arg, const struct change_choice *choice);
    void *arg;
};

/* Returns when the person leaves. The caller has the viewer open already, and draws its own frame
 * again afterwards. */
void steps_browse(const struct steps_source *source);
