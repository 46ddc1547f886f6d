/* supervisor/undo/changes/selection.h - what `diff` and `undo` share: choosing a session and a part of it.
 */
#pragma once

#include "supervisor/cli/cli.h"
#include "supervisor/cli/output.h"
#include "supervisor/undo/changes/undo_plan.h"

struct changes {
    const char *session_word, *since, *decision; /* as typed, or NULL */
    char **path_words;                           /* those after "--" */

    char name[DB_NAME_LENGTH + 1];
    char *workspace, *project;
    char *heading;
    bool running;
    size_t running_in_project;
    struct steps steps;
};

#define CHANGES_INIT                                                                               \
    {                                                                                              \
        .steps.folder = -1                                                                         \
    }
#define CHANGES_FLAGS(changes)                                                                     \
    {"--since", "TIME", "only changes since then: 10m, 2h, today, or a date", &(changes).since},   \
    {                                                                                              \
        "--decision", "ID", "only what that decision changed", &(changes).decision                 \
    }

/* args_parse, for [SESSION] [-- PATH...]. */
MUST_USE bool changes_parse(struct changes *changes, const struct syntax *syntax, int argc,
                            char **argv, int *status);
/* Find the session, and plan the way back. */
MUST_USE bool changes_load(struct changes *changes, struct db *db, const struct project *project,
                           struct err *e);
/* Relative to the session's workspace where it lies inside. Borrowed. */
const char *changes_name(const struct changes *changes, const struct step *step);
/* Say how to move back each branch and tag that git moved. */
void changes_print_refs(const struct changes *changes);
void changes_free(struct changes *changes);
