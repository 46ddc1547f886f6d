/* supervisor/undo/changes/session_journal.h - read all that bears on a session's files: its
 * journal, with the paths that they have now, and those of its undos. */
#pragma once

#include "supervisor/undo/changes/undo_plan.h"

/* Start from {0}. */
struct session_journal {
    struct journal_entries entries;
    struct strv storage; /* into which some of the entries' strings point */
};

/* Of the filter, `workspace`, `moved_from` and `undos` are used. `folder` may be -1. */
MUST_USE bool session_journal_read(struct session_journal *journal, int folder,
                                   const struct undo_filter *filter, struct err *e);
void session_journal_free(struct session_journal *journal);

#define OWNED_JOURNAL __attribute__((cleanup(session_journal_free))) struct session_journal
