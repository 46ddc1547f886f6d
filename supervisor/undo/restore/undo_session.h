/* supervisor/undo/restore/undo_session.h - run an undo as a session of its own.
 * The session's command is "agentsup undo NAME". Its journal holds what the undo replaced, so that
 * it can be undone in turn, and its row in the log lets a later undo find it if it is unfinished.
 * Promises: only one undo changes files at a time. */
#pragma once

#include "supervisor/undo/changes/selection.h"

/* Start with selection.plan.folder at -1, and end with selection_free. */
struct undo_session {
    struct db *db;
    const struct project *project;
    struct selection selection; /* what is to be undone */
    bool resumes;               /* an unfinished undo of that session is finished instead */
    int64_t id;                 /* of the undo's own session, once it has one */
    char name[DB_NAME_LENGTH + 1];
    size_t left; /* how many paths were skipped, or could not be put back */
};

/* Make the plan, and look for an unfinished undo to resume. It changes nothing. */
MUST_USE bool undo_session_prepare(struct undo_session *undo, struct selection_request request,
                                   struct db *db, const struct project *project, struct err *e);
/* Put the files back. An error says whether anything was changed, and how to go on. */
MUST_USE bool undo_session_run(struct undo_session *undo, struct err *e);
/* Call last. If the selection is an unfinished undo, and all of it has been taken back, drop its
 * plan so that it cannot be resumed. */
MUST_USE bool undo_session_retire(const struct undo_session *undo,
                                  const struct selection_request *request, struct err *e);
